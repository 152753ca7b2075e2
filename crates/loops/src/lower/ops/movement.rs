//! Ops that only move elements. Most are a map from the result's index to the operand's.

use hlolift_ir::{Axes, ElementType, Op};

use super::Site;
use super::reduce::pick;
use crate::Kind;
use crate::build::{Affine, Builder, Extents, Index, Indices};
use crate::cost::SHORT_ROWS;
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::lower::nest::Rows;
use crate::lower::scalar::Element;
use crate::lower::stage;
use crate::plan::Role;
use crate::schedule::Span;

pub(super) fn iota(code: &mut Builder, site: &Site, axis: usize) -> Datum {
    let extents = match site.instruction.op {
        Op::DynamicIota { .. } => site.array(0).as_sizes(code, "a size", Some(0)),
        _ => site.supplied(code).into_iter().map(|size| size.expect("the shape decides each size")).collect(),
    };
    let (ty, is_long) = (site.shape().element, code.bounds(&extents[axis]).high > i32::MAX.into());
    let is_wide = ty.is_integer() && ty.bytes() == 8 || is_long && extents[axis].as_constant().is_some();
    let (counter, kind) = if is_wide { (ElementType::S64, Kind::I64) } else { (ElementType::S32, Kind::I32) };
    let source = Source::formula(move |code, index| {
        let value = code.index_value(&index[axis], kind);
        code.note_work(1.0);
        code.convert(Element::real(counter, value), ty)
    });
    site.result(code, &extents, source)
}

pub(super) fn broadcast(code: &mut Builder, site: &Site, dimensions: &Axes) -> Datum {
    let (operand, dimensions) = (site.array(0), dimensions.clone());
    // An axis of the static size 1 is repeated to the size that the shape gives.
    let is_unit: Vec<_> = site.operand_dims(0).iter().map(|dim| dim.fixed() == Some(1)).collect();
    let extent = |(axis, supplied): (usize, Option<Affine>)| match dimensions.iter().position(|&to| to == axis) {
        Some(from) if !is_unit[from] || supplied.is_none() => operand.extents[from].clone(),
        _ => supplied.expect("the shape decides each new size"),
    };
    let extents: Extents = site.supplied(code).into_iter().enumerate().map(extent).collect();
    let along =
        move |(&to, &is_unit): (&usize, &bool), index: &[Index]| if is_unit { 0.into() } else { index[to].clone() };
    let source = match operand.source() {
        scalar @ Source::Scalar(_) => scalar,
        _ => Source::view(operand, move |_, index| {
            dimensions.iter().zip(&is_unit).map(|axis| along(axis, index)).collect()
        }),
    };
    site.result(code, &extents, source)
}

pub(super) fn dynamic_broadcast(code: &mut Builder, site: &Site, dimensions: &Axes) -> Datum {
    let (operand, sizes) = (site.array(0), site.array(1).as_sizes(code, "a size", Some(0)));
    let extents = code.limited(operand.ty, &sizes);
    let axis = |(extent, &to): (&Affine, &usize)| {
        let (is_same, is_one) = (code.are_equal(extent, &extents[to]), code.are_equal(extent, &1.into()));
        let fits = code.or(is_same, is_one);
        let message = || "an axis of size {} does not broadcast to the size {}".to_owned();
        code.check_op(fits, hlolift_ir::ErrorKind::Invalid, message, &[extent, &extents[to]]);
        let is_same = code.convert(Element::real(ElementType::Pred, is_same), ElementType::S64).re;
        (to, if extent.is(1) { 0.into() } else { code.affine(is_same) })
    };
    let steps: Vec<_> = operand.extents.iter().zip(dimensions).map(axis).collect();
    let source = Source::view(operand, move |code, index| {
        // Vectors need to know that the last axis is not repeated, so their nest gets a version for that.
        let last = steps.len().wrapping_sub(1);
        let axis = |(axis, (to, step)): (usize, &(usize, Affine))| match step.as_constant() {
            None if axis == last && code.holds(&(step - 1).into()) => index[*to].clone(),
            _ => code.scale(&index[*to], step),
        };
        steps.iter().enumerate().map(axis).collect()
    });
    site.result(code, &extents, source)
}

