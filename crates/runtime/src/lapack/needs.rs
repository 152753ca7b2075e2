//! The time and the memory that a routine takes, from the sizes of its arrays.

use std::mem::offset_of;

use hlolift_lapack::{self as lapack, Complex, Scalar, Size, Tiles};

use crate::abi::{Lapack, Matrices, Matrix, Number};
use crate::batch;
use crate::demand::{Place, Tally, Words};

/// The operand that is solved for or multiplied, or else the matrix itself.
#[inline(always)]
fn right_side(routine: Lapack) -> usize {
    match routine {
        Lapack::Trsm => 1,
        Lapack::Ormqr => 2,
        Lapack::Gtsv | Lapack::GtsvPerturbed => 3,
        _ => 0,
    }
}

/// About how many operations a member of a batch takes. `size` gives that of each array of [`Matrices`].
#[inline(always)]
pub fn work(routine: Lapack, size: impl Fn(usize) -> Size) -> usize {
    let ((rows, columns), order) = (size(right_side(routine)), size(0).0.min(size(0).1));
    rows.saturating_mul(columns).saturating_mul(order + 8)
}

/// The bytes of workspace that a member of a batch takes.
#[inline(always)]
pub fn workspace<T: Scalar>(routine: Lapack, flags: i64, size: impl Fn(usize) -> Size) -> usize {
    let (a @ (n, _), flag) = (size(0), |bit: u32| flags >> bit & 1 == 1);
    let bytes = match routine {
        Lapack::Getrf | Lapack::Trsm | Lapack::Gtsv => return 0,
        Lapack::Potrf | Lapack::Cholesky => lapack::potrf_workspace::<T>(n),
        Lapack::GtsvPerturbed => lapack::gtsv_perturbed_workspace::<T>(n),
        Lapack::Geqrf => lapack::geqrf_workspace::<T>(a),
        Lapack::Geqp3 => lapack::geqp3_workspace::<T>(a),
        Lapack::Orgqr => lapack::orgqr_workspace::<T>(a, size(1).0),
        Lapack::Ormqr => lapack::ormqr_workspace::<T>(flag(0), size(1).0, size(2)),
        Lapack::Gehrd => lapack::gehrd_workspace::<T>(n),
        Lapack::Sytrd => lapack::sytrd_workspace::<T>(n),
        Lapack::Syevd => lapack::syevd_workspace::<T>(n, flag(1)),
        Lapack::Gesdd => lapack::gesdd_workspace::<T>(a, flag(0), (size(3).1, size(4).0) == a),
        Lapack::Geev => lapack::geev_workspace::<T>(n, flag(0) || flag(1)),
        Lapack::Gees => lapack::gees_workspace::<T>(n, flag(0)),
    };
    bytes.0
}

pub fn tally(tally: &mut Tally, place: Place, routine: Lapack, number: Number, words: Words) -> Option<()> {
    match number {
        Number::F32 => tally_of::<f32>(tally, place, routine, words),
        Number::F64 => tally_of::<f64>(tally, place, routine, words),
        Number::C64 => tally_of::<Complex<f32>>(tally, place, routine, words),
        Number::C128 => tally_of::<Complex<f64>>(tally, place, routine, words),
    }
}

fn tally_of<T: Scalar>(tally: &mut Tally, place: Place, routine: Lapack, words: Words) -> Option<()> {
    let known = |array: usize| {
        let side = |field: usize| words.size(offset_of!(Matrices, arrays) + array * size_of::<Matrix>() + field);
        side(offset_of!(Matrix, rows)).zip(side(offset_of!(Matrix, columns)))
    };
    let (flags, is_known) = (words.size(offset_of!(Matrices, flags))? as i64, std::cell::Cell::new(true));
    let size = |array: usize| {
        is_known.set(is_known.get() && known(array).is_some());
        known(array).unwrap_or_default()
    };
    let (work, bytes, (rows, columns)) =
        (work(routine, size), workspace::<T>(routine, flags, size), size(right_side(routine)));
    let multiplies = !matches!(routine, Lapack::Geqp3 | Lapack::Gehrd | Lapack::Sytrd);
    let tiles = Tiles::within::<T>(size(0), rows.max(columns)).filter(|_| multiplies);
    is_known.get().then_some(())?;
    // A batch of unknown size may be run in a loan, or as tasks.
    let batches = words.size(offset_of!(Matrices, batch)).map_or([1, usize::MAX], |batch| [batch; 2]);
    for batch in batches.into_iter().filter(|&batch| batch > 0) {
        let inside = tally.share(place, batch::tasks(batch, work), bytes);
        let Some(tiles) = tiles else { continue };
        for tasks in [1, tiles.tasks] {
            let tile = tally.share(inside, tasks, tiles.bytes);
            tally.products_within::<T::Part>(tile, tiles.sizes);
        }
    }
    Some(())
}
