//! The ways to run a function.

use hlolift_math::simd::Float;
use hlolift_math::{Cpu, Variants};

#[derive(Clone, Copy, Debug)]
pub enum Path {
    Scalar,
    ScalarFma,
    Wide(Cpu),
}

impl Path {
    /// Those that this machine has.
    pub fn available() -> Vec<Self> {
        let fma = (Cpu::detect() >= Cpu::Avx2).then_some(Self::ScalarFma);
        [Self::Scalar].into_iter().chain(fma).chain(Cpu::available().map(Self::Wide)).collect()
    }

    pub fn run<T: Float>(self, variants: &Variants<T>, x: &[T], y: &[T]) -> Vec<T> {
        let pairs = x.iter().zip(y);
        match self {
            Self::Scalar => pairs.map(|(&x, &y)| (variants.scalar)(x, y)).collect(),
            // SAFETY: the path is available.
            Self::ScalarFma => pairs.map(|(&x, &y)| unsafe { (variants.scalar_fma)(x, y) }).collect(),
            Self::Wide(cpu) => {
                let mut out = [x, &[T::narrow(7.0); 16]].concat();
                let data = out.as_mut_ptr();
                // SAFETY: the path is available, and the arrays are long enough.
                unsafe { variants.wide(cpu, data, pairs.len(), data, y.as_ptr()) };
                assert_eq!(out.split_off(x.len()), [T::narrow(7.0); 16], "wrote past the end");
                out
            }
        }
    }
}
