//! The LAPACK routines: where each finds its operands and results, in JAX's order.

pub mod needs;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hlolift_lapack::{self as lapack, Complex, Scalar, Size, Solve, Task, Threads, Workspace};
use hlolift_products::Outcome;

use crate::abi::{Context, Lapack, Matrices, Matrix, Number, Status, status};
use crate::batch::{members, members_mut, share};
use crate::call::Call;
use crate::products::outcome;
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

    /// What writes an eigenvalue, and the array after those that it writes. A real matrix has one for each part.
    fn eigenvalues<T: Scalar>(self, array: usize) -> (impl FnMut(usize, Complex<T::Part>), usize) {
        let (values, imaginary) = (self.result::<T>(array), if T::COMPLEX { &mut [] } else { self.result(array + 1) });
        let write = move |j: usize, value: Complex<T::Part>| {
            values[j] = T::new(value.re, value.im);
            if !T::COMPLEX {
                imaginary[j] = value.im;
            }
        };
        (write, array + if T::COMPLEX { 1 } else { 2 })
    }

    fn report(self, array: usize, info: i32) {
        self.result(array)[0] = info;
    }
}

fn getrf<T: Scalar>(at: Member, workspace: Workspace) {
    at.report(3, lapack::getrf::<T>(at.copied(0, 1), at.size(0), at.result(2), workspace));
}

fn potrf<T: Scalar>(at: Member, workspace: Workspace) {
    at.report(2, lapack::potrf::<T>(at.copied(0, 1), at.size(0).0, at.flag(0), workspace));
}

fn cholesky<T: Scalar>(at: Member, workspace: Workspace) {
    lapack::cholesky::<T>(at.copied(0, 1), at.size(0).0, at.flag(0), workspace);
}

fn trsm<T: Scalar>(at: Member, workspace: Workspace) {
    let [left, lower, unit, transpose, conjugate] = [0, 1, 2, 3, 4].map(|bit| at.flag(bit));
    let solve = Solve { left, lower, unit, transpose, conjugate };
    lapack::trsm::<T>(solve, at.operand(0), at.copied(1, 2), at.size(1), workspace);
}

fn gtsv<T: Scalar>(at: Member, _: Workspace) {
    let [lower, diagonal, upper, b] = [0, 1, 2, 3].map(|array| at.copied(array, array + 4));
    at.report(8, lapack::gtsv::<T>(lower, diagonal, upper, b, at.size(3).1));
}

fn gtsv_perturbed<T: Scalar>(at: Member, workspace: Workspace) {
    lapack::gtsv_perturbed::<T>([0, 1, 2].map(|array| at.operand(array)), at.copied(3, 4), at.size(3).1, workspace);
}

fn geqrf<T: Scalar>(at: Member, workspace: Workspace) {
    lapack::geqrf::<T>(at.copied(0, 1), at.size(0), at.result(2), workspace);
}

fn geqp3<T: Scalar>(at: Member, workspace: Workspace) {
    lapack::geqp3::<T>(at.copied(0, 2), at.size(0), at.copied(1, 3), at.result(4), workspace);
}

fn orgqr<T: Scalar>(at: Member, workspace: Workspace) {
    lapack::orgqr::<T>(at.operand(0), at.operand(1), at.result(2), at.size(0), workspace);
}

fn ormqr<T: Scalar>(at: Member, workspace: Workspace) {
    let (a, c) = ((at.operand(0), at.size(0)), (at.copied(2, 3), at.size(2)));
    lapack::ormqr::<T>([at.flag(0), at.flag(1)], a, at.operand(1), c, workspace);
}

fn gehrd<T: Scalar>(at: Member, workspace: Workspace) {
    lapack::gehrd::<T>(at.copied(0, 1), at.size(0).0, at.result(2), workspace);
    at.report(3, 0);
}

fn sytrd<T: Scalar>(at: Member, workspace: Workspace) {
    lapack::sytrd::<T>(at.copied(0, 1), at.flag(0), [at.result(2), at.result(3)], at.result(4), workspace);
    at.report(5, 0);
}

fn syevd<T: Scalar>(at: Member, workspace: Workspace) {
    at.report(3, lapack::syevd::<T>(at.copied(0, 1), at.flag(0), at.flag(1), at.result(2), workspace));
}

