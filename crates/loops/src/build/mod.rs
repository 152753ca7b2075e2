//! Builds loop IR, optimising as it goes.
//!
//! Every pure value is simplified, looked up among those that are in scope, and placed in the outermost
//! block that its operands allow. So the lowering asks for whatever it needs wherever it needs it, and
//! gets constant folding, common subexpressions and loop invariants for nothing.

mod affine;
mod arithmetic;
mod checks;
mod constant;
mod control;
mod division;
mod expand;
mod index;
mod memory;
mod range;
mod sketch;
mod strided;
mod vector;
mod width;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use hlolift_ir::{Literal, Origin};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use affine::Affine;
pub(crate) use control::State;
pub(crate) use index::{Index, Indices, lanes_of};
pub(crate) use memory::{Pointer, SIBLINGS};
pub(crate) use range::Range;
pub(crate) use sketch::{Access, Sketch};
pub(crate) use width::{Form, Widths, kind_for};

use crate::{BlockId, Definition, Function, Kind, Node, Program, Statement, Target, Type, Value};

/// The size of each axis.
pub(crate) type Extents = Vec<Affine>;

pub(crate) struct Builder {
    pub program: Program,
    pub subject: Subject,
    /// The text of the schedules so far, if it is wanted.
    pub schedules: Option<String>,
    /// About how often the code that is being added runs in one call.
    pub frequency: f64,
    /// See [`Options::is_linked`](crate::Options::is_linked).
    pub is_linked: bool,
    /// Whether the math functions that are being added go in line.
    pub expands_math: bool,
    /// The bytes of dynamic scratch memory that the open task has taken.
    dynamic_scratch: Affine,
    /// What is known of each value.
    knowledge: Vec<Knowledge>,
    /// For each block, its position in `scopes` while it is open.
    depths: Vec<Option<u32>>,
    scopes: Vec<Scope>,
    existing: FxHashMap<Definition, Value>,
    /// Expressions that are at least 0 wherever code is being added.
    facts: Vec<Affine>,
    checked: FxHashSet<(Value, BlockId)>,
    /// Sizes that have passed a check, each with the same size in the range that the check gave it.
    checked_sizes: FxHashMap<Affine, Affine>,
    contents: Vec<memory::Contents>,
    tables: FxHashMap<Literal, Pointer>,
    sketch: Option<Sketch>,
    /// The atom that stands for the number of the current sibling, and that number.
    sibling: Option<(Value, i64)>,
}

/// The instruction that code is being added for.
#[derive(Clone)]
pub(crate) struct Subject {
    /// It names loops and failed checks.
    pub origin: Origin,
    /// For messages, if the op is the user's.
    pub opcode: Option<&'static str>,
    /// The number of instructions in its computation.
    pub neighbours: usize,
    /// The number of the kernel that it is part of, in a profile.
    pub kernel: usize,
}

#[derive(Clone, Copy)]
struct Knowledge {
    block: BlockId,
    range: Range,
    /// One bit for each variable of the running sketch that the value depends on.
    varies: u64,
}

/// An open block.
#[derive(Clone, Copy)]
struct Scope {
    block: BlockId,
    /// The outermost scope that a pure value may move to.
    floor: u32,
    /// The outermost scope that a load may move to.
    load_floor: u32,
    in_task: bool,
    /// The number of facts that hold outside it.
    facts: usize,
}

/// What may be hoisted out of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hoist {
    Everything,
    /// The block may not run, or may write what it reads.
    Arithmetic,
    Nothing,
}

impl Builder {
    pub fn new(name: Arc<str>, target: Target) -> Self {
        let body = BlockId::new(0);
        let functions = vec![Function::new(name.clone(), body)];
        Self {
            program: Program { blocks: vec![Vec::new()], functions, target, ..Program::default() },
            subject: Subject { origin: Origin { name, span: None }, opcode: None, neighbours: 0, kernel: 0 },
            schedules: None,
            frequency: 1.0,
            is_linked: false,
            expands_math: false,
            dynamic_scratch: 0.into(),
            checked_sizes: FxHashMap::default(),
            knowledge: Vec::new(),
            depths: vec![Some(0)],
            scopes: vec![Scope { block: body, floor: 0, load_floor: 0, in_task: false, facts: 0 }],
            existing: FxHashMap::default(),
            facts: Vec::new(),
            checked: FxHashSet::default(),
            contents: Vec::new(),
            tables: FxHashMap::default(),
            sketch: None,
            sibling: None,
        }
    }

