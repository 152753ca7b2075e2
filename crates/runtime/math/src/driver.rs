//! What a function is made of, and how it runs on one element.

use crate::coefficients::Precision;
use crate::lanes::Lanes;
use crate::one::One;

/// A function of one or two real numbers. With one, `y` is ignored.
pub trait Kernel {
    /// Whether it has two arguments.
    const IS_BINARY: bool;
    /// Whether [`Kernel::lanes`] is right only with a fused multiply-add.
    const NEEDS_FMA: bool = false;
    /// Whether an `f32` result is the `f64` one, rounded. XLA takes some functions from the C library, which rounds
    /// them correctly, and a chaotic simulation follows XLA's only as long as the bits are the same.
    const IN_DOUBLE: bool = false;

    /// The result in the lanes that the kernel covers.
    fn lanes<V: Lanes>(x: V, y: V) -> V;

    /// The lanes that it covers, unless those are always all.
    #[inline(always)]
    fn covers<V: Lanes>(_: V, _: V) -> Option<V::Mask> {
        None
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

/// The machine code of one function at one precision. A function of one argument ignores `y`.
pub struct Variants<T> {
    /// For any CPU.
    pub scalar: extern "C" fn(x: T, y: T) -> T,
    /// On x86-64 it needs [`Cpu::Avx2`](crate::Cpu).
    pub scalar_fma: unsafe extern "C" fn(x: T, y: T) -> T,
}

#[inline(always)]
pub(crate) fn single<K: Kernel, T: Precision, const FUSED: bool>(x: T, y: T) -> T {
    if K::IN_DOUBLE { T::narrow(one::<K, f64, FUSED>(x.widen(), y.widen())) } else { one::<K, T, FUSED>(x, y) }
}

#[inline(always)]
fn one<K: Kernel, T: Precision, const FUSED: bool>(x: T, y: T) -> T {
    let (first, second) = (One::<T, FUSED>(x), One(y));
    match K::short_cut(first, second) {
        Some(result) => result.0,
        None if (FUSED || !K::NEEDS_FMA) && K::covers(first, second) != Some(false) => K::lanes(first, second).0,
        None => general::<K, T>(x, y),
    }
}

/// With the C ABI it cannot unwind, so that its callers need no stack frame.
#[cold]
#[inline(never)]
extern "C" fn general<K: Kernel, T: Precision>(x: T, y: T) -> T {
    T::narrow(K::general(x.widen(), y.widen()))
}
