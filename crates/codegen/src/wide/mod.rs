//! The emitter for AVX2 and AVX-512, whose registers Cranelift does not have.
//!
//! It compiles each function that has a vector in it, whole: its loops, their state and the index arithmetic. Such a
//! function is called as Cranelift's are, and Cranelift's module links the two kinds.
//!
//! | module | its step |
//! | --- | --- |
//! | [`select`] | picks [`machine`] instructions, on any number of variables |
//! | [`prune`] | drops those that selection has made useless |
//! | [`allocate`] | gives the variables registers, and the control flow its jumps |
//! | [`evex`] | gives each instruction its AVX-512 form, in a function that takes those |
//! | [`encode`] | adds the frame and the constants, and makes the bytes |

mod allocate;
mod encode;
mod evex;
mod machine;
mod prune;
mod select;

use hlolift_loops::{Binary, BlockId, Definition, FunctionId, Node, Program, Statement};

use crate::compile::Compiled;
use crate::isa::Isa;

/// Whether a function has a vector in it.
pub(crate) fn is_wanted(program: &Program, id: FunctionId) -> bool {
    has_value(program, program[id].body, &|value| value.ty.lanes > 1)
}

/// A function takes AVX-512 only if it needs that, since on some processors it slows all the code around it.
fn needs_avx512(value: &Definition) -> bool {
    u32::from(value.ty.lanes) * value.ty.kind.bits() >= 512 || matches!(value.node, Node::Binary(Binary::Scale, ..))
}

fn has_value(program: &Program, block: BlockId, is_sought: &impl Fn(&Definition) -> bool) -> bool {
    program[block].iter().any(|statement| {
        let mut found = matches!(statement, Statement::Let(value) if is_sought(&program[*value]));
        program.uses(statement, |value| found |= is_sought(&program[value]));
        found || statement.blocks().any(|inner| has_value(program, inner, is_sought))
    })
}

pub(crate) fn compile(program: &Program, id: FunctionId, isa: &Isa) -> Compiled {
    let (bytes, relocations) = encode::bytes(&listing(program, id), isa.destination);
    Compiled { id, bytes, relocations }
}

/// The instructions of a function, which print as assembly.
pub(crate) fn listing(program: &Program, id: FunctionId) -> encode::Listing {
    let is_long = program.target.has_avx512() && has_value(program, program[id].body, &needs_avx512);
    let mut function = select::function(program, id, if is_long { machine::ZMM_BYTES } else { machine::YMM_BYTES });
    prune::unused(&mut function);
    allocate::registers(function)
}
