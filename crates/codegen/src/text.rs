//! The forms of a program that are for people to read.

use cranelift_codegen::Context;
use cranelift_codegen::ir::Function;
use hlolift_ir::Result;
use hlolift_loops::{FunctionId, Program};
use itertools::Itertools;

use crate::Options;
use crate::compile::{Symbol, compile_function};
use crate::isa::{Destination, Isa};
use crate::translate::{PAIRED_NAMESPACE, References, translate};

/// Cranelift's IR for each function.
pub fn clif(program: &Program, options: &Options) -> Result<String> {
    let isa = Isa::new(options, Destination::Object)?;
    let text = |id| {
        let mut function = Function::new();
        let References { symbols, paired } = translate(program, id, &isa, &mut function);
        let legend = symbols.iter().enumerate().map(|(index, &symbol)| format!("; u0:{index} = {}\n", name(symbol)));
        let loops = (0..paired.len()).map(|index| format!("; u{PAIRED_NAMESPACE}:{index} = paired loop {index}\n"));
        format!("{}{}{function}", heading(program, id), legend.chain(loops).format(""))
    };
    Ok(program.functions().map(text).join("\n"))
}

/// The machine instructions of each function, as Cranelift prints them, and then those of its paired loops.
pub fn assembly(program: &Program, options: &Options) -> Result<String> {
    let isa = Isa::new(options, Destination::Object)?;
    let mut context = Context::new();
    context.set_disasm(true);
    let text = |id| {
        let compiled = compile_function(program, id, &isa, &mut context)?;
        let uses = compiled.relocations.iter().map(|relocation| relocation.symbol).unique();
        let uses = uses.map(|symbol| format!("; uses {}\n", name(symbol))).join("");
        let listing = context.take_compiled_code().and_then(|code| code.vcode).expect("a listing was asked for");
        let loops = compiled.paired.iter().enumerate().map(|(index, code)| format!("paired loop {index}:\n{code}"));
        Ok(format!("{}{uses}{listing}{}", heading(program, id), loops.format("")))
    };
    program.functions().map(text).process_results(|mut texts| texts.join("\n"))
}

fn heading(program: &Program, id: FunctionId) -> String {
    format!("; {id}: {}, {}\n", program[id].name.escape_debug(), if program[id].is_hot { "hot" } else { "cold" })
}

fn name(symbol: Symbol) -> String {
    match symbol {
        Symbol::Function(id) => id.to_string(),
        Symbol::Routine(routine) => routine.symbol(),
        Symbol::Constant(position) => format!("constant{position}"),
    }
}
