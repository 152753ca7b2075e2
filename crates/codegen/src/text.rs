//! The forms of a program that are for people to read.

use cranelift_codegen::Context;
use cranelift_codegen::ir::Function;
use hlolift_ir::Result;
use hlolift_loops::{FunctionId, Program};
use itertools::Itertools;

use crate::compile::compile_function;
use crate::isa::{Destination, Isa};
use crate::translate::translate;
use crate::{Options, wide};

/// Cranelift's IR for each function.
pub fn clif(program: &Program, options: &Options) -> Result<String> {
    let isa = Isa::new(options, Destination::Object)?;
    let text = |id| {
        if isa.is_wide(program, id) {
            return format!("{}; the wide emitter compiles it\n", heading(program, id));
        }
        let mut function = Function::new();
        let symbols = translate(program, id, &isa, &mut function);
        let legend = symbols.iter().enumerate().map(|(index, symbol)| format!("; u0:{index} = {symbol}\n"));
        format!("{}{}{function}", heading(program, id), legend.format(""))
    };
    Ok(program.functions().map(text).join("\n"))
}

/// The machine instructions of each function.
pub fn assembly(program: &Program, options: &Options) -> Result<String> {
    let isa = Isa::new(options, Destination::Object)?;
    let mut context = Context::new();
    context.set_disasm(true);
    let text = |id| {
        if isa.is_wide(program, id) {
            return Ok(format!("{}{}", heading(program, id), wide::listing(program, id)));
        }
        let compiled = compile_function(program, id, &isa, &mut context)?;
        let uses = compiled.relocations.iter().map(|relocation| relocation.symbol).unique();
        let uses = uses.map(|symbol| format!("; uses {symbol}\n")).join("");
        let listing = context.take_compiled_code().and_then(|code| code.vcode).expect("a listing was asked for");
        Ok(format!("{}{uses}{listing}", heading(program, id)))
    };
    program.functions().map(text).process_results(|mut texts| texts.join("\n"))
}

fn heading(program: &Program, id: FunctionId) -> String {
    format!("; {id}: {}, {}\n", program[id].name.escape_debug(), if program[id].is_hot { "hot" } else { "cold" })
}
