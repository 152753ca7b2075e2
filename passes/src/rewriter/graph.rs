//! A computation that is being built, and its values.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use hlolift_ir::{Computation, ComputationId, Error, Instruction, InstructionId, Op, Result, Shape, Target};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::scalars::Scalars;
use super::{Known, Rewriter};
use crate::query::{calls, is_dynamic_array, is_static_array};
use crate::simplify;

pub(crate) struct Graph<'r> {
    pub rewriter: &'r Rewriter<'r>,
    /// The values so far, by hash.
    pub seen: RefCell<FxHashMap<u64, Value<'r>>>,
    /// How many rules or searches are under way, each inside the last.
    depth: Cell<usize>,
    pub(super) name: Arc<str>,
    pub(super) nodes: RefCell<Vec<Value<'r>>>,
    pub(super) scalars: RefCell<Scalars<'r>>,
    /// The instruction that is being rewritten.
    source: Cell<&'r Instruction>,
    is_entry: bool,
    has_changed: Cell<bool>,
    has_dynamic_sizes: Cell<bool>,
}

/// The result of an instruction. The one that a rule is given is a candidate, and no part of the graph yet.
#[derive(Clone, Copy)]
pub(crate) struct Value<'r>(pub(super) &'r Node<'r>);

pub(crate) struct Node<'r> {
    pub op: &'r Op,
    pub operands: &'r [Value<'r>],
    pub shape: &'r Shape,
    pub graph: &'r Graph<'r>,
    /// The instruction that it is a copy of, or was made for.
    pub source: &'r Instruction,
    position: Cell<usize>,
    pub(super) is_static: bool,
    /// Its shape, with a formula for every size. Those that no argument decides have names of the rewriter's own.
    pub(super) exact: Cell<&'r Shape>,
    pub(super) fits: OnceCell<bool>,
    pub(super) known: OnceCell<Option<Known>>,
    pub(super) replacement: Cell<Option<Value<'r>>>,
}

impl<'r> Graph<'r> {
    pub(super) fn new(rewriter: &'r Rewriter<'r>, name: Arc<str>, source: &'r Instruction, is_entry: bool) -> &'r Self {
        let (seen, depth, nodes, scalars, has_changed, has_dynamic_sizes) = Default::default();
        let source = source.into();
        let graph =
            Self { rewriter, seen, depth, name, nodes, scalars, source, is_entry, has_changed, has_dynamic_sizes };
        rewriter.arenas.graphs.alloc(graph)
    }

    pub fn has_changed(&self) -> bool {
        self.has_changed.get()
    }

    /// Whether some array so far has a dynamic size, which a later instruction may check.
    pub fn has_dynamic_sizes(&self) -> bool {
        self.has_dynamic_sizes.get()
    }

    /// The values from a position on, operands before users.
    pub fn values_from(&self, position: usize) -> Vec<Value<'r>> {
        self.nodes.borrow()[position..].to_vec()
    }

