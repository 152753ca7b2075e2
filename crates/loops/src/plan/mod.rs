//! Decides, for one computation, which values are stored and which of them share a pass over memory.
//!
//! A value that is not stored is a formula, which its users evaluate where they need it: that is
//! fusion. [`fusion`] picks the stored values, each of which is a *stage*. [`groups`] then gathers
//! large stages that can run tile by tile, so that what they hand to each other stays in the cache.

mod donation;
mod fusion;
mod groups;
mod order;
mod reads;
mod role;
mod windows;

use hlolift_ir::{Computation, InstructionId, Module};
use slotmap::{SecondaryMap, SparseSecondaryMap};
use smallvec::SmallVec;

pub(crate) use reads::{long_axes, rows_in_step, scatters_a_list};
pub(crate) use role::{Role, estimate, first_array, math_of};
pub(crate) use windows::running_axis;

use crate::Target;

/// What to lower, in order.
pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// How many operands each instruction is.
    pub uses: SecondaryMap<InstructionId, u32>,
    /// The donated argument that a result can be written over.
    pub overwritten: SparseSecondaryMap<InstructionId, InstructionId>,
}

pub(crate) enum Step {
    /// Gives an instruction its meaning. Only an eager one emits its code here.
    Define(InstructionId, Role),
    /// Stores one stage whole.
    Store(Stage),
    /// Stores stages tile by tile.
    Tile(Group),
}

/// Values of the same sizes that one loop nest stores. The first is the one that the others feed.
pub(crate) type Stage = SmallVec<[InstructionId; 2]>;

/// Stages whose leading axes correspond, not counting axes of size 1.
pub(crate) struct Group {
    pub stages: Vec<Stage>,
    /// The values that nothing outside the group reads. Only a tile of each is ever stored.
    pub local: Vec<InstructionId>,
    /// The reductions that are cut along axes that they reduce.
    pub split: Vec<InstructionId>,
    /// How many leading axes are cut into tiles.
    pub depth: usize,
    /// The largest array that a stage walks.
    pub widest: InstructionId,
    /// How many of its elements make a good tile.
    pub tile_elements: i64,
    /// Whether a stage reads an array across its rows.
    pub transposes: bool,
    /// The operations of all the stages, for each of its elements.
    pub work: f64,
}

impl Step {
    /// The instruction that the step's code is named after.
    pub fn instruction(&self) -> InstructionId {
        match self {
            Self::Define(id, _) => *id,
            Self::Store(stage) => stage[0],
            Self::Tile(group) => group.stages[group.stages.len() - 1][0],
        }
    }
}

impl Plan {
    pub fn new(module: &Module, computation: &Computation, target: Target) -> Self {
        let mut uses: SecondaryMap<_, _> = computation.order().iter().map(|&id| (id, 0)).collect();
        computation.iter().flat_map(|(_, it)| &it.operands).for_each(|&operand| uses[operand] += 1);
        let graph = fusion::Graph::new(module, computation, order::of(computation));
        Self { overwritten: donation::overwritten(&graph), steps: groups::steps(graph, target), uses }
    }
}
