//! Common subexpression elimination, of instructions and of whole computations.

use std::hash::{BuildHasher, Hash, Hasher};

use hlolift_ir::{BinaryOp, Computation, ComputationId, Instruction, InstructionId as Id, Module, Op, Result};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use slotmap::SecondaryMap;

use super::Rules;
use crate::rewriter::Value;

pass! {
    /// Computes each value once, and keeps one of any computations that are the same but for names.
    ///
    /// ```text
    /// p = multiply(a, b)
    /// q = multiply(b, a)       =>     p = multiply(a, b)
    /// ROOT y = add(p, q)              ROOT y = add(p, p)
    /// ```
    pub Cse, "cse", "merges identical instructions and identical computations",
    |module| Rules { cse: true, ..Rules::NONE }.apply(module)
}

/// Whether the operands may swap. `maximum` and `minimum` may not, for the sake of zeros of both signs.
pub(super) fn commutes(op: &Op) -> bool {
    matches!(op, Op::Binary(BinaryOp::Add | BinaryOp::Multiply | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor))
}

/// An equal value of the graph. If there is none, the candidate is remembered.
///
/// Of two whose hashes collide only the later is found again, which costs a repeated instruction.
pub(super) fn earlier(node: Value) -> Option<Value> {
    // A tuple's shape is long, and hardly ever tells two instructions apart.
    let hash = match *node.operands {
        [a, b] if commutes(node.op) => {
            FxBuildHasher.hash_one((node.op, a.position() + b.position(), a.position() ^ b.position()))
        }
        _ => FxBuildHasher.hash_one((node.op, node.operands, node.shape.as_array())),
    };
    let mut seen = node.graph.seen.borrow_mut();
    let known = seen.entry(hash).or_insert(node);
    let is_swapped = || commutes(node.op) && node.operands.iter().rev().eq(known.operands);
    if !((node.operands == known.operands || is_swapped()) && node.op == known.op && node.shape == known.shape) {
        *known = node;
    }
    (*known != node).then_some(*known)
}

/// The same op on the computations that its own are repeats of.
pub(super) fn call_originals(node: Value) -> Option<Value> {
    let aliases = node.graph.rewriter.aliases.borrow();
    if aliases.is_empty() || !node.op.computations().iter().any(|callee| aliases.contains_key(callee)) {
        return None;
    }
    let mut op = node.op.clone();
    op.remap_computations(|callee| aliases.get(&callee).copied().unwrap_or(callee));
    Some(node.graph.add_unchecked(op, node.operands, node.shape.clone()))
}

type Aliases = FxHashMap<ComputationId, ComputationId>;

/// For each computation that repeats another, that other.
pub(super) fn duplicate_computations(module: &Module) -> Result<Aliases> {
    // Most long computations are alone in their length, and need not be read.
    let mut lengths = FxHashMap::<usize, usize>::default();
    for (_, computation) in module.iter() {
        *lengths.entry(computation.order().len()).or_default() += 1;
    }
    let mut aliases = Aliases::default();
    let mut originals = FxHashMap::default();
    for id in module.callees_first()? {
        if lengths[&module[id].order().len()] > 1 {
            let original = *originals.entry(Structure::of(&module[id], &aliases)).or_insert(id);
            if original != id {
                aliases.insert(id, original);
            }
        }
    }
    Ok(aliases)
}

/// A computation without its names, in which positions stand for instructions.
struct Structure<'a> {
    computation: &'a Computation,
    /// The positions of all operands, then that of the root.
    edges: Vec<usize>,
    /// What the instructions call, after merging.
    callees: Vec<ComputationId>,
    hash: u64,
}

impl<'a> Structure<'a> {
    fn of(computation: &'a Computation, aliases: &Aliases) -> Self {
        let mut positions = SecondaryMap::with_capacity(computation.order().len());
        let (mut edges, mut callees) = (Vec::with_capacity(computation.order().len() * 2), Vec::new());
        let mut hasher = FxHasher::default();
        for (position, (id, instruction)) in computation.iter().enumerate() {
            positions.insert(id, position);
            edges.extend(instruction.operands.iter().map(|&operand| positions[operand]));
            match &instruction.op.computations()[..] {
                [] => (&instruction.op, instruction.shape.as_array()).hash(&mut hasher),
                called => callees.extend(called.iter().map(|callee| *aliases.get(callee).unwrap_or(callee))),
            }
        }
        edges.push(positions[computation.root()]);
        (&edges, &callees).hash(&mut hasher);
        Self { computation, edges, callees, hash: hasher.finish() }
    }
}

impl Hash for Structure<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.hash);
    }
}

impl PartialEq for Structure<'_> {
    fn eq(&self, other: &Self) -> bool {
        let without_callees = |op: &Op| {
            let mut op = op.clone();
            op.remap_computations(|_| ComputationId::default());
            op
        };
        let same = |((_, a), (_, b)): ((Id, &Instruction), (Id, &Instruction))| {
            a.operands.len() == b.operands.len()
                && a.shape == b.shape
                && (a.op == b.op || without_callees(&a.op) == without_callees(&b.op))
        };
        (self.hash, &self.edges, &self.callees) == (other.hash, &other.edges, &other.callees)
            && self.computation.order().len() == other.computation.order().len()
            && self.computation.iter().zip(other.computation.iter()).all(same)
    }
}

impl Eq for Structure<'_> {}
