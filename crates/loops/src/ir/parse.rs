//! Reads the text form of a program, so that a test can start at any step.
//!
//! ```text
//! arena 0 slots 0 vectors 128
//! buffer arg0: 256                            the bytes, or `?` if they are dynamic
//! buffer b1: 64 in arena at 0                 a temporary also has a home
//!
//! cold f0 "main" {
//!   define b1, 64
//!   for v0 in 16, v1: f32x4 = <0.0_f32; 4> {  `16?` if there may be no iteration
//!     v2: i64 = shift_left v0, 4
//!     v3: i64 = add &arg0, v2
//!     v4: f32x4 = load.f32 arg0[v3]
//!     v5: f32x4 = add v1, v4
//!     yield v5
//!   } -> v6: f32x4
//!   store.f32 b1[16], v6
//! }
//! ```
//!
//! The text leaves out the contents of constants, the host's calls, the names of loops, the origins of checks, and
//! what follows from the rest, such as the cells.

use std::str::FromStr;

use hlolift_ir::{Error, ErrorKind, Origin};
use hlolift_runtime::abi::Routine;
use logos::Logos;
use rustc_hash::FxHashMap;

use crate::{
    Address, Argument, BlockId, Branch, BufferId, Carried, Counter, Definition, Failure, FunctionId, Home, Kind, Loop,
    Node, Parallel, Program, Statement, Storage, Type, Value,
};

#[derive(Logos)]
#[logos(skip r"\s+")]
enum Token {
    #[regex(r#"[a-zA-Z0-9_.-]+|"([^"\\]|\\.)*"|->|[\[\]{}<>,:;=&?+]"#)]
    Any,
}

impl FromStr for Program {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let tokens = Token::lexer(text).spanned().map(|(_, span)| (&text[span.clone()], span.start)).collect();
        let (program, values, buffers, position) = Default::default();
        let mut parser = Parser { tokens, position, program, values, buffers };
        if parser.program().is_some() {
            return Ok(parser.program);
        }
        let (token, offset) = parser.tokens.get(parser.position.saturating_sub(1)).copied().unwrap_or(("", text.len()));
        Err(Error::invalid(format!(
            "unexpected `{token}` in line {} of the loops",
            1 + text[..offset].matches('\n').count()
        )))
    }
}

/// Each method gives `None` if the last token that it took is wrong.
struct Parser<'a> {
    tokens: Vec<(&'a str, usize)>,
    position: usize,
    program: Program,
    values: FxHashMap<&'a str, Value>,
    buffers: FxHashMap<&'a str, BufferId>,
}

impl<'a> Parser<'a> {
    fn program(&mut self) -> Option<()> {
        (self.program.arena_bytes, self.program.slots) = (self.after("arena")?.word()?, self.after("slots")?.word()?);
        self.program.target.vector_bits = self.after("vectors")?.word()?;
        while self.eat("buffer") {
            let (name, bytes) = (self.next()?, if self.after(":")?.eat("?") { None } else { Some(self.word()?) });
            let (home, offset) = match numbered(name)? {
                ("arg", position) => (Home::Argument(position), 0),
                ("out", position) => (Home::Result(position), 0),
                ("constant", position) => (Home::Constant(position), 0),
                _ => match (self.after("in")?.next()?, self.after("at")?.word()?) {
                    ("arena", offset) => (Home::Arena, offset),
                    ("slot", slot) => (Home::Slot(slot), 0),
                    ("scratch", offset) => (Home::Scratch, offset),
                    ("dynamic_scratch", offset) => (Home::DynamicScratch, offset),
                    _ => return None,
                },
            };
            let buffer = self.program.add_buffer(home, bytes);
            self.program[buffer].offset = offset;
            self.buffers.insert(name, buffer);
        }
        while self.peek().is_some() || self.program.functions.is_empty() {
            let is_hot = self.eat("hot") || self.after("cold").map(|_| false)?;
            (self.function()?.position() == self.program.functions.len()).then_some(())?;
            let name = self.string()?;
            let task = if self.eat("task") { Some((self.value()?, self.after("scratch")?.word()?)) } else { None };
            let body = self.block()?.0;
            let id = self.program.add_function(&name, body);
            let function = &mut self.program[id];
            (function.is_hot, function.task, function.scratch_bytes) =
                (is_hot, task.map(|it| it.0), task.map_or(0, |it| it.1));
        }
        Some(())
    }

    /// A block, and what it yields.
    fn block(&mut self) -> Option<(BlockId, Vec<Value>)> {
        let block = self.after("{")?.program.add_block();
        while !matches!(self.peek(), Some("}" | "yield")) {
            let statement = self.statement()?;
            self.program[block].push(statement);
        }
        let yielded = if self.eat("yield") { self.list(Self::value)? } else { Vec::new() };
        self.after("}").map(|_| (block, yielded))
    }

