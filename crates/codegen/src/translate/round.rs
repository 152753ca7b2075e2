//! Rounding to whole numbers with SSE2, for which Cranelift would call C's library lane by lane.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::FloatCC;
use hlolift_loops::Unary;

use super::{Register, Translator};

impl Translator<'_> {
    pub fn round_by_adding(&mut self, op: Unary, x: Register) -> Register {
        let ty = self.type_of(x);
        if !ty.is_vector() {
            let vector = self.in_low_lane(x);
            let rounded = self.round_by_adding(op, vector);
            return self.code.ins().extractlane(rounded, 0);
        }
        // From `large` on every float is whole, so adding it rounds a smaller one to the nearest.
        let [sign, one, large] = match ty.lane_bits() {
            32 => [-0.0, 1.0, f32::EPSILON.recip()].map(|it: f32| i64::from(it.to_bits())),
            _ => [-0.0, 1.0, f64::EPSILON.recip()].map(|it: f64| it.to_bits() as i64),
        }
        .map(|bits| self.repeated(ty, bits));
        let sign = self.code.ins().band(x, sign);
        let magnitude = self.code.ins().bxor(x, sign);
        let shift = self.where_less([magnitude, large], large);
        let shifted = self.code.ins().fadd(magnitude, shift);
        let nearest = self.code.ins().fsub(shifted, shift);
        let signed = self.code.ins().bor(nearest, sign);
        let rounded = match op {
            Unary::Floor => {
                let excess = self.where_less([x, signed], one);
                self.code.ins().fsub(signed, excess)
            }
            Unary::Ceil => {
                let shortfall = self.where_less([signed, x], one);
                self.code.ins().fadd(signed, shortfall)
            }
            Unary::Trunc => {
                let excess = self.where_less([magnitude, nearest], one);
                self.code.ins().fsub(nearest, excess)
            }
            _ => nearest,
        };
        self.code.ins().bor(rounded, sign)
    }

    /// `x` in the lanes where `a < b`, and zero in the others.
    fn where_less(&mut self, [a, b]: [Register; 2], x: Register) -> Register {
        let is_less = self.code.ins().fcmp(FloatCC::LessThan, a, b);
        let mask = self.reinterpret(is_less, self.type_of(x));
        self.code.ins().band(x, mask)
    }
}
