//! The kernels of AVX-512.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{ByteProduct, HEIGHT, Packed, Quad, Sums, WIDTH};

const VECTORS: usize = WIDTH / 16;

/// Defines a kernel by how it adds the products of the four bytes in each lane to a sum.
macro_rules! kernel {
    ($(#[$doc:meta])* $name:ident, $features:literal, |$sum:ident, $left:ident, $right:ident| $step:expr) => {
        $(#[$doc])*
        #[target_feature(enable = $features)]
        pub(super) unsafe fn $name(block: &ByteProduct, are_signed: [bool; 2], packed: &mut Packed) {
            let multiply = |packed: &mut Packed, quads: usize| {
                // SAFETY: all of these are plain bytes.
                unsafe {
                    let mut sums = transmute::<Sums, [[__m512i; VECTORS]; HEIGHT]>(packed.sums);
                    for (k, &terms) in packed.panel[..quads].iter().enumerate() {
                        let terms = transmute::<[Quad; WIDTH], [__m512i; VECTORS]>(terms);
                        for row in 0..HEIGHT {
                            let $left = _mm512_set1_epi32(i32::from_le_bytes(packed.rows[row][k]));
                            for vector in 0..VECTORS {
                                let ($sum, $right) = (sums[row][vector], terms[vector]);
                                sums[row][vector] = $step;
                            }
                        }
                    }
                    packed.sums = transmute::<[[__m512i; VECTORS]; HEIGHT], Sums>(sums);
                }
            };
            // SAFETY: the contract is the caller's.
            unsafe { block.compute(are_signed, packed, multiply) }
        }
    };
}

kernel! {
    /// With VNNI, one instruction does it.
    by_quads, "avx512f,avx512bw,avx512vl,avx512vnni", |sum, left, right| _mm512_dpbusd_epi32(sum, left, right)
}

kernel! {
    /// Without, the even bytes and the odd ones are multiplied apart, as 16-bit integers.
    by_pairs, "avx512f,avx512bw,avx512vl", |sum, left, right| {
        let even = _mm512_srai_epi16::<8>(_mm512_slli_epi16::<8>(right));
        let even = _mm512_madd_epi16(_mm512_and_si512(left, _mm512_set1_epi16(0xff)), even);
        let odd = _mm512_madd_epi16(_mm512_srli_epi16::<8>(left), _mm512_srai_epi16::<8>(right));
        _mm512_add_epi32(sum, _mm512_add_epi32(even, odd))
    }
}
