//! Named sizes, as the rules see them.
//!
//! Most rules only compare sizes with each other and with 1, and hand them on. So each named size stands as a
//! *label*, a number that no real size can be, and those rules take dynamic arrays just as they take static ones.

use std::cell::RefCell;

use hlolift_ir::{ArrayShape, Axes, Dim, ElementType, Formula, Op, SizeName, limits};
use indexmap::IndexSet;
use itertools::izip;

/// The names that have a label. They count down from the largest number.
#[derive(Default)]
pub(crate) struct Labels(RefCell<IndexSet<SizeName>>);

impl Labels {
    /// The size or the label of each axis, if all are exact.
    pub fn sizes(&self, array: &ArrayShape) -> Option<Axes> {
        let size = |&dim: &Dim| match dim {
            Dim::Named(name) => Some(usize::MAX - self.0.borrow_mut().insert_full(name).0),
            _ => dim.fixed(),
        };
        array.dims.iter().map(size).collect()
    }

    pub fn shape(&self, element: ElementType, sizes: &[usize]) -> ArrayShape {
        ArrayShape::new(element, sizes.iter().map(|&size| self.dim(size)))
    }

    pub fn dim(&self, size: usize) -> Dim {
        if is_label(size) { Dim::Named(self.0.borrow()[usize::MAX - size]) } else { Dim::Fixed(size) }
    }

    /// Whether arrays of these sizes have as many elements at every call.
    pub fn are_equally_many(&self, a: &[usize], b: &[usize]) -> bool {
        if !a.iter().chain(b).copied().any(is_label) {
            return most_elements(a) == most_elements(b);
        }
        let [a, b] = [a, b].map(|sizes| self.shape(ElementType::Pred, sizes));
        have_one_count(&a, &b)
    }
}

/// How many elements an array of these sizes has, or can have.
pub(crate) fn most_elements(sizes: &[usize]) -> usize {
    sizes.iter().map(|&size| if is_label(size) { limits::DYNAMIC_SIZE } else { size }).fold(1, usize::saturating_mul)
}

/// Whether the rules may take an op on arrays of named sizes: it needs nothing of them that their shapes do not show,
/// and its rules do no arithmetic on sizes.
pub(super) fn is_plain<'a>(op: &Op, mut operands: impl Iterator<Item = &'a ArrayShape>, result: &ArrayShape) -> bool {
    let same = |(a, b): (&Dim, &Dim)| a.is_same(*b);
    operands.all(|operand| match op {
        Op::Broadcast { dimensions } => izip!(&operand.dims, dimensions.iter().map(|&to| &result.dims[to])).all(same),
        Op::Transpose { permutation } => {
            izip!(permutation.iter().map(|&from| &operand.dims[from]), &result.dims).all(same)
        }
        Op::Reshape => have_one_count(operand, result),
        _ => operand.rank() == 0 || operand.rank() == result.rank() && izip!(&operand.dims, &result.dims).all(same),
    }) && !result.dims.contains(&Dim::Fixed(0))
        && (op.is_elementwise()
            || matches!(
                op,
                Op::Iota { .. } | Op::Broadcast { .. } | Op::Reshape | Op::Transpose { .. } | Op::Reverse { .. }
            ))
}

/// Whether an op on arrays of named sizes is known to be refused at no call, so that it may run where it would not have.
pub(crate) fn always_fits(op: &Op, operands: &[&ArrayShape], result: &ArrayShape) -> bool {
    let all_dims = || operands.iter().flat_map(|operand| &operand.dims);
    // A formula that no operand has may be negative.
    let exists =
        |dim: &Dim| dim.fixed().is_some() || dim.plain_name().is_some() || all_dims().any(|it| it.is_same(*dim));
    result.dims.iter().all(exists)
        && match (op, operands) {
            (Op::Dot(dot), [lhs, rhs]) => {
                let ours = [&dot.lhs_batch[..], &dot.lhs_contracting[..]].concat();
                let theirs = [&dot.rhs_batch[..], &dot.rhs_contracting[..]].concat();
                let free = |array: &ArrayShape, paired: &[usize]| -> Vec<Dim> {
                    (0..array.rank()).filter(|axis| !paired.contains(axis)).map(|axis| array.dims[axis]).collect()
                };
                let batch = dot.lhs_batch.iter().map(|&axis| lhs.dims[axis]);
                izip!(&ours, &theirs).all(|(&a, &b)| lhs.dims[a].is_same(rhs.dims[b]))
                    && batch.chain(free(lhs, &ours)).chain(free(rhs, &theirs)).eq(result.dims.iter().copied())
            }
            _ => is_plain(op, operands.iter().copied(), result),
        }
}

fn have_one_count(a: &ArrayShape, b: &ArrayShape) -> bool {
    let count =
        |array: &ArrayShape| Formula::product(array.dims.iter().map(|dim| dim.formula()).collect::<Option<Vec<_>>>()?);
    count(a).is_some_and(|ours| count(b) == Some(ours))
}

fn is_label(size: usize) -> bool {
    size > limits::ARRAY_BYTES
}
