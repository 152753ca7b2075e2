//! Instructions of AVX2 on any number of vectors, and the memory that they name.

use hlolift_loops::{Address, Value};
use iced_x86::Code;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// The size of a register, and the alignment of a frame.
pub(crate) const VECTOR_BYTES: usize = 32;

/// The contents of a register, which are set once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Vector(pub usize);

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// At an offset of the frame.
    Frame(usize),
    /// At a position of [`Body::constants`].
    Constant(usize),
    /// Some bytes after this iteration's first lane of an array, whose pointer is at an offset of the frame.
    Array { pointer: usize, lane_bytes: u32, offset: usize },
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    /// A vector, in a register.
    Whole(Vector),
    /// The low half of a vector's register.
    Half(Vector),
    /// A vector, in a register or in memory.
    Anywhere(Vector),
    Memory(Place),
    Byte(u8),
}

impl Operand {
    pub fn vector(self) -> Option<Vector> {
        let (Self::Whole(vector) | Self::Half(vector) | Self::Anywhere(vector)) = self else { return None };
        Some(vector)
    }
}

pub(super) struct Op {
    pub code: Code,
    /// Where the outcome goes: to a new vector, or to memory.
    pub result: Operand,
    /// The vector that the result's register must hold beforehand.
    pub overwrites: Option<Vector>,
    pub sources: SmallVec<[Operand; 3]>,
}

impl Op {
    pub fn uses(&self) -> impl Iterator<Item = Vector> {
        self.sources.iter().filter_map(|source| source.vector()).chain(self.overwrites)
    }
}

/// What the caller of a paired loop works out, as of its first iteration.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Pointer(Address),
    /// The 128-bit registers of a vector, over and over until they fill so many of 256 bits.
    Vector(Value, usize),
}

/// The memory on the stack that holds a paired loop's inputs and spills.
#[derive(Default)]
pub(crate) struct Frame {
    /// The offset of each input.
    pub inputs: IndexMap<Input, usize, FxBuildHasher>,
    pub bytes: usize,
}

impl Frame {
    pub(super) fn input(&mut self, input: Input) -> usize {
        let offset = self.inputs.get(&input).copied().unwrap_or_else(|| match input {
            Input::Pointer(_) => self.grow(size_of::<u64>()),
            Input::Vector(_, count) => self.grow(count * VECTOR_BYTES),
        });
        self.inputs.insert(input, offset);
        offset
    }

    pub(super) fn grow(&mut self, bytes: usize) -> usize {
        let offset = self.bytes.next_multiple_of(bytes.min(VECTOR_BYTES));
        self.bytes = offset + bytes;
        offset
    }
}

/// Two iterations of a loop.
#[derive(Default)]
pub(super) struct Body {
    pub ops: Vec<Op>,
    /// For each vector, the memory that holds it, if any does. A vector that no op makes is there from the start.
    pub homes: Vec<Option<Place>>,
    pub constants: IndexSet<[u8; VECTOR_BYTES], FxBuildHasher>,
    pub frame: Frame,
}

impl Body {
    pub fn add_vector(&mut self, home: Option<Place>) -> Vector {
        self.homes.push(home);
        Vector(self.homes.len() - 1)
    }
}
