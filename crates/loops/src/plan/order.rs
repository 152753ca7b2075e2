//! An order in which an array is updated after everything else has read it, so that it needs no copy.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hlolift_ir::{Computation, Instruction, InstructionId, Op, Target};
use slotmap::SecondaryMap;
use smallvec::SmallVec;

/// The operand whose memory an instruction would like to take over.
pub(super) fn updated(instruction: &Instruction) -> Option<InstructionId> {
    match instruction.op {
        Op::DynamicUpdateSlice | Op::Scatter { .. } => Some(instruction.operands[0]),
        Op::Conditional(_) if instruction.shape.as_array().is_some() => instruction.operands.last().copied(),
        _ => None,
    }
}

/// The computation's own order, but an update waits for its target's other readers, as long as
/// anything else can run.
pub(super) fn of(computation: &Computation) -> Vec<InstructionId> {
    let order = computation.order();
    // An assertion waits only for its own operands, so it keeps its place before what it speaks for.
    let has_effects = |it: &Instruction| {
        it.op.has_side_effect() && !matches!(&it.op, Op::CustomCall(call) if call.target == Target::Assertion)
    };
    if computation.iter().all(|(_, it)| updated(it).is_none()) || computation.iter().any(|(_, it)| has_effects(it)) {
        return order.to_vec();
    }
    let mut users: SecondaryMap<_, SmallVec<[usize; 2]>> = order.iter().map(|&id| (id, SmallVec::new())).collect();
    for (position, (_, instruction)) in computation.iter().enumerate() {
        instruction.operands.iter().for_each(|&operand| users[operand].push(position));
    }
    let mut unread: SecondaryMap<_, _> = users.iter().map(|(id, users)| (id, users.len())).collect();
    let mut missing: Vec<_> = computation.iter().map(|(_, it)| it.operands.len()).collect();
    let mut ready: BinaryHeap<_> = (0..order.len()).filter(|&at| missing[at] == 0).map(Reverse).collect();
    let (mut waiting, mut done) = (BinaryHeap::new(), vec![false; order.len()]);
    let mut result = Vec::with_capacity(order.len());
    loop {
        let is_forced = ready.is_empty();
        let Some(Reverse(position)) = ready.pop().or_else(|| waiting.pop()) else { return result };
        let instruction = &computation[order[position]];
        if done[position] {
            continue;
        }
        if !is_forced && updated(instruction).is_some_and(|target| unread[target] > 1) {
            waiting.push(Reverse(position));
            continue;
        }
        done[position] = true;
        result.push(order[position]);
        for &operand in &instruction.operands {
            unread[operand] -= 1;
            if unread[operand] == 1 {
                ready.extend(
                    users[operand].iter().filter(|&&user| !done[user] && missing[user] == 0).copied().map(Reverse),
                );
            }
        }
        for &user in &users[order[position]] {
            missing[user] -= 1;
            if missing[user] == 0 {
                ready.push(Reverse(user));
            }
        }
    }
}
