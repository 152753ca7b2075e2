//! Runs a kernel on one element or on a block, at each CPU level.

use crate::Cpu;
use crate::coefficients::Precision;
use crate::lanes::Lanes;
use crate::scalar::One;
use crate::simd::{Array, Float};

/// A function of one or two real numbers. With one, `y` is ignored.
pub trait Kernel {
    const IS_BINARY: bool;
    /// Whether [`Kernel::lanes`] is right only with a fused multiply-add.
    const NEEDS_FMA: bool = false;
    /// Whether an `f32` result is the `f64` one, rounded. XLA takes some functions from the C library, which rounds
    /// them correctly, and a chaotic simulation follows XLA's only as long as the bits are the same.
    const IN_DOUBLE: bool = false;

    /// The result in the lanes that the kernel covers.
    fn lanes<V: Lanes>(x: V, y: V) -> V;

    /// A bit for each lane that the kernel covers.
    #[inline(always)]
    fn covers<V: Lanes>(_: V, _: V) -> u32 {
        u32::MAX
    }

    /// The result for arguments that the kernel does not cover.
    fn general(_: f64, _: f64) -> f64 {
        unreachable!("the kernel covers every argument")
    }

    /// A quicker way for one element.
    #[inline(always)]
    fn short_cut<T: Precision, const FUSED: bool>(_: One<T, FUSED>, _: One<T, FUSED>) -> Option<One<T, FUSED>> {
        None
    }
}

#[inline(always)]
pub fn single<K: Kernel, T: Precision, const FUSED: bool>(x: T, y: T) -> T {
    if K::IN_DOUBLE { T::narrow(one::<K, f64, FUSED>(x.widen(), y.widen())) } else { one::<K, T, FUSED>(x, y) }
}

#[inline(always)]
fn one<K: Kernel, T: Precision, const FUSED: bool>(x: T, y: T) -> T {
    let (first, second): (One<T, FUSED>, _) = (Array([x]), Array([y]));
    match K::short_cut(first, second) {
        Some(result) => result.0[0],
        None if (FUSED || !K::NEEDS_FMA) && K::covers(first, second) != 0 => K::lanes(first, second).0[0],
        None => general::<K, T>(x, y),
    }
}

/// With the C ABI it cannot unwind, so that its callers need no stack frame.
#[cold]
#[inline(never)]
extern "C" fn general<K: Kernel, T: Float>(x: T, y: T) -> T {
    T::narrow(K::general(x.widen(), y.widen()))
}

/// A block of at most this many bytes is taken to be fresh from the stores of a loop's body.
const SHORT_BYTES: usize = 256;

/// # Safety
/// The CPU has the level of `V`, and the rest is as for [`Variants::wide`].
#[inline(always)]
unsafe fn block<K: Kernel, V: Lanes>(out: *mut V::Element, count: usize, x: *const V::Element, y: *const V::Element) {
    let y = if K::IS_BINARY { y } else { x };
    // SAFETY: every access is below `count`, and an element is read before its result is written.
    unsafe {
        if K::NEEDS_FMA && !V::FUSED {
            return (0..count).for_each(|i| *out.add(i) = single::<K, _, false>(*x.add(i), *y.add(i)));
        }
        let mut done = 0;
        if count * size_of::<V::Element>() > SHORT_BYTES {
            while done + V::LANES <= count {
                apply::<K, V>(V::load(x.add(done)), V::load(y.add(done)), V::LANES).store(out.add(done));
                done += V::LANES;
            }
        }
        while done < count {
            let lanes = V::LANES.min(count - done);
            let first = V::load_recent(x.add(done), lanes);
            let second = if K::IS_BINARY { V::load_recent(y.add(done), lanes) } else { first };
            apply::<K, V>(first, second, lanes).store_urgent(out.add(done), lanes);
            done += V::LANES;
        }
    }
}

