//! Loop-invariant code motion.

use hlolift_ir::{BinaryOp, Computation, Instruction, InstructionId as Id, Op, Shape, Target, UnaryOp};
use itertools::{Itertools, izip};
use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use super::{Loop, Site, element_shapes, parameter_element, parts, rewrite_loops, with_state};
use crate::query::{is_exact_array, is_sized};
use crate::rewriter::{Value, always_runs};

pass! {
    /// Computes once, before a loop, what its body would compute on every trip, and passes it in as state.
    ///
    /// ```text
    /// (i, x, w) = (0, a, b)                    (i, x, w, e) = (0, a, b, exp(b))
    /// while i < n:                      =>     while i < n:
    ///   (i + 1, x * exp(w), w)                   (i + 1, x * e, w, e)
    /// ```
    ///
    /// Left in the loop are data movement, which costs nothing once it is fused; cheap ops that are
    /// larger than their sources and would be fused, which would cost more to load than to compute; and, since the loop may
    /// not run at all, whatever can fail, run for ever or have a side effect.
    pub HoistInvariants, "hoist-invariants", "moves work that is the same on every trip out of its loop",
    |module| rewrite_loops(module, plan, Plan::apply)
}

/// A result of up to this many bytes is worth keeping, however little it is made from.
const SMALL_BYTES: usize = 256;

/// The most bytes that are spent on keeping a costly result that is larger than what it is made from.
const COSTLY_BYTES: usize = 16 << 20;

/// What a named size is taken to be.
const TYPICAL_SIZE: usize = 64;

/// A value of the body that is the same on every trip.
#[derive(Clone, Copy)]
struct Invariant {
    /// Whether it is better kept than computed again.
    is_hoisted: bool,
    /// The bytes that the body loads to get it.
    loads: usize,
    /// Whether the body would do costly work to get it.
    is_costly: bool,
}

struct Plan {
    /// The instructions of the body that the caller computes, in order.
    moved: Vec<Id>,
    /// Those of them that become state.
    passed: Vec<Id>,
}

fn plan(site: &Site<'_>) -> Option<Plan> {
    let the_loop = site.as_loop()?;
    let (body, invariants) = (the_loop.body, invariants(site, &the_loop));
    let is_hoisted = |id: Id| invariants.get(id).is_some_and(|invariant| invariant.is_hoisted);
    if !invariants.values().any(|invariant| invariant.is_hoisted) {
        return None;
    }
    let (mut inside, mut outside) = (SecondaryMap::new(), SecondaryMap::new());
    let (mut moved, mut passed) = (Vec::new(), Vec::new());
    inside.insert(body.root(), ());
    for (id, instruction) in body.iter().rev() {
        let operands = instruction.operands.iter().map(|&operand| (operand, ()));
        let is_needed = inside.contains_key(id) || site.effects.of(instruction);
        let is_passed = is_needed && is_hoisted(id) && is_exact_array(&instruction.shape);
        if is_passed {
            passed.push(id);
        } else if is_needed {
            inside.extend(operands.clone());
        }
        if (is_passed || outside.contains_key(id)) && id != body.parameters()[0] {
            moved.push(id);
            outside.extend(operands);
        }
    }
    moved.reverse();
    passed.reverse();
    (!passed.is_empty()).then_some(Plan { moved, passed })
}

fn invariants(site: &Site<'_>, &Loop { body, initial, next, .. }: &Loop<'_>) -> SecondaryMap<Id, Invariant> {
    let (mut invariants, in_memory) = (SecondaryMap::<Id, Invariant>::new(), stored_operands(body));
    for (id, instruction) in body.iter() {
        let stored = |is_hoisted| Some(Invariant { is_hoisted, loads: bytes(&instruction.shape)?, is_costly: false });
        let invariant = match (parameter_element(body, id), &instruction.op) {
            (Some(place), _) => {
                let stays = parameter_element(body, next[place]) == Some(place);
                stored(false).filter(|_| stays && site.caller[initial[place]].shape == instruction.shape)
            }
            (_, Op::Parameter(_)) => None,
            (_, Op::Constant(_)) => stored(false),
            _ if !instruction.operands.iter().all(|&operand| invariants.contains_key(operand)) => None,
            _ if !is_harmless(site, body, instruction) => None,
            (_, op) => stored(true).map(|kept| {
                let operands = instruction.operands.iter().map(|&operand| invariants[operand]);
                let loads = operands.clone().fold(0, |sum: usize, it| sum.saturating_add(it.loads));
                let is_costly = is_costly(op) || operands.clone().any(|it| it.is_costly);
                let allowed = loads.max(if is_costly || in_memory.contains(&id) { COSTLY_BYTES } else { SMALL_BYTES });
                let is_worth_it = (!is_movement(op) || matches!(op, Op::Iota { .. }) && in_memory.contains(&id))
                    && kept.loads <= allowed;
                if is_worth_it { kept } else { Invariant { is_hoisted: false, loads, is_costly } }
            }),
        };
        invariants.extend(invariant.map(|invariant| (id, invariant)));
    }
    invariants
}

