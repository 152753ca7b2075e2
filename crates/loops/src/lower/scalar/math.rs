//! Math functions of real numbers: a call for each lane, or the function's kernel in line.
//!
//! The two may differ in the last place. So the choice is made for an instruction and not for a vector, and equal
//! elements of an array give equal results wherever they are.

use std::cell::RefCell;

use hlolift_math::{Kernel, Precision, functions};
use hlolift_runtime::abi::Math;

use super::traced::Traced;
use crate::build::Builder;
use crate::{Cast, Kind, Value, cost};

impl Builder {
    pub(super) fn math(&mut self, function: Math, x: Value, y: Option<Value>) -> Value {
        macro_rules! dispatch {
            ($($name:ident)*) => {
                match function {
                    $(Math::$name => self.apply::<functions::$name>(function, x, y),)*
                }
            };
        }
        dispatch!(
            Acos Acosh Asin Asinh Atan2 Atanh Cbrt Cos Cosh Digamma Erf Exp Exp2 Expm1 Hypot Lgamma Log Log1p Log2
            Logistic Pow Rem Rsqrt Sin Sinh Tan Tanh
        )
    }

    fn apply<K: Kernel>(&mut self, function: Math, x: Value, y: Option<Value>) -> Value {
        if !self.expands_math || K::NEEDS_FMA && !self.target().has_fma {
            self.note_scalar_work(x.max(y.unwrap_or(x)));
            return self.call_math(function, x, y);
        }
        if self.is_sketching() {
            self.note_work(cost::expansion(function));
            return self.call_math(function, x, y);
        }
        let (kind, operands) = (self.kind(x), [x, y.unwrap_or(x)]);
        let (covers, quick) = match kind {
            Kind::F32 if !K::IN_DOUBLE => self.trace::<K, f32>(operands),
            _ => {
                let doubles = operands.map(|it| self.cast(Cast::Signed, it, Kind::F64));
                let (covers, quick) = self.trace::<K, f64>(doubles);
                (covers, self.cast(Cast::Signed, quick, kind))
            }
        };
        let Some(covers) = covers else { return quick };
        let call = |code: &mut Self, lane: &[Value]| vec![code.call_math(function, lane[0], y.map(|_| lane[1]))];
        self.where_covered(covers, &[quick], &operands, call)[0]
    }

    /// The lanes that a kernel covers, unless those are always all, and its result in them.
    fn trace<K: Kernel, T: Precision>(&mut self, operands: [Value; 2]) -> (Option<Value>, Value) {
        let code = RefCell::new(self);
        let [x, y] = operands.map(|value| Traced::<T>::new(&code, value));
        (K::covers(x, y).map(|mask| mask.0.value), K::lanes(x, y).value)
    }

    /// `quick` in the lanes where `covers` holds. In the rare others, what `general` gives for that lane's operands.
    pub(super) fn where_covered(
        &mut self,
        covers: Value,
        quick: &[Value],
        operands: &[Value],
        general: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        if self.bits(covers) == Some(1) {
            return quick.to_vec();
        }
        let open = self.open_rare(covers, quick);
        let general = self.loop_over_lanes(operands, general);
        let merged: Vec<_> =
            quick.iter().zip(general).map(|(&quick, general)| self.select(covers, quick, general)).collect();
        self.close_rare(open, &merged)
    }
}
