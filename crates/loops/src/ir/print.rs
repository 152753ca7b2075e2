//! The text form of a program. [`super::parse`] describes it.

use std::fmt::{self, Display, Formatter};

use indexmap::IndexSet;
use itertools::Itertools;

use crate::{Address, Argument, BlockId, BufferId, Home, Kind, Node, Program, Statement, Storage, Type, Value};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer =
            Printer { program: self, values: IndexSet::new(), buffers: IndexSet::new(), lines: Vec::new() };
        // Until the program is cut into functions, some may be those of tasks that have been removed.
        for id in self.functions() {
            let function = &self[id];
            let task =
                function.task.map(|task| format!(" task {} scratch {}", printer.value(task), function.scratch_bytes));
            let head = format!(
                "\n{} {id} {:?}{} {{",
                if function.is_hot { "hot" } else { "cold" },
                function.name,
                task.unwrap_or_default()
            );
            printer.lines.push(head);
            printer.block(function.body, &[], 1);
            printer.lines.push("}".to_owned());
        }
        writeln!(f, "arena {} slots {} vectors {}", self.arena_bytes, self.slots, self.target.vector_bits)?;
        for id in printer.buffers.clone() {
            let place = match self[id].home {
                Home::Arena => format!(" in arena at {}", self[id].offset),
                Home::Slot(slot) => format!(" in slot at {slot}"),
                Home::Scratch => format!(" in scratch at {}", self[id].offset),
                Home::DynamicScratch => format!(" in dynamic_scratch at {}", self[id].offset),
                Home::Argument(_) | Home::Result(_) | Home::Constant(_) => String::new(),
            };
            let bytes = self[id].bytes.map_or("?".to_owned(), |bytes| bytes.to_string());
            writeln!(f, "buffer {}: {bytes}{place}", printer.buffer(id))?;
        }
        printer.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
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
            Self::Plain(kind) => kind.fmt(f),
            Self::Narrow { bytes, signed } => write!(f, "{}{}", if signed { 's' } else { 'u' }, 8 * bytes),
        }
    }
}

/// Values and buffers are numbered in the order of their first mention.
struct Printer<'a> {
    program: &'a Program,
    values: IndexSet<Value>,
    buffers: IndexSet<BufferId>,
    lines: Vec<String>,
}

