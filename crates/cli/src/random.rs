//! Arguments for a program whose real ones are not at hand.

use anyhow::Result;
use fastrand::Rng;
use hlolift::{Complex32, Complex64, Dim, Element, ElementType, Parameter, Tensor, bf16, f16};

/// The size of an axis that the program leaves open, unless its bound is smaller.
const OPEN_SIZE: usize = 16;

/// Integers are below this, so that they serve as indices and counts.
const INTEGER_LIMIT: u8 = 16;

pub fn arguments(seed: u64, parameters: &[Parameter]) -> Result<Vec<Tensor>> {
    let mut random = Rng::with_seed(seed);
    parameters.iter().map(|parameter| array(&mut random, parameter)).collect()
}

fn array(random: &mut Rng, Parameter { shape, .. }: &Parameter) -> Result<Tensor> {
    let size = |dim: &Dim| dim.fixed().unwrap_or_else(|| dim.bound().map_or(OPEN_SIZE, |bound| bound.min(OPEN_SIZE)));
    let mut array = Tensor::zeros(shape.element, &shape.dims.iter().map(size).collect::<Vec<_>>())?;
    let integer = |random: &mut Rng| random.u8(..INTEGER_LIMIT);
    let float = |random: &mut Rng| 2.0 * random.f64() - 1.0;
    match shape.element {
        ElementType::Pred => fill(&mut array, || random.bool()),
        ElementType::S8 => fill(&mut array, || integer(random).cast_signed()),
        ElementType::S16 => fill(&mut array, || i16::from(integer(random))),
        ElementType::S32 => fill(&mut array, || i32::from(integer(random))),
        ElementType::S64 => fill(&mut array, || i64::from(integer(random))),
        ElementType::U8 => fill(&mut array, || integer(random)),
        ElementType::U16 => fill(&mut array, || u16::from(integer(random))),
        ElementType::U32 => fill(&mut array, || u32::from(integer(random))),
        ElementType::U64 => fill(&mut array, || u64::from(integer(random))),
        ElementType::F16 => fill(&mut array, || f16::from_f64(float(random))),
        ElementType::Bf16 => fill(&mut array, || bf16::from_f64(float(random))),
        ElementType::F32 => fill(&mut array, || float(random) as f32),
        ElementType::F64 => fill(&mut array, || float(random)),
        ElementType::C64 => fill(&mut array, || Complex32::new(float(random) as f32, float(random) as f32)),
        ElementType::C128 => fill(&mut array, || Complex64::new(float(random), float(random))),
        // Rust has no type for the others, each of which takes a byte.
        element => {
            let byte = |_| match element.format() {
                Some(format) if format.has_sign => format.encode(float(random)) as u8,
                Some(format) => format.encode(float(random).abs()) as u8,
                None => integer(random) % (1 << (element.bits() - u32::from(element.is_signed()))),
            };
            let bytes: Vec<u8> = array.bytes().iter().map(byte).collect();
            return Ok(Tensor::from_bytes(element, array.sizes(), &bytes)?);
        }
    }?;
    Ok(array)
}

fn fill<T: Element>(array: &mut Tensor, next: impl FnMut() -> T) -> hlolift::Result<()> {
    array.values_mut().map(|values| values.fill_with(next))
}
