//! Ops that only move elements. Most are a map from the result's index to the operand's.

use hlolift_ir::{Axes, ElementType, Op};

use super::Site;
use super::reduce::pick;
use crate::Kind;
use crate::build::{Affine, Index, Indices};
use crate::lower::Lowerer;
use crate::lower::array::{Array, Datum, Extents, Source};
use crate::lower::dense::Dense;
use crate::lower::nest::{Span, Walk};
use crate::lower::scalar::Element;

/// A joined axis of up to this size is written in one pass over the other axes.
const NARROW_JOIN: i64 = 8;

impl Lowerer {
    pub(super) fn iota(&mut self, site: &Site, axis: usize) -> Datum {
        let extents = match site.instruction.op {
            Op::DynamicIota { .. } => self.size_operand("a size", site.array(0), Some(0)),
            _ => site.supplied(self).into_iter().map(|size| size.expect("the shape decides each size")).collect(),
        };
        let (ty, is_long) = (site.shape().element, self.code.bounds(&extents[axis]).high > i32::MAX.into());
        let is_wide = ty.is_integer() && ty.bytes() == 8 || is_long && extents[axis].as_constant().is_some();
        let (counter, kind) = if is_wide { (ElementType::S64, Kind::I64) } else { (ElementType::S32, Kind::I32) };
        let source = Source::formula(move |this, index| {
            let value = this.code.index_value(&index[axis], kind);
            this.code.note_work(1.0);
            this.code.convert(Element::real(counter, value), ty)
        });
        self.result(site, &extents, source)
    }

    pub(super) fn broadcast(&mut self, site: &Site, dimensions: &Axes) -> Datum {
        let (operand, dimensions) = (site.array(0), dimensions.clone());
        // An axis of the static size 1 is repeated to the size that the shape gives.
        let is_unit: Vec<_> = site.operand_dims(0).iter().map(|dim| dim.fixed() == Some(1)).collect();
        let extent = |(axis, supplied): (usize, Option<Affine>)| match dimensions.iter().position(|&to| to == axis) {
            Some(from) if !is_unit[from] || supplied.is_none() => operand.extents[from].clone(),
            _ => supplied.expect("the shape decides each new size"),
        };
        let extents: Extents = site.supplied(self).into_iter().enumerate().map(extent).collect();
        let along =
            move |(&to, &is_unit): (&usize, &bool), index: &[Index]| if is_unit { 0.into() } else { index[to].clone() };
        let source = match operand.source() {
            scalar @ Source::Scalar(_) => scalar,
            _ => Source::view(operand, move |_, index| {
                dimensions.iter().zip(&is_unit).map(|axis| along(axis, index)).collect()
            }),
        };
        self.result(site, &extents, source)
    }

    pub(super) fn dynamic_broadcast(&mut self, site: &Site, dimensions: &Axes) -> Datum {
        let (operand, sizes) = (site.array(0), self.size_operand("a size", site.array(1), Some(0)));
        let extents = self.limited(operand.ty, &sizes);
        let axis = |(extent, &to): (&Affine, &usize)| {
            let (is_same, is_one) = (self.code.are_equal(extent, &extents[to]), self.code.are_equal(extent, &1.into()));
            let fits = self.code.or(is_same, is_one);
            let message = || "an axis of size {} does not broadcast to the size {}".to_owned();
            self.check(fits, hlolift_ir::ErrorKind::Invalid, message, &[extent, &extents[to]]);
            let is_same = self.code.convert(Element::real(ElementType::Pred, is_same), ElementType::S64).re;
            (to, if extent.is(1) { 0.into() } else { self.code.affine(is_same) })
        };
        let steps: Vec<_> = operand.extents.iter().zip(dimensions).map(axis).collect();
        let source = Source::view(operand, move |Lowerer { code, .. }, index| {
            // Vectors need to know that the last axis is not repeated, so their nest gets a version for that.
            let last = steps.len().wrapping_sub(1);
            let axis = |(axis, (to, step)): (usize, &(usize, Affine))| match step.as_constant() {
                None if axis == last && code.holds(&(step - 1).into()) => index[*to].clone(),
                _ => code.scale(&index[*to], step),
            };
            steps.iter().enumerate().map(axis).collect()
        });
        self.result(site, &extents, source)
    }

    pub(super) fn reshape(&mut self, site: &Site) -> Datum {
        let arrays = site.arrays();
        let count = self.code.product_of(&arrays[0].extents);
        let extents: Extents = if site.instruction.op == Op::DynamicReshape {
            arrays[1..].iter().flat_map(|size| self.size_operand("a size", size, Some(0))).collect()
        } else {
            let stated = site.supplied(self);
            let rest = stated.contains(&None).then(|| {
                let known = self.code.product_of(stated.iter().flatten());
                self.require(&known - 1, "nothing decides the open size, since the other sizes make {}", &[&known]);
                self.code.exact_quotient(&count, &known)
            });
            stated.into_iter().filter_map(|size| size.or_else(|| rest.clone())).collect()
        };
        let extents = self.limited(arrays[0].ty, &extents);
        let reshaped = self.code.product_of(&extents);
        self.agree("the numbers of elements in the operand and the result", &count, &reshaped);
        self.result(site, &extents, Source::Reshaped(arrays[0].clone()))
    }

