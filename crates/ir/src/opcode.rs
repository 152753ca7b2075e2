//! What can be asked of any op: its name, its kind and the computations that it calls.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::{BatchNormKind, Collective, ComputationId, Op};

impl Op {
    /// Its name in HLO text.
    pub fn opcode(&self) -> &'static str {
        match self {
            Self::Unary(op) => op.into(),
            Self::Binary(op) => op.into(),
            Self::TopK { .. } => "topk",
            Self::BatchNorm { kind: BatchNormKind::Training, .. } => "batch-norm-training",
            Self::BatchNorm { kind: BatchNormKind::Inference, .. } => "batch-norm-inference",
            Self::BatchNorm { kind: BatchNormKind::Grad, .. } => "batch-norm-grad",
            Self::Collective(Collective::Permute { .. }) => "collective-permute",
            Self::Collective(Collective::Broadcast) => "collective-broadcast",
            Self::Collective(collective) => collective.into(),
            other => other.into(),
        }
    }

    /// Whether each element of the result is computed from the operands' elements at the same index.
    ///
    /// `bitcast-convert` is not counted, since between types of different widths it adds or drops an
    /// axis; nor are `map` and `copy`, which the passes remove.
    pub fn is_elementwise(&self) -> bool {
        matches!(
            self,
            Self::Unary(_)
                | Self::Binary(_)
                | Self::Compare { .. }
                | Self::Select
                | Self::Clamp
                | Self::Fma
                | Self::Convert
                | Self::StochasticConvert
                | Self::ReducePrecision { .. }
        )
    }

    /// Whether the op itself does more than give a result. [`crate::SideEffects`] looks into its callees too.
    pub fn has_side_effect(&self) -> bool {
        matches!(self, Self::CustomCall(call) if call.has_side_effect)
            || matches!(self, Self::RngGetAndUpdateState { .. })
    }

    /// The computations that it calls, in the order of its fields.
    pub fn computations(&self) -> SmallVec<[ComputationId; 2]> {
        match self {
            Self::Map { to_apply }
            | Self::Scatter { to_apply, .. }
            | Self::Reduce { to_apply, .. }
            | Self::ReduceWindow { to_apply, .. }
            | Self::Sort { to_apply, .. }
            | Self::Scan { to_apply, .. }
            | Self::Call(to_apply)
            | Self::Collective(Collective::AllReduce { to_apply } | Collective::ReduceScatter { to_apply, .. })
            | Self::DynamicReduceWindow { to_apply, .. } => smallvec![*to_apply],
            Self::SelectAndScatter { select: first, scatter: second, .. }
            | Self::DynamicSelectAndScatter { select: first, scatter: second }
            | Self::While { condition: first, body: second } => smallvec![*first, *second],
            Self::Conditional(branches) => SmallVec::from_slice(branches),
            _ => SmallVec::new(),
        }
    }

    /// Replaces each computation that it calls.
    pub fn remap_computations(&mut self, mut remap: impl FnMut(ComputationId) -> ComputationId) {
        match self {
            Self::Map { to_apply }
            | Self::Scatter { to_apply, .. }
            | Self::Reduce { to_apply, .. }
            | Self::ReduceWindow { to_apply, .. }
            | Self::Sort { to_apply, .. }
            | Self::Scan { to_apply, .. }
            | Self::Call(to_apply)
            | Self::Collective(Collective::AllReduce { to_apply } | Collective::ReduceScatter { to_apply, .. })
            | Self::DynamicReduceWindow { to_apply, .. } => *to_apply = remap(*to_apply),
            Self::SelectAndScatter { select: first, scatter: second, .. }
            | Self::DynamicSelectAndScatter { select: first, scatter: second }
            | Self::While { condition: first, body: second } => (*first, *second) = (remap(*first), remap(*second)),
            Self::Conditional(branches) => Arc::make_mut(branches).iter_mut().for_each(|id| *id = remap(*id)),
            _ => {}
        }
    }
}
