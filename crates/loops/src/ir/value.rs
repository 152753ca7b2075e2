//! Values: pure computations, none of which can trap.

use hlolift_runtime::abi::Math;

use crate::{BlockId, BufferId};

key!(
    /// An SSA value.
    Value, "v", values: Definition
);

/// What a value is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Definition {
    /// How it is computed.
    pub node: Node,
    /// Its type.
    pub ty: Type,
}

/// The type of one lane. Narrower floats are computed in these, and pointers are `I64`.
///
/// Only vectors on a [wide](crate::Target::is_wide) target, and their constants, have the *small* kinds `I8` and `I16`.
/// Such a vector is its own kind of mask, with lanes of all ones or all zeros. Its scalars are `I32` or `Bool`: they are
/// cut on the way in, and get zeros above them on the way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Kind {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Kind {
    /// Whether this is a floating-point kind.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is `I8` or `I16`.
    pub fn is_small(self) -> bool {
        matches!(self, Self::I8 | Self::I16)
    }

    /// The width of a lane of a register. A `Bool` has that of an `I32`.
    pub fn bits(self) -> u32 {
        match self {
            Self::I8 => 8,
            Self::I16 => 16,
            Self::Bool | Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    /// The integer kind of the same width.
    pub fn integer(self) -> Self {
        match self {
            Self::Bool | Self::F32 => Self::I32,
            Self::F64 => Self::I64,
            _ => self,
        }
    }
}

/// A scalar, or a vector of a power of two lanes. A vector may span several machine registers, which
/// is how loops are unrolled and interleaved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// The type of each lane.
    pub kind: Kind,
    /// 1 for a scalar.
    pub lanes: u8,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        Self { kind, lanes: 1 }
    }
}

/// An operation of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Unary {
    Negate,
    Abs,
    Not,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Nearest,
    /// Scalars only.
    LeadingZeros,
    /// Scalars only.
    Popcount,
}

/// An operation of two operands of one type. Integers wrap, and are signed unless the name says not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// Integer division is of scalars only, and its operands must be such that it cannot overflow.
    Divide,
    DivideUnsigned,
    /// The high half of an unsigned product. That of `I64` is of scalars only, unless the target is wide.
    MultiplyHigh,
    /// `if a < b { a } else { b }`, for floats too.
    Min,
    /// `if a > b { a } else { b }`, for floats too.
    Max,
    MinUnsigned,
    MaxUnsigned,
    And,
    Or,
    Xor,
    /// The count of a shift or a rotation is taken modulo the width. It is a scalar, unless the target is
    /// [wide](crate::Target::is_wide).
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    /// Scalars only, unless the target is wide and the count a constant.
    RotateLeft,
    /// `a * 2^floor(b)`, of vectors of floats on a target [with AVX-512](crate::Target::has_avx512).
    Scale,
}

impl Binary {
    /// Whether the second operand is a count of bits.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightUnsigned | Self::RotateLeft)
    }
}

/// A comparison of numbers. Only `NotEqual` is true of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    AtMost,
    LessUnsigned,
    AtMostUnsigned,
}

/// How a value becomes one of another kind. Floats become integers by saturating, and NaN becomes 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Cast {
    /// The same number, with integers read or written as signed.
    Signed,
    /// The same number, with integers read or written as unsigned.
    Unsigned,
    /// The same bits.
    Bits,
    /// Between an `F32` and the bits of the nearest `f16`, in an `I32`. Only vectors on a [wide](crate::Target::is_wide) target.
    Half,
}

/// How one lane lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// As in a register; a `Bool` is one byte, 0 or 1.
    Plain(Kind),
    /// An `I32` cut to one or two bytes.
    Narrow {
        /// 1 or 2.
        bytes: u8,
        /// Whether a load extends the sign.
        signed: bool,
    },
}

impl Storage {
    /// The kind of a loaded lane.
    pub fn kind(self) -> Kind {
        match self {
            Self::Plain(kind) => kind,
            Self::Narrow { .. } => Kind::I32,
        }
    }