    /// The instruction that new ones get their origin from.
    pub fn source(&self) -> &'r Instruction {
        self.source.get()
    }

    /// Gives what `build` makes the origin of `source`.
    pub fn on_behalf_of<T>(&self, source: &'r Instruction, build: impl FnOnce() -> T) -> T {
        let outer = self.source.replace(source);
        let built = build();
        self.source.set(outer);
        built
    }

    /// Runs `search` unless `limit` others are under way. That bounds the stack, and the work for one instruction.
    pub fn nested<T>(&self, limit: usize, search: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let found = (depth < limit).then(search).flatten();
        self.depth.set(depth);
        found
    }

    /// Fails the pass, in the name of the instruction that is being rewritten.
    pub fn refuse(&self, error: Error) {
        self.rewriter.fail(self.source().origin.blame(error));
    }

    /// Adds the instructions of a computation on the given arguments, and returns its result.
    pub fn splice(&'r self, old: &'r Computation, arguments: &[Value<'r>]) -> Value<'r> {
        self.splice_with(old, arguments, |_, _| None)
    }

    /// Like [`Self::splice`], with a rule that is also told the old id. Without arguments the parameters are copied.
    pub fn splice_with(
        &'r self,
        old: &'r Computation,
        arguments: &[Value<'r>],
        mut rule: impl FnMut(InstructionId, Value<'r>) -> Option<Value<'r>>,
    ) -> Value<'r> {
        let mut values = SecondaryMap::with_capacity(old.order().len());
        // Whether some value has a more exact shape than it had, so that shapes must be inferred anew.
        let mut is_refined = false;
        for (id, instruction @ Instruction { op, shape, .. }) in old.iter() {
            if self.rewriter.has_failed() {
                return self.push(self.candidate(&Op::Tuple, [], old.result_shape()));
            }
            let value = match *op {
                Op::Parameter(number) if number < arguments.len() => arguments[number].declare(shape),
                _ => self.on_behalf_of(instruction, || {
                    let node = self.candidate(op, instruction.operands.iter().map(|&operand| values[operand]), shape);
                    match rule(id, node) {
                        Some(value) => self.fired(value),
                        None if is_refined => node.with(op.clone(), node.operands),
                        None => self.settle(node),
                    }
                }),
            };
            is_refined |= !std::ptr::eq(value.shape, shape) && !is_static_array(shape) && value.shape != shape;
            values.insert(id, value);
        }
        values[old.root()]
    }

    /// Adds a copy of an instruction of another computation, on operands of the same shapes.
    pub fn copy(&'r self, instruction: &'r Instruction, operands: &[Value<'r>]) -> Value<'r> {
        let Instruction { op, shape, .. } = instruction;
        self.on_behalf_of(instruction, || self.settle(self.candidate(op, operands.iter().copied(), shape)))
    }

    /// Adds an instruction whose operands decide its shape.
    pub fn add(&'r self, op: Op, operands: &[Value<'r>]) -> Value<'r> {
        self.add_inferred(op, operands, None)
    }

    /// Adds an instruction with a declared shape.
    pub fn add_shaped(&'r self, op: Op, operands: &[Value<'r>], shape: impl Into<Shape>) -> Value<'r> {
        self.add_inferred(op, operands, Some(shape.into()))
    }

    /// Adds an instruction whose shape is known to be right.
    pub fn add_unchecked(&'r self, op: Op, operands: &[Value<'r>], shape: Shape) -> Value<'r> {
        let arenas = &self.rewriter.arenas;
        self.settle(self.candidate(arenas.ops.alloc(op), operands.iter().copied(), arenas.shapes.alloc(shape)))
    }

    /// The shape that an instruction would have.
    pub fn infer(&self, op: &Op, operands: &[Value<'r>], declared: Option<&Shape>) -> Result<Shape> {
        let shapes: SmallVec<[&Shape; 4]> = operands.iter().map(|operand| operand.shape).collect();
        hlolift_ir::infer(&self.rewriter.module(), op, &shapes, declared)
    }

    /// Adds a computation to the module. `build` gets its graph and its parameters, and gives its root.
    pub fn computation(
        &'r self,
        name: &str,
        parameters: &[Shape],
        build: impl FnOnce(&'r Self, &[Value<'r>]) -> Value<'r>,
    ) -> ComputationId {
        let graph = Self::new(self.rewriter, name.into(), self.source(), false);
        let parameter =
            |(number, shape): (usize, &Shape)| graph.add_unchecked(Op::Parameter(number), &[], shape.clone());
        self.rewriter.add(build(graph, &parameters.iter().enumerate().map(parameter).collect::<Vec<_>>()))
    }

    fn add_inferred(&'r self, op: Op, operands: &[Value<'r>], declared: Option<Shape>) -> Value<'r> {
        let shape = self.infer(&op, operands, declared.as_ref()).unwrap_or_else(|error| {
            self.refuse(error);
            declared.unwrap_or_else(|| operands[0].shape.clone())
        });
        self.add_unchecked(op, operands, shape)
    }

    fn candidate(&'r self, op: &'r Op, operands: impl IntoIterator<Item = Value<'r>>, shape: &'r Shape) -> Value<'r> {
        let arenas = &self.rewriter.arenas;
        let (operands, is_static) = (&*arenas.operands.alloc_extend(operands), is_static_array(shape));
        let (source, exact, (position, fits, known, replacement)) = (self.source(), shape.into(), Default::default());
        let node =
            Node { op, operands, shape, graph: self, source, position, is_static, exact, fits, known, replacement };
        Value(arenas.nodes.alloc(node))
    }

    /// The value of a candidate: a simpler one, an earlier one, or itself.
    fn settle(&'r self, node: Value<'r>) -> Value<'r> {
        simplify::apply(node).map_or_else(|| self.push(node), |value| self.fired(value))
    }

    fn push(&'r self, node: Value<'r>) -> Value<'r> {
        node.position.set(self.nodes.borrow().len());
        self.nodes.borrow_mut().push(node);
        self.has_dynamic_sizes.update(|it| it || !node.is_static && is_dynamic_array(node.shape));
        if !node.is_static && self.has_dynamic_sizes() {
            self.name_sizes(node);
        }
        if self.is_entry && calls(node.op, Target::Assertion) {
            node.operands[0].assume();
        }
        node
    }

    fn fired(&self, value: Value<'r>) -> Value<'r> {
        self.has_changed.set(true);
        value
    }
}

impl<'r> Value<'r> {
    /// Its place in its graph, which is after those of its operands.
    pub fn position(self) -> usize {
        self.position.get()
    }

    /// Has all its users take another value, which must not depend on them, once the graph is finished.
    pub fn replace_by(self, other: Self) {
        if other != self {
            self.replacement.set(Some(self.graph.fired(other)));
        }
    }
}

impl<'r> Deref for Value<'r> {
    type Target = Node<'r>;

    fn deref(&self) -> &Node<'r> {
        self.0
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.position().hash(hasher);
    }
}
