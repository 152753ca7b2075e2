//! Turns an instruction graph into loops.
//!
//! | module | takes | gives |
//! | --- | --- | --- |
//! | `plan` | a computation | which values are stored, and which of those share a pass over memory |
//! | `lower` | an op | its element at an index; and for each stored value, a nest of loops |
//! | `schedule` | a sketch of a nest's body | the order, vectors, unrolling and tasks of its loops |
//! | `build` | requests for values | loop IR that is simplified, shared and hoisted |
//! | `finish` | that IR | the same without dead code and copies, in the narrowest lanes, its buffers placed, cut into functions |
//!
//! All of them ask the [`cost`] model and the [`Target`]. The result, a [`Program`], mentions no HLO op.
#![forbid(unsafe_code)]

mod build;
pub mod cost;
mod demand;
mod finish;
mod ir;
mod lower;
mod plan;
mod schedule;
mod target;

use hlolift_ir::{Module, Result};
pub use ir::*;
pub use target::Target;

use self::build::Builder;

/// How a module is lowered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The machine to schedule for.
    pub target: Target,
    /// Whether the program is [verified](Program::verify) after every step.
    pub verify: bool,
    /// Whether it says which of its [kernels](Program::kernels) is running.
    pub is_profiled: bool,
    /// Whether small factors and solves go in line however seldom they run, so that LAPACK need not be linked.
    pub is_linked: bool,
}

/// Lowers a verified module of core ops.
pub fn lower(module: &Module, options: Options) -> Result<Program> {
    let mut code = Builder::new(module.name.clone(), options.target);
    code.is_linked = options.is_linked;
    code.program.kernels.extend(options.is_profiled.then(|| Kernel::new(code.subject.origin.clone())));
    lower::entry(&mut code, module);
    let ranges = code.ranges();
    finish::run(&mut code.program, &ranges, options.verify)?;
    Ok(code.program)
}

/// The schedule of each nest that [`lower`] would emit, as text.
pub fn schedules(module: &Module, options: Options) -> String {
    let mut code = Builder::new(module.name.clone(), options.target);
    code.schedules = Some(String::new());
    lower::entry(&mut code, module);
    code.schedules.unwrap_or_default()
}
