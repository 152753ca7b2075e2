//! Which values are needed, and which are cheaper to make again than to pass along.

use hlolift_ir::{Computation, InstructionId as Id, Op, SideEffects};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use super::{Site, element_shapes, is_control, parameter_element, parameter_shape};
use crate::rewriter::{Graph, Value, always_runs};

/// Which elements of the result of each loop and conditional a computation reads.
pub(super) struct Reads(FxHashMap<Id, Vec<bool>>);

impl Reads {
    pub fn of(computation: &Computation) -> Self {
        let mut reads = FxHashMap::<Id, Vec<bool>>::default();
        for (id, user) in computation.iter() {
            for operand in user.operands.iter().filter(|&&operand| is_control(&computation[operand].op)) {
                let read = reads.get_mut(operand).expect("operands come before their users");
                match user.op {
                    Op::GetTupleElement(index) => read[index] = true,
                    _ => read.fill(true),
                }
            }
            if is_control(&user.op) {
                reads.insert(id, vec![id == computation.root(); element_shapes(&user.shape).len()]);
            }
        }
        Self(reads)
    }

    pub fn elements(&self, id: Id) -> &[bool] {
        &self.0[&id]
    }
}

/// A walk from the needed values of a computation of one parameter back to that parameter's elements.
pub(super) struct Needs<'a> {
    computation: &'a Computation,
    needed: SecondaryMap<Id, ()>,
    pending: Vec<Id>,
}

impl<'a> Needs<'a> {
    /// Starts from the side effects.
    pub fn new(computation: &'a Computation, effects: &SideEffects) -> Self {
        let pending = computation.iter().filter(|(_, it)| effects.of(it)).map(|(id, _)| id).collect();
        Self { computation, needed: SecondaryMap::with_capacity(computation.order().len()), pending }
    }

    pub fn require(&mut self, id: Id) {
        self.pending.push(id);
    }

    /// The elements that the values required since the last call add. A parameter that is no tuple is element 0.
    pub fn elements(&mut self) -> Vec<usize> {
        let mut found = Vec::new();
        while let Some(id) = self.pending.pop() {
            if self.needed.insert(id, ()).is_some() {
                continue;
            }
            match (parameter_element(self.computation, id), &self.computation[id]) {
                (Some(index), _) => found.push(index),
                (_, instruction) if instruction.op == Op::Parameter(0) => {
                    found.extend(0..parameter_shape(self.computation).as_tuple().map_or(1, <[_]>::len));
                }
                (_, instruction) => self.pending.extend(&instruction.operands),
            }
        }
        found
    }
}

/// Whether `x` is a constant or an iota, perhaps reshaped and broadcast. Where it is used, rules can
/// see its value and it takes no buffer.
pub(super) fn is_pattern(Site { module, caller, .. }: &Site, x: Id) -> bool {
    let chain = std::iter::successors(Some(&caller[x]), |it| match it.op {
        Op::Broadcast { .. } | Op::Reshape => Some(&caller[it.operands[0]]),
        _ => None,
    });
    chain
        .take(3)
        .take_while(|it| always_runs(module, caller, it))
        .any(|it| matches!(it.op, Op::Constant(_) | Op::Iota { .. }))
}

/// Makes a value of another computation, which [`is_pattern`], again.
pub(super) fn copy_pattern<'r>(graph: &'r Graph<'r>, computation: &'r Computation, x: Id) -> Value<'r> {
    let source = computation[x].operands.first().map(|&source| copy_pattern(graph, computation, source));
    graph.copy(&computation[x], source.as_slice())
}
