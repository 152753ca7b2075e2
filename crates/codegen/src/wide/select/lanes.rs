//! Putting vectors together from scalars, and taking them apart.

use hlolift_loops::{Address, Kind, Node, Type, Value};
use iced_x86::Code::*;
use smallvec::{SmallVec, smallvec};

use super::integer::width;
use super::shuffle::Word;
use super::{Selector, Variables, by_lane, by_width};
use crate::emitter::{Places, Values};
use crate::wide::machine::Operand::{self, Anywhere, Byte, Held, Number};
use crate::wide::machine::Width::{Int, Long, Low, Whole};
use crate::wide::machine::{Memory, Variable};

/// From this many uses on, the lanes of a vector of integers are cheaper to read from the stack than from its register.
const MANY_USES: u32 = 3;

impl Selector<'_> {
    pub fn splat(&mut self, scalar: Value, ty: Type) -> Variables {
        let (bits, own) = (ty.kind.bits(), self.scalar(scalar));
        if let Some(&Node::Extract(vector, lane @ 1..)) = self.local_node(scalar).filter(|_| ty.kind.is_float()) {
            let ((register, place), words) = (self.holder(vector, lane), i64::from(bits / 32));
            let positions = self.constant(32, &(0..words).map(|word| place as i64 * words + word).collect::<Vec<_>>());
            return smallvec![self.combine(VEX_Vpermps_ymm_ymm_ymmm256, positions, register); self.count(ty.lanes, bits)];
        }
        let source = match self.fresh.get(&own) {
            Some(&(place, ..)) => Operand::Memory(place),
            None => Anywhere(self.lane_of(scalar, bits), Low),
        };
        let code = match source {
            _ if bits < 32 => {
                if bits == 8 {
                    VEX_Vpbroadcastb_ymm_xmmm8
                } else {
                    VEX_Vpbroadcastw_ymm_xmmm16
                }
            }
            Anywhere(..) => by_width(bits, VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64),
            _ => by_width(bits, VEX_Vbroadcastss_ymm_m32, VEX_Vbroadcastsd_ymm_m64),
        };
        smallvec![self.emit(code, Whole, &[source]); self.count(ty.lanes, bits)]
    }

    /// A register whose lowest lane is a scalar, or the mask of a `Bool`.
    pub fn lane_of(&mut self, scalar: Value, bits: u32) -> Variable {
        match self.kind(scalar) {
            Kind::F32 | Kind::F64 => self.scalar(scalar),
            _ => {
                let integer = self.integer_lane(scalar, bits);
                self.emit(by_width(bits, VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64), Low, &[integer])
            }
        }
    }

    fn integer_lane(&mut self, scalar: Value, bits: u32) -> Operand {
        let variable = self.scalar(scalar);
        if self.kind(scalar) != Kind::Bool {
            return self.source(variable, width(bits), bits.max(32) as usize / 8);
        }
        let truth = self.emit(Mov_r32_rm32, Int, &[Anywhere(variable, Int)]);
        Anywhere(self.overwrite(by_width(bits, Neg_rm32, Neg_rm64), width(bits), truth, &[]), width(bits))
    }

    pub fn pack(&mut self, lanes: &[Value], ty: Type) -> Variables {
        lanes.chunks(self.lanes(ty.kind.bits())).map(|lanes| self.pack_register(lanes, ty.kind)).collect()
    }

    /// Lanes of other vectors are shuffled. Anything else is inserted, 128 bits at a time.
    fn pack_register(&mut self, lanes: &[Value], kind: Kind) -> Variable {
        let number = |&lane: &Value| {
            self.program.bits(lane).map_or(0, |bits| if self.kind(lane) == Kind::Bool { -bits } else { bits })
        };
        let (bits, numbers): (_, SmallVec<[i64; 16]>) = (kind.bits(), lanes.iter().map(number).collect());
        // A shuffle moves words, or else bytes.
        let units = bits as usize / if kind.is_small() { 8 } else { 32 };
        let sources = |(position, &lane): (usize, &Value)| {
            let (register, place) = match (self.program.bits(lane), &self.program[lane].node) {
                (Some(_), _) => (self.constant(bits, &numbers), position),
                (_, &Node::Extract(vector, lane)) if self.bound.get(&vector)?.1 == bits => self.holder(vector, lane),
                _ => return None,
            };
            Some((0..units).map(move |unit| (register, (place * units + unit) as u8)))
        };
        if let Some(sources) = lanes.iter().enumerate().map(sources).collect::<Option<SmallVec<[_; 16]>>>() {
            let sources: SmallVec<[Word; 16]> = sources.into_iter().flatten().collect();
            return if kind.is_small() { self.gather_bytes(bits, &sources) } else { self.gather(&sources) };
        }
        let parts = lanes.chunks(128 / bits as usize).map(|lanes| (self.insert(lanes, kind), 0)).collect();
        self.join(parts)
    }

    fn insert(&mut self, lanes: &[Value], kind: Kind) -> Variable {
        let first = self.lane_of(lanes[0], kind.bits());
        lanes.iter().zip(0..).skip(1).fold(first, |half, (&lane, position)| {
            let (half, scalar) = (Held(half, Low), self.scalar(lane));
            let (code, operands): (_, &[Operand]) = match (kind, self.source(scalar, Low, kind.bits() as usize / 8)) {
                (Kind::F32, source) => (VEX_Vinsertps_xmm_xmm_xmmm32_imm8, &[half, source, Byte(position << 4)]),
                (Kind::F64, source @ Operand::Memory(_)) => (VEX_Vmovhpd_xmm_xmm_m64, &[half, source]),
                (Kind::F64, source) => (VEX_Vunpcklpd_xmm_xmm_xmmm128, &[half, source]),
                _ => {
                    let codes = [
                        VEX_Vpinsrb_xmm_xmm_r32m8_imm8,
                        VEX_Vpinsrw_xmm_xmm_r32m16_imm8,
                        VEX_Vpinsrd_xmm_xmm_rm32_imm8,
                        VEX_Vpinsrq_xmm_xmm_rm64_imm8,
                    ];
                    (by_lane(kind.bits(), codes), &[half, self.integer_lane(lane, kind.bits()), Byte(position)])
                }
            };
            self.emit(code, Low, operands)
        })
    }

    /// Loads a lane at a time. The instructions that gather are no faster on most processors, and far slower on some.
    pub fn gather_memory(&mut self, address: &Address, offsets: Value, ty: Type) -> Variables {
        let (bits, start) = (ty.kind.bits(), self.locate(address));
        let start = if start.index.is_some() { Memory::at(self.pointer(start), 0) } else { start };
        let place = |this: &mut Self, lane: u8| {
            let (register, lane) = this.holder(offsets, lane);
            let offset = this.emit(Movsxd_r64_rm32, Long, &[Operand::Stored(register, 4 * lane as u8)]);
            Memory { index: Some((offset, bits as u8 / 8)), ..start }
        };
        let part = |this: &mut Self, lanes: &[u8]| {
            let first = place(this, lanes[0]);
            let part = lanes.iter().zip(0..).skip(1).fold(
                this.read_low(first, bits as usize / 8),
                |part, (&lane, position)| {
                    let operands = [Held(part, Low), Operand::Memory(place(this, lane)), Byte(position << 4)];
                    let (code, count) =
                        by_width(bits, (VEX_Vinsertps_xmm_xmm_xmmm32_imm8, 3), (VEX_Vmovhpd_xmm_xmm_m64, 2));
                    this.emit(code, Low, &operands[..count])
                },
            );
            (part, 0)
        };
        let (lanes, width): (Vec<_>, _) = ((0..ty.lanes).collect(), self.lanes(bits));
        let register = |lanes: &[u8]| {
            let parts = lanes.chunks(128 / bits as usize).map(|lanes| part(self, lanes)).collect();
            self.join(parts)
        };
        lanes.chunks(width).map(register).collect()
    }

    pub fn lookup(&mut self, table: Value, positions: Value) -> Variables {
        let (bits, table) = (self.kind(table).bits(), self.variables(table));
        self.variables(positions).into_iter().map(|positions| self.look_up(bits, positions, &table)).collect()
    }

    /// The register that holds a lane, and which of its lanes that is.
    fn holder(&mut self, vector: Value, lane: u8) -> (Variable, usize) {
        let (lane, lanes) = (usize::from(lane), self.lanes(self.lane_bits(vector)));
        (self.variables(vector)[lane / lanes], lane % lanes)
    }

    /// A lane in memory, if it is there already, if it is small, or if many are wanted.
    pub fn stored_lane(&mut self, vector: Value, lane: u8) -> Option<Operand> {
        let (register, lane) = self.holder(vector, lane);
        let offset = lane * self.lane_bits(vector) as usize / 8;
        match self.fresh.get(&register) {
            Some(&(place, ..)) => Some(Operand::Memory(place.after(offset))),
            None => (self.kind(vector).is_small() || self.uses.get(&vector) >= Some(&MANY_USES))
                .then_some(Operand::Stored(register, offset as u8)),
        }
    }

    pub fn extract(&mut self, vector: Value, lane: u8, kind: Kind) -> Variable {
        let (bits, (register, place)) = (self.lane_bits(vector), self.holder(vector, lane));
        if kind.is_float() {
            let words = by_width(bits, 1, 2);
            return self.gather(
                &(0..words).map(|word| (register, (place * words + word) as u8)).collect::<SmallVec<[Word; 2]>>(),
            );
        }
        let integer = match self.stored_lane(vector, lane) {
            Some(source) => self.emit(
                by_lane(bits, [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64]),
                width(bits),
                &[source],
            ),
            None => {
                let (lanes, code) = by_width(bits, (4, VEX_Vpextrd_rm32_xmm_imm8), (2, VEX_Vpextrq_rm64_xmm_imm8));
                let half = self.lowered((register, place / lanes));
                self.emit(code, width(bits), &[Held(half, Low), Byte((place % lanes) as u8)])
            }
        };
        if kind == Kind::Bool { self.overwrite(And_rm32_imm32, Int, integer, &[Number(1, Int)]) } else { integer }
    }
}
