//! The LAPACK routines: where each finds its operands and results, in JAX's order.

use hlolift_lapack::{self as lapack, Complex, Scalar, Size, Solve};

use crate::abi::{Context, Lapack, Matrices, Matrix, Number, Status};
use crate::batch::{members, members_mut, share};
use crate::call::Call;
use crate::signature::{Code, code};

/// One member of a batch. Only [`each`] makes one, for a routine that names each of its arrays once.
#[derive(Clone, Copy)]
struct Member<'a> {
    matrices: &'a Matrices,
    index: usize,
}

// SAFETY: each task reads and writes its own members of the batch.
unsafe impl Sync for Member<'_> {}

impl<'a> Member<'a> {
    fn flag(self, bit: u32) -> bool {
        self.matrices.flags >> bit & 1 == 1
    }

    fn matrix(self, array: usize) -> Matrix {
        // SAFETY: generated code fills the arrays that the routine has.
        unsafe { self.matrices.arrays[array].assume_init() }
    }

    fn size(self, array: usize) -> Size {
        (self.matrix(array).rows as usize, self.matrix(array).columns as usize)
    }

    fn operand<T>(self, array: usize) -> &'a [T] {
        let (rows, columns) = self.size(array);
        // SAFETY: the array holds the whole batch, and operands are not written.
        unsafe { members(self.matrix(array).data, rows * columns, self.index..self.index + 1) }
    }

    fn result<T>(self, array: usize) -> &'a mut [T] {
        let (rows, columns) = self.size(array);
        // SAFETY: the array holds the whole batch and overlaps nothing, and the routine asks for it once.
        unsafe { members_mut(self.matrix(array).data, rows * columns, self.index..self.index + 1) }
    }

    /// A result that starts as a copy of an operand.
    fn copied<T: Copy>(self, operand: usize, result: usize) -> &'a mut [T] {
        let result = self.result(result);
        result.copy_from_slice(self.operand(operand));
        result
    }

    /// A result to compute if it is `wanted`. It is cleared otherwise.
    fn optional<T: Copy>(self, array: usize, wanted: bool, zero: T) -> Option<&'a mut [T]> {
        if !wanted {
            self.result(array).fill(zero);
        }
        wanted.then(|| self.result(array))
    }

    fn report(self, array: usize, info: i32) {
        self.result(array)[0] = info;
    }
}

fn getrf<T: Scalar>(at: Member) {
    at.report(3, lapack::getrf::<T>(at.copied(0, 1), at.size(0), at.result(2)));
}

fn potrf<T: Scalar>(at: Member) {
    at.report(2, lapack::potrf::<T>(at.copied(0, 1), at.size(0).0, at.flag(0)));
}

fn cholesky<T: Scalar>(at: Member) {
    lapack::cholesky::<T>(at.copied(0, 1), at.size(0).0, at.flag(0));
}

fn trsm<T: Scalar>(at: Member) {
    let [left, lower, unit, transpose, conjugate] = [0, 1, 2, 3, 4].map(|bit| at.flag(bit));
    lapack::trsm::<T>(Solve { left, lower, unit, transpose, conjugate }, at.operand(0), at.copied(1, 2), at.size(1));
}

fn geqrf<T: Scalar>(at: Member) {
    lapack::geqrf::<T>(at.copied(0, 1), at.size(0), at.result(2));
}

fn orgqr<T: Scalar>(at: Member) {
    lapack::orgqr::<T>(at.operand(0), at.operand(1), at.result(2), at.size(0));
}

fn ormqr<T: Scalar>(at: Member) {
    lapack::ormqr::<T>(at.flag(0), at.flag(1), at.operand(0), at.size(0), at.operand(1), at.copied(2, 3), at.size(2));
}

fn syevd<T: Scalar>(at: Member) {
    at.report(3, lapack::syevd::<T>(at.copied(0, 1), at.flag(0), at.flag(1), at.result(2)));
}

fn gesdd<T: Scalar>(at: Member) {
    let [u, adjoint] = [3, 4].map(|array| at.optional(array, at.flag(0), T::zero()));
    at.report(5, lapack::gesdd::<T>(at.copied(0, 1), at.size(0), at.result(2), u.zip(adjoint)));
}

/// A real matrix has its eigenvalues in two results, one for each part.
fn geev<T: Scalar>(at: Member) {
    let (a, n, left) = (at.operand::<T>(0), at.size(0).0, if T::COMPLEX { 2 } else { 3 });
    let (re, im) = T::zero().parts();
    let vectors = [0, 1].map(|side| at.optional(left + side, at.flag(side as u32), Complex::new(re, im)));
    let info = if T::COMPLEX {
        let values = at.result(1);
        lapack::geev(a, n, |j, value| values[j] = value, vectors)
    } else {
        let (re, im) = (at.result(1), at.result(2));
        lapack::geev(a, n, |j, value| (re[j], im[j]) = (value.re, value.im), vectors)
    };
    at.report(left + 2, info);
}

fn gtsv<T: Scalar>(at: Member) {
    let [lower, diagonal, upper, b] = [0, 1, 2, 3].map(|array| at.copied(array, array + 4));
    at.report(8, lapack::gtsv::<T>(lower, diagonal, upper, b, at.size(3).1));
}

/// Runs a routine on each member of the batch. `last` is its last operand.
#[inline]
unsafe fn each(context: *const Context, matrices: *const Matrices, last: usize, routine: fn(Member)) -> Status {
    // SAFETY: generated code passes its context and a struct that is filled for this routine.
    let (call, first) = unsafe { (Call::of(context), &Member { matrices: &*matrices, index: 0 }) };
    let ((rows, columns), order) = (first.size(last), first.size(0).0.min(first.size(0).1));
    let work = (rows * columns).saturating_mul(order + 8);
    share(call, first.matrices.batch as usize, work, 0, |_, range, _| {
        range.for_each(|index| routine(Member { index, ..*first }))
    })
}

macro_rules! routines {
    ($($variant:ident $name:ident $last:literal),*) => {
        pub(crate) fn code(routine: Lapack, number: Number) -> Option<Code> {
            match (routine, number) {$(
                (Lapack::$variant, Number::F32) => routines!($name $last, "f32", f32),
                (Lapack::$variant, Number::F64) => routines!($name $last, "f64", f64),
                (Lapack::$variant, Number::C64) => routines!($name $last, "c64", Complex<f32>),
                (Lapack::$variant, Number::C128) => routines!($name $last, "c128", Complex<f64>),
            )*}
        }
    };
    ($name:ident $last:literal, $number:literal, $type:ty) => {{
        #[unsafe(export_name = concat!("hlolift_", stringify!($name), "_", $number))]
        unsafe extern "C" fn routine(context: *const Context, matrices: *const Matrices) -> Status {
            // SAFETY: the contract is the caller's.
            unsafe { each(context, matrices, $last, $name::<$type>) }
        }
        code!(routine, _, _)
    }};
}

routines!(
    Getrf getrf 0, Potrf potrf 0, Cholesky cholesky 0, Trsm trsm 1, Geqrf geqrf 0, Orgqr orgqr 0, Ormqr ormqr 2,
    Syevd syevd 0, Gesdd gesdd 0, Geev geev 0, Gtsv gtsv 3
);
