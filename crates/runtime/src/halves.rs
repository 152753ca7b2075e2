//! Conversions between `f32` and the 16-bit floats, which take generated code a dozen instructions for four lanes.

use half::f16;
#[cfg(target_arch = "x86_64")]
use hlolift_math::Cpu;

use crate::abi::{Context, Conversion};
use crate::call::Call;
use crate::signature::{Code, code};

macro_rules! export {
    ($symbol:literal, $convert:ident: $from:ty => $to:ty, $widest:ident) => {{
        #[unsafe(export_name = $symbol)]
        unsafe extern "C" fn routine(context: *const Context, out: *mut $to, count: i64, x: *const $from) {
            if let Ok(count @ 1..) = usize::try_from(count) {
                // SAFETY: generated code passes its context, whose level the machine has, and two disjoint arrays.
                unsafe {
                    let (out, x) = (std::slice::from_raw_parts_mut(out, count), std::slice::from_raw_parts(x, count));
                    match Call::of(context).cpu {
                        #[cfg(target_arch = "x86_64")]
                        Cpu::Avx512 => $widest::$convert(out, x),
                        #[cfg(target_arch = "x86_64")]
                        Cpu::Avx2 => avx2::$convert(out, x),
                        _ => $convert(out, x),
                    }
                }
            }
        }
        code!(routine, _, _, _, _)
    }};
}

pub(crate) fn code(conversion: Conversion) -> Option<Code> {
    match conversion {
        Conversion::FromF16 => export!("hlolift_from_f16", from_f16: u16 => f32, avx2),
        Conversion::ToF16 => export!("hlolift_to_f16", to_f16: f32 => u16, avx2),
        Conversion::ToBf16 => export!("hlolift_to_bf16", to_bf16: f32 => u16, avx512),
    }
}

fn from_f16(out: &mut [f32], x: &[u16]) {
    out.iter_mut().zip(x).for_each(|(out, &x)| *out = f16::from_bits(x).to_f32());
}

fn to_f16(out: &mut [u16], x: &[f32]) {
    out.iter_mut().zip(x).for_each(|(out, &x)| *out = f16::from_f32(x).to_bits());
}

/// It has no branch, so that it vectorises.
#[inline(always)]
fn to_bf16(out: &mut [u16], x: &[f32]) {
    for (out, x) in out.iter_mut().zip(x) {
        let rounded = x.to_bits().wrapping_add(0x7fff + (x.to_bits() >> 16 & 1));
        *out = (if x.is_nan() { f32::NAN.to_bits() } else { rounded } >> 16) as u16;
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtph_ps, _mm256_cvtps_ph};

    use bytemuck::cast;

    #[target_feature(enable = "avx2,f16c")]
    pub fn from_f16(out: &mut [f32], x: &[u16]) {
        let ((vectors, rest), (x, x_rest)) = (out.as_chunks_mut::<8>(), x.as_chunks::<8>());
        vectors.iter_mut().zip(x).for_each(|(out, &x)| *out = cast(_mm256_cvtph_ps(cast(x))));
        super::from_f16(rest, x_rest);
    }

    #[target_feature(enable = "avx2,f16c")]
    pub fn to_f16(out: &mut [u16], x: &[f32]) {
        let ((vectors, rest), (x, x_rest)) = (out.as_chunks_mut::<8>(), x.as_chunks::<8>());
        let round = |x| _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(x);
        vectors.iter_mut().zip(x).for_each(|(out, &x)| *out = cast(round(cast(x))));
        super::to_f16(rest, x_rest);
    }

    #[target_feature(enable = "avx2")]
    pub fn to_bf16(out: &mut [u16], x: &[f32]) {
        super::to_bf16(out, x);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use crate::streams::fetch_ahead;

    #[target_feature(enable = "avx512f,avx512bw")]
    pub fn to_bf16(out: &mut [u16], x: &[f32]) {
        let round = |x: __m512| {
            let bits = _mm512_castps_si512(x);
            let if_even = _mm512_add_epi32(bits, _mm512_set1_epi32(0x7fff));
            let is_odd = _mm512_test_epi32_mask(bits, _mm512_set1_epi32(0x1_0000));
            let rounded = _mm512_mask_add_epi32(if_even, is_odd, bits, _mm512_set1_epi32(0x8000));
            _mm512_mask_set1_epi32(rounded, _mm512_cmpunord_ps_mask(x, x), f32::NAN.to_bits() as i32)
        };
        let odd_places: [u16; 32] = std::array::from_fn(|place| 2 * place as u16 + 1);
        let ((vectors, rest), (x, x_rest)) = (out.as_chunks_mut::<32>(), x.as_chunks::<32>());
        for (out, x) in vectors.iter_mut().zip(x) {
            fetch_ahead(out);
            // SAFETY: each access is to 64 bytes of an array that has them.
            unsafe {
                let (low, high) = (round(_mm512_loadu_ps(x.as_ptr())), round(_mm512_loadu_ps(x[16..].as_ptr())));
                let upper_halves = _mm512_permutex2var_epi16(low, _mm512_loadu_epi16(odd_places.as_ptr().cast()), high);
                _mm512_storeu_epi16(out.as_mut_ptr().cast(), upper_halves);
            }
        }
        super::to_bf16(rest, x_rest);
    }
}
