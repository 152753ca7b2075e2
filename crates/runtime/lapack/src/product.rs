//! Products of blocks, on the runtime's kernels.
//!
//! Those are real, and overwrite their result. So the result is cut into tiles, each of which is computed in a thread's
//! scratch, from the products of real and imaginary parts, and then goes to its place while it is in the cache.

use hlolift_products::{Cpu, Element, Machine, Matrix, Outcome, Product};

use crate::reflect::sequence::NARROW;
use crate::vector::vectorised;
use crate::view::{View, ViewMut};
use crate::workspace::Team;
use crate::{SMALL, Scalar, Size, Workspace};

/// The rows of a tile: a multiple of every kernel's, and enough to pay for packing the right operand.
const TILE_ROWS: usize = 192;
/// The bytes in a row of a tile.
const TILE_ROW_BYTES: usize = 512;
/// The number of multiply-adds from which threads pay.
const PARALLEL_WORK: usize = 1 << 20;

/// The most that a routine's products borrow from the [`Threads`](crate::Threads), besides the workspace.
#[derive(Clone, Copy, Debug)]
pub struct Tiles {
    /// The scratch of a thread.
    pub bytes: usize,
    /// How many tasks may have that at once. The calling thread may also borrow it alone.
    pub tasks: usize,
    /// The rows, columns and depth of the real products that run inside that loan.
    pub sizes: [usize; 3],
}

impl Tiles {
    /// For any routine on a matrix of this size, with other operands whose sides are at most `longest`.
    /// A small or thin matrix takes no products.
    pub fn within<T: Scalar>((rows, columns): Size, longest: usize) -> Option<Self> {
        let (side, width) = (rows.max(columns).max(longest), TILE_ROW_BYTES / size_of::<T>());
        let sizes = [side.min(TILE_ROWS), side.min(width), side];
        let tiles = side.div_ceil(TILE_ROWS).saturating_mul(side.div_ceil(width));
        (rows.max(columns) > SMALL && rows.min(columns) >= NARROW).then_some(Self {
            bytes: sizes[0] * sizes[1] * size_of::<T>() * parts::<T>(),
            tasks: if side.saturating_pow(3) >= PARALLEL_WORK { tiles } else { 1 },
            sizes,
        })
    }
}

/// What becomes of a product.
#[derive(Clone, Copy, PartialEq)]
pub enum Update {
    Set,
    Subtract,
    /// Only the lower triangle of a column-major result matters.
    SubtractLower,
}

impl Workspace<'_> {
    /// Updates `c`, whose rows or columns are contiguous, with `a * b`.
    pub(crate) fn multiply<T: Scalar>(&self, update: Update, c: ViewMut<T>, a: View<T>, b: View<T>) {
        let is_by_rows = c.view().layout().1[1] == 1;
        let (c, a, b) = if is_by_rows { (c, a, b) } else { (c.transposed(), b.transposed(), a.transposed()) };
        let (rows, columns, depth) = (a.rows(), b.columns(), a.columns());
        assert_eq!((c.view().rows(), c.view().columns(), b.rows()), (rows, columns, depth));
        let Team { cpu, machine, ref outcome } = *self.team;
        if rows == 0 || columns == 0 || outcome.get().is_err() {
            return;
        }
        let cpu = cpu.capped();
        let width = TILE_ROW_BYTES / size_of::<T>();
        let height = rows.div_ceil(rows.div_ceil(TILE_ROWS)).next_multiple_of(24);
        let across = columns.div_ceil(width);
        let tiles = rows.div_ceil(height) * across;
        let scratch_bytes = height.min(rows) * width.min(columns) * size_of::<T>() * parts::<T>();
        let failure = std::sync::OnceLock::new();
        let task = |machine: &dyn Machine, tile: usize, scratch: *mut u8| {
            let (row, column) = (tile / across * height, tile % across * width);
            let (own_rows, own_columns) = (row..rows.min(row + height), column..columns.min(column + width));
            if update == Update::SubtractLower && !is_by_rows && own_columns.end <= row {
                return;
            }
            let (a, b) = (a.part(own_rows.clone(), 0..depth), b.part(0..depth, own_columns.clone()));
            // SAFETY: the level is capped, no two tasks have the same tile, and the scratch holds the largest.
            let done = unsafe { compute(update, c.share(own_rows, own_columns), a, b, scratch.cast(), cpu, machine) };
            if let Err(code) = done {
                failure.get_or_init(|| code);
            }
        };
        let ran = if tiles > 1 && (rows * columns).saturating_mul(depth) >= PARALLEL_WORK {
            machine.share(tiles, scratch_bytes, &task)
        } else {
            machine.lend(scratch_bytes, &mut |scratch| {
                (0..tiles).for_each(|tile| task(machine, tile, scratch));
                Ok(())
            })
        };
        outcome.set(failure.get().map_or(ran, |&code| Err(code)));
    }
}

/// How many real numbers make an entry.
const fn parts<T: Scalar>() -> usize {
    if T::COMPLEX { 2 } else { 1 }
}

/// Updates one tile.
///
/// # Safety
/// The CPU has the level `cpu`. `scratch` is aligned, and has room for a real matrix of the size of `c` for each part of `a` and each part of `b`.
unsafe fn compute<T: Scalar>(
    update: Update,
    mut c: ViewMut<T>,
    a: View<T>,
    b: View<T>,
    scratch: *mut T::Part,
    cpu: Cpu,
    machine: &dyn Machine,
) -> Outcome {
    let (rows, columns, depth, parts) = (a.rows(), b.columns(), a.columns(), parts::<T>());
    let operand = |view: View<T>, part: usize, batch_stride: isize| {
        let (data, strides, _) = view.layout();
        let [row_stride, column_stride] = strides.map(|stride| (stride * parts) as isize);
        Matrix { data: data.cast::<T::Part>().cast_mut().wrapping_add(part), batch_stride, row_stride, column_stride }
    };
    let plane = rows * columns;
    // SAFETY: an entry is its parts in order, the operands are only read, and the caller vouches for the scratch, all
    // of which is written before it is read.
    let planes = unsafe {
        for part in 0..parts {
            let (data, row_stride) = (scratch.add(part * parts * plane), columns as isize);
            let out = Matrix { data, batch_stride: plane as isize, row_stride, column_stride: 1 };
            let (lhs, rhs) = (operand(a, 0, 1), operand(b, part, 0));
            Element::multiply(&Product { batch: parts, rows, columns, depth, out, lhs, rhs }, cpu, machine)?;
        }
        std::slice::from_raw_parts(scratch, parts * parts * plane)
    };
    let one: T::Part = num_traits::one();
    let [a_sign, b_sign] = [a, b].map(|view| if view.layout().2 { -one } else { one });
    vectorised(
        #[inline(always)]
        || {
            for i in 0..rows {
                let terms = |index: usize| &planes[index % (parts * parts) * plane + i * columns..][..columns];
                let (both_real, a_imaginary, b_imaginary, both_imaginary) = (terms(0), terms(1), terms(2), terms(3));
                for (j, x) in c.row(i)[..columns].iter_mut().enumerate() {
                    let mut product = T::new(both_real[j], a_sign * a_imaginary[j] + b_sign * b_imaginary[j]);
                    if T::COMPLEX {
                        product -= T::real(a_sign * b_sign * both_imaginary[j]);
                    }
                    *x = if update == Update::Set { product } else { *x - product };
                }
            }
        },
    );
    Ok(())
}
