//! `unroll-loops`: a loop of no trips is its initial state, a loop of one trip is its body, and a
//! short loop of elementwise work is that many copies of its body.
//!
//! ```text
//! (i, x, r) = (0, a, {13, 17})
//! while i < 2:                              =>     ROOT (a << 13) << 17
//!   (i + 1, x << r[0], reverse(r))
//! ROOT x
//! ```
//!
//! The point is less the branch than what follows: state that only the counter decides folds to
//! constants, and the trips fuse into one pass over memory.

use hlolift_ir::analysis::Induction;
use hlolift_ir::{ComputationId, Instruction, Module, Op};

use super::Site;
use crate::query::instructions;
use crate::rewriter::Value;

/// The most trips that are unrolled.
const MOST_TRIPS: u64 = 8;

/// The most instructions that one loop may become.
const LARGEST: usize = 512;

/// A loop that runs once for each call, on arrays smaller than this, is over too soon to repay its copies.
const WORTH_FUSING: usize = 64;

/// How many more instructions unrolling may add to the module.
pub(super) struct Budget(usize);

impl Budget {
    pub fn of(module: &Module) -> Self {
        Self(16 * LARGEST + 2 * instructions(module).count())
    }
}

pub(super) struct Plan {
    body: ComputationId,
    trips: u64,
}

pub(super) fn plan(site: &Site<'_>, runs_once: bool, budget: &mut Budget) -> Option<Plan> {
    let instruction = &site.caller[site.id];
    let Op::While { condition, body: body_id } = instruction.op else { return None };
    let (test, body) = (&site.module[condition], &site.module[body_id]);
    let trips = match &test[test.root()].op {
        Op::Constant(goes_on) => (goes_on.integer(0)? == 0).then_some(0)?,
        _ => Induction::of(site.module, site.caller, site.id)?.trips.filter(|&trips| trips <= MOST_TRIPS)?,
    };
    if site.effects.within(condition) || !site.keeps_its_shape() {
        return None;
    }
    if trips > 1 {
        let size = body.iter().map(|(_, instruction)| cost(instruction)).sum::<Option<usize>>()?;
        let is_large =
            instruction.shape.arrays().iter().any(|array| array.count().is_none_or(|count| count >= WORTH_FUSING));
        if size * trips as usize > LARGEST || runs_once && !is_large {
            return None;
        }
        budget.0 = budget.0.checked_sub(size * (trips as usize - 1))?;
    }
    Some(Plan { body: body_id, trips })
}

/// What a copy of an instruction adds to the code, if the instruction would fuse with its neighbours.
fn cost(instruction: &Instruction) -> Option<usize> {
    match &instruction.op {
        Op::Parameter(_) | Op::Constant(_) | Op::Iota { .. } | Op::Tuple | Op::GetTupleElement(_) => Some(0),
        Op::Broadcast { .. } | Op::Reshape | Op::BitcastConvert => Some(1),
        // Parts of a large array are a stencil, whose trips would fuse into ever more reads.
        Op::Slice(_) | Op::DynamicSlice { .. } => (instruction.shape.as_array()?.count()? < WORTH_FUSING).then_some(1),
        op => op.is_elementwise().then_some(1),
    }
}

impl Plan {
    pub fn apply<'r>(&self, node: Value<'r>) -> Value<'r> {
        let body = node.graph.rewriter.computation(self.body);
        (0..self.trips).fold(node.operands[0], |state, _| node.graph.splice(body, &[state]))
    }
}
