//! Gives work on narrow integers lanes of 8 or 16 bits, so that it fills its registers.
//!
//! The lowering computes every integer of up to 32 bits as an `I32`. Vectors that are computed from one another form a
//! *web*, and all of a web get the narrowest kind that [each of them can have](Widths). So only loads and stores convert.
//!
//! ```text
//! v0: i32x64 = load.u8 arg0[0]                 v0: i8x64 = load.u8 arg0[0]
//! v1: i32x64 = add v0, <200_i32; 64>           v1: i8x64 = add v0, <-56_i8; 64>
//! v2: i32x64 = and v1, <255_i32; 64>    ==>    v2: i8x64 = refined v1
//! v3: i32x64 = max v0, v2                      v3: i8x64 = max_unsigned v0, v2
//! store.u8 out0[0], v3                         store.u8 out0[0], v3
//! ```

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dead_code;
use crate::build::{Form, Range, Widths, kind_for};
use crate::{Binary, BlockId, FunctionId, Kind, Node, Program, Statement, Type, Value};

pub(super) fn lanes(program: &mut Program, ranges: &[Range]) {
    if !program.target.is_wide() {
        return;
    }
    let (body, range) = (program[FunctionId::ENTRY].body, |value: Value| ranges[value.position()]);
    let (widths, sets) = (Widths { program, range: &range }, UnionFind::new(program.values.len()));
    let mut webs = Webs { widths, sets, needs: Vec::new(), read_whole: FxHashSet::default() };
    webs.add_block(body);
    let changes = webs.changes();
    let has_changes = !changes.is_empty();
    Shrinker { program, changes, statements: Vec::new() }.block(body);
    if has_changes {
        dead_code::remove(program);
    }
}

struct Webs<'a> {
    widths: Widths<'a>,
    sets: UnionFind<usize>,
    /// Each member of a web, with a kind that it needs at least. A lane that is taken out of a member is one too.
    needs: Vec<(Value, Kind)>,
    /// The lanes that are not only put into vectors again.
    read_whole: FxHashSet<Value>,
}

impl Webs<'_> {
    fn is_member(&self, value: Value) -> bool {
        let program = self.widths.program;
        (program[value].ty.lanes > 1 || matches!(program[value].node, Node::Extract(..)))
            && !program.is_immediate(value)
    }

    fn join(&mut self, a: Value, b: Value) {
        if self.is_member(a) && self.is_member(b) {
            self.sets.union(a.position(), b.position());
        }
    }

    fn add_block(&mut self, block: BlockId) {
        let program = self.widths.program;
        for statement in &program[block] {
            program.bindings(statement, |value| {
                self.needs.extend(self.is_member(value).then(|| (value, self.widths.least(value))));
            });
            let moves_lanes =
                matches!(statement, Statement::Let(it) if matches!(program[*it].node, Node::Pack(_) | Node::Splat(_)));
            program.uses(statement, |operand| match *statement {
                _ if !self.is_member(operand) => {}
                _ if program[operand].ty.lanes == 1 && !moves_lanes => {
                    self.read_whole.insert(operand);
                    self.needs.push((operand, self.widths.holding(operand)));
                }
                Statement::Let(value) if self.is_member(value) => self.join(value, operand),
                Statement::Store { storage, .. } => self.needs.push((operand, kind_for(storage.bytes()))),
                Statement::Loop(_) | Statement::Branch(_) => {}
                _ => self.needs.push((operand, Kind::I32)),
            });
            match statement {
                Statement::Loop(looped) => {
                    for it in &looped.carried {
                        [it.initial, it.next, it.result].into_iter().for_each(|other| self.join(it.current, other));
                    }
                }
                Statement::Branch(branch) => {
                    for (&result, &value) in branch.arms.iter().flat_map(|arm| branch.results.iter().zip(&arm.1)) {
                        self.join(result, value);
                    }
                }
                _ => {}
            }
            program.children(statement).for_each(|child| self.add_block(child));
        }
    }

    /// The new kind and form of each value that changes. A web that fits single registers has nothing to gain.
    fn changes(mut self) -> FxHashMap<Value, (Kind, Form)> {
        let (program, mut webs) = (self.widths.program, FxHashMap::default());
        for &(value, need) in &self.needs {
            let (kind, is_long) = webs.entry(self.sets.find_mut(value.position())).or_insert((Kind::I8, false));
            *kind = std::cmp::max_by_key(*kind, need, |kind| kind.bits());
            *is_long |= program.target.registers_of(program[value].ty) > 1;
        }
        let change = |&(value, _): &(Value, Kind)| {
            let (kind, is_long) = webs[&self.sets.find(value.position())];
            (kind.is_small() && is_long).then_some(())?;
            let has_sign = self.read_whole.contains(&value) && !self.widths.fit(&[value], kind, false);
            let form = self.widths.form(value, kind).expect("what a narrow kind can do, a wider one can");
            (has_sign || program[value].ty.lanes > 1).then_some((value, (kind, form)))
        };
        self.needs.iter().filter_map(change).collect()
    }
}