/// The values that the body would store on every trip, since control flow or a product takes them whole.
fn stored_operands(body: &Computation) -> FxHashSet<Id> {
    let users = body.iter().filter(|(id, it)| *id != body.root() && matches!(it.op, Op::Tuple | Op::Dot(_)));
    users.flat_map(|(_, user)| user.operands.iter().copied()).collect()
}

/// About the size of a value that holds only arrays of exact sizes.
fn bytes(shape: &Shape) -> Option<usize> {
    match shape {
        Shape::Array(array) => is_exact_array(shape).then(|| {
            let sizes = array.dims.iter().map(|dim| dim.fixed().unwrap_or(TYPICAL_SIZE));
            sizes.fold(array.element.bytes(), usize::saturating_mul)
        }),
        Shape::Tuple(elements) => elements.iter().try_fold(0, |sum: usize, it| Some(sum.saturating_add(bytes(it)?))),
        Shape::Token => None,
    }
}

/// Whether running an instruction for nothing only takes time.
fn is_harmless(site: &Site, computation: &Computation, instruction: &Instruction) -> bool {
    let is_straight = |callee| site.module[callee].iter().all(|(_, it)| is_harmless(site, &site.module[callee], it));
    let is_safe = match &instruction.op {
        Op::CustomCall(call) => matches!(call.target, Target::Lapack(_)) && !call.has_side_effect,
        Op::While { .. } | Op::Conditional(_) | Op::Call(_) | Op::RngGetAndUpdateState { .. } => false,
        // It checks the sizes that its operands give.
        op if is_sized(op) => false,
        op => bytes(&instruction.shape).is_some() && op.computations().into_iter().all(is_straight),
    };
    is_safe && always_runs(site.module, computation, instruction)
}

fn is_movement(op: &Op) -> bool {
    use Op::*;
    matches!(op, Tuple | Iota { .. } | Broadcast { .. } | Reshape | Slice(_) | Transpose { .. } | Reverse { .. })
}

/// Whether an element of the result takes much longer to compute than to load.
pub(super) fn is_costly(op: &Op) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    match op {
        Op::Unary(op) => !matches!(op, Abs | Negate | Not | Sign | Floor | Ceil | Real | Imag | IsFinite),
        Op::Binary(op) => matches!(op, Divide | Remainder | Power | Atan2),
        Op::Pad(_) | Op::Concatenate { .. } | Op::GetTupleElement(_) => false,
        _ => !op.is_elementwise() && !is_movement(op),
    }
}

impl Plan {
    fn apply<'r>(&self, node: Value<'r>) -> Value<'r> {
        let (graph, initial, body) = (node.graph, node.operands[0], node.graph.rewriter.computation(parts(node)[1]));
        let mut values = SecondaryMap::from_iter([(body.parameters()[0], initial)]);
        for &id in &self.moved {
            values.insert(id, graph.copy(&body[id], &body[id].operands.iter().map(|&it| values[it]).collect_vec()));
        }
        let state = initial.elements().into_iter().chain(self.passed.iter().map(|&id| values[id])).collect_vec();
        let own = (0..initial.operands.len()).collect_vec();
        let longer = |shape: &Shape| {
            Shape::tuple(element_shapes(shape).iter().chain(self.passed.iter().map(|&id| &body[id].shape)).cloned())
        };
        with_state(
            node,
            graph.tuple(&state),
            longer,
            |state, _| state.subset(&own),
            |body, old, state| {
                let added = state.elements().split_off(own.len());
                let passed: SecondaryMap<_, _> = izip!(self.passed.iter().copied(), added.iter().copied()).collect();
                let next = old.graph.splice_with(body, &[old], |id, _| passed.get(id).copied());
                old.graph.tuple(&[next.elements(), added].concat())
            },
        )
    }
}
