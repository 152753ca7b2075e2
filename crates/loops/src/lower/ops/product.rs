//! `dot`: a fold for a small product or one of wide integers, and a call of the runtime for the rest.

use hlolift_ir::{Axes, BinaryOp, DotDimensions, ElementType};
use hlolift_runtime::abi::Routine;

use super::Site;
use super::library::number;
use super::reduce::pick;
use crate::Argument;
use crate::build::{Affine, Builder, Index, Indices, lanes_of};
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::lower::layout::Layout;
use crate::lower::nest;
use crate::lower::scalar::{Element, Elements};
use crate::plan::Role;
use crate::schedule::{Span, Walk};

/// An operand, with the roles of its axes.
struct Factor {
    array: Array,
    batch: Axes,
    free: Axes,
    contracting: Axes,
}

/// A batch of matrices in memory.
struct Matrices {
    layout: Layout,
    batch: Axes,
    /// The strides of the free axes and of the contracting ones.
    strides: [Affine; 2],
}

pub(super) fn dot(code: &mut Builder, site: &Site, dimensions: &DotDimensions) -> Datum {
    let lhs = Factor::new(site.array(0), &dimensions.lhs_batch, &dimensions.lhs_contracting);
    let rhs = Factor::new(site.array(1), &dimensions.rhs_batch, &dimensions.rhs_contracting);
    let mut paired = |what, ours: &[usize], theirs: &[usize]| -> Vec<_> {
        ours.iter().zip(theirs).map(|(&a, &b)| code.agree(what, &lhs.array.extents[a], &rhs.array.extents[b])).collect()
    };
    let batch = paired("the batch sizes", &lhs.batch, &rhs.batch);
    let depth = Span::whole(&paired("the contracted sizes", &lhs.contracting, &rhs.contracting));
    let extents = [batch, pick(&lhs.array.extents, &lhs.free), pick(&rhs.array.extents, &rhs.free)].concat();
    let ty = site.shape().element;
    let sum_type = sum_type([lhs.array.ty, rhs.array.ty, ty]);
    let source = match site.role {
        Role::Written { .. } => {
            let (routine, types) = routine(code, [&lhs, &rhs], sum_type);
            Source::written(move |code, region, targets| {
                product(code, [&lhs, &rhs], (routine, types), region, &targets[0])
            })
        }
        _ => Source::formula(move |code, index| {
            let (batch, free) = index.split_at(lhs.batch.len());
            let ((rows, columns), zero) = (free.split_at(lhs.free.len()), code.zero(sum_type));
            let sum =
                nest::fold(code, &depth, &[zero], lanes_of(index), Some(BinaryOp::Add), &mut |code, term, sum| {
                    let factors = [(&lhs, rows), (&rhs, columns)]
                        .map(|(it, free)| it.array.at(code, &it.index(batch, free, term)));
                    multiply_add(code, factors, sum[0])
                });
            code.convert(sum[0], ty)
        }),
    };
    site.result(code, &extents, source)
}

/// The routine for a product, with the types of its factors and its result. Short of AVX-512, bytes are multiplied
/// fastest as floats that hold every sum exactly.
fn routine(code: &Builder, factors: [&Factor; 2], sum_type: ElementType) -> (Routine, [ElementType; 3]) {
    let [lhs, rhs] = factors.map(|factor| factor.array.ty);
    let terms = factors[0].contracting.iter().map(|&axis| code.bounds(&factors[0].array.extents[axis]).high as f64);
    let largest = terms.chain([lhs, rhs].map(|ty| if ty.is_signed() { 128.0 } else { 255.0 })).product::<f64>();
    let float = match sum_type {
        _ if sum_type.is_float() => sum_type,
        _ if code.target().has_avx512() => {
            return (Routine::ByteProduct { are_signed: [lhs, rhs].map(ElementType::is_signed) }, [lhs, rhs, sum_type]);
        }
        _ if largest <= f64::from(1 << f32::MANTISSA_DIGITS) => ElementType::F32,
        _ => ElementType::F64,
    };
    (Routine::Product(number(float)), [float; 3])
}

