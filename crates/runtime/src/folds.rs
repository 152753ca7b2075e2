//! Sums and extremes of long rows.

use hlolift_math::Cpu;
use hlolift_math::simd::{self, BLOCK, Float, LongSum, Vector};

use crate::abi::{Context, Fold, Number};
use crate::call::Call;
use crate::signature::{Code, code};
use crate::streams::fetch_ahead;

/// How many totals grow side by side, to hide the latency of each step.
const CHAINS: usize = 4;

/// The bytes of the widest vector.
const WIDEST: usize = 64;

/// The bytes of two rows of one length. They are the same row but for [`Fold::Dot`].
type Rows<'a> = [&'a [u8]; 2];

macro_rules! export {
    ($symbol:literal, $fold:ident, $from:ty => $to:ident, $($row:ident),*) => {{
        #[unsafe(export_name = $symbol)]
        unsafe extern "C" fn routine(context: *const Context, out: *mut $to, count: i64, $($row: *const $from),*) {
            // SAFETY: generated code passes its context, whose level the machine has, a result and rows of `count`.
            unsafe {
                let rows = [$($row),*].map(|row| match usize::try_from(count) {
                    Ok(count @ 1..) => bytemuck::cast_slice(std::slice::from_raw_parts(row, count)),
                    _ => &[],
                });
                *out = $to::fold(Call::of(context).cpu, Fold::$fold, [rows[0], rows[rows.len() - 1]]);
            }
        }
        code!(routine, _, _, _ $(, $row)*)
    }};
}

pub(crate) fn code(fold: Fold, number: Number) -> Option<Code> {
    match (fold, number) {
        (Fold::Sum, Number::F32) => export!("hlolift_sum_f32", Sum, f32 => f32, x),
        (Fold::Sum, Number::F64) => export!("hlolift_sum_f64", Sum, f64 => f64, x),
        (Fold::SumOfBf16, Number::F32) => export!("hlolift_sum_of_bf16_f32", SumOfBf16, u16 => f32, x),
        (Fold::Dot, Number::F32) => export!("hlolift_dot_f32", Dot, f32 => f32, x, y),
        (Fold::Dot, Number::F64) => export!("hlolift_dot_f64", Dot, f64 => f64, x, y),
        (Fold::Maximum, Number::F32) => export!("hlolift_maximum_f32", Maximum, f32 => f32, x),
        (Fold::Maximum, Number::F64) => export!("hlolift_maximum_f64", Maximum, f64 => f64, x),
        (Fold::Minimum, Number::F32) => export!("hlolift_minimum_f32", Minimum, f32 => f32, x),
        (Fold::Minimum, Number::F64) => export!("hlolift_minimum_f64", Minimum, f64 => f64, x),
        _ => None,
    }
}

trait Total {
    /// # Safety
    /// The machine has the level.
    unsafe fn fold(cpu: Cpu, fold: Fold, rows: Rows) -> Self;
}

macro_rules! total {
    ($float:ty: $portable:ident, $avx2:ident, $avx512:ident) => {
        impl Total for $float {
            unsafe fn fold(cpu: Cpu, fold: Fold, rows: Rows) -> Self {
                // SAFETY: the caller vouches for the level.
                unsafe {
                    match cpu {
                        #[cfg(target_arch = "x86_64")]
                        Cpu::Avx512 => avx512::<simd::$avx512>(fold, rows),
                        #[cfg(target_arch = "x86_64")]
                        Cpu::Avx2 => avx2::<simd::$avx2>(fold, rows),
                        _ => specialised::<simd::$portable>(fold, rows),
                    }
                }
            }
        }
    };
}