    fn statement(&mut self) -> Option<Statement> {
        let word = self.next()?;
        Some(match word.split_once('.').unwrap_or((word, "")) {
            ("define", _) => Statement::Define { buffer: self.buffer()?, bytes: self.after(",")?.value()? },
            ("store", how) => {
                Statement::Store { storage: storage(how)?, address: self.address()?, value: self.after(",")?.value()? }
            }
            ("copy" | "refill", _) => {
                let (to, from, bytes) = (self.buffer()?, self.after(",")?.buffer()?, self.after(",")?.value()?);
                Statement::Copy { to, from, bytes, defines: word == "copy" }
            }
            ("call", _) => {
                let symbol = self.next()?;
                let routine = Routine::all().find(|routine| routine.symbol() == symbol)?;
                Statement::Call { routine, arguments: self.list(Self::argument)? }
            }
            ("check", _) => {
                let (message, origin) = (self.string()?, Origin { name: "check".into(), span: None });
                let (failure, mut values) = (self.program.failures.len(), self.list(Self::value)?);
                self.program.failures.push(Failure { kind: ErrorKind::Invalid, origin, message });
                Statement::Check { condition: values.remove(0), failure, values }
            }
            ("poll", _) => Statement::Poll,
            ("result_size", _) => Statement::ResultSize {
                result: self.word()?,
                axis: self.after(",")?.word()?,
                size: self.after(",")?.value()?,
            },
            ("exit_unless", _) => Statement::ExitUnless(self.value()?),
            ("loop", _) => self.looped(None)?,
            ("for", _) => {
                let counter =
                    Counter { variable: self.value()?, count: self.after("in")?.value()?, may_be_empty: self.eat("?") };
                self.looped(Some(counter))?
            }
            ("if", _) => {
                let (is_likely, condition, arms) =
                    (self.eat("likely"), self.value()?, [self.block()?, self.after("else")?.block()?]);
                Statement::Branch(Box::new(Branch { condition, arms, results: self.results()?, is_likely }))
            }
            ("parallel", _) => {
                let (function, tasks, dynamic_scratch) =
                    (self.function()?, self.after(",")?.value()?, self.after(",")?.value()?);
                Statement::Parallel(Box::new(Parallel { function, tasks, dynamic_scratch }))
            }
            ("invoke", _) => Statement::Invoke(self.function()?),
            _ => {
                self.position -= 1;
                let value = self.binding()?;
                self.program[value].node = self.after("=")?.node()?;
                Statement::Let(value)
            }
        })
    }

    fn looped(&mut self, counter: Option<Counter>) -> Option<Statement> {
        let state =
            if self.eat(",") { self.list(|it| Some((it.binding()?, it.after("=")?.value()?)))? } else { Vec::new() };
        let ((body, next), results) = (self.block()?, self.results()?);
        (next.len() == state.len() && results.len() == state.len()).then_some(())?;
        let carried = itertools::izip!(state, next, results);
        let carried =
            carried.map(|((current, initial), next, result)| Carried { initial, current, next, result }).collect();
        Some(Statement::Loop(Box::new(Loop { name: "loop".into(), counter, carried, body })))
    }

    fn results(&mut self) -> Option<Vec<Value>> {
        if self.eat("->") { self.list(Self::binding) } else { Some(Vec::new()) }
    }

    fn argument(&mut self) -> Option<Argument> {
        match () {
            () if self.eat("in") => self.address().map(Argument::Input),
            () if self.eat("out") => self.address().map(Argument::Output),
            () => self.value().map(Argument::Word),
        }
    }

    fn node(&mut self) -> Option<Node> {
        if matches!(self.peek()?, "<" | "&") {
            return self.literal().map(|it| it.node);
        }
        let word = self.next()?;
        let (name, detail) = word.split_once('.').unwrap_or((word, ""));
        match name {
            "load" => {
                return Some(Node::Load {
                    storage: storage(detail)?,
                    address: self.address()?,
                    version: (0, BlockId::new(0)),
                });
            }
            "gather" => {
                return Some(Node::Gather {
                    address: self.address()?,
                    offsets: self.after(",")?.value()?,
                    version: (0, BlockId::new(0)),
                });
            }
            "argument_size" => {
                return Some(Node::ArgumentSize { argument: self.word()?, axis: self.after(",")?.word()? });
            }
            _ => {}
        }
        Some(match (name, &self.list(Self::value)?[..]) {
            ("refined", &[a]) => Node::Refined(a),
            ("all", &[a]) => Node::All(a),
            ("lookup", &[a, b]) => Node::Lookup(a, b),
            ("extract", &[a]) => Node::Extract(a, detail.parse().ok()?),
            ("cast", &[a]) => Node::Cast(detail.parse().ok()?, a),
            ("math", &[a, ref b @ ..]) if b.len() < 2 => Node::Math(detail.parse().ok()?, a, b.first().copied()),
            ("select", &[a, b, c]) => Node::Select(a, b, c),
            ("multiply_add", &[a, b, c]) => Node::MultiplyAdd(a, b, c),
            ("fused_multiply_add", &[a, b, c]) => Node::FusedMultiplyAdd(a, b, c),
            (_, &[a]) => Node::Unary(name.parse().ok()?, a),
            (_, &[a, b]) if let Ok(relation) = name.parse() => Node::Compare(relation, a, b),
            (_, &[a, b]) => Node::Binary(name.parse().ok()?, a, b),
            _ => return None,
        })
    }

