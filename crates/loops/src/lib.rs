//! Turns an instruction graph into loops.

mod ir;

pub use ir::*;

/// Lowers a verified module of core ops.
pub fn lower(_: &hlolift_ir::Module) -> hlolift_ir::Result<Program> {
    Err(hlolift_ir::Error::unsupported("this build has no lowering to loops").with_help("use the interpreter backend"))
}
