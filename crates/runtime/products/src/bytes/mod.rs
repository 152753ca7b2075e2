//! Products of 8-bit integers, four terms to a lane of 32 bits.
//!
//! The instruction for that takes unsigned bytes on its left and signed ones on its right. So packing adds 128 to a signed
//! left operand and takes it from an unsigned right one, and each sum starts from what makes up for that.

#[cfg(target_arch = "x86_64")]
mod avx512;

use hlolift_math::Cpu;

use crate::machine::{self, Machine, Need, Outcome, even_block};
use crate::product::{Matrix, Product};

/// A product of bytes, which may be read as signed.
pub type ByteProduct = Product<i32, u8>;

/// The rows and the columns of the sums that stay in registers.
const HEIGHT: usize = 6;
const WIDTH: usize = 64;
/// The most quads of terms that are packed at once. A panel of them stays in the first-level cache.
const QUADS: usize = 128;
/// The most rows in a task.
const ROW_BLOCK: usize = 64 * HEIGHT;

type Quad = [u8; 4];
type Sums = [[i32; WIDTH]; HEIGHT];

#[repr(C, align(64))]
struct Packed {
    panel: [[Quad; WIDTH]; QUADS],
    rows: [[Quad; QUADS]; HEIGHT],
    sums: Sums,
}

impl Packed {
    /// Adds the products of the first quads to the sums, on any processor.
    fn multiply(&mut self, quads: usize) {
        for (row, sums) in self.rows.iter().zip(&mut self.sums) {
            for (left, terms) in row.iter().zip(&self.panel[..quads]) {
                let dot = |right: &Quad| (0..4).map(|k| i32::from(left[k]) * i32::from(right[k].cast_signed())).sum();
                sums.iter_mut().zip(terms).for_each(|(sum, right)| *sum = sum.wrapping_add(dot(right)));
            }
        }
    }
}

impl ByteProduct {
    /// What any product borrows.
    pub const NEED: Need = Need { partials: 0, scratch: size_of::<Packed>(), tasks: usize::MAX };

    /// Computes the product, of operands that are signed or not. Sums wrap.
    ///
    /// # Safety
    /// As for [`Element::multiply`](crate::Element::multiply).
    pub unsafe fn run<const LEFT: bool, const RIGHT: bool>(&self, cpu: Cpu, machine: &dyn Machine) -> Outcome {
        // SAFETY: the contract is the caller's.
        unsafe { self.run_with(Self::kernel(cpu), [LEFT, RIGHT], machine) }
    }

    fn kernel(cpu: Cpu) -> Kernel {
        match cpu {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512 if is_x86_feature_detected!("avx512vnni") => avx512::by_quads,
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512 => avx512::by_pairs,
            // SAFETY: the contract is the caller's.
            _ => |block, are_signed, packed| unsafe { block.compute(are_signed, packed, Packed::multiply) },
        }
    }

    unsafe fn run_with(&self, kernel: Kernel, are_signed: [bool; 2], machine: &dyn Machine) -> Outcome {
        let Self { batch, rows, columns, depth, .. } = *self;
        let (panels, work) =
            (columns.div_ceil(WIDTH), (batch * rows * columns.div_ceil(16)).saturating_mul(depth / 4 + 4));
        let height = even_block(rows.div_ceil(machine.threads().div_ceil((batch * panels).max(1))), ROW_BLOCK);
        let height = height.max(1).next_multiple_of(HEIGHT);
        let blocks = rows.div_ceil(height);
        machine::share(machine, work, batch * blocks * panels, size_of::<Packed>(), &|task, scratch| {
            let (index, row, column) = (task / panels / blocks, task / panels % blocks * height, task % panels * WIDTH);
            let block = Self {
                batch: 1,
                rows: height.min(rows - row),
                columns: WIDTH.min(columns - column),
                depth,
                out: self.out.at(index, row, column),
                lhs: self.lhs.at(index, row, 0),
                rhs: self.rhs.at(index, 0, column),
            };
            // SAFETY: the blocks do not overlap. The scratch is long enough, and zeros are a valid `Packed`.
            unsafe {
                scratch.write_bytes(0, size_of::<Packed>());
                kernel(&block, are_signed, &mut *scratch.cast());
            }
        })
    }

    /// Computes one matrix that is at most a panel wide. It is inlined into a function for each level.
    #[inline(always)]
    unsafe fn compute(&self, [left, right]: [bool; 2], packed: &mut Packed, multiply: impl Fn(&mut Packed, usize)) {
        let (left_flip, right_flip) = (if left { 128 } else { 0 }, if right { 0 } else { 128 });
        for term in (0..self.depth.max(1)).step_by(4 * QUADS) {
            let (terms, rhs) = ((4 * QUADS).min(self.depth - term), self.rhs.at(0, term, 0));
            // SAFETY: these are elements of the product, here and below.
            unsafe { pack_panel(rhs, terms, self.columns, right_flip, &mut packed.panel) };
            // What was added to the left operand, times the right one.
            packed.sums = [[0; WIDTH]; HEIGHT];
            packed.rows[0].fill([left_flip; 4]);
            multiply(packed, terms.div_ceil(4));
            let excess = packed.sums[0];
            for first in (0..self.rows).step_by(HEIGHT) {
                let rows = (first..self.rows).take(HEIGHT);
                for (row, (bytes, sums)) in rows.clone().zip(packed.rows.iter_mut().zip(&mut packed.sums)) {
                    let bytes = &mut bytes.as_flattened_mut()[..terms];
                    // SAFETY: as above.
                    unsafe { pack_row(self.lhs.at(0, row, term), left_flip, bytes) };
                    // What was taken from the right operand, times the left one.
                    let total = || bytes.iter().map(|&byte| i32::from(byte) - i32::from(left_flip)).sum::<i32>();
                    let shortfall = if right { 0 } else { 128 * total() };
                    *sums = excess.map(|excess| shortfall - excess);
                }
                multiply(packed, terms.div_ceil(4));
                for (row, sums) in rows.zip(&packed.sums) {
                    let out = self.out.at(0, row, 0).data;
                    for (column, &sum) in sums[..self.columns].iter().enumerate() {
                        // SAFETY: as above.
                        unsafe { *out.add(column) = if term == 0 { sum } else { sum.wrapping_add(*out.add(column)) } }
                    }
                }
            }
        }
    }
}

