//! The graph: a module of computations, each a list of instructions.

use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexMap;
use slotmap::SlotMap;
use smallvec::SmallVec;

use crate::{Op, Shape, Span};

slotmap::new_key_type! {
    /// A computation of a [`Module`].
    pub struct ComputationId;
    /// An instruction of a [`Computation`].
    pub struct InstructionId;
}

/// The operands of an instruction.
pub type Operands = SmallVec<[InstructionId; 2]>;

/// The instruction of the user's program that an instruction is, or came from. Errors name it.
#[derive(Clone, Debug)]
pub struct Origin {
    /// Its name. Names need not be unique in the graph; the printer makes them so.
    pub name: Arc<str>,
    /// Its text, if the program came from text.
    pub span: Option<Span>,
}

/// One operation on the results of earlier instructions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// What it computes.
    pub op: Op,
    /// What it computes that from.
    pub operands: Operands,
    /// The shape of its result.
    pub shape: Shape,
    /// Where it came from.
    pub origin: Origin,
}

/// A function: instructions in an order in which operands come before their users.
#[derive(Clone, Debug)]
pub struct Computation {
    /// Its name. The printer makes names unique.
    pub name: Arc<str>,
    pub(crate) instructions: SlotMap<InstructionId, Instruction>,
    pub(crate) order: Vec<InstructionId>,
    pub(crate) parameters: Vec<InstructionId>,
    pub(crate) root: InstructionId,
}

impl Computation {
    /// The instructions, operands before users.
    pub fn order(&self) -> &[InstructionId] {
        &self.order
    }

    /// The instructions with their ids, operands before users.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (InstructionId, &Instruction)> + ExactSizeIterator {
        self.order.iter().map(|&id| (id, &self.instructions[id]))
    }

    /// The `parameter` instructions, by number.
    pub fn parameters(&self) -> &[InstructionId] {
        &self.parameters
    }

    /// The instruction whose result is the computation's.
    pub fn root(&self) -> InstructionId {
        self.root
    }
}

impl Index<InstructionId> for Computation {
    type Output = Instruction;

    fn index(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id]
    }
}

/// A whole program.
#[derive(Clone, Debug)]
pub struct Module {
    /// Its name.
    pub name: Arc<str>,
    pub(crate) computations: SlotMap<ComputationId, Computation>,
    pub(crate) entry: ComputationId,
}

impl Module {
    /// The computation that a call of the program runs.
    pub fn entry(&self) -> ComputationId {
        self.entry
    }

    /// Each named size, with the first place that binds it: an array of the flattened entry
    /// parameters, and an axis of that array.
    pub fn size_names(&self) -> IndexMap<crate::SizeName, (usize, usize)> {
        let entry = &self[self.entry];
        let mut names = IndexMap::new();
        for (position, array) in entry.parameters.iter().flat_map(|&id| entry[id].shape.arrays()).enumerate() {
            for (axis, dim) in array.dims.iter().enumerate() {
                if let crate::Dim::Named(name) = dim {
                    names.entry(*name).or_insert((position, axis));
                }
            }
        }
        names
    }
}

impl Index<ComputationId> for Module {
    type Output = Computation;

    fn index(&self, id: ComputationId) -> &Computation {
        &self.computations[id]
    }
}
