//! The text form of a program, for people and snapshots. Nothing parses it.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::{Address, Argument, BlockId, BufferId, Home, Kind, Node, Program, Statement, Storage, Type, Value};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "arena {} bytes, {} slots", self.arena_bytes, self.slots)?;
        for id in self.functions() {
            let function = &self[id];
            let task = function.task.map(|task| task.to_string()).unwrap_or_default();
            writeln!(f, "\n{} {id} {}({task}) {{", if function.is_hot { "hot" } else { "cold" }, function.name)?;
            self.block(f, function.body, 1)?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.lanes == 1 { self.kind.fmt(f) } else { write!(f, "{}x{}", self.kind, self.lanes) }
    }
}

impl Display for Storage {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Plain(_) => Ok(()),
            Self::Narrow { bytes, signed } => write!(f, ".{}{}", if signed { 's' } else { 'u' }, 8 * bytes),
        }
    }
}

impl Program {
    fn block(&self, f: &mut Formatter<'_>, block: BlockId, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        let show = |value: &Value| self.operand(*value);
        for statement in &self[block] {
            f.write_str(&indent)?;
            match statement {
                Statement::Let(value) => writeln!(f, "{value}: {} = {}", self[*value].ty, self.node(*value))?,
                Statement::Define { buffer, bytes } => writeln!(f, "define {}, {}", self.buffer(*buffer), show(bytes))?,
                Statement::Store { address, storage, value } => {
                    writeln!(f, "store{storage} {}, {}", self.address(address), show(value))?;
                }
                Statement::Copy { to, from, bytes, .. } => {
                    writeln!(f, "copy {} from {}, {}", self.buffer(*to), self.buffer(*from), show(bytes))?;
                }
                Statement::Call { routine, arguments } => {
                    let arguments = arguments.iter().map(|argument| match argument {
                        Argument::Word(value) => show(value),
                        Argument::Input(address) | Argument::Output(address) => self.address(address),
                    });
                    writeln!(f, "call {routine:?} {}", arguments.format(", "))?;
                }
                Statement::Check { condition, failure, .. } => {
                    writeln!(f, "check {}, {:?}", show(condition), self.failures[*failure].message)?;
                }
                Statement::Poll => writeln!(f, "poll")?,
                Statement::ResultSize { result, axis, size } => writeln!(f, "size out{result}.{axis}, {}", show(size))?,
                Statement::ExitUnless(condition) => writeln!(f, "exit unless {}", show(condition))?,
                Statement::Loop(looped) => {
                    match looped.counter {
                        Some(counter) => write!(f, "for {} in {}", counter.variable, show(&counter.count))?,
                        None => write!(f, "loop")?,
                    }
                    looped
                        .carried
                        .iter()
                        .try_for_each(|state| write!(f, ", {} = {}", state.current, show(&state.initial)))?;
                    writeln!(f, " {{")?;
                    self.block(f, looped.body, depth + 1)?;
                    write!(f, "{indent}}}")?;
                    looped
                        .carried
                        .iter()
                        .try_for_each(|state| write!(f, " {} = {}", state.result, show(&state.next)))?;
                    writeln!(f)?;
                }
                Statement::Branch(branch) => {
                    write!(f, "if {}", show(&branch.condition))?;
                    for ((arm, yielded), end) in branch.arms.iter().zip([" else", "\n"]) {
                        writeln!(f, " {{")?;
                        self.block(f, *arm, depth + 1)?;
                        for (result, value) in branch.results.iter().zip(yielded) {
                            writeln!(f, "{indent}  {result} = {}", show(value))?;
                        }
                        write!(f, "{indent}}}{end}")?;
                    }
                }
                Statement::Parallel(parallel) => {
                    writeln!(f, "parallel {}, {}", parallel.function, show(&parallel.tasks))?
                }
                Statement::Invoke(function) => writeln!(f, "invoke {function}")?,
            }
        }
        Ok(())
    }

    fn operand(&self, value: Value) -> String {
        if self.is_immediate(value) { self.node(value) } else { value.to_string() }
    }

    fn node(&self, value: Value) -> String {
        let mut operands = Vec::new();
        self[value].node.operands(|operand| operands.push(self.operand(operand)));
        let operands = operands.join(", ");
        match &self[value].node {
            &Node::Constant(bits) => match self[value].ty.kind {
                Kind::F32 => format!("{:?}", f32::from_bits(bits as u32)),
                Kind::F64 => format!("{:?}", f64::from_bits(bits as u64)),
                _ => bits.to_string(),
            },
            Node::Bound | Node::Refined(_) => operands,
            Node::Base(buffer) => format!("&{buffer}"),
            Node::ArgumentSize { argument, axis } => format!("size arg{argument}.{axis}"),
            Node::Load { address, storage, .. } => format!("load{storage} {}", self.address(address)),
            Node::Unary(op, _) => format!("{op} {operands}"),
            Node::Binary(op, ..) => format!("{op} {operands}"),
            Node::Compare(relation, ..) => format!("{relation} {operands}"),
            Node::Select(..) => format!("select {operands}"),
            Node::MultiplyAdd(..) => format!("multiply_add {operands}"),
            Node::FusedMultiplyAdd(..) => format!("fused_multiply_add {operands}"),
            Node::Cast(cast, _) => format!("cast.{cast} {operands}"),
            Node::Math(function, ..) => format!("{function} {operands}"),
            Node::Splat(_) => format!("<{operands}; {}>", self[value].ty.lanes),
            Node::Pack(_) => format!("<{operands}>"),
            Node::Extract(_, lane) => format!("{operands}.{lane}"),
        }
    }

    fn buffer(&self, id: BufferId) -> String {
        let offset = self[id].offset;
        match self[id].home {
            Home::Arena => format!("arena@{offset}"),
            Home::Slot(slot) => format!("slot{slot}"),
            Home::Scratch | Home::DynamicScratch => format!("scratch@{offset}"),
            Home::Argument(position) => format!("arg{position}"),
            Home::Result(position) => format!("out{position}"),
            Home::Constant(position) => format!("constant{position}"),
        }
    }

    fn address(&self, &Address { buffer, pointer, displacement }: &Address) -> String {
        let place = match (&self[pointer].node, displacement) {
            (Node::Base(_), _) => displacement.to_string(),
            (_, 0) => pointer.to_string(),
            _ => format!("{pointer}{displacement:+}"),
        };
        format!("{}[{place}]", self.buffer(buffer))
    }
}
