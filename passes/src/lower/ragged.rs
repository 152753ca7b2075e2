//! `ragged-dot`.

use std::sync::Arc;

use hlolift_ir::{Axes, BinaryOp, Direction, DotDimensions, ElementType, Module, Op, RaggedDot, Result};
use itertools::{Itertools, izip};

use super::emit::{Size, Value, lower};

/// Writes `ragged-dot` as a loop over its groups. Each trip multiplies the slices of one group, at their real size, so
/// the whole takes the work of one `dot`.
///
/// ```text
/// y = ragged-dot(x, weights, sizes)    =>    for each group:
///                                                start, end = end, end + sizes[group]
///                                                y[start:end] = dot(x[start:end], weights[group])
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ExpandRaggedDot;

pass!(ExpandRaggedDot, "expand-ragged-dot", "writes ragged-dot as a loop over its groups", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| matches!(it.op, Op::RaggedDot(_)),
        |emitter, it, operands| match (&it.op, it.shape.as_array(), operands) {
            (Op::RaggedDot(ragged), _, &[lhs, rhs, _]) if ragged.dot.lhs_batch.contains(&ragged.lhs_ragged) => {
                emitter.add_shaped(Op::Dot(Arc::new(ragged.dot.clone())), &[lhs, rhs], it.shape.clone()).map(Some)
            }
            (Op::RaggedDot(ragged), Some(result), &[lhs, rhs, groups]) => {
                Groups::new(ragged, [lhs, rhs, groups]).multiply([lhs, rhs, groups], result.element).map(Some)
            }
            _ => Ok(None),
        },
    )
}

/// The roles of the axes.
struct Groups<'a> {
    ragged: &'a RaggedDot,
    /// The axes of the first factor along which the groups differ.
    outer: Axes,
    /// The axes of the first factor that the result has, in its order.
    lhs_kept: Axes,
    rhs_free: Axes,
}

