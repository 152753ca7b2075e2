//! Finds the results that can be written over their donated arguments while those are read, as new weights can.

use std::iter::repeat_n;

use hlolift_ir::{Computation, InstructionId, Op};
use itertools::Itertools;
use slotmap::SparseSecondaryMap;

use super::fusion::{Graph, Node};
use super::role::Role;

/// For each such result, its argument. Its stage reads each element of that only for the same element of its own.
pub(super) fn overwritten(graph: &Graph) -> SparseSecondaryMap<InstructionId, InstructionId> {
    let Graph { module, computation, .. } = *graph;
    if module.aliases.is_empty() || !std::ptr::eq(computation, &module[module.entry()]) {
        return SparseSecondaryMap::new();
    }
    let root = computation.root();
    let results = flattened(
        computation,
        if computation[root].op == Op::Tuple { &computation[root].operands } else { std::slice::from_ref(&root) },
    );
    let parameters = flattened(computation, computation.parameters());
    let node = |id: InstructionId| &graph.nodes[graph.positions[id]];
    let is_formula = |node: &Node| matches!(node.role, Role::Formula { .. });
    let is_in_step = |&(result, parameter): &(InstructionId, InstructionId)| {
        let (result, parameter) = (node(result), node(parameter));
        let Some(stage) = result.stage.filter(|&stage| is_formula(result) && is_formula(&graph.nodes[stage])) else {
            return false;
        };
        parameter.instruction.shape == result.instruction.shape
            && parameter.contexts.iter().any(|context| context.reader == stage)
            && parameter.is_in_step_with(stage)
    };
    module.aliases.iter().map(|alias| (results[alias.result], parameters[alias.parameter])).filter(is_in_step).collect()
}

/// The instruction that each array among some values is part of.
fn flattened(computation: &Computation, ids: &[InstructionId]) -> Vec<InstructionId> {
    ids.iter().flat_map(|&id| repeat_n(id, computation[id].shape.arrays().len())).collect_vec()
}
