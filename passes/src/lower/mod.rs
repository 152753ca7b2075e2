//! The passes that rewrite every other op as core ops, and those that make dynamic sizes static.
//!
//! Each lowering keeps the checks of the op that it replaces: sizes that do not fit are still refused
//! at the call, in the name of the user's instruction.

/// Implements [`Pass`](crate::Pass) for a type, from its name, its summary and a function of the module.
macro_rules! pass {
    ($pass:ident, $name:literal, $summary:literal, $run:expr) => {
        impl $crate::Pass for $pass {
            fn name(&self) -> &str {
                $name
            }

            fn summary(&self) -> &str {
                $summary
            }

            fn run(&self, module: &mut hlolift_ir::Module) -> hlolift_ir::Result<bool> {
                $run(module)
            }
        }
    };
}

mod batch_norm;
mod bitcast;
mod broadcast;
mod convolution_grad;
mod emit;
mod fix_sizes;
mod fold_sizes;
mod identities;
mod map;
mod meshgrid;
mod ragged;
mod random;
mod reductions;
mod scan;
mod tile;
mod windows;

use hlolift_ir::{Computation, Instruction, Module, Op};

pub use batch_norm::ExpandBatchNorm;
pub use bitcast::ExpandBitcast;
pub use broadcast::InferBroadcast;
pub use fix_sizes::FixSizes;
pub use fold_sizes::FoldSizes;
pub use identities::RemoveIdentities;
pub use map::ExpandMap;
pub use meshgrid::LowerMeshgrid;
pub use ragged::ExpandRaggedDot;
pub use random::ExpandRng;
pub use reductions::SplitReductions;
pub use scan::ExpandScan;
pub use tile::LowerTile;
pub use windows::DynamicWindows;

use crate::Pipeline;
use crate::simplifier::Rules;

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
        .then(ExpandRng)
        .then(ExpandMap)
        .then(ExpandScan)
        .then(SplitReductions)
}

/// A call or a tuple hides where a size comes from, and which ops a `map` applies. Other modules are inlined
/// later, in the same sweep that simplifies them.
struct InlineEarly;

pass!(InlineEarly, "inline-early", "inlines a module that has dynamic sizes or a map", |module: &mut Module| {
    let gains = instructions(module).any(|(_, it)| is_dynamic(it) || matches!(it.op, Op::Map { .. }));
    Ok(gains && Rules { inline: true, tuples: true, ..Rules::NONE }.apply(module)?)
});

/// Every instruction of a module, with its computation.
fn instructions(module: &Module) -> impl Iterator<Item = (&Computation, &Instruction)> {
    module.iter().flat_map(|(_, computation)| computation.iter().map(move |(_, it)| (computation, it)))
}

/// Whether an op takes sizes as operands.
pub(crate) fn is_sized(op: &Op) -> bool {
    matches!(
        op,
        Op::SetDimensionSize { .. }
            | Op::DynamicReshape
            | Op::DynamicBroadcast { .. }
            | Op::DynamicIota { .. }
            | Op::RealDynamicSlice
            | Op::DynamicPad
            | Op::DynamicConvolution(_)
            | Op::DynamicReduceWindow { .. }
            | Op::DynamicSelectAndScatter { .. }
    )
}

/// Whether the result is an array with a dynamic size. One inside a tuple shows once it is taken out.
fn is_dynamic(instruction: &Instruction) -> bool {
    instruction.shape.as_array().is_some_and(|array| !array.is_static())
}
