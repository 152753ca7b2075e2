//! Any choice of 32-bit words, or of bytes, from any registers.
//!
//! The quick instructions move whole *parts* of 128 bits, or do the same within each part. So a choice takes one step of
//! each kind: parts first where a short axis is split, and last where it is joined. A block shares its shuffles, so
//! the vectors of one transpose share their first steps. AVX-512 also takes any words of two registers at once.

use iced_x86::Code::*;
use itertools::Itertools;
use smallvec::SmallVec;

use super::Selector;
use crate::emitter::pairing;
use crate::wide::machine::Operand::{self, Anywhere, Byte, Held};
use crate::wide::machine::Width::{Half, Low, Whole};
use crate::wide::machine::{Role, Variable};

/// A register, and one of its words; or one of the four in each part.
pub(super) type Word = (Variable, u8);

/// A register, and one of its parts.
type Part = (Variable, usize);

type Parts = SmallVec<[Part; 4]>;

/// The most registers whose words AVX-512 permutes directly, at one instruction for each but the first.
const MOST_PERMUTED: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Shuffle {
    Joined(Parts),
    Lowered(Part),
    /// In each part, four of the eight words that two registers have there.
    Words([Variable; 2], [u8; 4]),
}

impl Selector<'_> {
    /// A register that starts with the given words.
    pub fn gather(&mut self, words: &[Word]) -> Variable {
        if words.len() <= 4 {
            let part = self.gather_part(words);
            return self.lowered(part);
        }
        if self.has_avx512() && words.iter().map(|word| word.0).unique().count() <= MOST_PERMUTED {
            return self.permute(32, &words.iter().copied().map(Some).collect_vec());
        }
        if words.iter().zip(words[..4].iter().cycle()).all(|(a, b)| a.1 % 4 == b.1 % 4) {
            let parts = |at: usize| {
                words[at..].iter().step_by(4).map(|&(register, word)| (register, usize::from(word / 4))).collect()
            };
            let joined = std::array::from_fn(|at| (self.join(parts(at)), words[at].1 % 4));
            return self.within_parts(joined);
        }
        let parts = words.chunks(4).map(|words| self.gather_part(words)).collect();
        self.join(parts)
    }

    /// A register that starts with the given bytes, which make lanes of so many bits. Each round takes what it can from one source for each part.
    pub fn gather_bytes(&mut self, bits: u32, bytes: &[(Variable, u8)]) -> Variable {
        if bits == 16 && self.has_avx512() && bytes.len() > 16 {
            return self.permute(
                16,
                &bytes.iter().step_by(2).map(|&(register, byte)| Some((register, byte / 2))).collect_vec(),
            );
        }
        let part = |&(register, byte): &(Variable, u8)| (register, usize::from(byte / 16));
        let sources = |bytes: &[_]| bytes.iter().map(part).sorted_by_key(|it| (it.0.0, it.1)).dedup().collect_vec();
        let sources = bytes.chunks(16).map(sources).collect_vec();
        let round = |round: usize| {
            let parts = sources.iter().map(|it| it[round.min(it.len() - 1)]).collect::<Parts>();
            let place = |(at, byte): (usize, _)| if part(byte) == parts[at / 16] { i64::from(byte.1 % 16) } else { -1 };
            let places = bytes.iter().enumerate().map(place).collect_vec();
            let joined = if let [only] = parts[..] { self.lowered(only) } else { self.join(parts) };
            if places.iter().zip(0..).all(|(&place, at)| place == at % 16) {
                return joined;
            }
            let places = self.constant(8, &places);
            self.combine(VEX_Vpshufb_ymm_ymm_ymmm256, joined, places)
        };
        let rounds = (0..sources.iter().map(Vec::len).max().unwrap_or(0)).map(round).collect_vec();
        rounds.into_iter().reduce(|a, b| self.commute(VEX_Vpor_ymm_ymm_ymmm256, a, b)).expect("there is a byte")
    }

    /// A part that starts with the given words. The others stay in their places if they can.
    fn gather_part(&mut self, words: &[Word]) -> Part {
        let part = words.iter().map(|word| usize::from(word.1 / 4)).all_equal_value().ok();
        let word = |at: usize| {
            let (register, word) = words.get(at).copied().unwrap_or((words[0].0, words[0].1 / 4 * 4 + at as u8));
            (if part.is_some() { register } else { self.lowered((register, usize::from(word / 4))) }, word % 4)
        };
        let words = std::array::from_fn(word);
        (self.within_parts(words), part.unwrap_or(0))
    }

    /// With AVX-512, a register that has the given words of 16 or 32 bits, and anything in its other places.
    fn permute(&mut self, bits: u32, words: &[Option<Word>]) -> Variable {
        let registers = words.iter().flatten().map(|word| word.0).unique().collect_vec();
        if registers.len() == 1 && words.iter().zip(0..).all(|(word, place)| word.is_none_or(|word| word.1 == place)) {
            return registers[0];
        }
        // Each side is one register as it is, or several that are first permuted into their final places.
        let (left, right) = registers.split_at(registers.len().div_ceil(2));
        let [a, b] = [left, right].map(|side| match side {
            [] | [_] => side.first().copied(),
            _ => Some(
                self.permute(bits, &words.iter().map(|word| word.filter(|word| side.contains(&word.0))).collect_vec()),
            ),
        });
        let position = |(place, word): (usize, &Option<Word>)| {
            word.map_or(0, |(register, word)| {
                let (side, first) = if left.contains(&register) { (left, 0) } else { (right, 512 / i64::from(bits)) };
                first + if side.len() == 1 { word.into() } else { place as i64 }
            })
        };
        let positions = self.constant(bits, &words.iter().enumerate().map(position).collect_vec());
        self.look_up(bits, positions, &[a, b].into_iter().flatten().collect_vec())
    }

    /// With AVX-512, the lanes of one or two registers that the low bits of each position select.
    pub fn look_up(&mut self, bits: u32, positions: Variable, table: &[Variable]) -> Variable {
        let [of_one, of_two] = match bits {
            16 => [EVEX_Vpermw_zmm_k1z_zmm_zmmm512, EVEX_Vpermi2w_zmm_k1z_zmm_zmmm512],
            32 => [EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32],
            _ => [EVEX_Vpermq_zmm_k1z_zmm_zmmm512b64, EVEX_Vpermi2q_zmm_k1z_zmm_zmmm512b64],
        };
        let &[a, b] = table else { return self.combine(of_one, positions, table[0]) };
        self.add(Role::Pure, of_two, Whole, Some(positions), &[Held(a, Whole), Anywhere(b, Whole)])
    }

    /// A register whose lowest part is the given one.
    pub fn lowered(&mut self, key @ (register, part): Part) -> Variable {
        if part == 0 {
            return register;
        }
        self.shared(Shuffle::Lowered(key), |this| match this.loaded(register, 16 * part, 16) {
            Some(place) => this.read_low(place, 16),
            None => this.emit(VEX_Vextractf128_xmmm128_ymm_imm8, Low, &[Held(register, Whole), Byte(part as u8)]),
        })
    }

    /// One of the two halves of a register, as the last operand of an instruction.
    pub fn half(&mut self, register: Variable, half: usize) -> Operand {
        let bytes = self.output.vector_bytes / 2;
        match self.loaded(register, bytes * half, bytes) {
            Some(place) => Operand::Memory(place),
            None if half == 1 && self.has_avx512() => Anywhere(
                self.emit(EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8, Half, &[Held(register, Whole), Byte(1)]),
                Half,
            ),
            None => Anywhere(self.lowered((register, half)), Half),
        }
    }

    /// The register of the low halves of two.
    pub fn join_halves(&mut self, low: Variable, high: Variable) -> Variable {
        let code = if self.has_avx512() {
            EVEX_Vinsertf64x4_zmm_k1z_zmm_ymmm256_imm8
        } else {
            VEX_Vinsertf128_ymm_ymm_xmmm128_imm8
        };
        self.emit(code, Whole, &[Held(low, Whole), Anywhere(high, Half), Byte(1)])
    }

    /// A register that starts with the given parts.
    pub fn join(&mut self, parts: Parts) -> Variable {
        let is_at_hand = |&(register, part): &Part| part == 0 || self.fresh.contains_key(&register);
        let are_at_hand = parts.iter().all(is_at_hand);
        self.shared(Shuffle::Joined(parts.clone()), |this| match parts[..] {
            [(first, _), ..] if parts.iter().zip(0..).all(|(&part, place)| part == (first, place)) => first,
            [(a, 0), (b, 1)] if !this.has_avx512() => {
                this.emit(VEX_Vblendps_ymm_ymm_ymmm256_imm8, Whole, &[Held(a, Whole), this.whole(b), Byte(0xf0)])
            }
            _ if are_at_hand => {
                let first = this.lowered(parts[0]);
                parts.iter().zip(0..).skip(1).fold(first, |joined, (&(register, part), place)| {
                    let source = this.loaded(register, 16 * part, 16).map_or(Anywhere(register, Low), Operand::Memory);
                    this.emit(VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, Whole, &[Held(joined, Whole), source, Byte(place)])
                })
            }
            [(a, low), (b, high)] if !this.has_avx512() => this.emit(
                VEX_Vperm2f128_ymm_ymm_ymmm256_imm8,
                Whole,
                &[Held(a, Whole), Anywhere(b, Whole), Byte((low | (2 + high) << 4) as u8)],
            ),
            _ => this.permute(
                32,
                &parts
                    .iter()
                    .flat_map(|&(register, part)| (0..4).map(move |word| Some((register, 4 * part as u8 + word))))
                    .collect_vec(),
            ),
        })
    }

    /// With AVX2, puts right the result of an instruction that joins the low halves of two registers, and then the high halves.
    pub fn in_order(&mut self, x: Variable) -> Variable {
        self.emit(VEX_Vpermq_ymm_ymmm256_imm8, Whole, &[Anywhere(x, Whole), Byte(0b11_01_10_00)])
    }

    /// The same choice in each part.
    fn within_parts(&mut self, words: [Word; 4]) -> Variable {
        let first = words[0].0;
        if let Ok(second) = words.iter().map(|word| word.0).filter(|&it| it != first).all_equal_value()
            && words.iter().zip(0..).all(|(word, place)| word.1 == place)
            && !self.has_avx512()
        {
            return self.shuffle(
                [first, second],
                words.map(|(register, word)| if register == first { word } else { 4 + word }),
            );
        }
        let ((low, [a, b]), (high, [c, d])) = (self.pair(words[0], words[1]), self.pair(words[2], words[3]));
        self.shuffle([low, high], [a, b, 4 + c, 4 + d])
    }

    /// A register that holds two words, and their places in it.
    fn pair(&mut self, (a, i): Word, (b, j): Word) -> (Variable, [u8; 2]) {
        let (words, places) = pairing(i, j);
        if a == b { (a, [i, j]) } else { (self.shuffle([a, b], words), places) }
    }

    /// A blend, an interleaving, or two words of each register.
    fn shuffle(&mut self, registers @ [a, b]: [Variable; 2], words: [u8; 4]) -> Variable {
        let places = words.map(|word| word % 4);
        if a == b && places == [0, 1, 2, 3] {
            return a;
        }
        let bits = |fields: [u8; 4], width: u8| {
            Byte(fields.iter().rev().fold(0, |bits, field| bits << width | field) * if width == 1 { 0x11 } else { 1 })
        };
        let (code, control) = match words {
            [0, 4, 1, 5] => (VEX_Vunpcklps_ymm_ymm_ymmm256, None),
            [2, 6, 3, 7] => (VEX_Vunpckhps_ymm_ymm_ymmm256, None),
            _ if places == [0, 1, 2, 3] && !self.has_avx512() => {
                (VEX_Vblendps_ymm_ymm_ymmm256_imm8, Some(bits(words.map(|word| word / 4), 1)))
            }
            _ => (VEX_Vshufps_ymm_ymm_ymmm256_imm8, Some(bits(places, 2))),
        };
        let operands: Vec<_> = [Held(a, Whole), Anywhere(b, Whole)].into_iter().chain(control).collect();
        self.shared(Shuffle::Words(registers, words), |this| this.emit(code, Whole, &operands))
    }

    fn shared(&mut self, key: Shuffle, make: impl FnOnce(&mut Self) -> Variable) -> Variable {
        self.shuffles.get(&key).copied().unwrap_or_else(|| {
            let made = make(self);
            *self.shuffles.entry(key).or_insert(made)
        })
    }
}
