//! Recognises the loop that `vmap` makes of members which end at different trips.

use hlolift_ir::analysis::{is_invariant, monoid};
use hlolift_ir::{BinaryOp, Computation, InstructionId, Module, Op};
use rustc_hash::FxHashSet;

/// Whether the loop goes on while any member does, and a trip changes no member that has ended.
///
/// Each part of the state is then `select(goes_on, new, old)`, where the body finds `goes_on` as the condition does.
pub(super) fn stays_finished(module: &Module, condition: &Computation, body: &Computation) -> bool {
    let (any, next) = (&condition[condition.root()], &body[body.root()]);
    let (&Op::Reduce { to_apply, .. }, &[goes_on, initial], Op::Tuple) = (&any.op, &any.operands[..], &next.op) else {
        return false;
    };
    let starts_false = matches!(&condition[initial].op, Op::Constant(it) if it.bits(0) == Some(0));
    let mut twins = Twins { condition, body, found: FxHashSet::default() };
    let goes_on = unmoved(condition, goes_on, false);
    let is_guarded = |(place, &id): (usize, &InstructionId)| match (&body[id].op, &body[id].operands[..]) {
        _ if is_invariant(body, place) => true,
        (Op::Select, &[mask, _, old]) => {
            let is_own = body[old].op == Op::GetTupleElement(place)
                && matches!(body[body[old].operands[0]].op, Op::Parameter(_));
            is_own && twins.are(goes_on, unmoved(body, mask, true))
        }
        _ => false,
    };
    monoid(&module[to_apply]) == Some(BinaryOp::Or) && starts_false && next.operands.iter().enumerate().all(is_guarded)
}

/// The array that another only rearranges, or if `may_repeat` also repeats.
fn unmoved(computation: &Computation, mut id: InstructionId, may_repeat: bool) -> InstructionId {
    loop {
        match computation[id].op {
            Op::Reshape | Op::Transpose { .. } => {}
            Op::Broadcast { .. } if may_repeat => {}
            _ => return id,
        }
        id = computation[id].operands[0];
    }
}

/// Finds out whether a value of the condition is the same function of the state as one of the body.
struct Twins<'a> {
    condition: &'a Computation,
    body: &'a Computation,
    found: FxHashSet<(InstructionId, InstructionId)>,
}

impl Twins<'_> {
    fn are(&mut self, a: InstructionId, b: InstructionId) -> bool {
        let mut pending = vec![(a, b)];
        while let Some(pair) = pending.pop() {
            let (a, b) = (&self.condition[pair.0], &self.body[pair.1]);
            if (&a.op, &a.shape, a.operands.len()) != (&b.op, &b.shape, b.operands.len()) {
                return false;
            }
            if self.found.insert(pair) {
                pending.extend(a.operands.iter().copied().zip(b.operands.iter().copied()));
            }
        }
        true
    }
}
