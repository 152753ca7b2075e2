//! Counted loops, and the reading and writing of one layer of an array in them.

use hlolift_ir::{Direction, Op};

use crate::rewriter::{Graph, Size, Value, fixed};

impl<'r> Graph<'r> {
    /// Runs `body` for each index below `count`. It gets the index and the state, and returns the next state.
    pub(super) fn repeat(
        &'r self,
        count: Size<'r>,
        state: &[Value<'r>],
        body: impl FnOnce(Size<'r>, &[Value<'r>]) -> Vec<Value<'r>>,
    ) -> Vec<Value<'r>> {
        let most = count.range().1;
        if most <= 0 {
            return state.to_vec();
        }
        // The loop carries its index first, and then its count unless that is a constant.
        let own = [Size::ZERO, count].map(|size| self.scalar(size));
        let own = &own[..if count.constant().is_some() { 1 } else { 2 }];
        let start = self.tuple(&[own, state].concat());
        let condition = self.computation("more", std::slice::from_ref(start.shape), |graph, carried| {
            carried[0]
                .get(0)
                .compare(Direction::Lt, if own.len() == 1 { graph.scalar(count) } else { carried[0].get(1) })
        });
        let body = self.computation("step", std::slice::from_ref(start.shape), |graph, carried| {
            let mut carried = carried[0].elements();
            let next = body(graph.size_of_scalar(carried[0], most - 1), &carried.split_off(own.len()));
            carried[0] = carried[0] + 1;
            graph.tuple(&[carried, next].concat())
        });
        self.add(Op::While { condition, body }, &[start]).elements().split_off(own.len())
    }
}

impl<'r> Value<'r> {
    /// The layer at `index` along `axis`, without that axis.
    pub(crate) fn layer(self, axis: usize, index: Size<'r>) -> Self {
        let (mut starts, mut sizes) = (vec![Size::ZERO; self.rank()], self.sizes());
        (starts[axis], sizes[axis]) = (index, Size::ONE);
        let layer = match fixed(&sizes) {
            Some(_) => self.dynamic_slice(&self.corner(axis, index), &sizes),
            None => self.block(&starts, &sizes),
        };
        sizes.remove(axis);
        layer.reshape(&sizes)
    }

    /// This array with another layer at `index` along `axis`.
    pub(super) fn with_layer(self, axis: usize, index: Size<'r>, layer: Self) -> Self {
        let mut sizes = self.sizes();
        sizes.remove(axis);
        let layer = layer.expect("the result of each step", &sizes);
        sizes.insert(axis, Size::ONE);
        self.dynamic_update_slice(layer.reshape(&sizes), &self.corner(axis, index))
    }

    fn corner(self, axis: usize, index: Size<'r>) -> Vec<Self> {
        (0..self.rank()).map(|other| self.graph.scalar(if other == axis { index } else { Size::ZERO })).collect()
    }
}
