//! The passes over `while` and `conditional`.
//!
//! Each plans from a finished computation, in which all uses are known, and then rebuilds it with
//! every local rule on, so what a change exposes is simplified at once. They touch only values of
//! exact sizes: with an open size, passing a value in or out is also a check on it.

mod absorb;
mod batch;
mod branches;
mod flatten;
mod hoist;
mod stacks;
mod state;
mod trips;
mod unroll;
mod uses;

use hlolift_ir::{Computation, ComputationId, InstructionId as Id, Module, Op, Result, Shape, SideEffects};
use rustc_hash::FxHashMap;

pub use absorb::AbsorbSums;
pub use batch::TileBatches;
pub use flatten::FlattenState;
pub use hoist::HoistInvariants;
pub use stacks::NarrowStacks;
pub use trips::BatchTrips;

use crate::Pass;
use crate::query::is_exact;
use crate::rewriter::{Graph, Rewriter, Sizes, Value, holders, rewrite_module};
use crate::simplify::Rules;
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
        if holders(module, |_, it| is_control(&it.op))?.is_empty() {
            return Ok(false);
        }
        let mut growth = unroll::Budget::of(module);
        rewrite_module(module, Rules::ALL, |rewriter| {
            let rounds = (0..ROUNDS).take_while(|_| rewriter.callers_first(|id| self.visit(rewriter, &mut growth, id)));
            Ok(rounds.count() > 0)
        })
    }
}

impl SimplifyControl {
    fn visit<'r>(self, rewriter: &'r Rewriter<'r>, growth: &mut unroll::Budget, id: ComputationId) -> bool {
        let (caller, mut reads) = (rewriter.computation(id), None);
        let plan = |site: &Site| {
            let reads = reads.get_or_insert_with(|| Reads::of(caller)).elements(site.id);
            let does = |part| self == part || self == Self::All;
            None.or_else(|| {
                does(Self::Unroll).then(|| unroll::plan(site, id == site.module.entry(), growth))?.map(Plan::Unroll)
            })
            .or_else(|| does(Self::State).then(|| state::plan(site, reads))?.map(Plan::State))
            .or_else(|| does(Self::Branches).then(|| branches::plan(site, reads))?.map(Plan::Branches))
        };
        carry_out(rewriter, id, plan, |plan, node| match plan {
            Plan::Unroll(plan) => plan.apply(node),
            Plan::State(plan) => plan.apply(caller, node),
            Plan::Branches(plan) => plan.apply(caller, node),
        })
    }
}

/// A loop or a conditional, in its surroundings.
struct Site<'a> {
    module: &'a Module,
    effects: &'a SideEffects,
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

    /// Whether it is a loop whose state has one exact shape throughout. Otherwise the loop is a check that sizes stay.
    fn keeps_its_shape(&self) -> bool {
        let instruction = &self.caller[self.id];
        let Op::While { condition, body } = instruction.op else { return false };
        let (initial, condition, body) =
            (&self.caller[instruction.operands[0]].shape, &self.module[condition], &self.module[body]);
        let shapes = [initial, parameter_shape(condition), parameter_shape(body), body.result_shape()];
        is_exact(&instruction.shape) && shapes.iter().all(|&shape| *shape == instruction.shape)
    }

    /// The declared shape of an element of the result, which may be dynamic though its value is static.
    fn result_shape(&self, place: usize) -> &'a Shape {
        &element_shapes(&self.caller[self.id].shape)[place]
    }
}

/// Rebuilds a computation, if any of its loops and conditionals has a plan, with `apply` making their new values.
fn carry_out<'r, P>(
    rewriter: &'r Rewriter<'r>,
    id: ComputationId,
    mut plan: impl FnMut(&Site) -> Option<P>,
    apply: impl Fn(&P, Value<'r>) -> Value<'r>,
) -> bool {
    let plans: FxHashMap<Id, P> = {
        let (module, effects) = (&rewriter.module(), &rewriter.effects());
        let (caller, sites) = (&module[id], module[id].iter().filter(|(_, it)| is_control(&it.op)));
        sites.filter_map(|(id, _)| Some((id, plan(&Site { module, effects, caller, id })?))).collect()
    };
    !plans.is_empty()
        && rewriter
            .rebuild(id, |graph, old| graph.splice_with(old, &[], |site, node| Some(apply(plans.get(&site)?, node))))
}

/// Rebuilds each computation that holds a loop that `plan` has a plan for, inner loops first.
fn rewrite_loops<P>(
    module: &mut Module,
    plan: impl Fn(&Site) -> Option<P>,
    apply: impl for<'r> Fn(&P, Value<'r>) -> Value<'r>,
) -> Result<bool> {
    let work = holders(module, |_, it| matches!(it.op, Op::While { .. }))?;
    let plan = |site: &Site| matches!(site.caller[site.id].op, Op::While { .. }).then(|| plan(site))?;
    Ok(!work.is_empty()
        && rewrite_module(module, Rules::ALL, |rewriter| {
            Ok(work.iter().filter(|&&id| carry_out(rewriter, id, plan, &apply)).count() > 0)
        })?)
}

/// Adds a variant of a computation of one parameter, whose shape `reshape` changes. `build` gets the old computation and
/// the new parameter, and gives the new root.
fn derive<'r>(
    rewriter: &'r Rewriter<'r>,
    id: ComputationId,
    reshape: impl FnOnce(&Shape) -> Shape,
    build: impl FnOnce(&'r Computation, Value<'r>) -> Value<'r>,
) -> ComputationId {
    let (graph, old) = rewriter.open(id);
    rewriter.add(build(old, graph.add_unchecked(Op::Parameter(0), &[], reshape(parameter_shape(old)))))
}

/// The result of a loop, from one that carries its state in another form.
///
/// `reshape` gives the shape of that form, and `unpack` the old state, of a given shape, from the new. `step` gets the old
/// body and the state in both forms, and gives the next in the new one.
fn with_state<'r>(
    node: Value<'r>,
    initial: Value<'r>,
    reshape: impl Fn(&Shape) -> Shape,
    unpack: impl Fn(Value<'r>, &Shape) -> Value<'r>,
    step: impl FnOnce(&'r Computation, Value<'r>, Value<'r>) -> Value<'r>,
) -> Value<'r> {
    let ([condition, body], rewriter) = (parts(node), node.graph.rewriter);
    let test = |old, state: Value<'r>| state.graph.splice(old, &[unpack(state, parameter_shape(old))]);
    let condition = derive(rewriter, condition, &reshape, test);
    let body = derive(rewriter, body, &reshape, |old, state| step(old, unpack(state, parameter_shape(old)), state));
    unpack(node.graph.add_unchecked(Op::While { condition, body }, &[initial], reshape(node.shape)), node.shape)
}

fn is_control(op: &Op) -> bool {
    matches!(op, Op::While { .. } | Op::Conditional(_))
}

/// The condition and the body of a loop.
fn parts(node: Value) -> [ComputationId; 2] {
    node.op.computations().into_inner().expect("a loop has a condition and a body")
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
fn placeholder<'r>(graph: &'r Graph<'r>, shape: &Shape) -> Value<'r> {
    let array = shape.as_array().expect("only arrays are dropped");
    graph.splat(array.element, 0, &array.dims.iter().flat_map(|&dim| graph.rewriter.size_of(dim)).collect::<Sizes>())
}
