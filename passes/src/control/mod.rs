//! The passes over `while` and `conditional`.
//!
//! Each plans from a finished computation, in which all uses are known, and then rebuilds it with
//! every local rule on, so what a change exposes is simplified at once. They touch only values of
//! static sizes: with a dynamic size, passing a value in or out is also a check on it.

mod branches;
mod flatten;
mod hoist;
mod state;
mod unroll;
mod uses;

use hlolift_ir::{Computation, ComputationId, Instruction, InstructionId as Id, Module, Op, Result, Shape};
use rustc_hash::FxHashMap;

pub use flatten::FlattenState;
pub use hoist::HoistInvariants;

use crate::Pass;
use crate::simplifier::{Context, Rules, Simplifier, callers_first};
use uses::Reads;

/// One round can open the way for another, as when an inner loop stops reading the outer one's state.
const ROUNDS: usize = 3;

/// Makes loops and conditionals carry less, and unrolls short loops. Each of these is also a pass of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SimplifyControl {
    /// `simplify-control`: the other three in one walk.
    All,
    /// `unroll-loops`: replaces a short counted loop by copies of its body.
    Unroll,
    /// `prune-state`: drops the state of a loop that is dead, repeated or constant.
    State,
    /// `prune-branches`: drops the operands and results of a conditional that are unused or constant.
    Branches,
}

enum Plan {
    Unroll(unroll::Plan),
    State(state::Plan),
    Branches(branches::Plan),
}

impl Pass for SimplifyControl {
    fn name(&self) -> &str {
        match self {
            Self::All => "simplify-control",
            Self::Unroll => "unroll-loops",
            Self::State => "prune-state",
            Self::Branches => "prune-branches",
        }
    }

    fn summary(&self) -> &str {
        match self {
            Self::All => "unroll-loops, prune-state and prune-branches in one walk",
            Self::Unroll => "replaces short counted loops by copies of their bodies",
            Self::State => "drops dead, repeated and constant loop state",
            Self::Branches => "drops unused and constant operands and results of conditionals",
        }
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        if !instructions(module).any(|instruction| is_control(&instruction.op)) {
            return Ok(false);
        }
        let mut context = Context::new(module, Rules::ALL)?;
        let mut growth = unroll::Budget::of(module);
        for round in 0..ROUNDS {
            if !callers_first(module, |module, id| self.visit(module, &mut context, &mut growth, id))? {
                return Ok(round > 0);
            }
        }
        Ok(true)
    }
}

impl SimplifyControl {
    fn visit(
        self,
        module: &mut Module,
        context: &mut Context,
        growth: &mut unroll::Budget,
        id: ComputationId,
    ) -> Result<bool> {
        let caller = module.shared(id);
        let mut reads = None;
        let mut plans = FxHashMap::default();
        for (site, _) in caller.iter().filter(|(_, instruction)| is_control(&instruction.op)) {
            let reads = reads.get_or_insert_with(|| Reads::of(&caller)).elements(site);
            let at = Site { module, context, caller: &caller, id: site };
            let does = |part| self == part || self == Self::All;
            let plan = None
                .or_else(|| {
                    does(Self::Unroll).then(|| unroll::plan(&at, id == module.entry(), growth))?.map(Plan::Unroll)
                })
                .or_else(|| does(Self::State).then(|| state::plan(&at, reads))?.map(Plan::State))
                .or_else(|| does(Self::Branches).then(|| branches::plan(&at, reads))?.map(Plan::Branches));
            plans.extend(plan.map(|plan| (site, plan)));
        }
        carry_out(module, context, id, &plans, |s, plan, instruction, operands| match plan {
            Plan::Unroll(plan) => plan.apply(s, operands[0]),
            Plan::State(plan) => plan.apply(s, &caller, instruction, operands[0]),
            Plan::Branches(plan) => plan.apply(s, &caller, instruction, operands),
        })
    }
}

/// A loop or a conditional, in its surroundings.
struct Site<'a> {
    module: &'a Module,
    context: &'a Context,
    caller: &'a Computation,
    id: Id,
}

/// A loop whose initial and next states are spelt out as tuples.
struct Loop<'a> {
    condition: &'a Computation,
    body: &'a Computation,
    /// The elements of the initial state, in the caller.
    initial: &'a [Id],
    /// The elements of the next state, in the body.
    next: &'a [Id],
}