    /// A `convert` to the operand's own type, which only carries a claim about sizes.
    pub(super) fn same_elements(&mut self, site: &Site) -> Datum {
        let operand = site.array(0);
        let source = match operand.as_dense() {
            Some(_) => Source::Reshaped(operand.clone()),
            None => Source::view(operand, |_, index| index.into()),
        };
        self.result(site, &operand.extents, source)
    }

    pub(super) fn transpose(&mut self, site: &Site, permutation: &Axes) -> Datum {
        let operand = site.array(0);
        self.result(site, &pick(&operand.extents, permutation), transposed(operand, permutation))
    }

    pub(super) fn reverse(&mut self, site: &Site, dimensions: &Axes) -> Datum {
        let operand = site.array(0);
        let axis = |(axis, extent): (usize, &Affine)| {
            if dimensions.contains(&axis) { (extent - 1, (-1).into()) } else { (0.into(), 1.into()) }
        };
        let source = strided(operand, operand.extents.iter().enumerate().map(axis).collect());
        self.result(site, &operand.extents, source)
    }

    pub(super) fn slice(&mut self, site: &Site) -> Datum {
        let operand = site.array(0);
        let [starts, limits, strides]: [Extents; 3] = match &site.instruction.op {
            Op::Slice(axes) => [0, 1, 2]
                .map(|field| axes.iter().map(|it| ([it.start, it.limit, it.stride][field] as i64).into()).collect()),
            _ => {
                [(1, "the start of the slice", 0), (2, "the limit of the slice", 0), (3, "the stride of the slice", 1)]
                    .map(|(number, what, least)| self.size_operand(what, site.array(number), Some(least)))
            }
        };
        let extent = |(start, limit, stride, size): (&Affine, &Affine, &Affine, &Affine)| {
            for slack in [limit - start, size - limit] {
                self.require(slack, "the slice [{}:{}] does not fit an axis of size {}", &[start, limit, size]);
            }
            let length = self.code.max(&(limit - start), &0.into());
            self.code.quotient_up(&length, stride)
        };
        let extents: Extents = itertools::izip!(&starts, &limits, &strides, &operand.extents).map(extent).collect();
        self.result(site, &extents, strided(operand, starts.into_iter().zip(strides).collect()))
    }

    pub(super) fn concatenate(&mut self, site: &Site, axis: usize) -> Datum {
        let (mut extents, mut pieces) = (site.array(0).extents.clone(), Vec::new());
        extents[axis] = 0.into();
        for piece in site.arrays() {
            for (other, extent) in extents.iter_mut().enumerate().filter(|it| it.0 != axis) {
                *extent = self.agree("off the joined axis, the operands' sizes", extent, &piece.extents[other]);
            }
            let end = &extents[axis] + &piece.extents[axis];
            pieces.push((std::mem::replace(&mut extents[axis], end), piece));
        }
        let is_narrow = extents[axis].as_constant().is_some_and(|size| size <= NARROW_JOIN)
            && pieces.iter().all(|(start, _)| start.as_constant().is_some())
            && extents[..axis].iter().any(|extent| self.estimate(extent) > 16.0);
        let source = Source::written(move |this, region, targets| {
            if !is_narrow {
                return pieces.iter().for_each(|piece| this.write_piece(piece, axis, region.to_vec(), &targets[0]));
            }
            this.each(&region[..axis], Walk { scalar: u64::MAX, ..Walk::FREE }, &mut |this, outer| {
                let row = outer.iter().map(|it| Span::new(it.lane(0), 1.into())).chain(region[axis..].iter().cloned());
                pieces.iter().for_each(|piece| this.write_piece(piece, axis, row.clone().collect(), &targets[0]));
            });
        });
        self.result(site, &extents, source)
    }

    fn write_piece(&mut self, (start, piece): &(Affine, Array), axis: usize, mut region: Vec<Span>, target: &Dense) {
        region[axis] = Span::new(0.into(), piece.extents[axis].clone());
        let stride = self.code.product_of(&target.extents[axis + 1..]);
        let shifted = Dense { offset: self.code.product(start, &stride) + &target.offset, ..target.clone() };
        self.transfer(piece, &region, &shifted);
    }

    pub(super) fn dimension_size(&mut self, site: &Site, axis: usize) -> Datum {
        let size = Element::real(ElementType::S64, self.code.value(&site.array(0).extents[axis]));
        Datum::Array(self.code.convert(size, site.shape().element).into())
    }
}

pub(super) fn transposed(operand: &Array, permutation: &[usize]) -> Source {
    let mut inverse = Axes::from_slice(permutation);
    permutation.iter().enumerate().for_each(|(to, &from)| inverse[from] = to);
    Source::view(operand, move |_, index| inverse.iter().map(|&to| index[to].clone()).collect())
}

/// The view that takes, on each axis, a start and steps from it.
pub(super) fn strided(operand: &Array, axes: Vec<(Affine, Affine)>) -> Source {
    Source::view(operand, move |this, index: &[Index]| -> Indices {
        index.iter().zip(&axes).map(|(index, (start, step))| this.code.scale(index, step).plus(start)).collect()
    })
}
