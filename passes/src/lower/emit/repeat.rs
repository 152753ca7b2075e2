//! Counted loops, and the reading and writing of one layer of an array in them.

use hlolift_ir::{Direction, Op, Result};

use super::{Emitter, Size, Value};

impl<'e> Emitter<'e> {
    /// Runs `body` for each index below `count`. It gets the index and the state, and returns the next state.
    pub fn repeat(
        &'e self,
        count: Size<'e>,
        state: &[Value<'e>],
        body: impl for<'c> FnOnce(Size<'c>, &[Value<'c>]) -> Result<Vec<Value<'c>>>,
    ) -> Result<Vec<Value<'e>>> {
        let (constant, most) = (count.constant(), count.range().1);
        if most <= 0 {
            return Ok(state.to_vec());
        }
        // The loop carries its index first, and then its count unless that is a constant.
        let mut carried = vec![self.size(0).value()?];
        if constant.is_none() {
            carried.push(count.value()?);
        }
        let own = carried.len();
        carried.extend(state);
        let start = self.add(Op::Tuple, &carried)?;

        let condition = self.computation("more", &[start.shape()], |emitter, carried| {
            let element = |index| emitter.add(Op::GetTupleElement(index), carried);
            let count = constant.map_or_else(|| element(1), |count| emitter.size(count).value())?;
            element(0)?.compare(Direction::Lt, count)
        })?;
        let body = self.computation("step", &[start.shape()], |emitter, carried| {
            let mut carried = carried[0].elements()?;
            let index = emitter.size_of_scalar(carried[0], most - 1);
            let next = body(index, &carried.split_off(own))?;
            carried[0] = (index + 1).value()?;
            carried.extend(next);
            emitter.add(Op::Tuple, &carried)
        })?;
        Ok(self.add(Op::While { condition, body }, &[start])?.elements()?.split_off(own))
    }
}

impl<'e> Value<'e> {
    /// The layer at `index` along `axis`, without that axis.
    pub fn layer(self, axis: usize, index: Size<'e>) -> Result<Self> {
        let (emitter, starts) = (self.emitter, self.corner(axis, index));
        let mut sizes = self.sizes();
        sizes[axis] = emitter.size(1);
        let layer = match sizes.iter().map(|size| size.fixed()).collect() {
            Some(sizes) => emitter.add(Op::DynamicSlice { sizes }, &with_indices(&[self], &starts)?)?,
            None => self.slice(&starts, &sizes)?,
        };
        sizes.remove(axis);
        layer.reshape(&sizes)
    }

    /// This array with another layer at `index` along `axis`.
    pub fn with_layer(self, axis: usize, index: Size<'e>, layer: Self) -> Result<Self> {
        let mut sizes = self.sizes();
        sizes.remove(axis);
        let layer = layer.expect("the result of each step", &sizes)?;
        sizes.insert(axis, self.emitter.size(1));
        let operands = with_indices(&[self, layer.reshape(&sizes)?], &self.corner(axis, index))?;
        self.emitter.add(Op::DynamicUpdateSlice, &operands)
    }

    fn corner(self, axis: usize, index: Size<'e>) -> Vec<Size<'e>> {
        (0..self.rank()).map(|other| if other == axis { index } else { self.emitter.size(0) }).collect()
    }
}

fn with_indices<'e>(arrays: &[Value<'e>], indices: &[Size<'e>]) -> Result<Vec<Value<'e>>> {
    arrays.iter().copied().map(Ok).chain(indices.iter().map(|index| index.value())).collect()
}
