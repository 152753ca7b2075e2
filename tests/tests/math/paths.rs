//! The ways to run a function.

use std::cell::RefCell;
use std::collections::HashMap;

use hlolift::{Element, Executable, Options, Program, Tensor};
use hlolift_math::simd::Float;
use hlolift_math::{Cpu, Variants};

pub trait Real: Float + Element {}

impl<T: Float + Element> Real for T {}

#[derive(Clone, Copy, Debug)]
pub enum Path {
    Scalar,
    ScalarFma,
    /// In line, in a loop over a dynamic size.
    Compiled(Cpu),
}

thread_local!(static EXECUTABLES: RefCell<HashMap<(String, Cpu), Executable>> = RefCell::default());

impl Path {
    /// Those that this machine has.
    pub fn available() -> Vec<Self> {
        let fma = (Cpu::detect() >= Cpu::Avx2).then_some(Self::ScalarFma);
        [Self::Scalar].into_iter().chain(fma).chain(Cpu::available().map(Self::Compiled)).collect()
    }

    /// `name` is that of the function's static in `hlolift_math::functions`.
    pub fn run<T: Real>(self, name: &str, variants: &Variants<T>, x: &[T], y: &[T]) -> Vec<T> {
        let pairs = x.iter().zip(y);
        match self {
            Self::Scalar => pairs.map(|(&x, &y)| (variants.scalar)(x, y)).collect(),
            // SAFETY: the path is available.
            Self::ScalarFma => pairs.map(|(&x, &y)| unsafe { (variants.scalar_fma)(x, y) }).collect(),
            Self::Compiled(cpu) => EXECUTABLES.with_borrow_mut(|executables| {
                let bits = 8 * size_of::<T>();
                let text = format!(
                    "main {{ x = f{bits}[n] parameter(0)  y = f{bits}[n] parameter(1)  z = {} }}",
                    formula(name)
                );
                let compile = |(text, _): &(String, _)| {
                    Program::parse(text).unwrap().compile(&Options::new().cpu(cpu).guard_pages(true)).unwrap()
                };
                let arguments = [x, y].map(|values| Tensor::new(&[values.len()], values).unwrap());
                let results = executables
                    .entry((text, cpu))
                    .or_insert_with_key(compile)
                    .run(&arguments.each_ref().map(Tensor::view));
                results.unwrap()[0].values().unwrap().to_vec()
            }),
        }
    }
}

fn formula(name: &str) -> String {
    let opcode = match name {
        "ATAN2" => return "atan2(x, y)".into(),
        "HYPOT" => return "complex(x, y)  w = abs(z)".into(),
        "POW" => return "power(x, y)".into(),
        "REM" => return "remainder(x, y)".into(),
        "COS" => "cosine",
        "EXP" => "exponential",
        "EXPM1" => "exponential-minus-one",
        "LOG1P" => "log-plus-one",
        "SIN" => "sine",
        _ => &name.to_lowercase(),
    };
    format!("{opcode}(x)")
}
