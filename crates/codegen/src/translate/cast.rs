//! Conversions between kinds. Those that change the width of a lane change the number of registers.

use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, types};
use hlolift_loops::{Cast, Kind, Type, Value};

use super::value::{register_count, register_type};
use super::{Register, Registers, Translator};

impl Translator<'_> {
    pub fn cast(&mut self, cast: Cast, x: Value, to: Type) -> Registers {
        let (from, operands) = (self.program[x].ty.kind, self.registers(x));
        let (result, is_signed) = (register_type(to), cast == Cast::Signed);
        if cast == Cast::Bits {
            return operands.iter().map(|&x| self.reinterpret(x, result)).collect();
        }
        if to.lanes == 1 || from.bits() == to.kind.bits() {
            return operands.iter().map(|&x| self.convert(x, result, is_signed)).collect();
        }
        match from {
            Kind::I64 => self.low_halves(&operands),
            Kind::F64 => {
                let halves: Registers = operands.iter().map(|&x| self.shrink(x, result)).collect();
                halves.chunks(2).map(|pair| self.join(pair, [0, 1, 4, 5], result)).collect()
            }
            _ => (0..register_count(result, to.lanes))
                .map(|half| self.widen(operands[half / 2], half % 2 == 1, result, is_signed))
                .collect(),
        }
    }

    /// The same bits as another type.
    pub fn reinterpret(&mut self, x: Register, ty: ir::Type) -> Register {
        if self.type_of(x) == ty {
            return x;
        }
        self.code.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), x)
    }

    /// Converts a scalar, or a vector that keeps its number of lanes.
    fn convert(&mut self, x: Register, to: ir::Type, is_signed: bool) -> Register {
        let from = self.type_of(x);
        let (is_wider, code) = (to.bits() > from.bits(), self.code.ins());
        match (from.lane_type().is_float(), to.lane_type().is_float()) {
            (true, true) if is_wider => code.fpromote(to, x),
            (true, true) => code.fdemote(to, x),
            (true, false) if is_signed => code.fcvt_to_sint_sat(to, x),
            (true, false) => code.fcvt_to_uint_sat(to, x),
            (false, true) if is_signed => code.fcvt_from_sint(to, x),
            (false, true) => code.fcvt_from_uint(to, x),
            (false, false) if !is_wider => code.ireduce(to, x),
            (false, false) if is_signed => code.sextend(to, x),
            (false, false) => code.uextend(to, x),
        }
    }

    /// Converts two `f64` lanes to the low half of a register.
    fn shrink(&mut self, x: Register, to: ir::Type) -> Register {
        if to == types::F32X4 {
            return self.code.ins().fvdemote(x);
        }
        let (wide, zero) = (self.code.ins().fcvt_to_sint_sat(types::I64X2, x), self.repeated(types::I64X2, 0));
        self.code.ins().snarrow(wide, zero)
    }

    /// Converts half of the lanes of a register to lanes of twice the width.
    pub fn widen(&mut self, x: Register, is_high: bool, to: ir::Type, is_signed: bool) -> Register {
        if to == types::F64X2 {
            // The instructions read only the low half.
            let x = if is_high { self.join(&[x], [2, 3, 2, 3], self.type_of(x)) } else { x };
            if self.type_of(x) == types::F32X4 {
                return self.code.ins().fvpromote_low(x);
            }
            let wide = self.widen(x, false, types::I64X2, is_signed);
            return self.convert(wide, to, is_signed);
        }
        let code = self.code.ins();
        match (is_signed, is_high) {
            (true, false) => code.swiden_low(x),
            (true, true) => code.swiden_high(x),
            (false, false) => code.uwiden_low(x),
            (false, true) => code.uwiden_high(x),
        }
    }

    /// Lanes of 64 bits, cut to 32.
    pub fn low_halves(&mut self, registers: &[Register]) -> Registers {
        registers.chunks(2).map(|pair| self.join(pair, [0, 2, 4, 6], types::I32X4)).collect()
    }

    /// A mask with lanes of 32 bits, as one with lanes of 64.
    pub fn doubled(&mut self, mask: &[Register], lanes: u8) -> Registers {
        let halves = mask.iter().flat_map(|&register| [(register, [0, 0, 1, 1]), (register, [2, 2, 3, 3])]);
        let halves = halves.take(register_count(types::I64X2, lanes));
        halves.map(|(register, words)| self.join(&[register], words, types::I64X2)).collect()
    }
}