/// Computes a block, with the instructions of one level.
type Kernel = unsafe fn(&ByteProduct, [bool; 2], &mut Packed);

#[inline(always)]
unsafe fn pack_row(Matrix { data, column_stride, .. }: Matrix<u8>, flip: u8, bytes: &mut [u8]) {
    // SAFETY: the caller vouches for the row.
    let read = |offset: isize| unsafe { *data.offset(offset) };
    let mut copy = |stride: isize| (0..).zip(&mut *bytes).for_each(|(k, byte)| *byte = read(k * stride) ^ flip);
    if column_stride == 1 { copy(1) } else { copy(column_stride) }
}

/// The last quad is filled up with zeros, so it does not matter what a row has there.
#[inline(always)]
unsafe fn pack_panel(rhs: Matrix<u8>, terms: usize, columns: usize, flip: u8, panel: &mut [[Quad; WIDTH]; QUADS]) {
    for (first, quads) in (0..terms).step_by(4).zip(panel) {
        let data = rhs.at(0, first, 0).data;
        let mut copy = |count: usize, [down, along]: [isize; 2]| {
            for (column, quad) in quads[..columns].iter_mut().enumerate() {
                // SAFETY: the caller vouches for the terms and the columns.
                let byte = |k: usize| unsafe { *data.offset(k as isize * down + column as isize * along) } ^ flip;
                *quad = (0..count).fold(0, |word, k| word | u32::from(byte(k)) << (8 * k)).to_le_bytes();
            }
        };
        // With constants in the common cases, the compiler makes vector code.
        match (terms - first, [rhs.row_stride, rhs.column_stride]) {
            (4.., [down, 1]) => copy(4, [down, 1]),
            (4.., [1, along]) => copy(4, [1, along]),
            (left, strides) => copy(left.min(4), strides),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::Pretend;

    #[test]
    fn every_kernel_gives_the_exact_sums() {
        let kernels = Cpu::available().map(ByteProduct::kernel);
        #[cfg(target_arch = "x86_64")]
        let kernels = kernels.chain((Cpu::detect() == Cpu::Avx512).then_some(avx512::by_pairs as Kernel));
        let kernels: Vec<_> = kernels.collect();
        for ([rows, columns, depth], is_transposed) in [([7, 70, 1030], false), ([13, 5, 39], true), ([2, 3, 0], false)]
        {
            let mut bytes: Vec<u8> =
                (0..2 * depth * rows.max(columns)).map(|at| (at * at / 3 + 128 * (at % 2)) as u8).collect();
            let matrix = |data, rows: usize, columns: usize| {
                let [row_stride, column_stride] =
                    if is_transposed { [1, rows] } else { [columns, 1] }.map(|it| it as isize);
                Matrix { data, batch_stride: (rows * columns) as isize, row_stride, column_stride }
            };
            let (lhs, rhs) = (matrix(bytes.as_mut_ptr(), rows, depth), matrix(bytes.as_mut_ptr(), depth, columns));
            for are_signed in [[false, false], [false, true], [true, false], [true, true]] {
                let at = |matrix: Matrix<u8>, is_signed: bool| {
                    // SAFETY: each matrix lies in the bytes.
                    let byte = unsafe { *matrix.data };
                    if is_signed { i32::from(byte.cast_signed()) } else { i32::from(byte) }
                };
                let sum = |place: usize| {
                    let (index, i, j) = (place / columns / rows, place / columns % rows, place % columns);
                    (0..depth)
                        .map(|k| at(lhs.at(index, i, k), are_signed[0]) * at(rhs.at(index, k, j), are_signed[1]))
                        .sum()
                };
                let expected: Vec<i32> = (0..2 * rows * columns).map(sum).collect();
                for &kernel in &kernels {
                    let mut sums = vec![-1; expected.len()];
                    let (batch_stride, row_stride) = ((rows * columns) as isize, columns as isize);
                    let out = Matrix { data: sums.as_mut_ptr(), batch_stride, row_stride, column_stride: 1 };
                    let product = ByteProduct { batch: 2, rows, columns, depth, out, lhs, rhs };
                    // SAFETY: the machine has each kernel's level, and the matrices lie in their arrays.
                    unsafe { product.run_with(kernel, are_signed, &Pretend(5)) }.unwrap();
                    assert_eq!(sums, expected, "{rows} x {columns} x {depth}, signed: {are_signed:?}");
                }
            }
        }
    }
}
