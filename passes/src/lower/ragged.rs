//! `ragged-dot`.

use std::sync::Arc;

use hlolift_ir::{Axes, DotDimensions, ElementType, Op, RaggedDot};
use itertools::{Itertools, izip};

use crate::query::{other_axes, pick};
use crate::rewriter::{Size, Value, replace_each};

pass! {
    /// Writes `ragged-dot` as a loop over its groups. Each trip multiplies the slices of one group, at their real size, so
    /// the whole takes the work of one `dot`.
    ///
    /// ```text
    /// y = ragged-dot(x, weights, sizes)    =>    for each group:
    ///                                                start, end = end, end + sizes[group]
    ///                                                y[start:end] = dot(x[start:end], weights[group])
    /// ```
    pub ExpandRaggedDot, "expand-ragged-dot", "writes ragged-dot as a loop over its groups",
    |module| replace_each(module, |_, it| matches!(it.op, Op::RaggedDot(_)), expand)
}

fn expand(node: Value) -> Option<Value> {
    let (Op::RaggedDot(ragged), &[lhs, rhs, groups]) = (node.op, node.operands) else { return None };
    let DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting } = &ragged.dot;
    if lhs_batch.contains(&ragged.lhs_ragged) {
        return Some(node.with(Op::Dot(Arc::new(ragged.dot.clone())), &[lhs, rhs]));
    }
    let axes = Groups {
        ragged,
        outer: ragged.outer_axes(groups.rank()),
        lhs_kept: lhs_batch.iter().copied().chain(other_axes(lhs.rank(), &[lhs_batch, lhs_contracting])).collect(),
        rhs_free: other_axes(rhs.rank(), &[rhs_batch, rhs_contracting, ragged.rhs_group.as_slice()]),
    };
    Some(axes.multiply([lhs, rhs, groups], node.element()))
}

/// The roles of the axes.
struct Groups<'r> {
    ragged: &'r RaggedDot,
    /// The axes of the first factor along which the groups differ.
    outer: Axes,
    /// The axes of the first factor that the result has, in its order.
    lhs_kept: Axes,
    rhs_free: Axes,
}

