//! Putting vectors together and taking them apart.
//!
//! Lanes that come from other vectors are moved by shuffles of 32-bit words, in the forms that are one
//! instruction on x86. A block shares its shuffles, so a 4x4 transpose takes eight.

use cranelift_codegen::ir::{self, InstBuilder, InstructionData, Opcode, types};
use hlolift_loops::{Kind, Node, Type, Value};
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::value::{register_count, register_type};
use super::{Register, Registers, Translator};
use crate::emitter::{Values, pairing};

/// Two registers, and four of their eight words.
pub(super) type Shuffle = ([Register; 2], [u8; 4]);

/// A register, and one of its four words.
type Word = (Register, u8);

impl Translator<'_> {
    pub fn splat(&mut self, scalar: Value, ty: Type) -> Registers {
        let register = register_type(ty);
        let repeated = match self.source(scalar, register) {
            Some(source) => self.gather(&[source; 4][..register.lane_count() as usize], register),
            None => {
                let lane = self.lane(scalar, register);
                self.code.ins().splat(register, lane)
            }
        };
        smallvec![repeated; register_count(register, ty.lanes)]
    }

    pub fn pack(&mut self, lanes: &[Value], ty: Type) -> Registers {
        let register = register_type(ty);
        lanes.chunks(register.lane_count() as usize).map(|lanes| self.pack_register(lanes, register)).collect()
    }

    pub fn extract(&mut self, vector: Value, lane: u8) -> Register {
        let registers = self.registers(vector);
        let width = self.type_of(registers[0]).lane_count() as u8;
        let scalar = self.code.ins().extractlane(registers[usize::from(lane / width)], lane % width);
        if self.program[vector].ty.kind != Kind::Bool {
            return scalar;
        }
        let byte = self.code.ins().ireduce(types::I8, scalar);
        self.code.ins().band_imm_u(byte, 1)
    }

    /// A vector whose lowest lane is a scalar.
    pub fn in_low_lane(&mut self, scalar: Register) -> Register {
        if let Some(InstructionData::BinaryImm8 { opcode: Opcode::Extractlane, arg, imm: 0 }) = self.maker(scalar) {
            return arg;
        }
        let ty = self.type_of(scalar);
        let (key, vector) = (([scalar; 2], [0; 4]), ty.by(128 / ty.bits()).expect("a register holds whole lanes"));
        *self.shuffles.entry(key).or_insert_with(|| self.code.ins().splat(vector, scalar))
    }

    /// Starts from the lanes that need no insertion, and inserts the others.
    fn pack_register(&mut self, lanes: &[Value], ty: ir::Type) -> Register {
        let sources: SmallVec<[_; 4]> = lanes.iter().map(|&lane| self.source(lane, ty)).collect();
        let constants: SmallVec<[_; 4]> = lanes.iter().map(|&lane| self.program.bits(lane)).collect();
        let (mut register, done): (_, SmallVec<[bool; 4]>) = if let Some(&(any, _)) = sources.iter().flatten().next() {
            let filled = (0..ty.lane_count() as u8)
                .map(|lane| sources.get(usize::from(lane)).copied().flatten().unwrap_or((any, lane)));
            (self.gather(&filled.collect::<SmallVec<[_; 4]>>(), ty), sources.iter().map(Option::is_some).collect())
        } else if constants.iter().any(Option::is_some) {
            let sign = if self.program[lanes[0]].ty.kind == Kind::Bool { -1 } else { 1 };
            let bits: SmallVec<[_; 4]> = constants.iter().map(|bits| sign * bits.unwrap_or(0)).collect();
            (self.vector(ty, &bits), constants.iter().map(Option::is_some).collect())
        } else {
            let first = self.lane(lanes[0], ty);
            (self.code.ins().splat(ty, first), lanes.iter().map(|&lane| lane == lanes[0]).collect())
        };
        for (position, &lane) in lanes.iter().enumerate().filter(|&(position, _)| !done[position]) {
            let scalar = self.lane(lane, ty);
            register = self.code.ins().insertlane(register, scalar, position as u8);
        }
        register
    }

    /// A scalar as a lane of a register.
    fn lane(&mut self, value: Value, ty: ir::Type) -> Register {
        let scalar = self.scalar(value);
        if self.program[value].ty.kind != Kind::Bool {
            return scalar;
        }
        let wide = self.code.ins().uextend(ty.lane_type(), scalar);
        self.code.ins().ineg(wide)
    }

    /// The register of type `ty` that a scalar is a lane of, and which lane.
    fn source(&self, scalar: Value, ty: ir::Type) -> Option<(Register, u8)> {
        let &Node::Extract(vector, lane) = self.local_node(scalar)? else { return None };
        let (registers, width) = (self.bound.get(&vector)?, ty.lane_count() as u8);
        (self.type_of(registers[0]) == ty).then(|| (registers[usize::from(lane / width)], lane % width))
    }

    /// A register of the given lanes of other registers.
    fn gather(&mut self, lanes: &[(Register, u8)], ty: ir::Type) -> Register {
        let per_lane = 4 / lanes.len();
        let words: [Word; 4] = std::array::from_fn(|word| {
            let (register, lane) = lanes[word / per_lane];
            (register, lane * per_lane as u8 + (word % per_lane) as u8)
        });
        let gathered = self.blend_or_slide(words).unwrap_or_else(|| {
            let (low, [a, b]) = self.pair(words[0], words[1]);
            let (high, [c, d]) = self.pair(words[2], words[3]);
            self.shuffle(([low, high], [a, b, 4 + c, 4 + d]))
        });
        self.reinterpret(gathered, ty)
    }

    /// One shuffle of two registers, if each word keeps its place or the words are consecutive.
    fn blend_or_slide(&mut self, words: [Word; 4]) -> Option<Register> {
        let first = words[0].0;
        let second = words.iter().map(|word| word.0).filter(|&it| it != first).all_equal_value().ok()?;
        let places = words.map(|(register, word)| if register == first { word } else { 4 + word });
        let is_blend = places.iter().zip(0..).all(|(place, position)| place % 4 == position);
        let is_slide = places.iter().zip(places[0]..).all(|(&place, expected)| place == expected);
        ((is_blend || is_slide) && !self.isa.is_sse2()).then(|| self.shuffle(([first, second], places)))
    }

    /// A register that holds two words, and their places in it.
    fn pair(&mut self, (a, i): Word, (b, j): Word) -> (Register, [u8; 2]) {
        let (words, places) = pairing(i, j);
        if a == b { (a, [i, j]) } else { (self.shuffle(([a, b], words)), places) }
    }

    /// Four of the words of two registers, or of one register taken twice, as a register of type `ty`.
    pub fn join(&mut self, registers: &[Register], words: [u8; 4], ty: ir::Type) -> Register {
        let joined = self.shuffle(([registers[0], registers[registers.len() - 1]], words));
        self.reinterpret(joined, ty)
    }

    fn shuffle(&mut self, (registers, words): Shuffle) -> Register {
        let words = if registers[0] == registers[1] { words.map(|word| word % 4) } else { words };
        if words == [0, 1, 2, 3] {
            return registers[0];
        }
        if let Some(&register) = self.shuffles.get(&(registers, words)) {
            return register;
        }
        let bytes: [u8; 16] = std::array::from_fn(|byte| 4 * words[byte / 4] + byte as u8 % 4);
        let mask = self.code.func.dfg.immediates.push(bytes[..].into());
        let [a, b] = registers.map(|register| self.reinterpret(register, types::I8X16));
        let shuffled = self.code.ins().shuffle(a, b, mask);
        self.shuffles.insert((registers, words), shuffled);
        shuffled
    }
}