pub(super) fn reshape(code: &mut Builder, site: &Site) -> Datum {
    let arrays = site.arrays();
    let count = code.product_of(&arrays[0].extents);
    let extents: Extents = if site.instruction.op == Op::DynamicReshape {
        arrays[1..].iter().flat_map(|size| size.as_sizes(code, "a size", Some(0))).collect()
    } else {
        let stated = site.supplied(code);
        let rest = stated.contains(&None).then(|| {
            let known = code.product_of(stated.iter().flatten());
            code.require(&known - 1, "nothing decides the open size, since the other sizes make {}", &[&known]);
            code.exact_quotient(&count, &known)
        });
        stated.into_iter().filter_map(|size| size.or_else(|| rest.clone())).collect()
    };
    let extents = code.limited(arrays[0].ty, &extents);
    let reshaped = code.product_of(&extents);
    code.agree("the numbers of elements in the operand and the result", &count, &reshaped);
    site.result(code, &extents, Source::Reshaped(arrays[0].clone()))
}

/// A `convert` to the operand's own type, which only carries a claim about sizes.
pub(super) fn same_elements(code: &mut Builder, site: &Site) -> Datum {
    let operand = site.array(0);
    let source = match operand.as_dense() {
        Some(_) => Source::Reshaped(operand.clone()),
        None => Source::view(operand, |_, index| index.into()),
    };
    site.result(code, &operand.extents, source)
}

pub(super) fn transpose(code: &mut Builder, site: &Site, permutation: &Axes) -> Datum {
    let operand = site.array(0);
    site.result(code, &pick(&operand.extents, permutation), transposed(operand, permutation))
}

pub(super) fn reverse(code: &mut Builder, site: &Site, dimensions: &Axes) -> Datum {
    let operand = site.array(0);
    let axis = |(axis, extent): (usize, &Affine)| {
        if dimensions.contains(&axis) { (extent - 1, (-1).into()) } else { (0.into(), 1.into()) }
    };
    let source = strided(operand, operand.extents.iter().enumerate().map(axis).collect());
    site.result(code, &operand.extents, source)
}

pub(super) fn slice(code: &mut Builder, site: &Site) -> Datum {
    let operand = site.array(0);
    let [starts, limits, strides]: [Extents; 3] = match &site.instruction.op {
        Op::Slice(axes) => [0, 1, 2]
            .map(|field| axes.iter().map(|it| ([it.start, it.limit, it.stride][field] as i64).into()).collect()),
        _ => [(1, "the start of the slice", 0), (2, "the limit of the slice", 0), (3, "the stride of the slice", 1)]
            .map(|(number, what, least)| site.array(number).as_sizes(code, what, Some(least))),
    };
    let extent = |(start, limit, stride, size): (&Affine, &Affine, &Affine, &Affine)| {
        for slack in [limit - start, size - limit] {
            code.require(slack, "the slice [{}:{}] does not fit an axis of size {}", &[start, limit, size]);
        }
        let length = code.max(&(limit - start), &0.into());
        code.quotient_up(&length, stride)
    };
    let extents: Extents = itertools::izip!(&starts, &limits, &strides, &operand.extents).map(extent).collect();
    site.result(code, &extents, strided(operand, starts.into_iter().zip(strides).collect()))
}