impl<'a> Site<'a> {
    fn as_loop(&self) -> Option<Loop<'a>> {
        let instruction = &self.caller[self.id];
        let Op::While { condition, body } = instruction.op else { return None };
        let (condition, body) = (&self.module[condition], &self.module[body]);
        let (initial, next) = (elements(self.caller, instruction.operands[0])?, elements(body, body.root())?);
        Some(Loop { condition, body, initial, next })
    }

    /// The declared shape of an element of the result, which may be dynamic though its value is static.
    fn result_shape(&self, place: usize) -> &'a Shape {
        &element_shapes(&self.caller[self.id].shape)[place]
    }
}

/// Rebuilds a computation, if any of its instructions has a plan, with `apply` making their new values.
fn carry_out<P>(
    module: &mut Module,
    context: &mut Context,
    id: ComputationId,
    plans: &FxHashMap<Id, P>,
    mut apply: impl FnMut(&mut Simplifier<'_>, &P, &Instruction, &[Id]) -> Result<Id>,
) -> Result<bool> {
    if plans.is_empty() {
        return Ok(false);
    }
    context.rebuild(module, id, |s, site, instruction, operands| {
        plans.get(&site).map(|plan| apply(s, plan, instruction, operands)).transpose()
    })
}

/// Rebuilds each computation that holds a loop that `plan` has a plan for, inner loops first.
fn rewrite_loops<P>(
    module: &mut Module,
    plan: impl Fn(&Site<'_>) -> Option<P>,
    mut apply: impl FnMut(&mut Simplifier<'_>, &P, &Instruction, &[Id]) -> Result<Id>,
) -> Result<bool> {
    let is_loop = |instruction: &Instruction| matches!(instruction.op, Op::While { .. });
    if !instructions(module).any(is_loop) {
        return Ok(false);
    }
    let mut context = Context::new(module, Rules::ALL)?;
    let mut changed = false;
    for id in module.callees_first()? {
        let caller = &module[id];
        let loops = caller.iter().filter(|(_, instruction)| is_loop(instruction));
        let plans = loops.filter_map(|(id, _)| Some((id, plan(&Site { module, context: &context, caller, id })?)));
        let plans = plans.collect();
        changed |= carry_out(module, &mut context, id, &plans, &mut apply)?;
    }
    if changed {
        module.remove_unreachable()?;
    }
    Ok(changed)
}

fn instructions(module: &Module) -> impl Iterator<Item = &Instruction> {
    module.iter().flat_map(|(_, computation)| computation.iter()).map(|(_, instruction)| instruction)
}

fn is_control(op: &Op) -> bool {
    matches!(op, Op::While { .. } | Op::Conditional(_))
}

/// The condition and the body of a loop.
fn parts(instruction: &Instruction) -> [ComputationId; 2] {
    instruction.op.computations().into_inner().expect("a loop has a condition and a body")
}

/// The operands of `x`, if it is a `tuple`.
fn elements(computation: &Computation, x: Id) -> Option<&[Id]> {
    (computation[x].op == Op::Tuple).then(|| &computation[x].operands[..])
}

/// Which element of the computation's parameter `x` is, if it is one.
fn parameter_element(computation: &Computation, x: Id) -> Option<usize> {
    match computation[x].op {
        Op::GetTupleElement(index) if computation[x].operands[0] == computation.parameters()[0] => Some(index),
        _ => None,
    }
}

/// The shape of the one parameter of a condition, a body or a branch.
fn parameter_shape(computation: &Computation) -> &Shape {
    &computation[computation.parameters()[0]].shape
}

/// The shapes of a tuple's elements; none for any other shape.
fn element_shapes(shape: &Shape) -> &[Shape] {
    shape.as_tuple().unwrap_or_default()
}

/// The tuple of the elements at the given places.
fn subset(shape: &Shape, places: &[usize]) -> Shape {
    Shape::tuple(places.iter().map(|&place| element_shapes(shape)[place].clone()))
}

/// Something to stand for an array of exact sizes that nothing reads.
fn placeholder(s: &mut Simplifier<'_>, shape: &Shape) -> Id {
    let array = shape.as_array().expect("only arrays are dropped");
    let sizes = s.labels.sizes(array).expect("only arrays of exact sizes are dropped");
    s.splat(array.element, 0, &sizes)
}
