//! Arrays of any element type, read and written as plain numbers.

use hlolift::{Complex32, Complex64, bf16, f16};
use hlolift_ir::{ElementType, Literal};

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
    let parts = values.flat_map(|z| [z.re, z.im].into_iter().take(if element.is_complex() { 2 } else { 1 }));
    // Rust's own conversions keep the payload of a NaN.
    let bits = parts.map(|x| match element.real() {
        ElementType::F16 => f16::from_f64(x).to_bits().into(),
        ElementType::Bf16 => bf16::from_f64(x).to_bits().into(),
        ElementType::F32 => (x as f32).to_bits().into(),
        ElementType::F64 => x.to_bits(),
        _ => element.format().expect("the type is a float").encode(x),
    });
    Literal::from_bits(element, sizes, bits).expect("there is a value for each element")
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
        let format = element.real().format().or(ElementType::F64.format()).expect("f64 is a float");
        let [epsilon, least_normal] = [-(format.mantissa_bits as i32), format.least_exponent()].map(|n| 2_f64.powi(n));
        Self { epsilon, least_normal, largest: format.decode(format.largest()) }
    }

    /// At least one unit in the last place of a number of this magnitude, and two of a subnormal one.
    pub fn ulp(self, magnitude: f64) -> f64 {
        self.epsilon * magnitude.max(2.0 * self.least_normal)
    }
}
