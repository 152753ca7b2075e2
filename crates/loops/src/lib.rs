//! Turns an instruction graph into loops.

mod ir;

pub use ir::*;