struct Shrinker<'a> {
    program: &'a mut Program,
    changes: FxHashMap<Value, (Kind, Form)>,
    /// The new statements of the current block.
    statements: Vec<Statement>,
}

impl Shrinker<'_> {
    fn block(&mut self, block: BlockId) {
        let outer = std::mem::take(&mut self.statements);
        for mut statement in std::mem::take(&mut self.program[block]) {
            self.statement(&mut statement);
            self.program.children(&statement).for_each(|child| self.block(child));
            self.statements.push(statement);
        }
        self.program[block] = std::mem::replace(&mut self.statements, outer);
    }

    fn statement(&mut self, statement: &mut Statement) {
        match statement {
            Statement::Let(value) if let Some((kind, form)) = self.changes.remove(value) => {
                self.define(*value, kind, form)
            }
            Statement::Store { storage, value, .. } if self.program.is_immediate(*value) => {
                let kind = kind_for(storage.bytes());
                if kind.is_small() && self.program.target.registers_of(self.program[*value].ty) > 1 {
                    self.retype(value, kind);
                }
            }
            Statement::Loop(looped) => {
                for it in &mut looped.carried {
                    self.retype_with(it.current, [&mut it.current, &mut it.result, &mut it.initial, &mut it.next]);
                }
            }
            Statement::Branch(branch) => {
                let [(_, yes), (_, no)] = &mut branch.arms;
                for (result, yes, no) in itertools::izip!(&mut branch.results, yes, no) {
                    self.retype_with(*result, [result, yes, no]);
                }
            }
            _ => {}
        }
    }

    fn define(&mut self, value: Value, mut kind: Kind, mut form: Form) {
        if let Form::Node(lane @ Node::Extract(..)) = form {
            let (x, count) = (self.add(lane, Kind::I32.into()), i64::from(32 - kind.bits()));
            (kind, form) = (Kind::I32, Form::Shifts { x, left: count, right: (Binary::ShiftRight, count) });
        }
        self.program[value].ty.kind = kind;
        let mut node = match form {
            Form::Node(node) => node,
            Form::Shifts { x, left, right: (_, 0) } => self.shift(Binary::ShiftLeft, x, left, kind),
            Form::Shifts { x, left: 0, right: (op, right) } => self.shift(op, x, right, kind),
            Form::Shifts { x, left, right: (op, right) } => {
                let raised = self.shift(Binary::ShiftLeft, x, left, kind);
                let raised = self.add(raised, self.program[value].ty);
                self.shift(op, raised, right, kind)
            }
        };
        match &mut node {
            Node::Refined(a) | Node::Unary(_, a) => self.retype(a, kind),
            Node::Binary(_, a, b) | Node::Compare(_, a, b) => [a, b].into_iter().for_each(|it| self.retype(it, kind)),
            Node::Select(a, b, c) => [a, b, c].into_iter().for_each(|it| self.retype(it, kind)),
            _ => {}
        }
        self.program[value].node = node;
    }

    fn shift(&mut self, op: Binary, mut x: Value, count: i64, kind: Kind) -> Node {
        self.retype(&mut x, kind);
        if count == 0 { Node::Refined(x) } else { Node::Binary(op, x, self.add(Node::Constant(count), kind.into())) }
    }

    fn add(&mut self, node: Node, ty: Type) -> Value {
        let value = self.program.add_value(node, ty);
        self.statements.extend((!self.program.is_immediate(value)).then_some(Statement::Let(value)));
        value
    }

    /// Gives the values that meet in a loop or after a branch the new kind of one of them, if it has one.
    fn retype_with<const N: usize>(&mut self, bound: Value, values: [&mut Value; N]) {
        if let Some((kind, _)) = self.changes.remove(&bound) {
            values.into_iter().for_each(|value| self.retype(value, kind));
        }
    }

    /// Gives a member of a web its kind. A constant may be in other webs too, so a new one takes its place.
    fn retype(&mut self, value: &mut Value, kind: Kind) {
        let (mut node, old) = (self.program[*value].node.clone(), self.program[*value].ty);
        match &mut node {
            _ if !self.program.is_immediate(*value) => return self.program[*value].ty.kind = kind,
            Node::Constant(bits) if old.kind == Kind::Bool => *bits = -*bits,
            Node::Constant(bits) => *bits = *bits << (64 - kind.bits()) >> (64 - kind.bits()),
            Node::Splat(lane) => self.retype(lane, kind),
            Node::Pack(lanes) => lanes.iter_mut().for_each(|lane| self.retype(lane, kind)),
            _ => unreachable!("an address is in no web"),
        }
        *value = self.program.add_value(node, Type { kind, ..old });
    }
}