pub(super) fn concatenate(code: &mut Builder, site: &Site, axis: usize) -> Datum {
    let (mut extents, mut pieces) = (site.array(0).extents.clone(), Vec::new());
    extents[axis] = 0.into();
    for piece in site.arrays() {
        for (other, extent) in extents.iter_mut().enumerate().filter(|it| it.0 != axis) {
            *extent = code.agree("off the joined axis, the operands' sizes", extent, &piece.extents[other]);
        }
        let end = &extents[axis] + &piece.extents[axis];
        pieces.push((std::mem::replace(&mut extents[axis], end), piece));
    }
    if let Role::Formula { .. } = site.role {
        return site.result(code, &extents, Source::formula(move |code, index| joined(code, &pieces, axis, index)));
    }
    let has_many_rows = pieces.iter().all(|(start, _)| start.as_constant().is_some())
        && extents[..axis].iter().any(|extent| code.estimate(extent) > SHORT_ROWS.1);
    let source = Source::written(move |code, region, targets| {
        // The region has the sizes that the result claims, which may be dynamic though its own are not.
        if !has_many_rows || Rows::of(&region[axis..]).is_none_or(|rows| rows.count == 0) {
            return pieces.iter().for_each(|piece| write_piece(code, piece, axis, region.to_vec(), &targets[0]));
        }
        stage::write_rows(code, region, targets, axis, &|code, index| {
            let column = index[axis].lane(0).as_constant();
            let (start, piece) =
                pieces.iter().rfind(|(start, _)| start.as_constant() <= column).expect("the first starts at 0");
            let mut index = Indices::from(index);
            index[axis] = index[axis].plus(-start);
            smallvec::smallvec![piece.at(code, &index)]
        });
    });
    site.result(code, &extents, source)
}

/// An element of pieces, none of them empty, each with its start on an axis. A nest is split where they meet.
fn joined(code: &mut Builder, pieces: &[(Affine, Array)], axis: usize, index: &[Index]) -> Element {
    let ((start, last), earlier) = pieces.split_last().expect("there is a piece");
    let mut own = Indices::from(index);
    own[axis] = index[axis].plus(-start);
    let is_own = if earlier.is_empty() { code.boolean(true) } else { code.guard(&own[axis]) };
    let mut before = Indices::from(index);
    match code.bits(is_own) {
        Some(0) => joined(code, earlier, axis, index),
        Some(_) => last.at(code, &own),
        None => {
            own[axis] =
                if last.extents[axis].is(1) { 0.into() } else { own[axis].map(|lane| code.max(lane, &0.into())) };
            before[axis] = if start.is(1) { 0.into() } else { index[axis].map(|lane| code.min(lane, &(start - 1))) };
            let (own, before) = (last.at(code, &own), joined(code, earlier, axis, &before));
            code.choose(is_own, own, before)
        }
    }
}

fn write_piece(
    code: &mut Builder,
    (start, piece): &(Affine, Array),
    axis: usize,
    mut region: Vec<Span>,
    target: &Dense,
) {
    region[axis] = Span::new(0.into(), piece.extents[axis].clone());
    let stride = code.product_of(&target.extents[axis + 1..]);
    let shifted = Dense { offset: code.product(start, &stride) + &target.offset, ..target.clone() };
    piece.transfer(code, &region, &shifted);
}

pub(super) fn dimension_size(code: &mut Builder, site: &Site, axis: usize) -> Datum {
    let size = Element::real(ElementType::S64, code.value(&site.array(0).extents[axis]));
    Datum::Array(code.convert(size, site.shape().element).into())
}

pub(super) fn transposed(operand: &Array, permutation: &[usize]) -> Source {
    let mut inverse = Axes::from_slice(permutation);
    permutation.iter().enumerate().for_each(|(to, &from)| inverse[from] = to);
    Source::view(operand, move |_, index| inverse.iter().map(|&to| index[to].clone()).collect())
}

/// The view that takes, on each axis, a start and steps from it.
pub(super) fn strided(operand: &Array, axes: Vec<(Affine, Affine)>) -> Source {
    Source::view(operand, move |code, index: &[Index]| -> Indices {
        index.iter().zip(&axes).map(|(index, (start, step))| code.scale(index, step).plus(start)).collect()
    })
}
