//! The passes that rewrite every other op as core ops, and those that make dynamic sizes static.
//!
//! Each lowering keeps the checks of the op that it replaces: sizes that do not fit are still refused
//! at the call, in the name of the user's instruction.

mod batch_norm;
mod bitcast;
mod broadcast;
mod check;
mod convolution_grad;
mod extremes;
mod fix_sizes;
mod fold_sizes;
mod identities;
mod map;
mod meshgrid;
mod ragged;
mod random;
mod reductions;
mod repeat;
mod scaled;
mod scan;
mod tile;
mod windows;

use hlolift_ir::Op;

pub use batch_norm::ExpandBatchNorm;
pub use bitcast::ExpandBitcast;
pub use broadcast::InferBroadcast;
pub use extremes::LocateExtremes;
pub use fix_sizes::FixSizes;
pub use fold_sizes::FoldSizes;
pub use identities::RemoveIdentities;
pub use map::ExpandMap;
pub use meshgrid::LowerMeshgrid;
pub use ragged::ExpandRaggedDot;
pub use random::ExpandRng;
pub use reductions::SplitReductions;
pub use scaled::ExpandScaledDot;
pub use scan::ExpandScan;
pub use tile::LowerTile;
pub use windows::DynamicWindows;

use crate::Pipeline;
use crate::query::{instructions, is_dynamic_array};
use crate::simplify::Rules;

/// Every lowering.
///
/// Sizes are folded early, so that whatever can be static is lowered to static ops. Broadcasting is
/// inferred next, while each op still shows where its sizes come from; the later passes add no
/// implicit broadcast.
pub(crate) fn lowerings() -> Pipeline {
    Pipeline::new()
        .then(ExpandBitcast)
        .then(RemoveIdentities)
        .then(InlineEarly)
        .then(FoldSizes)
        .then(InferBroadcast)
        .then(LowerTile)
        .then(LowerMeshgrid)
        .then(DynamicWindows)
        .then(ExpandBatchNorm)
        .then(ExpandRaggedDot)
        .then(ExpandScaledDot)
        .then(ExpandRng)
        .then(ExpandMap)
        .then(ExpandScan)
        .then(SplitReductions)
        .then(LocateExtremes)
}

pass! {
    /// A call or a tuple hides where a size comes from, and which ops a `map` applies. Other modules are inlined
    /// later, in the same sweep that simplifies them.
    InlineEarly, "inline-early", "inlines a module that has dynamic sizes or a map",
    |module| {
        let gains = instructions(module).any(|(_, it)| is_dynamic_array(&it.shape) || matches!(it.op, Op::Map { .. }));
        Ok(gains && Rules { inline: true, tuples: true, ..Rules::NONE }.apply(module)?)
    }
}
