//! Making masks and using them. A mask is a vector whose lanes are all ones or all zeros.
//!
//! AVX-512 compares into a mask register and blends by one. `K1` serves for that as the flags do for scalars: it is set
//! just before each use. A user repeats the comparison that made its mask, so that mostly no vector is made of it.
//! It repeats a little logic too, since a comparison can be confined to the lanes in which the one before it holds.

use hlolift_loops::{Binary, Relation};
use iced_x86::Code::{self, *};
use iced_x86::Register::K1;
use smallvec::{SmallVec, smallvec};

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

/// A mask as the lanes in which all of some comparisons hold, or as the others.
#[derive(Clone)]
pub(super) struct Condition {
    all: SmallVec<[Comparison; MOST_COMPARISONS]>,
    holds: bool,
}

const MOST_COMPARISONS: usize = 3;

impl Condition {
    /// The comparisons that all hold just where the condition has a value.
    fn when(&self, value: bool) -> Option<SmallVec<[Comparison; MOST_COMPARISONS]>> {
        match self.all[..] {
            _ if self.holds == value => Some(self.all.clone()),
            // This bit of a predicate negates it, for a NaN too.
            [only] => Some(smallvec![Comparison { predicate: Some(only.predicate? ^ 4), ..only }]),
            _ => None,
        }
    }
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
        self.compare_into_register(comparison, Role::Test);
        let mask = self.add(
            Role::Conditional,
            by_lane(bits, [EVEX_Vpmovm2b_zmm_kr, EVEX_Vpmovm2w_zmm_kr, EVEX_Vpmovm2d_zmm_kr, EVEX_Vpmovm2q_zmm_kr]),
            Whole,
            None,
            &[Fixed(K1)],
        );
        self.conditions.insert(mask, Condition { all: smallvec![comparison], holds: true });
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
        let (a, b) = if self.set_register(bits, mask) { (a, b) } else { (b, a) };
        let codes = [
            EVEX_Vpblendmb_zmm_k1z_zmm_zmmm512,
            EVEX_Vpblendmw_zmm_k1z_zmm_zmmm512,
            EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64,
        ];
        self.add(Role::Conditional, by_lane(bits, codes), Whole, None, &[Held(b, Whole), self.whole(a), Masked])
    }

    /// An integer whose low bits are the lanes of a mask.
    pub fn mask_bits(&mut self, bits: u32, mask: Variable) -> Variable {
        if !self.has_avx512() {
            return self.emit(by_width(bits, VEX_Vmovmskps_r32_ymm, VEX_Vmovmskpd_r32_ymm), Int, &[Held(mask, Whole)]);
        }
        let is_same = self.set_register(bits, mask);
        let lanes = self.add(Role::Conditional, VEX_Kmovw_r32_kr, Int, None, &[Fixed(K1)]);
        if is_same { lanes } else { self.overwrite(Not_rm32, Int, lanes, &[]) }
    }

    /// Notes that a mask is the opposite of another.
    pub fn note_opposite(&mut self, mask: Variable, other: Variable) {
        if let Some(Condition { all, holds }) = self.conditions.get(&other).cloned() {
            self.conditions.insert(mask, Condition { all, holds: !holds });
        }
    }

    /// Notes that a mask is an operation on two others. An `or` is false just where both of its operands are.
    pub fn note_logic(&mut self, mask: Variable, op: Binary, operands: [Variable; 2]) {
        let holds = op == Binary::And;
        if let [Some(mut all), Some(more)] = operands.map(|it| self.conditions.get(&it)?.when(holds))
            && matches!(op, Binary::And | Binary::Or)
            && all.len() + more.len() <= MOST_COMPARISONS
        {
            all.extend(more);
            self.conditions.insert(mask, Condition { all, holds });
        }
    }

    /// Puts a mask in `K1` and gives true, or puts its opposite there.
    fn set_register(&mut self, bits: u32, mask: Variable) -> bool {
        let Some(Condition { all, holds }) = self.conditions.get(&mask).cloned() else {
            let codes = [EVEX_Vpmovb2m_kr_zmm, EVEX_Vpmovw2m_kr_zmm, EVEX_Vpmovd2m_kr_zmm, EVEX_Vpmovq2m_kr_zmm];
            self.perform(Role::Test, by_lane(bits, codes), &[Fixed(K1), Held(mask, Whole)]);
            return true;
        };
        self.compare_into_register(all[0], Role::Test);
        all[1..].iter().for_each(|&comparison| self.compare_into_register(comparison, Role::Retest));
        holds
    }

    fn compare_into_register(&mut self, comparison: Comparison, role: Role) {
        let mut operands = comparison.operands(Anywhere(comparison.operands[1], comparison.width));
        operands.insert(0, Fixed(K1));
        operands.extend((role == Role::Retest).then_some(Masked));
        self.perform(role, comparison.code, &operands);
    }
}