fn gesdd<T: Scalar>(at: Member, workspace: Workspace) {
    let [u, adjoint] = [3, 4].map(|array| at.optional(array, at.flag(0), T::zero()));
    at.report(5, lapack::gesdd::<T>(at.copied(0, 1), at.size(0), at.result(2), u.zip(adjoint), workspace));
}

fn geev<T: Scalar>(at: Member, workspace: Workspace) {
    let ((value, left), (re, im)) = (at.eigenvalues::<T>(1), T::zero().parts());
    let vectors = [0, 1].map(|side| at.optional(left + side, at.flag(side as u32), Complex::new(re, im)));
    at.report(left + 2, lapack::geev::<T>(at.operand(0), at.size(0).0, value, vectors, workspace));
}

fn gees<T: Scalar>(at: Member, workspace: Workspace) {
    let ((value, selected), vectors) = (at.eigenvalues::<T>(3), at.optional(2, at.flag(0), T::zero()));
    at.report(selected, 0);
    at.report(selected + 1, lapack::gees::<T>(at.copied(0, 1), at.size(0).0, value, vectors, workspace));
}

impl Threads for Call<'_> {
    fn share(&self, tasks: usize, scratch_bytes: usize, body: &Task) -> Outcome {
        outcome(self.parallel(tasks, scratch_bytes, &|call, task, scratch| body(call, task, scratch)))
    }
}

/// Runs a routine on each member of the batch.
#[inline(always)]
unsafe fn each<T: Scalar>(
    context: *const Context,
    matrices: *const Matrices,
    routine: Lapack,
    run: fn(Member, Workspace),
) -> Status {
    // SAFETY: generated code passes its context and a struct that is filled for this routine.
    let (call, first) = unsafe { (Call::of(context), &Member { matrices: &*matrices, index: 0 }) };
    let size = |array| first.size(array);
    let (work, bytes) = (needs::work(routine, size), needs::workspace::<T>(routine, first.matrices.flags, size));
    let stopped = AtomicU32::new(status::OK);
    let status = share(call, first.matrices.batch as usize, work, bytes, |call, range, scratch| {
        // SAFETY: the scratch is that long, and the running thread's own.
        let memory = unsafe { std::slice::from_raw_parts_mut(scratch.cast(), bytes) };
        let members =
            |mut workspace: Workspace| range.for_each(|index| run(Member { index, ..*first }, workspace.nested()));
        if let Err(status) = Workspace::with(memory, call.cpu, call, members) {
            stopped.store(status.get(), Relaxed);
        }
    });
    if status == status::OK { stopped.into_inner() } else { status }
}

macro_rules! routines {
    ($($variant:ident $name:ident),*) => {
        pub(crate) fn code(routine: Lapack, number: Number) -> Option<Code> {
            match (routine, number) {$(
                (Lapack::$variant, Number::F32) => routines!($variant $name, "f32", f32),
                (Lapack::$variant, Number::F64) => routines!($variant $name, "f64", f64),
                (Lapack::$variant, Number::C64) => routines!($variant $name, "c64", Complex<f32>),
                (Lapack::$variant, Number::C128) => routines!($variant $name, "c128", Complex<f64>),
            )*}
        }
    };
    ($variant:ident $name:ident, $number:literal, $type:ty) => {{
        #[unsafe(export_name = concat!("hlolift_", stringify!($name), "_", $number))]
        unsafe extern "C" fn routine(context: *const Context, matrices: *const Matrices) -> Status {
            // SAFETY: the contract is the caller's.
            unsafe { each::<$type>(context, matrices, Lapack::$variant, $name::<$type>) }
        }
        code!(routine, _, _)
    }};
}

routines!(
    Getrf getrf, Potrf potrf, Cholesky cholesky, Trsm trsm, Gtsv gtsv, GtsvPerturbed gtsv_perturbed,
    Geqrf geqrf, Geqp3 geqp3, Orgqr orgqr, Ormqr ormqr, Gehrd gehrd, Sytrd sytrd,
    Syevd syevd, Gesdd gesdd, Geev geev, Gees gees
);
