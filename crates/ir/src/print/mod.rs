//! The graph as HLO text, which parses back to the same module. Where the ops are XLA's own, so is the text.

mod attributes;
mod custom_call;
mod literal;
mod names;

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use slotmap::SecondaryMap;

use self::literal::Values;
use self::names::{Name, Names};
use crate::{Computation, ComputationId, Instruction, InstructionId, Module, Op};

impl Display for Module {
    /// Prints the computations that the entry reaches, callees first.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print(f, &|_, _| Ok(()))
    }
}

/// Writes what follows the attributes of an instruction.
type Annotation<'a> = &'a dyn Fn(&mut Formatter<'_>, &Instruction) -> fmt::Result;

impl Module {
    /// Prints it as its [`Display`] does, with more at the end of each instruction's line.
    pub fn print(&self, f: &mut Formatter<'_>, annotate: Annotation) -> fmt::Result {
        // A module that does not verify still prints, since that is how one finds out why.
        let order = self.callees_first().unwrap_or_else(|_| self.iter().map(|(id, _)| id).collect());
        let computations = Names::new(order.iter().map(|&id| (id, &*self[id].name)));
        writeln!(f, "HloModule {}", Name::new(&self.name))?;
        for id in order {
            let keyword = if id == self.entry() { "ENTRY " } else { "" };
            writeln!(f, "\n{keyword}{} {{", computations.of(id))?;
            Printer::new(&self[id], &computations).body(f, annotate)?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

/// Prints the instructions of one computation.
struct Printer<'a> {
    computation: &'a Computation,
    computations: &'a Names<'a, ComputationId>,
    instructions: Names<'a, InstructionId>,
    /// The layouts that give each `bitcast` its meaning. No other layout is printed.
    layouts: SecondaryMap<InstructionId, &'a [usize]>,
}

impl<'a> Printer<'a> {
    fn new(computation: &'a Computation, computations: &'a Names<'a, ComputationId>) -> Self {
        let instructions = Names::new(computation.iter().map(|(id, instruction)| (id, &*instruction.origin.name)));
        let mut layouts = SecondaryMap::new();
        for (id, instruction) in computation.iter() {
            if let (Op::Bitcast { operand_layout, result_layout }, &[operand]) =
                (&instruction.op, &instruction.operands[..])
            {
                layouts.insert(id, &**result_layout);
                if !layouts.contains_key(operand) {
                    layouts.insert(operand, &**operand_layout);
                }
            }
        }
        Self { computation, computations, instructions, layouts }
    }

    fn body(&self, f: &mut Formatter<'_>, annotate: Annotation) -> fmt::Result {
        for (id, instruction) in self.computation.iter() {
            let keyword = if id == self.computation.root() { "ROOT " } else { "" };
            write!(f, "  {keyword}{} = ", self.instructions.of(id))?;
            self.shape(f, id, instruction)?;
            let is_call = custom_call::target_for(&instruction.op).is_some();
            write!(f, " {}(", if is_call { "custom-call" } else { instruction.op.opcode() })?;
            self.arguments(f, instruction)?;
            f.write_str(")")?;
            self.attributes(f, instruction)?;
            annotate(f, instruction)?;
            f.write_str("\n")?;
        }
        Ok(())
    }

    fn shape(&self, f: &mut Formatter<'_>, id: InstructionId, instruction: &Instruction) -> fmt::Result {
        match (&instruction.op, self.layouts.get(id)) {
            (Op::CustomCall(call), _) => custom_call::result_shape(f, call, &instruction.shape),
            (_, Some(layout)) if !layout.is_empty() => write!(f, "{}{}", instruction.shape, braces(*layout)),
            _ => instruction.shape.fmt(f),
        }
    }

    fn arguments(&self, f: &mut Formatter<'_>, instruction: &Instruction) -> fmt::Result {
        match (&instruction.op, &instruction.operands[..]) {
            (Op::Parameter(number), _) => number.fmt(f),
            (Op::Constant(literal), _) => Values::all(literal).fmt(f),
            // The operand may be printed with the layout of another `bitcast`, so each gives its own.
            (Op::Bitcast { operand_layout, .. }, &[operand]) if !operand_layout.is_empty() => {
                let shape = &self.computation[operand].shape;
                write!(f, "{shape}{} {}", braces(&**operand_layout), self.instructions.of(operand))
            }
            (_, operands) => operands.iter().map(|&id| self.instructions.of(id)).format(", ").fmt(f),
        }
    }
}

/// `{0,2,1}`
fn braces<I: IntoIterator<Item: Display> + Clone>(items: I) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{{{}}}", items.clone().into_iter().format(",")))
}
