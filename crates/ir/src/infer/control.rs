//! Tuples, tokens, control flow and collectives.

use super::Inference;
use super::checks::*;
use super::declared::{combine, is_equal};
use crate::{Collective, ComputationId, ElementType, Result, Shape};

impl Inference<'_> {
    pub(super) fn get_tuple_element(&self, index: usize) -> Result<Shape> {
        let [tuple] = self.shapes()?;
        let elements = tuple.as_tuple().ok_or_else(|| invalid!("takes a tuple, not {tuple}"))?;
        elements.get(index).cloned().ok_or_else(|| invalid!("has index {index}, which is out of range for {tuple}"))
    }

    pub(super) fn call(&self, callee: ComputationId) -> Result<Shape> {
        Ok(self.callee("called", callee, self.operands)?.result_shape().clone())
    }

    /// The state keeps its sizes, so the result has those of the initial state.
    pub(super) fn while_loop(&self, condition: ComputationId, body: ComputationId) -> Result<Shape> {
        let [state] = self.shapes()?;
        returns("condition", self.callee("condition", condition, &[state])?, &scalar(ElementType::Pred))?;
        let body = self.callee("body", body, &[state])?;
        returns("body", body, state)?;
        returns("body", body, &body[body.parameters()[0]].shape)?;
        Ok(state.clone())
    }

    /// Branches may return different sizes only where the declared shape is dynamic.
    pub(super) fn conditional(&self, branches: &[ComputationId]) -> Result<Shape> {
        let (count, given) = (branches.len(), self.operands.len());
        ensure!(count > 0, "needs at least one branch");
        ensure!(
            given == count + 1,
            "takes a selector and an operand for each of its {count} branches, not {given} operands"
        );
        let selector = self.operands[0];
        let is_valid = *selector == scalar(ElementType::S32) || *selector == scalar(ElementType::Pred) && count == 2;
        ensure!(is_valid, "needs a selector that is s32[], or pred[] for two branches, not {selector}");

        let mut result: Option<Shape> = None;
        for (&branch, &operand) in branches.iter().zip(&self.operands[1..]) {
            let branch = self.callee("branch", branch, &[operand])?;
            let own = branch.result_shape();
            returns("branch", branch, self.declared.or(result.as_ref()).unwrap_or(own))?;
            result = match result {
                Some(earlier) if !is_equal(&earlier, own) => combine(&earlier, own, |a, b| Some(a.either(b))),
                _ => Some(own.clone()),
            };
        }
        Ok(result.expect("there is a branch, and all have one structure"))
    }

    pub(super) fn after_all(&self) -> Result<Shape> {
        for operand in self.operands {
            ensure!(**operand == Shape::Token, "takes tokens, not {operand}");
        }
        Ok(Shape::Token)
    }

    pub(super) fn add_dependency(&self) -> Result<Shape> {
        let [operand, token] = self.shapes()?;
        ensure!(*token == Shape::Token, "takes a token as its second operand, not {token}");
        Ok(operand.clone())
    }

    /// There is one replica, so each result has the shape of its operand.
    pub(super) fn collective(&self, collective: Collective) -> Result<Shape> {
        let (dimension, to_apply) = match collective {
            Collective::ReplicaId | Collective::PartitionId => return self.shapes().map(|[]| scalar(ElementType::U32)),
            Collective::AllReduce { to_apply } => (None, Some(to_apply)),
            Collective::ReduceScatter { dimension, to_apply } => (Some(dimension), Some(to_apply)),
            Collective::AllGather { dimension } => (Some(dimension), None),
            Collective::AllToAll { dimension } => self.arrays::<1>().map(|_| (dimension, None))?,
            Collective::Permute { .. } | Collective::Broadcast => (None, None),
        };
        let operands = self.many_arrays(1)?;
        for operand in &operands {
            dimension.map(|dimension| axis("dimensions", dimension, operand)).transpose()?;
            to_apply.map(|to_apply| self.reducer("to_apply", to_apply, &[operand])).transpose()?;
        }
        Ok(match collective {
            Collective::AllToAll { dimension: None } => Shape::tuple([operands[0].clone().into()]),
            _ => one_or_tuple(operands.into_iter().cloned()),
        })
    }
}