/// Like [`block`], for a function of one argument and vectors of a wider type than the elements.
#[inline(always)]
unsafe fn widened_block<K: Kernel, T: Float, V: Lanes<Element = f64>>(out: *mut T, count: usize, x: *const T) {
    #[inline(always)]
    unsafe fn vector<K: Kernel, T: Float, V: Lanes<Element = f64>>(out: *mut T, count: usize, x: *const T) {
        // SAFETY: every access is below `count`, and no vector has more than 16 lanes.
        unsafe {
            let mut lanes = [0.0; 16];
            (0..V::LANES).for_each(|lane| lanes[lane] = (*x.add(lane.min(count - 1))).widen());
            let x = V::load(lanes.as_ptr());
            let lanes = apply::<K, V>(x, x, count).to_array();
            (0..V::LANES).filter(|&lane| lane < count).for_each(|lane| *out.add(lane) = T::narrow(lanes[lane]));
        }
    }
    let whole = count - count % V::LANES;
    // SAFETY: the vectors cover the block exactly.
    unsafe {
        for start in (0..whole).step_by(V::LANES) {
            vector::<K, T, V>(out.add(start), V::LANES, x.add(start));
        }
        if whole < count {
            vector::<K, T, V>(out.add(whole), count - whole, x.add(whole));
        }
    }
}

/// The result in the first `count` lanes.
#[cfg_attr(not(debug_assertions), inline(always))]
fn apply<K: Kernel, V: Lanes>(x: V, y: V, count: usize) -> V {
    let result = K::lanes(x, y);
    let missing = !K::covers(x, y) & ((1 << count) - 1);
    if missing == 0 {
        return result;
    }
    let mut lanes = result.to_array();
    complete::<K, _>(&mut lanes, missing, &x.to_array(), &y.to_array());
    // SAFETY: `x` proves the level, and the array has 16 elements.
    unsafe { V::load(lanes.as_ptr()) }
}

#[cold]
#[inline(never)]
fn complete<K: Kernel, T: Float>(results: &mut [T; 16], missing: u32, x: &[T; 16], y: &[T; 16]) {
    for lane in (0..16).filter(|lane| missing >> lane & 1 != 0) {
        results[lane] = general::<K, T>(x[lane], y[lane]);
    }
}

type Block<T> = unsafe extern "C" fn(out: *mut T, count: usize, x: *const T, y: *const T);

/// Defines the entry of one level.
macro_rules! level {
    ($name:ident $(, $features:literal)?) => {
        $(#[cfg(target_arch = "x86_64")] #[target_feature(enable = $features)])?
        unsafe extern "C" fn $name<K: Kernel, V: Lanes, Double: Lanes<Element = f64>>(
            out: *mut V::Element,
            count: usize,
            x: *const V::Element,
            y: *const V::Element,
        ) {
            // SAFETY: the caller vouches for the level and the memory.
            unsafe {
                if K::IN_DOUBLE && V::LANES > Double::LANES {
                    widened_block::<K, _, Double>(out, count, x)
                } else {
                    block::<K, V>(out, count, x, y)
                }
            }
        }
    };
}

level!(portable);
level!(avx2, "avx2,fma");
level!(avx512, "avx512f,avx512dq,avx512bw,avx512vl");

/// The machine code of one function at one precision. A function of one argument ignores `y`.
pub struct Variants<T> {
    /// For one element, on any CPU.
    pub scalar: extern "C" fn(x: T, y: T) -> T,
    /// For one element. On x86-64 it needs [`Cpu::Avx2`].
    pub scalar_fma: unsafe extern "C" fn(x: T, y: T) -> T,
    pub(crate) blocks: [Block<T>; 3],
}

impl<T> Variants<T> {
    /// Computes `count` elements. Each result depends only on its arguments and on `cpu`.
    ///
    /// # Safety
    /// The machine has the level. The arrays hold `count` elements, and `out` is an input or overlaps none.
    #[inline]
    pub unsafe fn wide(&self, cpu: Cpu, out: *mut T, count: usize, x: *const T, y: *const T) {
        // SAFETY: the conditions are the same.
        unsafe { self.blocks[cpu as usize](out, count, x, y) }
    }
}

/// Defines the function that lists a kernel's entries by level.
macro_rules! levels {
    ($name:ident, $float:ty, $portable:ident, $avx2:ident, $avx512:ident) => {
        pub const fn $name<K: Kernel>() -> [Block<$float>; 3] {
            use crate::simd;
            cfg_select! {
                target_arch = "x86_64" => [
                    portable::<K, simd::$portable, simd::Portable64>,
                    avx2::<K, simd::$avx2, simd::F64x4>,
                    avx512::<K, simd::$avx512, simd::F64x8>,
                ],
                _ => [portable::<K, simd::$portable, simd::Portable64>; 3],
            }
        }
    };
}

levels!(blocks32, f32, Portable32, F32x8, F32x16);
levels!(blocks64, f64, Portable64, F64x4, F64x8);