impl Printer<'_> {
    fn block(&mut self, block: BlockId, yielded: &[Value], depth: usize) {
        for statement in &self.program[block] {
            let line = self.statement(statement, depth);
            self.line(depth, &line);
        }
        if !yielded.is_empty() {
            let line = format!("yield {}", self.values(yielded));
            self.line(depth, &line);
        }
    }

    fn line(&mut self, depth: usize, text: &str) {
        self.lines.push("  ".repeat(depth) + text);
    }

    /// The last line of a statement. Any others are added.
    fn statement(&mut self, statement: &Statement, depth: usize) -> String {
        match statement {
            Statement::Let(value) => format!("{} = {}", self.binding(*value), self.node(*value)),
            Statement::Define { buffer, bytes } => format!("define {}, {}", self.buffer(*buffer), self.value(*bytes)),
            Statement::Store { address, storage, value } => {
                format!("store.{storage} {}, {}", self.address(address), self.value(*value))
            }
            &Statement::Copy { to, from, bytes, defines } => {
                format!(
                    "{} {}, {}, {}",
                    if defines { "copy" } else { "refill" },
                    self.buffer(to),
                    self.buffer(from),
                    self.value(bytes)
                )
            }
            Statement::Call { routine, arguments } => {
                let argument = |argument: &Argument| match argument {
                    Argument::Word(value) => self.value(*value),
                    Argument::Input(address) => format!("in {}", self.address(address)),
                    Argument::Output(address) => format!("out {}", self.address(address)),
                };
                format!("call {} {}", routine.symbol(), arguments.iter().map(argument).join(", "))
            }
            Statement::Check { condition, failure, values } => {
                format!(
                    "check {:?} {}",
                    self.program.failures[*failure].message,
                    self.values(&[&[*condition], &values[..]].concat())
                )
            }
            Statement::Poll => "poll".to_owned(),
            Statement::ResultSize { result, axis, size } => {
                format!("result_size {result}, {axis}, {}", self.value(*size))
            }
            Statement::ExitUnless(condition) => format!("exit_unless {}", self.value(*condition)),
            Statement::Loop(looped) => {
                let mut head = looped.counter.map_or("loop".to_owned(), |it| {
                    format!(
                        "for {} in {}{}",
                        self.value(it.variable),
                        self.value(it.count),
                        if it.may_be_empty { "?" } else { "" }
                    )
                });
                head.extend(
                    looped
                        .carried
                        .iter()
                        .map(|it| format!(", {} = {}", self.binding(it.current), self.value(it.initial))),
                );
                self.line(depth, &(head + " {"));
                self.block(looped.body, &looped.carried.iter().map(|it| it.next).collect_vec(), depth + 1);
                self.end(looped.carried.iter().map(|it| it.result))
            }
            Statement::Branch(branch) => {
                let heads = [
                    format!("if {}{} {{", if branch.is_likely { "likely " } else { "" }, self.value(branch.condition)),
                    "} else {".to_owned(),
                ];
                for (head, (arm, yielded)) in heads.iter().zip(&branch.arms) {
                    self.line(depth, head);
                    self.block(*arm, yielded, depth + 1);
                }
                self.end(branch.results.iter().copied())
            }
            Statement::Parallel(it) => {
                format!("parallel {}, {}", it.function, self.values(&[it.tasks, it.dynamic_scratch]))
            }
            Statement::Invoke(function) => format!("invoke {function}"),
        }
    }

    fn end(&mut self, results: impl ExactSizeIterator<Item = Value>) -> String {
        if results.len() == 0 {
            "}".to_owned()
        } else {
            format!("}} -> {}", results.map(|it| self.binding(it)).join(", "))
        }
    }

    fn binding(&mut self, value: Value) -> String {
        format!("{}: {}", self.value(value), self.program[value].ty)
    }

    fn value(&mut self, value: Value) -> String {
        if self.program.is_immediate(value) {
            self.node(value)
        } else {
            format!("v{}", self.values.insert_full(value).0)
        }
    }

    fn values(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).join(", ")
    }

    fn node(&mut self, value: Value) -> String {
        let (definition, mut operands) = (&self.program[value], Vec::new());
        definition.node.operands(|operand| operands.push(operand));
        let name = match &definition.node {
            &Node::Constant(bits) => return constant(bits, definition.ty.kind),
            Node::Base(buffer) => return format!("&{}", self.buffer(*buffer)),
            Node::ArgumentSize { argument, axis } => return format!("argument_size {argument}, {axis}"),
            Node::Gather { address, offsets, .. } => {
                return format!("gather {}, {}", self.address(address), self.value(*offsets));
            }
            Node::Load { address, storage, .. } => return format!("load.{storage} {}", self.address(address)),
            Node::Splat(lane) => return format!("<{}; {}>", self.value(*lane), definition.ty.lanes),
            Node::Pack(lanes) => return format!("<{}>", self.values(lanes)),
            Node::Extract(_, lane) => format!("extract.{lane}"),
            Node::Unary(op, _) => op.to_string(),
            Node::Binary(op, ..) => op.to_string(),
            Node::Compare(relation, ..) => relation.to_string(),
            Node::Cast(cast, _) => format!("cast.{cast}"),
            Node::Math(function, ..) => format!("math.{function}"),
            other => <&str>::from(other).to_owned(),
        };
        format!("{name} {}", self.values(&operands))
    }

    fn buffer(&mut self, id: BufferId) -> String {
        match (self.program[id].home, self.buffers.insert_full(id).0) {
            (Home::Argument(position), _) => format!("arg{position}"),
            (Home::Result(position), _) => format!("out{position}"),
            (Home::Constant(position), _) => format!("constant{position}"),
            (_, number) => format!("b{number}"),
        }
    }

    fn address(&mut self, &Address { buffer, pointer, displacement }: &Address) -> String {
        let buffer = self.buffer(buffer);
        match displacement {
            _ if self.program.is_immediate(pointer) => format!("{buffer}[{displacement}]"),
            0 => format!("{buffer}[{}]", self.value(pointer)),
            _ => format!("{buffer}[{} + {displacement}]", self.value(pointer)),
        }
    }
}

fn constant(bits: i64, kind: Kind) -> String {
    match kind {
        Kind::Bool => (bits != 0).to_string(),
        Kind::I64 => bits.to_string(),
        Kind::I8 | Kind::I16 | Kind::I32 => format!("{bits}_{kind}"),
        Kind::F32 if f32::from_bits(bits as u32).is_finite() => format!("{:?}_f32", f32::from_bits(bits as u32)),
        Kind::F64 if f64::from_bits(bits as u64).is_finite() => format!("{:?}_f64", f64::from_bits(bits as u64)),
        Kind::F32 => format!("{:#x}_f32", bits as u32),
        Kind::F64 => format!("{bits:#x}_f64"),
    }
}
