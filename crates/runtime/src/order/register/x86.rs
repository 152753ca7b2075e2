//! The registers of AVX2 and AVX-512.

use std::arch::x86_64::*;

use super::{PADDING, Register, register};

/// For each choice of lanes, the eight sources of a permutation that brings them forward.
const fn forward_permutations<const CHOICES: usize>() -> [[u8; 8]; CHOICES] {
    let (mut table, mut chosen) = ([[0; 8]; CHOICES], 0);
    let sources_per_lane = 8 / CHOICES.ilog2() as usize;
    while chosen < CHOICES {
        let (mut next, mut source) = ([chosen.count_ones() as usize * sources_per_lane, 0], 0);
        while source < 8 {
            let side = chosen >> (source / sources_per_lane) & 1;
            table[chosen][next[side]] = source as u8;
            next[side] += 1;
            source += 1;
        }
        chosen += 1;
    }
    table
}

#[derive(Clone, Copy)]
pub struct Avx512(__m512i);

register! {
    Avx512, 8, "avx512f,avx512dq,avx512bw,avx512vl,popcnt",
    memory {
        fn load(from: *const u64) -> Self { Self(_mm512_loadu_si512(from.cast())) }
        fn load_first(from: *const u64, count: usize) -> Self {
            Self(_mm512_mask_loadu_epi64(_mm512_set1_epi64(PADDING), !(u32::MAX << count.min(8)) as u8, from.cast()))
        }
        fn store(self, to: *mut u64) { _mm512_storeu_si512(to.cast(), self.0) }
        fn store_first(self, to: *mut u64, count: usize) {
            _mm512_mask_storeu_epi64(to.cast(), !(u32::MAX << count.min(8)) as u8, self.0)
        }
    }
    fn min(self, other: Self) -> Self { Self(_mm512_min_epi64(self.0, other.0)) }
    fn max(self, other: Self) -> Self { Self(_mm512_max_epi64(self.0, other.0)) }
    fn exchange(self, bits: usize) -> Self {
        let sources = _mm512_xor_si512(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), _mm512_set1_epi64(bits as i64));
        Self(_mm512_permutexvar_epi64(sources, self.0))
    }
    fn blend(self, other: Self, bit: usize) -> Self {
        Self(_mm512_mask_blend_epi64([0xaa, 0xcc, 0xf0][bit.ilog2() as usize], self.0, other.0))
    }
    fn interleave(self, other: Self) -> [Self; 2] {
        [
            Self(_mm512_permutex2var_epi64(self.0, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), other.0)),
            Self(_mm512_permutex2var_epi64(self.0, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), other.0)),
        ]
    }
    fn less(self, pivot: u64) -> usize { _mm512_cmplt_epi64_mask(self.0, _mm512_set1_epi64(pivot as i64)).into() }
    fn bring_forward(self, chosen: usize) -> Self {
        static SOURCES: [[u8; 8]; 256] = forward_permutations();
        Self(_mm512_permutexvar_epi64(_mm512_cvtepu8_epi64(_mm_loadu_si64(SOURCES[chosen].as_ptr())), self.0))
    }
}

#[derive(Clone, Copy)]
pub struct Avx2(__m256d);

register! {
    Avx2, 4, "avx2,popcnt",
    memory {
        fn load(from: *const u64) -> Self { Self(_mm256_loadu_pd(from.cast())) }
        fn load_first(from: *const u64, count: usize) -> Self {
            let mask = _mm256_cmpgt_epi64(_mm256_set1_epi64x(count as i64), _mm256_setr_epi64x(0, 1, 2, 3));
            let padding = _mm256_andnot_si256(mask, _mm256_set1_epi64x(PADDING));
            Self(_mm256_or_pd(_mm256_maskload_pd(from.cast(), mask), _mm256_castsi256_pd(padding)))
        }
        fn store(self, to: *mut u64) { _mm256_storeu_pd(to.cast(), self.0) }
        fn store_first(self, to: *mut u64, count: usize) {
            // A masked store is slow on AMD's processors.
            if count >= 4 {
                self.store(to);
            } else if count > 0 {
                let mask = _mm256_cmpgt_epi64(_mm256_set1_epi64x(count as i64), _mm256_setr_epi64x(0, 1, 2, 3));
                _mm256_maskstore_pd(to.cast(), mask, self.0);
            }
        }
    }
    fn min(self, other: Self) -> Self { Self(_mm256_min_pd(self.0, other.0)) }
    fn max(self, other: Self) -> Self { Self(_mm256_max_pd(self.0, other.0)) }
    fn exchange(self, bits: usize) -> Self {
        Self(match bits {
            1 => _mm256_permute_pd::<0b0101>(self.0),
            2 => _mm256_permute4x64_pd::<0b01_00_11_10>(self.0),
            _ => _mm256_permute4x64_pd::<0b00_01_10_11>(self.0),
        })
    }
    fn blend(self, other: Self, bit: usize) -> Self {
        Self(if bit == 1 { _mm256_blend_pd::<0b1010>(self.0, other.0) } else { _mm256_blend_pd::<0b1100>(self.0, other.0) })
    }
    fn interleave(self, other: Self) -> [Self; 2] {
        let (even, odd) = (_mm256_unpacklo_pd(self.0, other.0), _mm256_unpackhi_pd(self.0, other.0));
        [Self(_mm256_permute2f128_pd::<0x20>(even, odd)), Self(_mm256_permute2f128_pd::<0x31>(even, odd))]
    }
    fn less(self, pivot: u64) -> usize {
        _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_LT_OQ>(self.0, _mm256_set1_pd(f64::from_bits(pivot)))) as usize
    }
    fn bring_forward(self, chosen: usize) -> Self {
        static SOURCES: [[u8; 8]; 16] = forward_permutations();
        let sources = _mm256_cvtepu8_epi32(_mm_loadu_si64(SOURCES[chosen].as_ptr()));
        Self(_mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(self.0), sources)))
    }
}
