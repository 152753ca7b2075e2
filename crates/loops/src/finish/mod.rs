//! Makes the lowering's one function, with its unplaced buffers and careful copies, cheap and ready to run.
//!
//! The lowering promises that the first statement to touch a temporary is a `Define` or a `Copy` into it, outside
//! every loop whose iterations pass its contents on; and that a `Copy` fills the whole of its destination.
//!
//! Every step recurses once for each level of nesting, and takes time nearly linear in the program's length.

mod cells;
mod coalesce;
mod cost;
mod dead_code;
mod heap;
mod liveness;
mod outline;
mod place;
#[cfg(test)]
mod tests;
mod timeline;

use hlolift_ir::Result;

use crate::Program;

pub(crate) fn run(program: &mut Program) -> Result<()> {
    dead_code::remove(program);
    coalesce::copies(program);
    place::buffers(program)?;
    outline::functions(program);
    cells::assign(program);
    Ok(())
}
