//! The graph passes of hlolift: each takes a verified module to a verified module with the same results.
//!
//! [`Pipeline::standard`] lowers any module to the core ops that the back end takes, and optimises it.
#![forbid(unsafe_code)]

/// Declares a pass without settings, from its name, its summary and a function of the module.
macro_rules! pass {
    ($(#[$doc:meta])* $visibility:vis $pass:ident, $name:literal, $summary:literal, $run:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        $visibility struct $pass;

        impl $crate::Pass for $pass {
            fn name(&self) -> &str {
                $name
            }

            fn summary(&self) -> &str {
                $summary
            }

            fn run(&self, module: &mut hlolift_ir::Module) -> hlolift_ir::Result<bool> {
                let run: fn(&mut hlolift_ir::Module) -> hlolift_ir::Result<bool> = $run;
                run(module)
            }
        }
    };
}

mod access;
mod control;
mod custom;
mod dce;
mod factor;
mod lower;
mod narrow;
mod pipeline;
mod products;
mod query;
mod rewriter;
mod simplify;
mod transposes;
mod unstack;
mod widen;

pub use control::{AbsorbSums, BatchTrips, FlattenState, HoistInvariants, NarrowStacks, SimplifyControl, TileBatches};
pub use custom::rewrite;
pub use dce::Dce;
pub use lower::{
    DynamicWindows, ExpandBatchNorm, ExpandBitcast, ExpandMap, ExpandRaggedDot, ExpandRng, ExpandScaledDot, ExpandScan,
    FixSizes, FoldSizes, InferBroadcast, LocateExtremes, LowerMeshgrid, LowerTile, RemoveIdentities, SplitReductions,
};
pub use narrow::Narrow;
pub use pipeline::{Pass, Pipeline};
pub use products::{RealProducts, ThinProducts};
pub use simplify::{Algebraic, Cse, FoldConstants, Inline, Simplify, SimplifyTuples};
pub use transposes::FoldTransposes;
pub use unstack::UnstackReductions;
pub use widen::WidenFloats;
