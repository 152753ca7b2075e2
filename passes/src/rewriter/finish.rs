//! From a graph back to a computation.

use hlolift_ir::{Builder, Computation, Op};

use super::{Graph, Value};

impl<'r> Graph<'r> {
    /// The computation of the values that the root or a side effect needs, unless the pass has failed. They keep their
    /// order, but a replacement comes before its first user.
    pub(super) fn finish(&self, root: Value<'r>) -> Option<Computation> {
        if self.rewriter.has_failed() {
            return None;
        }
        let (nodes, root) = (self.nodes.take(), current(root));
        let is_live = self.liveness(&nodes, root);
        let mut module = self.rewriter.module.borrow_mut();
        let mut builder = Builder::with_capacity(&mut module, self.name.clone(), nodes.len());
        let mut ids = vec![None; nodes.len()];
        let mut pending: Vec<_> = nodes.iter().rev().copied().filter(|node| is_live[node.position()]).collect();
        while let Some(node) = pending.pop() {
            let operands = node.operands.iter().map(|&operand| current(operand));
            match operands.clone().map(|operand| ids[operand.position()]).collect() {
                _ if ids[node.position()].is_some() => {}
                Some(operands) => {
                    builder.set_origin(node.source.origin.clone());
                    ids[node.position()] = Some(builder.add_unchecked(node.op.clone(), operands, node.shape.clone()));
                }
                None => pending.extend([node].into_iter().chain(operands)),
            }
        }
        builder.finish(ids[root.position()]?).map_err(|error| self.rewriter.fail(error)).ok()
    }

    fn liveness(&self, nodes: &[Value<'r>], root: Value<'r>) -> Vec<bool> {
        let effects = self.rewriter.effects();
        let stays = |node: &Value| matches!(node.op, Op::Parameter(_)) || effects.of_op(node.op);
        let mut pending: Vec<_> = nodes.iter().copied().filter(stays).chain([root]).collect();
        let mut is_live = vec![false; nodes.len()];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_live[node.position()], true) {
                pending.extend(node.operands.iter().copied().map(current));
            }
        }
        is_live
    }
}

fn current(mut value: Value) -> Value {
    while let Some(replacement) = value.replacement.get() {
        value = replacement;
    }
    value
}
