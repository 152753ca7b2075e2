//! The graph: a module of computations, each a list of instructions.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use indexmap::IndexMap;
use slotmap::{SecondaryMap, SlotMap};
use smallvec::SmallVec;

use crate::{Alias, Error, Op, Placement, Shape, Span};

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

impl Origin {
    /// Makes the error name this instruction and point at its text.
    pub fn blame(&self, mut error: Error) -> Error {
        error.message = format!("in `{}`: {}", self.name, error.message);
        error.at(self.span)
    }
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

    /// The shapes of the parameters, by number.
    pub fn parameter_shapes(&self) -> impl ExactSizeIterator<Item = &Shape> + Clone {
        self.parameters.iter().map(|&id| &self[id].shape)
    }

    /// The shape of the result.
    pub fn result_shape(&self) -> &Shape {
        &self[self.root].shape
    }

    /// Drops every instruction that neither the root, a parameter nor one that `keep` chooses needs,
    /// and says whether there were any. The others keep their ids.
    pub fn remove_dead(&mut self, mut keep: impl FnMut(&Instruction) -> bool) -> bool {
        let mut used = SecondaryMap::with_capacity(self.instructions.capacity());
        used.insert(self.root, ());
        for &id in self.order.iter().rev() {
            let instruction = &self.instructions[id];
            if used.contains_key(id) || matches!(instruction.op, Op::Parameter(_)) || keep(instruction) {
                used.extend(instruction.operands.iter().map(|&operand| (operand, ())));
            } else {
                self.instructions.remove(id);
            }
        }
        let before = self.order.len();
        self.order.retain(|&id| self.instructions.contains_key(id));
        self.order.len() < before
    }
}

impl Index<InstructionId> for Computation {
    type Output = Instruction;

    fn index(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id]
    }
}

/// A whole program. Clones share their computations.
#[derive(Clone, Debug)]
pub struct Module {
    /// Its name.
    pub name: Arc<str>,
    /// The results that take the place of arguments.
    pub aliases: Vec<Alias>,
    /// How a host of several devices holds the arguments and the results.
    pub placement: Placement,
    pub(crate) computations: SlotMap<ComputationId, Arc<Computation>>,
    pub(crate) entry: ComputationId,
}

impl Module {
    /// A module without computations. It needs [`Module::set_entry`] before it verifies.
    pub fn new(name: impl Into<Arc<str>>) -> Self {
        Self {
            name: name.into(),
            aliases: Vec::new(),
            placement: Placement::default(),
            computations: SlotMap::with_key(),
            entry: ComputationId::default(),
        }
    }

    /// Adds a computation.
    pub fn add(&mut self, computation: Computation) -> ComputationId {
        self.computations.insert(Arc::new(computation))
    }

    /// Gives a computation a new body; its callers keep calling it.
    pub fn replace(&mut self, id: ComputationId, computation: Computation) {
        self.computations[id] = Arc::new(computation);
    }

    /// Drops a computation that nothing calls.
    pub fn remove(&mut self, id: ComputationId) {
        self.computations.remove(id);
    }

    /// A computation, if it is in the module.
    pub fn get(&self, id: ComputationId) -> Option<&Computation> {
        self.computations.get(id).map(Arc::as_ref)
    }

    /// A computation that stays readable while the module changes. Nothing is copied.
    pub fn shared(&self, id: ComputationId) -> Arc<Computation> {
        self.computations[id].clone()
    }

    /// Every computation, reachable or not, in no stated order. See also [`Module::callees_first`].
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ComputationId, &Computation)> {
        self.computations.iter().map(|(id, computation)| (id, &**computation))
    }

    /// Chooses the computation that a call of the program runs.
    pub fn set_entry(&mut self, id: ComputationId) {
        self.entry = id;
    }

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
                if let Some(name) = dim.plain_name() {
                    names.entry(name).or_insert((position, axis));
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

impl IndexMut<ComputationId> for Module {
    fn index_mut(&mut self, id: ComputationId) -> &mut Computation {
        Arc::make_mut(&mut self.computations[id])
    }
}
