//! Turns an instruction graph into loops.
//!
//! `plan` decides which values are stored and which of them share a pass over memory. `lower` gives
//! each op its meaning, as the element at an index, and emits loops through `build`, which simplifies,
//! shares and hoists as it goes. `finish` removes dead code and copies, places the buffers, and cuts
//! the program into functions. The result, a [`Program`], mentions no HLO op.

mod build;
mod demand;
mod finish;
mod ir;
mod lower;
mod plan;

pub use ir::*;

/// Lowers a verified module of core ops.
pub fn lower(module: &hlolift_ir::Module) -> hlolift_ir::Result<Program> {
    let mut program = lower::module(module);
    finish::run(&mut program)?;
    Ok(program)
}
