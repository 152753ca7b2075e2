//! Makes the lowering's one function, with its unplaced buffers and careful copies, cheap and ready to run.
//!
//! The lowering promises that the first statement to touch a temporary is a `Define` or a `Copy` into it, outside
//! every loop whose iterations pass its contents on; and that a `Copy` fills the whole of its destination.
//!
//! Every step recurses once for each level of nesting, and takes time nearly linear in the program's length.

mod cells;
mod coalesce;
mod dead_code;
mod heap;
mod liveness;
mod measure;
mod outline;
mod place;
mod shrink;
#[cfg(test)]
mod tests;
mod timeline;

use hlolift_ir::Result;

pub(crate) use self::place::are_buffers_apart;
use crate::Program;
use crate::build::Range;

/// `ranges` has that of each value. With `verify`, the program is checked as it comes and after each step.
pub(crate) fn run(program: &mut Program, ranges: &[Range], verify: bool) -> Result<()> {
    let check = |program: &Program, is_placed| if verify { program.verify(is_placed) } else { Ok(()) };
    check(program, false)?;
    for step in [dead_code::remove, coalesce::copies] {
        step(program);
        check(program, false)?;
    }
    shrink::lanes(program, ranges);
    check(program, false)?;
    place::buffers(program)?;
    check(program, true)?;
    outline::functions(program);
    cells::assign(program);
    check(program, true)
}
