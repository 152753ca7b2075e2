//! Ops that move elements by a rule that is known at compile time.

use itertools::Itertools;

use super::Inference;
use super::checks::*;
use crate::window::dilated;
use crate::{ArrayShape, Dim, Dims, ElementType, Formula, PadAxis, Result, SliceAxis};

impl Inference<'_> {
    pub(super) fn iota(&self, dimension: usize) -> Result<ArrayShape> {
        let [] = self.shapes()?;
        let declared = self.declared_array()?;
        axis("iota_dimension", dimension, declared)?;
        let dims = declared.dims.iter().map(|&dim| supplied(dim, declared)).collect::<Result<_>>()?;
        Ok(ArrayShape { element: declared.element, dims })
    }

    /// An axis of the static size 1 is repeated to any size, as older XLA allows.
    pub(super) fn broadcast(&self, dimensions: &[usize]) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        let declared = self.declared_array()?;
        one_per_axis("dimensions", dimensions.len(), operand)?;
        distinct_axes("dimensions", dimensions, declared.rank())?;
        let dims = declared.dims.iter().enumerate().map(|(axis, &dim)| {
            match dimensions.iter().position(|&target| target == axis).map(|source| operand.dims[source]) {
                None => supplied(dim, declared),
                Some(Dim::Fixed(1)) if matches!(dim, Dim::Fixed(_) | Dim::Named(_)) => Ok(dim),
                Some(source) => source.unify(dim).ok_or_else(|| {
                    invalid!("cannot put an axis of {operand} of size {source} on axis {axis} of {declared}")
                }),
            }
        });
        Ok(ArrayShape { element: operand.element, dims: dims.collect::<Result<_>>()? })
    }

    pub(super) fn reshape(&self) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        let declared = self.declared_array()?;
        let mut result = declared.with_element(operand.element);
        let mismatch = || invalid!("cannot make {declared} from the elements of {operand}");
        let (from, to) = (Count::of(&operand.dims), Count::of(&declared.dims));
        let open = declared.dims.iter().positions(|dim| matches!(dim, Dim::Any | Dim::Bounded(_))).at_most_one();
        let open = open.map_err(|_| {
            invalid!("can work out one dynamic size, but nothing decides the others in {declared}")
                .with_help("name the sizes, as in `f32[batch,?]`, or use `dynamic-reshape`")
        })?;
        match open {
            Some(axis) => {
                ensure!(to.factor != 0, "cannot decide the dynamic size in {declared}, which has no elements");
                result.dims[axis] = from.remainder(&to).ok_or_else(mismatch)?;
            }
            None if from.can_equal(&to) => {}
            None => return Err(mismatch()),
        }
        Ok(result)
    }

    pub(super) fn transpose(&self, axes: &[usize]) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        permutation("dimensions", axes, operand)?;
        Ok(ArrayShape::new(operand.element, axes.iter().map(|&axis| operand.dims[axis])))
    }

    pub(super) fn reverse(&self, dimensions: &[usize]) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        distinct_axes("dimensions", dimensions, operand.rank())?;
        Ok(operand.clone())
    }

    pub(super) fn slice(&self, axes: &[SliceAxis]) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        one_per_axis("slice", axes.len(), operand)?;
        let dims =
            axes.iter().zip(&operand.dims).enumerate().map(|(axis, (&SliceAxis { start, limit, stride }, dim))| {
                positive_extent("stride", stride)?;
                ensure!(start <= limit, "[{start}:{limit}] starts after its limit");
                ensure!(dim.can_hold(limit), "[{start}:{limit}] is out of range on axis {axis} of {operand}");
                extent("limit", limit as i128)?;
                Ok(Dim::Fixed((limit - start).div_ceil(stride)))
            });
        Ok(ArrayShape { element: operand.element, dims: dims.collect::<Result<_>>()? })
    }

    pub(super) fn pad(&self, axes: &[PadAxis]) -> Result<ArrayShape> {
        let [operand, value] = self.arrays()?;
        operand_is("its padding value", value, &ArrayShape::scalar(operand.element))?;
        one_per_axis("padding", axes.len(), operand)?;
        let dims =
            axes.iter().zip(&operand.dims).enumerate().map(|(axis, (&PadAxis { low, high, interior }, &dim))| {
                [low.into(), high.into(), interior as i128]
                    .into_iter()
                    .try_for_each(|amount| extent("padding", amount))?;
                if low + high == 0 && interior == 0 {
                    return Ok(dim);
                }
                let padded = |size| dilated(size, interior + 1).checked_add_signed((low + high) as isize);
                let is_negative = low + high < 0 && dim.bound().is_some_and(|bound| padded(bound).is_none());
                ensure!(
                    !is_negative,
                    "gives axis {axis} of {operand} a negative size with the padding {low}_{high}_{interior}"
                );
                Ok(dim.derive(|size| size.spread(interior + 1) + low + high, |size| padded(size).unwrap_or(usize::MAX)))
            });
        Ok(ArrayShape { element: operand.element, dims: dims.collect::<Result<_>>()? })
    }

    pub(super) fn concatenate(&self, dimension: usize) -> Result<ArrayShape> {
        let operands = self.many_arrays(1)?;
        let first = operands[0];
        axis("dimensions", dimension, first)?;
        let mut result = first.clone();
        for &next in &operands[1..] {
            same_element(first, next)?;
            let mismatch = || invalid!("cannot join {first} and {next}, which may differ only on axis {dimension}");
            if next.rank() != first.rank() {
                return Err(mismatch());
            }
            for (axis, (dim, &other)) in result.dims.iter_mut().zip(&next.dims).enumerate() {
                *dim = if axis == dimension { dim.plus(other) } else { dim.unify(other).ok_or_else(mismatch)? };
            }
        }
        Ok(result)
    }

    pub(super) fn bitcast(&self, operand_layout: &[usize], result_layout: &[usize]) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        let declared = self.declared_array()?;
        for (layout, array) in [(operand_layout, operand), (result_layout, declared)] {
            is_static(array)?;
            permutation("the layout", layout, array)?;
        }
        let bytes = |array: &ArrayShape| array.count().map(|count| count * array.element.bytes());
        ensure!(bytes(operand) == bytes(declared), "cannot make {declared} from the bytes of {operand}");
        let (own, new) = (operand.element, declared.element);
        ensure!(own.bits() == new.bits() || own.bits().min(new.bits()) >= 8, "cannot turn {own} into {new}");
        let makes_pred = declared.element == ElementType::Pred && operand.element != ElementType::Pred;
        ensure!(!makes_pred, "cannot turn {} into pred", operand.element);
        Ok(declared.clone())
    }
}

