//! A drawing of a module, in the DOT language of Graphviz.

use std::fmt::{self, Write};

use slotmap::Key;

use crate::{Computation, ComputationId, InstructionId, Module};

impl Module {
    /// The module in Graphviz's DOT language: a box for each computation, a node for each instruction,
    /// and a dashed edge from the root of a computation to each instruction that calls it.
    pub fn dot(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            writeln!(f, "digraph \"{}\" {{\n  node [shape=box, fontname=monospace];", Escaped(&self.name))?;
            self.iter().try_for_each(|(id, computation)| cluster(f, id, computation))?;
            for (id, computation) in self.iter() {
                for (user, instruction) in computation.iter() {
                    let user = Node(id, user);
                    for &operand in &instruction.operands {
                        writeln!(f, "  {} -> {user};", Node(id, operand))?;
                    }
                    for callee in instruction.op.computations() {
                        writeln!(f, "  {} -> {user} [style=dashed];", Node(callee, self[callee].root()))?;
                    }
                }
            }
            writeln!(f, "}}")
        })
    }
}

fn cluster(f: &mut fmt::Formatter<'_>, id: ComputationId, computation: &Computation) -> fmt::Result {
    writeln!(f, "  subgraph cluster_{:?} {{\n    label=\"{}\";", id.data(), Escaped(&computation.name))?;
    for (node, instruction) in computation.iter() {
        let (name, opcode) = (Escaped(&instruction.origin.name), instruction.op.opcode());
        let shape = instruction.shape.to_string();
        let style = if node == computation.root() { ", style=bold" } else { "" };
        writeln!(f, "    {} [label=\"{name} = {opcode}\\n{}\"{style}];", Node(id, node), Escaped(&shape))?;
    }
    writeln!(f, "  }}")
}

/// The identifier of a node. It holds no text of the user's.
struct Node(ComputationId, InstructionId);

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "c{:?}_i{:?}", self.0.data(), self.1.data())
    }
}

/// Text that stays text between double quotes.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '"' | '\\' => write!(f, "\\{character}"),
            '&' => f.write_str("&amp;"),
            _ if character.is_control() => f.write_char(' '),
            _ => f.write_char(character),
        })
    }
}