/// A region is cut only along the batch axes.
fn product(
    code: &mut Builder,
    factors: [&Factor; 2],
    (routine, types @ [.., ty]): (Routine, [ElementType; 3]),
    region: &[Span],
    target: &Dense,
) {
    let (batch, free) = region.split_at(factors[0].batch.len());
    let output =
        if target.ty == ty { target.clone() } else { Dense::allocate_region(code, ty, &target.extents, region) };
    let [rows, columns] = [&free[..factors[0].free.len()], &free[factors[0].free.len()..]]
        .map(|axes| code.product_of(axes.iter().map(|span| &span.extent)));
    let depth = code.product_of(&pick(&factors[0].array.extents, &factors[0].contracting));
    let layout = output.clone().layout(code, region);
    let out = Matrices { layout, batch: (0..batch.len()).collect(), strides: [columns.clone(), 1.into()] };
    let [lhs, mut rhs] = [0, 1].map(|side| matrices(code, factors[side], types[side], batch));
    rhs.strides.reverse();

    // The runtime takes one batch axis, so it gets as many as have a joint stride, and the rest are loops.
    let all = [&out, &lhs, &rhs];
    let joint = |outer: usize| {
        let strides = all.map(|it| it.layout.joint_stride(code, &it.batch[outer..], &batch[outer..]));
        Some((outer, strides.into_iter().collect::<Option<Vec<_>>>()?))
    };
    let (outer, batch_strides) = (0..=batch.len()).find_map(joint).expect("no axes have any stride");
    let count = code.product_of(batch[outer..].iter().map(|span| &span.extent));
    let loops: Vec<_> = batch[..outer].iter().map(|span| Span::new(0.into(), span.extent.clone())).collect();
    nest::each(code, &loops, Walk::SERIAL, &mut |code, steps| {
        let mut arguments = code.words([&count, &rows, &columns, &depth]);
        for (number, (matrices, batch_stride)) in all.iter().zip(&batch_strides).enumerate() {
            let address =
                matrices.layout.address(code, matrices.batch.iter().copied().zip(steps.iter().map(|it| it.lane(0))));
            arguments.push(if number == 0 { Argument::Output(address) } else { Argument::Input(address) });
            arguments.extend(code.words([batch_stride].into_iter().chain(&matrices.strides)));
        }
        code.note_work(1e3);
        code.call(routine, arguments);
    });
    if target.ty != ty {
        let computed = output.array(code);
        computed.transfer(code, region, target);
    }
}

/// Some of a factor's batch as strided matrices: where they are if that is possible, and else packed.
fn matrices(code: &mut Builder, factor: &Factor, ty: ElementType, batch: &[Span]) -> Matrices {
    let mut region = Span::whole(&factor.array.extents);
    factor.batch.iter().zip(batch).for_each(|(&axis, span)| region[axis] = span.clone());
    if let Some(layout) = (factor.array.ty == ty).then(|| factor.array.layout(code, &region)).flatten()
        && let [Some(free), Some(contracting)] =
            [&factor.free, &factor.contracting].map(|axes| layout.joint_stride(code, axes, &pick(&region, axes)))
    {
        return Matrices { layout, batch: factor.batch.clone(), strides: [free, contracting] };
    }
    // The last axis stays last if it can, so that packing moves whole vectors.
    let is_flipped = factor.free.iter().max() > factor.contracting.iter().max();
    let [outer, inner] =
        if is_flipped { [&factor.contracting, &factor.free] } else { [&factor.free, &factor.contracting] };
    let order = [&factor.batch[..], outer, inner].concat();
    let (extents, region) = (pick(&factor.array.extents, &order), pick(&region, &order));
    let packed = Dense::allocate_region(code, ty, &extents, &region);
    let row = code.product_of(&pick(&factor.array.extents, inner));
    let transposed = Array::new(factor.array.ty, extents, super::movement::transposed(&factor.array, &order));
    transposed.transfer(code, &region, &packed);
    let strides = if is_flipped { [1.into(), row] } else { [row, 1.into()] };
    Matrices { layout: packed.layout(code, &region), batch: (0..batch.len()).collect(), strides }
}

impl Factor {
    fn new(array: &Array, batch: &Axes, contracting: &Axes) -> Self {
        let free = (0..array.rank()).filter(|axis| !batch.contains(axis) && !contracting.contains(axis)).collect();
        Self { array: array.clone(), batch: batch.clone(), free, contracting: contracting.clone() }
    }

    fn index(&self, batch: &[Index], free: &[Index], term: &[Index]) -> Indices {
        let mut index: Indices = smallvec::smallvec![0.into(); self.array.rank()];
        let axes = itertools::chain!(&self.batch, &self.free, &self.contracting);
        axes.zip(itertools::chain!(batch, free, term)).for_each(|(&axis, at)| index[axis] = at.clone());
        index
    }
}

/// One step of a sum of products.
pub(super) fn multiply_add(code: &mut Builder, factors: [Element; 2], sum: Element) -> Elements {
    let [a, b] = factors.map(|factor| code.convert(factor, sum.ty));
    let product = code.binary_op(BinaryOp::Multiply, a, b);
    code.note_work(if sum.ty.is_complex() { 6.0 } else { 1.0 });
    smallvec::smallvec![code.add_product(sum, product)]
}

/// The type that products are summed in, given those of the factors and the result.
pub(super) fn sum_type(types @ [.., result]: [ElementType; 3]) -> ElementType {
    let is_double = types.iter().any(|ty| ty.real() == ElementType::F64 || ty.is_integer() && ty.bytes() >= 4);
    match (types.iter().any(|ty| ty.is_complex()), types.iter().any(|ty| ty.is_float()), is_double) {
        (true, _, true) => ElementType::C128,
        (true, _, false) => ElementType::C64,
        (_, true, true) => ElementType::F64,
        (_, true, false) => ElementType::F32,
        _ if result == ElementType::Pred || result.bytes() == 8 => ElementType::S64,
        _ => ElementType::S32,
    }
}