impl<'a> Groups<'a> {
    fn new(ragged: &'a RaggedDot, [lhs, rhs, groups]: [Value<'_>; 3]) -> Self {
        let DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting } = &ragged.dot;
        let free = |rank, used: &[&[usize]]| (0..rank).filter(|axis| !used.concat().contains(axis)).collect::<Axes>();
        Self {
            ragged,
            outer: ragged.outer_axes(groups.rank()),
            lhs_kept: lhs_batch.iter().copied().chain(free(lhs.rank(), &[lhs_batch, lhs_contracting])).collect(),
            rhs_free: free(rhs.rank(), &[rhs_batch, rhs_contracting, ragged.rhs_group.as_slice()]),
        }
    }

    fn multiply<'e>(&self, [lhs, rhs, groups]: [Value<'e>; 3], element: ElementType) -> Result<Value<'e>> {
        // Slices would hide sizes that do not fit each other.
        let (emitter, count) = (lhs.emitter, groups.size(self.outer.len()));
        let groups = groups
            .expect("the group sizes", &self.outer.iter().map(|&axis| lhs.size(axis)).chain([count]).collect_vec())?;
        let is_empty = rhs.sizes().iter().any(|size| size.is(0));
        let rhs = rhs.expect("its right operand", &self.for_rhs(&lhs.sizes(), count, rhs.sizes()))?;

        let is_narrow = self.accumulates() && element.is_float() && element.bits() < 32;
        let zero =
            emitter.zeros(ElementType::Pred, &[])?.convert(if is_narrow { ElementType::F32 } else { element })?;
        let blank = zero.broadcast(&self.for_result(count, &lhs.sizes(), &rhs.sizes()), &[])?;
        if is_empty {
            return blank.convert(element);
        }
        let trips = groups.sizes().into_iter().fold(emitter.size(1), |trips, size| trips * size);
        let state = [blank, emitter.size(0).value()?, lhs, rhs, groups];
        let state = emitter.repeat(trips, &state, |trip, state| {
            let &[result, end, lhs, rhs, groups] = state else { unreachable!("the state keeps its length") };
            let index = unravel(trip, &groups.sizes())?;
            let (start, size) = extent(groups, &index, end, lhs.size(self.ragged.lhs_ragged))?;
            let result = self.add_group(result, [lhs, rhs], &index, start, size)?;
            Ok(vec![result, (start + size).value()?, lhs, rhs, groups])
        })?;
        state[0].convert(element)
    }

    /// Puts the product of one group into the result. `index` is the group's place among the sizes.
    fn add_group<'e>(
        &self,
        result: Value<'e>,
        [lhs, rhs]: [Value<'e>; 2],
        index: &[Size<'e>],
        start: Size<'e>,
        size: Size<'e>,
    ) -> Result<Value<'e>> {
        let (emitter, group) = (lhs.emitter, index[self.outer.len()]);
        let [zero, one] = [0, 1].map(|number| emitter.size(number));
        let (mut starts, mut sizes) = (vec![zero; lhs.rank()], lhs.sizes());
        izip!(&self.outer, index).for_each(|(&axis, &at)| (starts[axis], sizes[axis]) = (at, one));
        (starts[self.ragged.lhs_ragged], sizes[self.ragged.lhs_ragged]) = (start, size);
        let (rhs_starts, rhs_sizes) =
            (self.for_rhs(&starts, group, vec![zero; rhs.rank()]), self.for_rhs(&sizes, one, rhs.sizes()));
        let factors = [lhs.slice(&starts, &sizes)?, rhs.slice(&rhs_starts, &rhs_sizes)?];

        // The axis of the groups has one element now, and is gone from the product with the reshape.
        let free = self.rhs_free.iter().chain(&self.ragged.rhs_group).sorted().map(|&axis| rhs_sizes[axis]);
        let product_sizes = self.lhs_kept.iter().map(|&axis| sizes[axis]).chain(free).collect_vec();
        let dot = Op::Dot(Arc::new(self.ragged.dot.clone()));
        let product = emitter.add_sized(dot, &factors, result.element(), &product_sizes)?;
        let (corner, sizes) = (self.for_result(group, &starts, &rhs_starts), self.for_result(one, &sizes, &rhs_sizes));
        let mut block = product.reshape(&sizes)?;
        if self.accumulates() {
            block = block + result.slice(&corner, &sizes)?;
        }
        let operands = [Ok(result), Ok(block)].into_iter().chain(corner.iter().map(|at| at.value()));
        emitter.add(Op::DynamicUpdateSlice, &operands.collect::<Result<Vec<_>>>()?)
    }

    /// Whether several trips add to the same elements.
    fn accumulates(&self) -> bool {
        self.outer.iter().any(|axis| self.ragged.dot.lhs_contracting.contains(axis))
    }

    /// An entry for each axis of the second factor: that of the first where they are paired, and else its `own`.
    fn for_rhs<T: Copy>(&self, lhs: &[T], group: T, mut own: Vec<T>) -> Vec<T> {
        let DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting } = &self.ragged.dot;
        let pairs = izip!(lhs_batch, rhs_batch).chain(izip!(lhs_contracting, rhs_contracting));
        pairs.for_each(|(&left, &right)| own[right] = lhs[left]);
        self.ragged.rhs_group.into_iter().for_each(|axis| own[axis] = group);
        own
    }

    /// An entry for each axis of the result, from those of the factors.
    fn for_result<T: Copy>(&self, group: T, lhs: &[T], rhs: &[T]) -> Vec<T> {
        let kept = self.lhs_kept.iter().map(|&axis| lhs[axis]).chain(self.rhs_free.iter().map(|&axis| rhs[axis]));
        self.ragged.is_contracting().then_some(group).into_iter().chain(kept).collect()
    }
}

/// The index at a row-major position.
fn unravel<'e>(position: Size<'e>, sizes: &[Size<'e>]) -> Result<Vec<Size<'e>>> {
    let (mut rest, mut index) = (position.value()?, Vec::new());
    for size in sizes.iter().rev() {
        let digit = rest.emitter.add(Op::Binary(BinaryOp::Remainder), &[rest, size.value()?])?;
        index.insert(0, rest.emitter.size_of_scalar(digit, size.range().1 - 1));
        rest = rest / size.value()?;
    }
    Ok(index)
}

/// Where a group starts and how long it is, given where the one before it ends. It stays within `length`.
fn extent<'e>(groups: Value<'e>, index: &[Size<'e>], end: Value<'e>, length: Size<'e>) -> Result<(Size<'e>, Size<'e>)> {
    let (emitter, zero) = (groups.emitter, groups.emitter.size(0).value()?);
    let is_first = index[index.len() - 1].value()?.compare(Direction::Eq, zero)?;
    let start = emitter.add(Op::Select, &[is_first, zero, end])?;
    let written = index.iter().try_fold(groups, |rest, &at| rest.layer(0, at))?;
    // Neither conversion may wrap.
    let wide = if written.element().is_signed() { ElementType::S64 } else { ElementType::U64 };
    let bounded = [zero, written, length.value()? - start].map(|value| value.convert(wide));
    let size = emitter.add(Op::Clamp, &bounded.into_iter().collect::<Result<Vec<_>>>()?)?.convert(zero.element())?;
    Ok([start, size].map(|value| emitter.size_of_scalar(value, length.range().1)).into())
}