    fn binding(&mut self) -> Option<Value> {
        let value = self.value().filter(|&value| self.program[value].node == Node::Bound)?;
        let ty = self.after(":")?.next()?;
        let (kind, lanes) = ty.split_once('x').unwrap_or((ty, "1"));
        self.program[value].ty = Type { kind: kind.parse().ok()?, lanes: lanes.parse().ok()? };
        Some(value)
    }

    /// A name may come before its binding, which may be in a later function.
    fn value(&mut self) -> Option<Value> {
        if !self.peek()?.starts_with('v') {
            return self.literal().map(|it| self.program.add_value(it.node, it.ty));
        }
        let name = self.next()?;
        Some(*self.values.entry(name).or_insert_with(|| self.program.add_value(Node::Bound, Kind::I64.into())))
    }

    fn literal(&mut self) -> Option<Definition> {
        let (node, ty) = match self.next()? {
            "&" => (Node::Base(self.buffer()?), Kind::I64.into()),
            "<" => {
                let lanes = self.list(Self::value)?;
                let count = if self.eat(";") { Some(self.word()?) } else { None };
                let ty =
                    Type { lanes: count.or(lanes.len().try_into().ok())?, ..self.after(">")?.program[lanes[0]].ty };
                (if count.is_some() { Node::Splat(lanes[0]) } else { Node::Pack(lanes.into()) }, ty)
            }
            word => constant(word).map(|(bits, kind)| (Node::Constant(bits), kind.into()))?,
        };
        Some(Definition { node, ty })
    }

    fn address(&mut self) -> Option<Address> {
        let buffer = self.buffer()?;
        let (pointer, displacement) = match self.after("[")?.peek()?.starts_with('v') {
            true => (self.value()?, if self.eat("+") { self.word()? } else { 0 }),
            false => (self.program.add_value(Node::Base(buffer), Kind::I64.into()), self.word()?),
        };
        self.after("]").map(|_| Address { buffer, pointer, displacement })
    }

    fn buffer(&mut self) -> Option<BufferId> {
        self.next().and_then(|name| self.buffers.get(name).copied())
    }

    fn function(&mut self) -> Option<FunctionId> {
        numbered(self.next()?).filter(|it| it.0 == "f").map(|it| FunctionId::new(it.1))
    }

    fn string(&mut self) -> Option<String> {
        Some(self.next()?.strip_prefix('"')?.strip_suffix('"')?.replace("\\\"", "\""))
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn word<T: FromStr>(&mut self) -> Option<T> {
        self.next()?.parse().ok()
    }

    fn after(&mut self, token: &str) -> Option<&mut Self> {
        (self.next()? == token).then_some(self)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == Some(token) && self.next().is_some()
    }

    fn peek(&self) -> Option<&'a str> {
        self.tokens.get(self.position).map(|token| token.0)
    }

    fn next(&mut self) -> Option<&'a str> {
        let token = self.peek();
        self.position += 1;
        token
    }
}

fn numbered(name: &str) -> Option<(&str, usize)> {
    let prefix = name.trim_end_matches(|it: char| it.is_ascii_digit());
    Some((prefix, name[prefix.len()..].parse().ok()?))
}

fn storage(name: &str) -> Option<Storage> {
    match numbered(name) {
        Some((sign @ ("s" | "u"), bits @ (8 | 16))) => {
            Some(Storage::Narrow { bytes: bits as u8 / 8, signed: sign == "s" })
        }
        _ => name.parse().ok().map(Storage::Plain),
    }
}

fn constant(word: &str) -> Option<(i64, Kind)> {
    let (number, kind) = word.split_once('_').unwrap_or((word, "i64"));
    let kind = kind.parse().ok()?;
    let bits = match kind {
        _ if let Ok(truth) = number.parse::<bool>() => return Some((truth.into(), Kind::Bool)),
        _ if let Some(hex) = number.strip_prefix("0x") => u64::from_str_radix(hex, 16).ok()? as i64,
        Kind::F32 => number.parse::<f32>().ok()?.to_bits().into(),
        Kind::F64 => number.parse::<f64>().ok()?.to_bits() as i64,
        _ => number.parse().ok()?,
    };
    Some((bits, kind))
}
