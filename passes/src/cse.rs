//! Common subexpression elimination, of instructions and of whole computations.

use std::hash::{BuildHasher, Hash, Hasher};

use hlolift_ir::{
    BinaryOp, Builder, Computation, ComputationId, Instruction, InstructionId as Id, Module, Op, Result, Shape,
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use slotmap::SecondaryMap;

use crate::Pass;
use crate::simplifier::Rules;

/// Computes each value once, and keeps one of any computations that are the same but for names.
///
/// ```text
/// p = multiply(a, b)
/// q = multiply(b, a)       =>     p = multiply(a, b)
/// ROOT y = add(p, q)              ROOT y = add(p, p)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Cse;

impl Pass for Cse {
    fn name(&self) -> &str {
        "cse"
    }

    fn summary(&self) -> &str {
        "merges identical instructions and identical computations"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        Rules { cse: true, ..Rules::NONE }.apply(module)
    }
}

/// Whether the operands may swap. `maximum` and `minimum` may not, for the sake of zeros of both signs.
pub(crate) fn commutes(op: &Op) -> bool {
    matches!(op, Op::Binary(BinaryOp::Add | BinaryOp::Multiply | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor))
}

/// All that decides the value of an instruction without side effects.
pub(crate) struct Key<'a> {
    op: &'a Op,
    operands: &'a [Id],
    shape: &'a Shape,
    hash: u64,
}

impl<'a> Key<'a> {
    pub fn new(op: &'a Op, operands: &'a [Id], shape: &'a Shape) -> Self {
        // A tuple's shape is long, and hardly ever tells two instructions apart.
        let hash = match *operands {
            [a, b] if commutes(op) => FxBuildHasher.hash_one((op, a.min(b), a.max(b))),
            _ => FxBuildHasher.hash_one((op, operands, shape.as_array())),
        };
        Self { op, operands, shape, hash }
    }

    fn matches(&self, instruction: &Instruction) -> bool {
        let is_swapped = || commutes(self.op) && self.operands.iter().rev().eq(&instruction.operands);
        (*self.operands == *instruction.operands || is_swapped())
            && *self.op == instruction.op
            && *self.shape == instruction.shape
    }
}

/// The instructions of one computation, by hash. Of two that collide only the later is found again,
/// which costs a repeated instruction and spares the table a copy of each key.
pub(crate) struct Table(FxHashMap<u64, Id>);

impl Table {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher))
    }

    pub fn find(&self, key: &Key<'_>, builder: &Builder<'_>) -> Option<Id> {
        self.0.get(&key.hash).copied().filter(|&id| key.matches(&builder[id]))
    }

    pub fn insert(&mut self, key: &Key<'_>, id: Id) {
        self.0.insert(key.hash, id);
    }
}

type Aliases = FxHashMap<ComputationId, ComputationId>;

/// For each computation that repeats another, that other.
pub(crate) fn duplicate_computations(module: &Module) -> Result<Aliases> {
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
