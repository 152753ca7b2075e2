//! Making masks and using them. A mask is a vector whose lanes are all ones or all zeros.
//!
//! AVX-512 compares into a mask register and blends by one. `K1` serves for that as the flags do for scalars: it is set
//! just before each use. A user repeats the comparison that made its mask, so that mostly no vector is made of it.

use hlolift_loops::Relation;
use iced_x86::Code::{self, *};
use iced_x86::Register::K1;
use smallvec::SmallVec;

use super::{Selector, by_lane, by_width};
use crate::wide::machine::Operand::{self, Anywhere, Byte, Fixed, Held, Masked};
use crate::wide::machine::Width::{self, Int, Whole};
use crate::wide::machine::{Role, Variable};

/// A comparison: its instruction, its operands, and the byte that says which relation it tests, if it takes one.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    pub code: Code,
    pub operands: [Variable; 2],
    pub predicate: Option<u8>,
    pub width: Width,
}

/// The byte for a relation, which is the same for floats and for integers.
pub(super) fn predicate(relation: Relation) -> u8 {
    match relation {
        Relation::Equal => 0,
        Relation::Less | Relation::LessUnsigned => 1,
        Relation::AtMost | Relation::AtMostUnsigned => 2,
        Relation::NotEqual => 4,
    }
}

impl Comparison {
    fn operands(self, second: Operand) -> SmallVec<[Operand; 4]> {
        [Held(self.operands[0], self.width), second].into_iter().chain(self.predicate.map(Byte)).collect()
    }
}

impl Selector<'_> {
    /// The mask of a comparison of lanes of so many bits, whose operands have so many bytes.
    pub fn mask(&mut self, comparison: Comparison, bits: u32, bytes: usize) -> Variable {
        let Comparison { code, operands: [_, b], width, .. } = comparison;
        if !self.has_avx512() {
            return self.emit(code, width, &comparison.operands(self.source(b, width, bytes)));
        }
        self.compare_into_register(comparison);
        let mask = self.add(
            Role::Conditional,
            by_lane(bits, [EVEX_Vpmovm2b_zmm_kr, EVEX_Vpmovm2w_zmm_kr, EVEX_Vpmovm2d_zmm_kr, EVEX_Vpmovm2q_zmm_kr]),
            Whole,
            None,
            &[Fixed(K1)],
        );
        self.comparisons.insert(mask, comparison);
        mask
    }

    /// `a` in the lanes where the top bit of `mask` is set, and `b` in the others.
    pub fn blend(&mut self, bits: u32, mask: Variable, a: Variable, b: Variable) -> Variable {
        if !self.has_avx512() {
            let code = if bits < 32 {
                VEX_Vpblendvb_ymm_ymm_ymmm256_ymm
            } else {
                by_width(bits, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, VEX_Vblendvpd_ymm_ymm_ymmm256_ymm)
            };
            return self.emit(code, Whole, &[Held(b, Whole), self.whole(a), Held(mask, Whole)]);
        }
        self.set_register(bits, mask);
        let codes = [
            EVEX_Vpblendmb_zmm_k1z_zmm_zmmm512,
            EVEX_Vpblendmw_zmm_k1z_zmm_zmmm512,
            EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64,
        ];
        self.add(Role::Conditional, by_lane(bits, codes), Whole, None, &[Held(b, Whole), self.whole(a), Masked])
    }

    /// An integer with a bit for each lane of a mask.
    pub fn mask_bits(&mut self, bits: u32, mask: Variable) -> Variable {
        if !self.has_avx512() {
            return self.emit(by_width(bits, VEX_Vmovmskps_r32_ymm, VEX_Vmovmskpd_r32_ymm), Int, &[Held(mask, Whole)]);
        }
        self.set_register(bits, mask);
        self.add(Role::Conditional, VEX_Kmovw_r32_kr, Int, None, &[Fixed(K1)])
    }

    fn set_register(&mut self, bits: u32, mask: Variable) {
        match self.comparisons.get(&mask) {
            Some(&comparison) => self.compare_into_register(comparison),
            None => self.perform(
                Role::Test,
                by_lane(bits, [EVEX_Vpmovb2m_kr_zmm, EVEX_Vpmovw2m_kr_zmm, EVEX_Vpmovd2m_kr_zmm, EVEX_Vpmovq2m_kr_zmm]),
                &[Fixed(K1), Held(mask, Whole)],
            ),
        }
    }

    fn compare_into_register(&mut self, comparison: Comparison) {
        let mut operands = comparison.operands(Anywhere(comparison.operands[1], comparison.width));
        operands.insert(0, Fixed(K1));
        self.perform(Role::Test, comparison.code, &operands);
    }
}