    /// The size of a lane in memory.
    pub fn bytes(self) -> i64 {
        match self {
            Self::Plain(Kind::Bool) => 1,
            Self::Plain(kind) => i64::from(kind.bits() / 8),
            Self::Narrow { bytes, .. } => bytes.into(),
        }
    }
}

/// A place in a buffer: `pointer + displacement + the offset of the buffer's home`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The buffer that the place is in.
    pub buffer: BufferId,
    /// The buffer's [`Node::Base`], plus any number of bytes.
    pub pointer: Value,
    /// More bytes.
    pub displacement: i64,
}

/// How a value is computed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Node {
    /// A scalar: the bits of a float, or an integer with its sign extended.
    Constant(i64),
    /// Set by a statement: a loop's variable or state, or the result of a loop or a branch.
    Bound,
    /// The same as its operand, in a place where more is known about its range.
    Refined(Value),
    /// The start of the memory that a buffer's home is in.
    Base(BufferId),
    /// The size of an axis of an argument.
    ArgumentSize {
        /// The position among the flattened arguments.
        argument: usize,
        /// The axis.
        axis: usize,
    },
    /// Consecutive lanes from memory. They have the kind of the storage, or a small one that is at least as wide.
    Load {
        /// Where the first lane is.
        address: Address,
        /// How the lanes are stored.
        storage: Storage,
        /// Loads are the same only if they see the same writes: those made so far, as of this block.
        version: (u32, BlockId),
    },
    /// For each lane, the scalar at the address plus so many of them as that lane of `offsets`, an `I32`, says. Only on a
    /// [wide](crate::Target::is_wide) target.
    Gather {
        /// Where an offset of 0 is.
        address: Address,
        /// The offsets.
        offsets: Value,
        /// As for a load.
        version: (u32, BlockId),
    },
    /// Lane by lane.
    Unary(Unary, Value),
    /// Lane by lane.
    Binary(Binary, Value, Value),
    /// Lane by lane.
    Compare(Relation, Value, Value),
    /// Lane by lane: the second operand where the first is true, else the third.
    Select(Value, Value, Value),
    /// `a * b + c`, fused where the machine can.
    MultiplyAdd(Value, Value, Value),
    /// `a * b + c`, rounded once on any machine.
    FusedMultiplyAdd(Value, Value, Value),
    /// Lane by lane. Vectors do not convert between floats and `I64`, or floats and unsigned integers.
    Cast(Cast, Value),
    /// A call of a scalar math routine.
    Math(Math, Value, Option<Value>),
    /// Whether a vector of `Bool` is true in every lane.
    All(Value),
    /// The lanes of a vector of 16 that the low four bits of each position select, [with AVX-512](crate::Target::has_avx512).
    /// The positions have the kind of the table.
    Lookup(Value, Value),
    /// A scalar in every lane.
    Splat(Value),
    /// A scalar for each lane.
    Pack(Box<[Value]>),
    /// One lane of a vector.
    Extract(Value, u8),
}

impl Node {
    /// Calls `visit` on each operand.
    pub fn operands(&self, visit: impl FnMut(Value)) {
        match *self {
            Self::Constant(_) | Self::Bound | Self::Base(_) | Self::ArgumentSize { .. } => {}
            Self::Load { address: Address { pointer: a, .. }, .. }
            | Self::Refined(a)
            | Self::Unary(_, a)
            | Self::Cast(_, a)
            | Self::Math(_, a, None)
            | Self::All(a)
            | Self::Splat(a)
            | Self::Extract(a, _) => [a].into_iter().for_each(visit),
            Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::Lookup(a, b) | Self::Math(_, a, Some(b)) => {
                [a, b].into_iter().for_each(visit);
            }
            Self::Gather { address, offsets, .. } => [address.pointer, offsets].into_iter().for_each(visit),
            Self::Select(a, b, c) | Self::MultiplyAdd(a, b, c) | Self::FusedMultiplyAdd(a, b, c) => {
                [a, b, c].into_iter().for_each(visit)
            }
            Self::Pack(ref lanes) => lanes.iter().copied().for_each(visit),
        }
    }
}
