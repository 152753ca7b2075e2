//! x86 instructions on variables, each of which is written once, in structured control flow.

use iced_x86::{Code, ConditionCode, Register};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::compile::Symbol;

/// The size of a vector register with AVX2 and with AVX-512.
pub(super) const YMM_BYTES: usize = 32;
pub(super) const ZMM_BYTES: usize = 64;

pub(super) type Constants = IndexSet<[u8; ZMM_BYTES], FxBuildHasher>;

#[derive(Default)]
pub(super) struct Function {
    /// The size of a vector register, of a constant, and of a place on the stack.
    pub vector_bytes: usize,
    pub variables: Vec<Origin>,
    pub parameters: Vec<Variable>,
    pub steps: Vec<Step>,
    pub constants: Constants,
    /// The room at the start of the frame for what routines are passed.
    pub argument_bytes: usize,
}

/// What one register can hold. A float scalar is the lowest lane of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variable(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Class {
    General,
    Vector,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Computed(Class),
    /// It is this one of the function's constants.
    Constant(usize),
    /// It is this integer.
    Word(i64),
}

/// How much of a register an instruction names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Width {
    Byte,
    Short,
    Int,
    Long,
    /// The lowest 128 bits.
    Low,
    Half,
    Whole,
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    /// It is written, in a register.
    Result(Variable, Width),
    /// It is read from a register.
    Held(Variable, Width),
    /// It is read from wherever it is.
    Anywhere(Variable, Width),
    /// It is read from memory, from this byte on.
    Stored(Variable, u8),
    Memory(Memory),
    /// `RAX`, which no variable gets, or a register that is locked.
    Fixed(Register),
    /// It follows the others, and says that `K1` chooses the lanes.
    Masked,
    Byte(u8),
    /// A number whose sign is extended to the width.
    Number(i32, Width),
}

#[derive(Clone, Copy)]
pub(super) struct Memory {
    /// Without one, the place is in the frame.
    pub base: Option<Variable>,
    /// With its scale.
    pub index: Option<(Variable, u8)>,
    pub displacement: i32,
}

pub(super) struct Op {
    pub code: Code,
    pub operands: SmallVec<[Operand; 4]>,
    /// What the result's register holds beforehand, for an instruction that reads it too.
    pub overwrites: Option<Variable>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It only gives its result.
    Pure,
    /// Like `Pure`, and its second and third operands may change places.
    Commutative,
    /// It only sets the flags or `K1`, for the next step that reads them.
    Test,
    /// Like `Test`, and it reads `K1` too.
    Retest,
    /// Like `Pure`, and it reads the flags or `K1`.
    Conditional,
    Effect,
}

pub(super) enum Step {
    Op(Op),
    /// `a * b + c`, by whichever of the forms 132, 213 and 231 suits the registers. At most one term is in memory.
    Fused {
        forms: [Code; 3],
        result: Variable,
        terms: [Operand; 3],
        width: Width,
    },
    /// Keeps variables out of `RDX`, or lets them in again.
    Lock(bool),
    /// Puts the address of a symbol in `RAX`.
    Address(Symbol),
    /// A status is left in `RAX`, and `result` takes a float.
    Call {
        callee: Symbol,
        arguments: SmallVec<[Variable; 4]>,
        result: Option<Variable>,
    },
    /// Returns `RAX` on a condition.
    Leave(ConditionCode),
    Loop(Box<Loop>),
    /// Leaves the innermost loop on a condition.
    Exit(ConditionCode),
    Branch(Box<Branch>),
}

pub(super) struct Loop {
    pub state: Vec<Carried>,
    /// On what condition it does not start.
    pub skip: Option<ConditionCode>,
    pub body: Vec<Step>,
    /// On what condition the body runs again. Without one, the loop has exits.
    pub again: Option<ConditionCode>,
}

#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub initial: Variable,
    pub current: Variable,
    pub next: Variable,
    pub result: Variable,
}

pub(super) struct Branch {
    /// On what condition the first arm runs.
    pub condition: ConditionCode,
    pub arms: [(Vec<Step>, Vec<Variable>); 2],
    pub results: Vec<Variable>,
    /// Whether the second arm hardly ever runs.
    pub is_likely: bool,
}

impl Variable {
    pub fn position(self) -> usize {
        self.0 as usize
    }
}

impl Origin {
    pub fn class(self) -> Class {
        match self {
            Self::Computed(class) => class,
            Self::Constant(_) => Class::Vector,
            Self::Word(_) => Class::General,
        }
    }
}

impl Memory {
    pub fn at(base: Variable, displacement: usize) -> Self {
        Self { base: Some(base), index: None, displacement: displacement as i32 }
    }

    pub fn frame(displacement: usize) -> Self {
        Self { base: None, index: None, displacement: displacement as i32 }
    }

    pub fn after(self, bytes: usize) -> Self {
        Self { displacement: self.displacement + bytes as i32, ..self }
    }
}

impl Operand {
    pub fn reads(self) -> impl Iterator<Item = Variable> {
        let variables = match self {
            Self::Held(variable, _) | Self::Anywhere(variable, _) | Self::Stored(variable, _) => [Some(variable), None],
            Self::Memory(Memory { base, index, .. }) => [base, index.map(|index| index.0)],
            _ => [None; 2],
        };
        variables.into_iter().flatten()
    }
}

impl Step {
    /// Calls `visit` on each variable that a step reads, unless it has blocks.
    pub fn reads(&self, visit: impl FnMut(Variable)) {
        match self {
            Self::Op(op) => op.operands.iter().flat_map(|it| it.reads()).chain(op.overwrites).for_each(visit),
            Self::Fused { terms, .. } => terms.iter().flat_map(|it| it.reads()).for_each(visit),
            Self::Call { arguments, .. } => arguments.iter().copied().for_each(visit),
            _ => {}
        }
    }

    /// The variable that a step writes, unless it has blocks.
    pub fn result(&self) -> Option<Variable> {
        match *self {
            Self::Op(Op { ref operands, .. }) if let Some(&Operand::Result(result, _)) = operands.first() => {
                Some(result)
            }
            Self::Fused { result, .. } => Some(result),
            Self::Call { result, .. } => result,
            _ => None,
        }
    }
}

/// The condition that holds when another does not.
pub(super) fn opposite(condition: ConditionCode) -> ConditionCode {
    use ConditionCode::*;
    let pairs = [(e, ne), (l, ge), (le, g), (b, ae), (be, a), (s, ns), (p, np)];
    let other = pairs.iter().find_map(|&(x, y)| (x == condition).then_some(y).or((y == condition).then_some(x)));
    other.expect("the selection uses no other condition")
}
