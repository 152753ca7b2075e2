//! Lane-by-lane operations and their identities. A scalar operand stands for itself in every lane.

use hlolift_runtime::abi::Math;

use super::{Builder, Range, constant};
use crate::{Binary, Cast, Kind, Node, Relation, Type, Unary, Value};

/// Gives the commonest operations short names.
macro_rules! shorthands {
    ($method:ident, $family:ident: $($name:ident = $op:ident),*) => {$(
        pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.$method($family::$op, a, b)
        }
    )*};
}

impl Builder {
    shorthands!(binary, Binary: add = Add, subtract = Subtract, multiply = Multiply, and = And, or = Or, xor = Xor);
    shorthands!(compare, Relation: equal = Equal, unequal = NotEqual, less = Less, at_most = AtMost);

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        let ty = self.ty(x);
        let is_slow = op == Unary::LeadingZeros || op == Unary::Popcount && !self.target().is_wide();
        if self.goes_by_lane([x], is_slow && ty.kind == Kind::I64) {
            return self.by_lane([x], |code, [x]| code.unary(op, x));
        }
        match (op, self.node(x)) {
            (Unary::Popcount, _) if ty.lanes > 1 => self.count_ones(x),
            (Unary::LeadingZeros, _) if ty.lanes > 1 => self.count_leading_zeros(x),
            (_, &Node::Constant(bits)) => self.constant(ty.kind, constant::unary(op, ty.kind, bits)),
            (Unary::Negate | Unary::Not, &Node::Unary(inner, operand)) if inner == op => operand,
            _ => self.make(Node::Unary(op, x), ty),
        }
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        use Binary::*;
        let kind = self.kind(a);
        debug_assert_eq!(kind, self.kind(b), "the operands of {op} differ");
        if let (&Node::Constant(a), &Node::Constant(b)) = (self.node(a), self.node(b))
            && let Some(bits) = constant::binary(op, kind, a, b)
        {
            return self.constant(kind, bits);
        }
        // One order for commutative operands lets more be shared, and puts a constant second.
        let is_commutative =
            matches!(op, Add | Multiply | And | Or | Xor) || matches!(op, Min | Max) && !kind.is_float();
        let rank = |value| (self.bits(value).is_some(), value);
        let (a, b) = if is_commutative && rank(a) > rank(b) { (b, a) } else { (a, b) };
        if let Some(simpler) =
            if kind.is_float() { self.float_identity(op, a, b) } else { self.integer_identity(op, a, b) }
        {
            return simpler;
        }
        let (b, is_wide) = (self.uniform(b), self.target().is_wide());
        let is_scalar_only = match op {
            Divide | DivideUnsigned => kind == Kind::I64 || kind == Kind::I32 && !is_wide,
            MultiplyHigh => kind == Kind::I64 && !is_wide,
            _ => op.is_shift() && !is_wide && self.ty(b).lanes > 1,
        };
        if is_scalar_only || op.is_shift() && !is_wide && self.varies(b) {
            self.note_scalar_work(a.max(b));
        }
        if self.goes_by_lane([a, b], is_scalar_only) {
            return self.by_lane([a, b], |code, [a, b]| code.binary(op, a, b));
        }
        let [a, b] = if op.is_shift() && self.ty(b).lanes == 1 { [a, b] } else { self.widened([a, b]) };
        match (op, kind, self.ty(a).lanes) {
            (Divide, Kind::I32, 2..) => self.divide_as_floats(Cast::Signed, [a, b]),
            (DivideUnsigned, Kind::I32, 2..) => self.divide_as_floats(Cast::Unsigned, [a, b]),
            _ => self.make(Node::Binary(op, a, b), self.ty(a)),
        }
    }

    /// An integer operation whose second operand is a constant.
    pub fn with(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.constant(self.kind(a), b);
        self.binary(op, a, b)
    }

    fn float_identity(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        match (op, self.float_value(b)?) {
            (Binary::Add, zero @ 0.0) => zero.is_sign_negative().then_some(a),
            (Binary::Subtract, zero @ 0.0) => zero.is_sign_positive().then_some(a),
            (Binary::Multiply | Binary::Divide, 1.0) => Some(a),
            (Binary::Multiply, -1.0) => Some(self.unary(Unary::Negate, a)),
            _ => None,
        }
    }

    fn integer_identity(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let (kind, x, y) = (self.kind(a), self.range(a), self.range(b));
        let ones = if kind == Kind::Bool { 1 } else { -1 };
        let is_power_of_two = |n: i64| n > 0 && n & (n - 1) == 0;
        Some(match (op, self.bits(b)) {
            (Add | Subtract | Or | Xor, Some(0)) | (Multiply | Divide | DivideUnsigned, Some(1)) => a,
            (_, Some(0)) if op.is_shift() => a,
            (Multiply | And, Some(0)) => b,
            (And, Some(mask)) if mask == ones => a,
            (Or, Some(mask)) if mask == ones => b,
            (And, Some(mask)) if is_power_of_two(mask.wrapping_add(1)) && Range::new(0, mask).contains(x) => a,
            (Multiply, Some(n)) if is_power_of_two(n) => self.with(ShiftLeft, a, n.ilog2().into()),
            (DivideUnsigned, Some(n)) if is_power_of_two(n) => self.with(ShiftRightUnsigned, a, n.ilog2().into()),
            (Divide, Some(n)) if is_power_of_two(n) && x.low >= 0 => self.with(ShiftRight, a, n.ilog2().into()),
            (Subtract, Some(n)) => self.with(Add, a, n.wrapping_neg()),
            (ShiftLeft, Some(count @ 1..32)) => match *self.node(a) {
                Node::Binary(ShiftRightUnsigned, x, back) if back == b => self.with(And, x, -1 << count),
                _ => return None,
            },
            (And | Or | Min | Max, _) if a == b => a,
            (Subtract | Xor, _) if a == b => self.constant(kind, 0),
            (Min | Max, _) if x.high <= y.low => [b, a][usize::from(op == Min)],
            (Min | Max, _) if y.high <= x.low => [a, b][usize::from(op == Min)],
            (Or, _) => return self.rotation(a, b).or_else(|| self.rotation(b, a)),
            _ => return None,
        })
    }

    /// `x << n | x >> (bits - n)`, which is how HLO spells a rotation.
    fn rotation(&mut self, left: Value, right: Value) -> Option<Value> {
        let &Node::Binary(Binary::ShiftLeft, x, up) = self.node(left) else { return None };
        let &Node::Binary(Binary::ShiftRightUnsigned, y, down) = self.node(right) else { return None };
        let is_rotation = x == y && self.bits(up)?.wrapping_add(self.bits(down)?) == self.kind(x).bits().into();
        (is_rotation && (self.ty(x).lanes == 1 || self.target().is_wide()))
            .then(|| self.binary(Binary::RotateLeft, x, up))
    }

    /// Compares numbers; a `Bool` is not one.
    pub fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        let kind = self.kind(a);
        if let (Some(a), Some(b)) = (self.bits(a), self.bits(b)) {
            return self.boolean(constant::compare(relation, kind, a, b));
        }
        if !kind.is_float()
            && let Some(answer) = self.decide(relation, a, b)
        {
            return self.boolean(answer);
        }
        if self.goes_by_lane([a, b], false) {
            return self.by_lane([a, b], |code, [a, b]| code.compare(relation, a, b));
        }
        let [a, b] = self.widened([a, b]);
        self.make(Node::Compare(relation, a, b), Type { kind: Kind::Bool, lanes: self.ty(a).lanes })
    }

    /// Compares an integer with a constant.
    pub fn compare_with(&mut self, relation: Relation, a: Value, b: i64) -> Value {
        let b = self.constant(self.kind(a), b);
        self.compare(relation, a, b)
    }

    /// The result of a comparison of integers, if their ranges settle it.
    fn decide(&self, relation: Relation, a: Value, b: Value) -> Option<bool> {
        let (x, y) = if a == b { (Range::new(0, 0), Range::new(0, 0)) } else { (self.range(a), self.range(b)) };
        let (always, never) = match relation {
            Relation::LessUnsigned | Relation::AtMostUnsigned if x.low < 0 || y.low < 0 => return None,
            Relation::Less | Relation::LessUnsigned => (x.high < y.low, x.low >= y.high),
            Relation::AtMost | Relation::AtMostUnsigned => (x.high <= y.low, x.low > y.high),
            Relation::Equal => (a == b, x.high < y.low || y.high < x.low),
            Relation::NotEqual => (x.high < y.low || y.high < x.low, a == b),
        };
        (always || never).then_some(always)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        match (self.bits(condition), self.node(condition)) {
            (Some(0), _) => b,
            (Some(_), _) => a,
            _ if a == b => a,
            (_, &Node::Unary(Unary::Not, opposite)) => self.select(opposite, b, a),
            _ if self.goes_by_lane([condition, a, b], false) => {
                self.by_lane([condition, a, b], |code, [condition, a, b]| code.select(condition, a, b))
            }
            _ => {
                let [condition, a, b] = self.widened([condition, a, b]);
                self.make(Node::Select(condition, a, b), self.ty(a))
            }
        }
    }

    /// `product + addend`, in one operation if `product` is a float multiplication or the negative of one.
    pub fn fused_add(&mut self, product: Value, addend: Value) -> Value {
        let (is_negated, inner) = match *self.node(product) {
            Node::Unary(Unary::Negate, inner) => (true, inner),
            _ => (false, product),
        };
        match *self.node(inner) {
            Node::Binary(Binary::Multiply, a, b) if self.kind(a).is_float() => {
                let b = if is_negated { self.unary(Unary::Negate, b) } else { b };
                let [a, b, addend] = self.widened([a, b, addend]);
                self.make(Node::MultiplyAdd(a, b, addend), self.ty(a))
            }
            _ if is_negated => self.binary(Binary::Subtract, addend, inner),
            _ => self.binary(Binary::Add, product, addend),
        }
    }

    /// `a * b + c`, rounded once on any machine.
    pub fn fused_multiply_add(&mut self, operands: [Value; 3]) -> Value {
        if self.goes_by_lane(operands, false) {
            return self.by_lane(operands, Self::fused_multiply_add);
        }
        let [a, b, c] = self.widened(operands);
        self.make(Node::FusedMultiplyAdd(a, b, c), self.ty(a))
    }

    /// Converts between numbers; a `Bool` is not one.
    pub fn cast(&mut self, cast: Cast, x: Value, to: Kind) -> Value {
        let Type { kind: from, lanes } = self.ty(x);
        if from == to {
            return x;
        }
        // Where the sign cannot matter, the signed form is the faster one.
        let is_signless = match (from.is_float(), to.is_float()) {
            (false, false) if to == Kind::I32 => true,
            (false, _) => self.range(x).low >= 0,
            (true, is_float) => is_float,
        };
        let cast = if cast == Cast::Unsigned && is_signless { Cast::Signed } else { cast };
        let has_vector_form = match (cast, from, to) {
            (Cast::Signed, Kind::I64, _) if to.is_float() && Range::of(Kind::I32).contains(self.range(x)) => {
                let short = self.cast(cast, x, Kind::I32);
                return self.cast(cast, short, to);
            }
            (Cast::Bits, ..) | (_, Kind::I32, _) | (_, Kind::F32, Kind::I32) => true,
            _ => from.is_float() == to.is_float() || self.target().is_wide(),
        };
        if !has_vector_form {
            self.note_scalar_work(x);
        }
        if self.goes_by_lane([x], !has_vector_form) {
            return self.by_lane([x], |code, [x]| code.cast(cast, x, to));
        }
        match *self.node(x) {
            _ if lanes > 1 && cast != Cast::Bits && from == Kind::I64 && to.is_float() => {
                self.long_to_float(cast, x, to)
            }
            _ if lanes > 1 && cast != Cast::Bits && from.is_float() && to == Kind::I64 => self.float_to_long(cast, x),
            _ if lanes > 1 && cast == Cast::Unsigned && to.is_float() => self.unsigned_to_float(x, to),
            _ if lanes > 1 && cast == Cast::Unsigned && from.is_float() => self.float_to_unsigned(x),
            Node::Constant(bits) => self.constant(to, constant::cast(cast, from, to, bits)),
            Node::Cast(Cast::Bits, original) if cast == Cast::Bits => original,
            Node::Cast(inner, original) if inner != Cast::Bits && cast != Cast::Bits && self.kind(original) == to => {
                let is_lossless = match (to, from) {
                    (Kind::I32, Kind::I64) => true,
                    (Kind::I64, Kind::I32) => cast == Cast::Signed && Range::of(from).contains(self.range(original)),
                    _ => false,
                };
                if is_lossless { original } else { self.make(Node::Cast(cast, x), Type { kind: to, lanes }) }
            }
            _ => self.make(Node::Cast(cast, x), Type { kind: to, lanes }),
        }
    }

    /// The bits of the `f16` that is nearest to an `F32`, or the reverse, if the target has an instruction for that.
    pub fn cast_half(&mut self, x: Value) -> Option<Value> {
        let Type { kind, lanes } = self.ty(x);
        let ty = Type { kind: if kind == Kind::F32 { Kind::I32 } else { Kind::F32 }, lanes };
        (self.target().is_wide() && self.is_true_vector(x)).then(|| self.make(Node::Cast(Cast::Half, x), ty))
    }

    /// `x * 2^floor(exponent)`, if the target has an instruction for that.
    pub fn scale_by_power(&mut self, x: Value, exponent: Value) -> Option<Value> {
        (self.target().has_avx512() && self.is_true_vector(exponent)).then(|| self.binary(Binary::Scale, x, exponent))
    }

    /// The entries of a table of 16 that the low bits of each lane select, if the target has an instruction for that.
    pub fn look_up(&mut self, entries: [u64; 16], positions: Value) -> Option<Value> {
        (self.target().has_avx512() && self.is_true_vector(positions)).then(|| {
            let entries = entries.map(|bits| self.constant(self.kind(positions), bits as i64));
            let table = self.pack(&entries);
            if self.ty(table).lanes == 1 {
                table
            } else {
                self.make(Node::Lookup(table, positions), self.ty(positions))
            }
        })
    }

    /// Whether a value has lanes that differ, and that are not constants.
    pub(super) fn is_true_vector(&self, x: Value) -> bool {
        self.ty(x).lanes > 1 && !self.goes_by_lane([x], false)
    }

    /// Calls the runtime for each lane.
    pub fn call_math(&mut self, function: Math, x: Value, y: Option<Value>) -> Value {
        self.by_lane([x, y.unwrap_or(x)], |code, [x, second]| {
            code.make(Node::Math(function, x, y.and(Some(second))), code.ty(x))
        })
    }
}