total!(f32: Portable32, F32x8, F32x16);
total!(f64: Portable64, F64x4, F64x8);

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
unsafe fn avx2<V: Vector>(fold: Fold, rows: Rows) -> V::Element {
    // SAFETY: the contract is the caller's.
    unsafe { specialised::<V>(fold, rows) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")]
unsafe fn avx512<V: Vector>(fold: Fold, rows: Rows) -> V::Element {
    // SAFETY: the contract is the caller's.
    unsafe { specialised::<V>(fold, rows) }
}

/// Gives each kind of fold a loop of its own.
///
/// # Safety
/// The machine has the level of `V`.
#[inline(always)]
unsafe fn specialised<V: Vector>(fold: Fold, rows: Rows) -> V::Element {
    // SAFETY: the caller vouches for the level.
    let zero = unsafe { V::splat(Float::narrow(0.0)) };
    match fold {
        Fold::Sum => sum(Fold::Sum, zero, rows),
        Fold::SumOfBf16 => sum(Fold::SumOfBf16, zero, rows),
        Fold::Dot => sum(Fold::Dot, zero, rows),
        Fold::Maximum => greatest(take_in(Fold::Maximum, zero.constant(f64::NEG_INFINITY), rows)),
        Fold::Minimum => -greatest(-take_in(Fold::Minimum, zero.constant(f64::INFINITY), rows)),
    }
}

/// The sum of the rows, block by block.
#[inline(always)]
fn sum<V: Vector>(fold: Fold, zero: V, [x, y]: Rows) -> V::Element {
    let block = BLOCK * CHAINS * V::LANES * size_of::<V::Element>();
    if x.len() <= block {
        return take_in(fold, zero, [x, y]).sum();
    }
    let mut sum = LongSum::new(zero);
    for (x, y) in x.chunks(block).zip(y.chunks(block)) {
        sum.add(take_in(fold, zero, [x, y]));
    }
    sum.total().sum()
}

/// A vector of partial totals of the rows.
#[inline(always)]
fn take_in<V: Vector>(fold: Fold, identity: V, [x, y]: Rows) -> V {
    let width = V::LANES * size_of::<V::Element>();
    let (mut totals, mut at) = ([identity; CHAINS], 0);
    for (x, y) in x.chunks_exact(CHAINS * width).zip(y.chunks_exact(CHAINS * width)) {
        fetch_ahead(x);
        for (chain, total) in totals.iter_mut().enumerate() {
            *total = step(fold, *total, [&x[chain * width..][..width], &y[chain * width..][..width]], identity);
        }
        at += CHAINS * width;
    }
    let merge = if matches!(fold, Fold::Maximum | Fold::Minimum) { fold } else { Fold::Sum };
    let [a, b, c, d] = totals;
    let mut total = combine(merge, combine(merge, a, b), combine(merge, c, d));
    for (x, y) in x[at..].chunks(width).zip(y[at..].chunks(width)) {
        total = step(fold, total, [x, y], identity);
    }
    total
}

/// Takes in up to one vector of each row.
#[inline(always)]
fn step<V: Vector>(fold: Fold, total: V, [x, y]: Rows, identity: V) -> V {
    match fold {
        Fold::Dot => load(x, identity).mul_add(load(y, identity), total),
        _ => combine(fold, total, load(x, identity)),
    }
}

#[inline(always)]
fn combine<V: Vector>(fold: Fold, total: V, x: V) -> V {
    match fold {
        Fold::Sum | Fold::Dot => total + x,
        // A lane holds two numbers, and each is the upper half of an `f32`.
        Fold::SumOfBf16 => total + (x.shift_left(16) + (x & x.pattern(0xffff_0000))),
        // A NaN wins, and then stays.
        Fold::Maximum => V::select(x.equal(x), x.max(total), x),
        Fold::Minimum => V::select(x.equal(x), x.min(total), x),
    }
}

/// A vector that starts with some bytes, and has those of `padding` after them.
#[inline(always)]
fn load<V: Vector>(bytes: &[u8], padding: V) -> V {
    if bytes.len() >= V::LANES * size_of::<V::Element>() {
        // SAFETY: `padding` proves the level, the bytes fill a vector, and a load needs no alignment.
        return unsafe { V::load(bytes.as_ptr().cast()) };
    }
    let mut padded = [0_u64; WIDEST / 8];
    // SAFETY: `padding` proves the level, and no vector is wider than the array.
    unsafe {
        padding.store(padded.as_mut_ptr().cast());
        bytemuck::bytes_of_mut(&mut padded)[..bytes.len()].copy_from_slice(bytes);
        V::load(padded.as_ptr().cast())
    }
}

/// The greatest lane, or NaN if any is.
#[inline(always)]
fn greatest<V: Vector>(vector: V) -> V::Element {
    if V::bitmask(vector.equal(vector)).count_ones() as usize != V::LANES {
        return Float::narrow(f64::NAN);
    }
    let mut lanes = [V::Element::default(); WIDEST / 4];
    // SAFETY: no vector has more lanes.
    unsafe { vector.store(lanes.as_mut_ptr()) };
    lanes[1..V::LANES].iter().fold(lanes[0], |most, &lane| if lane > most { lane } else { most })
}
