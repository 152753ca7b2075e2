//! The tests of the passes: HLO before and after, and properties that hold at any rank and size.

mod arithmetic;
mod batch;
mod control;
mod expansions;
mod extensions;
mod harness;
mod indexing;
mod language;
mod local;
mod movement;
mod narrow;
mod pipeline;
mod products;
mod properties;
mod sizes;
mod trips;
mod unstack;
mod widen;