    pub fn target(&self) -> Target {
        self.program.target
    }

    pub fn ty(&self, value: Value) -> Type {
        self.program[value].ty
    }

    pub fn kind(&self, value: Value) -> Kind {
        self.ty(value).kind
    }

    pub fn node(&self, value: Value) -> &Node {
        &self.program[value].node
    }

    /// The block that statements are being added to.
    pub fn block(&self) -> BlockId {
        self.scope().block
    }

    pub fn is_open(&self, block: BlockId) -> bool {
        self.depths[block.position()].is_some()
    }

    /// Whether code is being added to the body of a parallel loop.
    pub fn in_task(&self) -> bool {
        self.scope().in_task
    }

    pub fn push(&mut self, statement: Statement) {
        let block = self.block();
        self.program[block].push(statement);
    }

    fn scope(&self) -> &Scope {
        self.scopes.last().expect("the entry block stays open")
    }

    fn is_in_scope(&self, value: Value) -> bool {
        self.is_open(self.knowledge[value.position()].block)
    }

    fn depth(&self, value: Value) -> u32 {
        self.depths[self.knowledge[value.position()].block.position()].expect("a value is used only in its scope")
    }

    fn open(&mut self, hoist: Hoist) -> BlockId {
        let (block, outer, depth) = (self.program.add_block(), *self.scope(), self.scopes.len() as u32);
        self.depths.push(Some(depth));
        self.scopes.push(Scope {
            block,
            floor: if hoist == Hoist::Nothing { depth } else { outer.floor },
            load_floor: if hoist == Hoist::Everything { outer.load_floor } else { depth },
            in_task: outer.in_task,
            facts: self.facts.len(),
        });
        block
    }

    fn close(&mut self) {
        let scope = self.scopes.pop().expect("blocks close in the order that they open");
        self.depths[scope.block.position()] = None;
        self.facts.truncate(scope.facts);
    }

    /// A new value of the current block, which the caller's statement binds.
    fn bind(&mut self, node: Node, ty: Type, range: Range) -> Value {
        let mut varies = 0;
        node.operands(|operand| varies |= self.knowledge[operand.position()].varies);
        self.knowledge.push(Knowledge { block: self.block(), range, varies });
        self.program.add_value(node, ty)
    }

    /// A value about which nothing is known, to test how a formula depends on its inputs.
    pub fn unknown(&mut self, ty: Type) -> Value {
        self.bind(Node::Bound, ty, Range::of(ty.kind))
    }

    fn make(&mut self, node: Node, ty: Type) -> Value {
        self.make_within(node, ty, self.scope().floor)
    }

    /// The value of a node that is already simplified, placed no further out than `floor`.
    fn make_within(&mut self, node: Node, ty: Type, floor: u32) -> Value {
        let value = Value::new(self.program.values.len());
        let definition = Definition { node, ty };
        match self.existing.entry(definition.clone()) {
            Entry::Occupied(entry)
                if self.depths[self.knowledge[entry.get().position()].block.position()].is_some() =>
            {
                return *entry.get();
            }
            entry => entry.insert_entry(value),
        };
        let (mut depth, range) = (floor, self.infer_range(&definition));
        definition.node.operands(|operand| depth = depth.max(self.depth(operand)));
        self.bind(definition.node, ty, range);
        let is_immediate = self.program.is_immediate(value);
        let block = self.scopes[if is_immediate { 0 } else { depth as usize }].block;
        self.knowledge[value.position()].block = block;
        if !is_immediate {
            self.program[block].push(Statement::Let(value));
        }
        value
    }
}
