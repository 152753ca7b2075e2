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

use hlolift_loops::{Binary, BlockId, Definition, FunctionId, Kind, Node, Program, Statement, cost};

use crate::compile::Compiled;
use crate::isa::Isa;

/// Whether a function has a vector in it.
pub(crate) fn is_wanted(program: &Program, id: FunctionId) -> bool {
    has_vector(program, program[id].body)
}

/// The instructions that AVX-512 saves a block, which are infinitely many if it has one that AVX2 lacks. Each long vector
/// saves one. Logic on short masks costs two, since they have to leave their mask registers.
fn avx512_saving(program: &Program, block: BlockId) -> f64 {
    let saving = |Definition { node, ty }: &Definition| match node {
        Node::Binary(Binary::Scale, ..) | Node::Lookup(..) => f64::INFINITY,
        _ if u32::from(ty.lanes) * ty.kind.bits() >= 512 => program.target.registers_of(*ty) as f64,
        Node::Binary(..) if ty.kind == Kind::Bool && ty.lanes > 1 => -2.0,
        _ => 0.0,
    };
    let statement = |statement: &Statement| {
        let inner: f64 = statement.blocks().map(|inner| avx512_saving(program, inner)).sum();
        match statement {
            Statement::Let(value) | Statement::Store { value, .. } => saving(&program[*value]),
            Statement::Loop(looped) => {
                inner
                    * looped
                        .counter
                        .and_then(|it| program.bits(it.count))
                        .map_or(cost::TYPICAL_ITERATIONS, |it| it.max(1) as f64)
            }
            _ => inner,
        }
    };
    program[block].iter().map(statement).sum()
}

fn has_vector(program: &Program, block: BlockId) -> bool {
    program[block].iter().any(|statement| {
        let mut found = matches!(statement, Statement::Let(value) if program[*value].ty.lanes > 1);
        program.uses(statement, |value| found |= program[value].ty.lanes > 1);
        found || statement.blocks().any(|inner| has_vector(program, inner))
    })
}

pub(crate) fn compile(program: &Program, id: FunctionId, isa: &Isa) -> Compiled {
    let (bytes, relocations) = encode::bytes(&listing(program, id), isa.destination);
    Compiled { id, bytes, relocations }
}

/// The instructions of a function, which print as assembly.
pub(crate) fn listing(program: &Program, id: FunctionId) -> encode::Listing {
    // A function with nothing to gain leaves AVX-512 alone, since on some processors it slows all the code around it.
    let is_long = program.target.has_avx512() && avx512_saving(program, program[id].body) > 0.0;
    let mut function = select::function(program, id, if is_long { machine::ZMM_BYTES } else { machine::YMM_BYTES });
    prune::unused(&mut function);
    allocate::registers(function)
}