impl<'r> Groups<'r> {
    fn multiply(&self, [lhs, rhs, groups]: [Value<'r>; 3], element: ElementType) -> Value<'r> {
        // Slices would hide sizes that do not fit each other.
        let (graph, count) = (lhs.graph, groups.size(self.outer.len()));
        let groups = groups.expect("the group sizes", &[&pick(&lhs.sizes(), &self.outer)[..], &[count]].concat());
        let is_empty = rhs.sizes().contains(&Size::ZERO);
        let rhs = rhs.expect("its right operand", &self.for_rhs(&lhs.sizes(), count, &rhs.sizes()));

        let is_narrow = self.accumulates() && element.is_float() && element.bits() < 32;
        let zero = graph.splat(ElementType::Pred, 0, &[]).convert(if is_narrow { ElementType::F32 } else { element });
        let blank = zero.fill(&self.for_result(count, &lhs.sizes(), &rhs.sizes()));
        if is_empty {
            return blank.convert(element);
        }
        let trips = groups.sizes().into_iter().fold(Size::ONE, |trips, size| trips * size);
        let state = graph.repeat(trips, &[blank, graph.scalar(0), lhs, rhs, groups], |trip, state| {
            let &[result, end, lhs, rhs, groups] = state else { unreachable!("the state keeps its length") };
            let index = unravel(end.graph.scalar(trip), &groups.sizes());
            let [start, size] = extent(groups, &index, end, lhs.size(self.ragged.lhs_ragged));
            vec![
                self.add_group(result, [lhs, rhs], &index, [start, size]),
                end.graph.scalar(start + size),
                lhs,
                rhs,
                groups,
            ]
        });
        state[0].convert(element)
    }

    /// Puts the product of one group into the result. `index` is the group's place among the sizes.
    fn add_group(
        &self,
        result: Value<'r>,
        [lhs, rhs]: [Value<'r>; 2],
        index: &[Size<'r>],
        [start, size]: [Size<'r>; 2],
    ) -> Value<'r> {
        let (graph, group) = (lhs.graph, index[self.outer.len()]);
        let (mut starts, mut sizes) = (vec![Size::ZERO; lhs.rank()], lhs.sizes());
        izip!(&self.outer, index).for_each(|(&axis, &at)| (starts[axis], sizes[axis]) = (at, Size::ONE));
        (starts[self.ragged.lhs_ragged], sizes[self.ragged.lhs_ragged]) = (start, size);
        let rhs_starts = self.for_rhs(&starts, group, &vec![Size::ZERO; rhs.rank()]);
        let rhs_sizes = self.for_rhs(&sizes, Size::ONE, &rhs.sizes());
        let factors = [lhs.block(&starts, &sizes), rhs.block(&rhs_starts, &rhs_sizes)];

        // The axis of the groups has one element now, and is gone from the product with the reshape.
        let free = self.rhs_free.iter().chain(&self.ragged.rhs_group).sorted().map(|&axis| rhs_sizes[axis]);
        let product_sizes = pick(&sizes, &self.lhs_kept).into_iter().chain(free).collect_vec();
        let product =
            graph.add_sized(Op::Dot(Arc::new(self.ragged.dot.clone())), &factors, result.element(), &product_sizes);
        let (corner, sizes) =
            (self.for_result(group, &starts, &rhs_starts), self.for_result(Size::ONE, &sizes, &rhs_sizes));
        let block = product.reshape(&sizes);
        let block = if self.accumulates() { block + result.block(&corner, &sizes) } else { block };
        result.dynamic_update_slice(block, &corner.iter().map(|&at| graph.scalar(at)).collect_vec())
    }

    /// Whether several trips add to the same elements.
    fn accumulates(&self) -> bool {
        self.outer.iter().any(|axis| self.ragged.dot.lhs_contracting.contains(axis))
    }

    /// An entry for each axis of the second factor: that of the first where they are paired, and else its `own`.
    fn for_rhs(&self, lhs: &[Size<'r>], group: Size<'r>, own: &[Size<'r>]) -> Vec<Size<'r>> {
        let (DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting }, mut own) =
            (&self.ragged.dot, own.to_vec());
        let pairs = izip!(lhs_batch, rhs_batch).chain(izip!(lhs_contracting, rhs_contracting));
        pairs.for_each(|(&left, &right)| own[right] = lhs[left]);
        self.ragged.rhs_group.into_iter().for_each(|axis| own[axis] = group);
        own
    }

    /// An entry for each axis of the result, from those of the factors.
    fn for_result(&self, group: Size<'r>, lhs: &[Size<'r>], rhs: &[Size<'r>]) -> Vec<Size<'r>> {
        let kept = pick(lhs, &self.lhs_kept).into_iter().chain(pick(rhs, &self.rhs_free));
        self.ragged.is_contracting().then_some(group).into_iter().chain(kept).collect()
    }
}

/// The index at a row-major position.
fn unravel<'r>(mut position: Value<'r>, sizes: &[Size<'r>]) -> Vec<Size<'r>> {
    let mut index = Vec::new();
    for &size in sizes.iter().rev() {
        index.insert(0, position.graph.size_of_scalar(position % size, size.range().1 - 1));
        position = position / size;
    }
    index
}

/// Where a group starts and how long it is, given where the one before it ends. It stays within `length`.
fn extent<'r>(groups: Value<'r>, index: &[Size<'r>], end: Value<'r>, length: Size<'r>) -> [Size<'r>; 2] {
    let graph = groups.graph;
    let start = graph.scalar(index[index.len() - 1]).equals(0).select(graph.scalar(0), end);
    let size = index.iter().fold(groups, |rest, &at| rest.layer(0, at)).clamped(graph.scalar(length) - start);
    [start, size].map(|value| graph.size_of_scalar(value, length.range().1))
}