/// The size of an axis that only the declared shape speaks of. As in XLA, a bound gives the full size.
fn supplied(dim: Dim, declared: &ArrayShape) -> Result<Dim> {
    match dim {
        Dim::Any => Err(invalid!("has a `?` in {declared} that nothing decides")
            .with_help("name the size, as in `f32[batch]`, or use `dynamic-broadcast` or `dynamic-iota`")),
        Dim::Bounded(bound) => Ok(Dim::Fixed(bound)),
        decided => Ok(decided),
    }
}

/// A number of elements: a static factor times some dynamic sizes.
struct Count {
    factor: usize,
    dynamic: Dims,
}

impl Count {
    fn of(dims: &[Dim]) -> Self {
        let factor = dims.iter().filter_map(|dim| dim.fixed()).fold(1, usize::saturating_mul);
        Self { factor, dynamic: dims.iter().copied().filter(|dim| factor != 0 && dim.fixed().is_none()).collect() }
    }

    fn formula(&self, size: fn(Dim) -> Option<Formula>) -> Option<Formula> {
        let sizes = self.dynamic.iter().map(|&dim| size(dim)).collect::<Option<Vec<_>>>()?;
        Formula::product(sizes.into_iter().chain([self.factor.into()]))
    }

    fn can_equal(&self, other: &Self) -> bool {
        match (self.dynamic.is_empty(), other.dynamic.is_empty()) {
            (true, true) => self.factor == other.factor,
            (true, false) => self.factor.is_multiple_of(other.factor),
            (false, true) => other.factor.is_multiple_of(self.factor),
            (false, false) => true,
        }
    }

    /// The size that the one unnamed axis of `target` needs, or `None` if no size would do.
    fn remainder(mut self, target: &Self) -> Option<Dim> {
        let exact = || {
            self.formula(Dim::formula)?.exact_quotient(&target.formula(|dim| Some(dim.formula().unwrap_or(1.into())))?)
        };
        if let Some(dim @ Dim::Named(_)) = exact().map(Dim::from) {
            return Some(dim);
        }
        for name in target.dynamic.iter().filter(|dim| matches!(dim, Dim::Named(_))) {
            let Some(position) = self.dynamic.iter().position(|dim| dim == name) else { return Some(Dim::Any) };
            self.dynamic.remove(position);
        }
        match self.dynamic[..] {
            [] => Dim::Fixed(self.factor).split(target.factor),
            [only] if self.factor == target.factor => Some(only),
            _ => {
                let bound = self.dynamic.iter().try_fold(self.factor, |count, dim| count.checked_mul(dim.bound()?));
                Some(Dim::at_most(bound.map(|count| count / target.factor)))
            }
        }
    }
}
