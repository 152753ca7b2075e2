//! The graph passes of hlolift: each takes a verified module to a verified module with the same results.
//!
//! [`Pipeline::standard`] lowers any module to the core ops that the back end takes, and optimises it.

mod algebraic;
mod control;
mod cse;
mod dce;
mod fold;
mod inline;
mod lower;
mod pipeline;
mod products;
mod rewrite;
mod simplifier;
mod simplify;
mod transposes;
mod tuples;
mod widen;

pub use algebraic::Algebraic;
pub use control::{FlattenState, HoistInvariants, SimplifyControl};
pub use cse::Cse;
pub use dce::Dce;
pub use fold::FoldConstants;
pub use inline::Inline;
pub use lower::{
    DynamicWindows, ExpandBatchNorm, ExpandBitcast, ExpandMap, ExpandRaggedDot, ExpandRng, ExpandScan, FixSizes,
    FoldSizes, InferBroadcast, LowerMeshgrid, LowerTile, RemoveIdentities, SplitReductions,
};
pub use pipeline::{Pass, Pipeline};
pub use products::RealProducts;
pub use rewrite::rewrite;
pub use simplify::Simplify;
pub use transposes::FoldTransposes;
pub use tuples::SimplifyTuples;
pub use widen::WidenFloats;
