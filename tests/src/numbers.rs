//! Arrays of any element type, read and written as plain numbers.

use hlolift::{Complex32, Complex64, bf16, f16};
use hlolift_ir::{Element, ElementType, Literal};

/// The elements. Only integers above 2^53 are rounded.
pub fn numbers(literal: &Literal) -> Vec<Complex64> {
    if let Some(values) = literal.values::<Complex32>() {
        return values.iter().map(|z| Complex64::new(z.re.into(), z.im.into())).collect();
    }
    if let Some(values) = literal.values::<Complex64>() {
        return values.to_vec();
    }
    let real = |at| literal.integer(at).map(|n| n as f64).or_else(|| literal.float(at)).expect("it has the element");
    (0..literal.count()).map(|at| real(at).into()).collect()
}

/// An array of floats or complex numbers, each the nearest to the given one.
pub fn floats(element: ElementType, sizes: &[usize], values: impl Iterator<Item = Complex64>) -> Literal {
    fn collect<T: Element>(sizes: &[usize], values: impl Iterator<Item = T>) -> Literal {
        Literal::new(sizes, &values.collect::<Vec<_>>()).expect("there is a value for each element")
    }
    match element {
        ElementType::F16 => collect(sizes, values.map(|z| f16::from_f64(z.re))),
        ElementType::Bf16 => collect(sizes, values.map(|z| bf16::from_f64(z.re))),
        ElementType::F32 => collect(sizes, values.map(|z| z.re as f32)),
        ElementType::F64 => collect(sizes, values.map(|z| z.re)),
        ElementType::C64 => collect(sizes, values.map(|z| Complex32::new(z.re as f32, z.im as f32))),
        _ => collect(sizes, values),
    }
}

/// An array of any type. Integers wrap around.
pub fn integers(element: ElementType, sizes: &[usize], values: impl IntoIterator<Item = i64>) -> Literal {
    if element.real().is_float() {
        return floats(element, sizes, values.into_iter().map(|n| (n as f64).into()));
    }
    let bytes: Vec<u8> = values.into_iter().flat_map(|n| n.to_le_bytes().into_iter().take(element.bytes())).collect();
    Literal::from_bytes(element, sizes, &bytes).expect("there is a value for each element")
}

/// The range and precision of a float, or of the parts of a complex number.
#[derive(Clone, Copy)]
pub struct Format {
    /// The gap between 1 and the next number.
    pub epsilon: f64,
    pub least_normal: f64,
    pub largest: f64,
}

impl Format {
    pub fn of(element: ElementType) -> Self {
        let (epsilon, least_normal, largest) = match element.real() {
            ElementType::F16 => (f16::EPSILON.into(), f16::MIN_POSITIVE.into(), f16::MAX.into()),
            ElementType::Bf16 => (bf16::EPSILON.into(), bf16::MIN_POSITIVE.into(), bf16::MAX.into()),
            ElementType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (f64::EPSILON, f64::MIN_POSITIVE, f64::MAX),
        };
        Self { epsilon, least_normal, largest }
    }

    /// At least one unit in the last place of a number of this magnitude, and two of a subnormal one.
    pub fn ulp(self, magnitude: f64) -> f64 {
        self.epsilon * magnitude.max(2.0 * self.least_normal)
    }
}
