//! How every pass builds and rewrites a graph.
//!
//! A pass copies a computation into a [`Graph`], operands first. Each instruction is offered to the pass's *rule*, a
//! function from a [`Value`] to the one that takes its place. A rule takes values apart by matching on their fields, and
//! makes new ones with their methods and operators:
//!
//! ```text
//! let (a, b) = node.as_binary(Add)?;
//! Some(a - b.as_unary(Negate)?)
//! ```
//!
//! Whatever is made is inferred, gets the origin of the instruction that it replaces, and goes through the [`Rules`]
//! that the pass has turned on. Sizes are [`Size`]s, static or not, so a rule is written once for both.
//!
//! Building never returns an error. The first one is kept, the formula goes on with a stand-in, and the pass fails.

mod build;
mod finish;
mod fits;
mod formulas;
mod graph;
mod inspect;
mod known;
mod operators;
mod scalars;
mod size;

use std::cell::{Cell, Ref, RefCell};
use std::sync::Arc;

use hlolift_ir::{Computation, ComputationId, Error, Facts, Instruction, Module, Op, Result, Shape, SideEffects};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

pub(crate) use self::build::{Run, Runs};
pub(crate) use self::fits::always_runs;
pub(crate) use self::formulas::decide;
pub(crate) use self::graph::{Graph, Value};
pub(crate) use self::known::Known;
pub(crate) use self::size::{Size, Sizes, fixed, long_axes, volume};
use crate::query::{instructions, use_counts};
use crate::simplify::{self, Rules};

/// One pass over one module. All that it builds lives as long as it does.
pub(crate) struct Rewriter<'r> {
    pub rules: Rules,
    /// For each computation that repeats another, that other.
    pub aliases: RefCell<FxHashMap<ComputationId, ComputationId>>,
    /// The work that folding may still do.
    pub fold_budget: Cell<u64>,
    module: RefCell<Module>,
    effects: RefCell<SideEffects>,
    /// What the entry's assertions have said of the sizes so far.
    facts: RefCell<Facts>,
    sizes: RefCell<size::Table<'r>>,
    error: RefCell<Option<Error>>,
    arenas: Arenas<'r>,
}

#[derive(Default)]
struct Arenas<'r> {
    sources: Arena<Arc<Computation>>,
    graphs: Arena<Graph<'r>>,
    nodes: Arena<graph::Node<'r>>,
    operands: Arena<Value<'r>>,
    ops: Arena<Op>,
    shapes: Arena<Shape>,
    sizes: Arena<size::Symbolic<'r>>,
}

/// Runs a pass, which says whether it changed the module.
pub(crate) fn rewrite_module(
    module: &mut Module,
    rules: Rules,
    pass: impl for<'r> FnOnce(&'r Rewriter<'r>) -> Result<bool>,
) -> Result<bool> {
    if rules.inline {
        simplify::check_inlined_size(module)?;
    }
    let rewriter = Rewriter {
        rules,
        aliases: RefCell::default(),
        fold_budget: simplify::fold_budget(module).into(),
        effects: module.side_effects()?.into(),
        module: std::mem::replace(module, Module::new("")).into(),
        facts: RefCell::default(),
        sizes: RefCell::default(),
        error: RefCell::default(),
        arenas: Arenas::default(),
    };
    let changed = pass(&rewriter);
    std::mem::swap(module, &mut rewriter.module.borrow_mut());
    let changed = rewriter.error.take().map_or(changed, Err)?;
    if changed {
        module.remove_unreachable()?;
    }
    Ok(changed)
}

/// A pass of one rule, for the instructions that `wanted` chooses. What it builds is held to the shape that it replaces.
pub(crate) fn replace_each(
    module: &mut Module,
    wanted: impl Fn(&Computation, &Instruction) -> bool,
    rule: impl for<'r> Fn(Value<'r>) -> Option<Value<'r>>,
) -> Result<bool> {
    rebuild_each(module, Rules::NONE, &wanted, |graph, old| {
        graph.splice_with(old, &[], |id, node| Some(wanted(old, &old[id]).then(|| rule(node))??.declare(node.shape)))
    })
}

/// Like [`replace_each`], for those of the instructions that are the only user of their first operand.
pub(crate) fn replace_sole_users(
    module: &mut Module,
    wanted: impl Fn(&Computation, &Instruction) -> bool,
    rule: impl for<'r> Fn(Value<'r>) -> Option<Value<'r>>,
) -> Result<bool> {
    rebuild_each(module, Rules::NONE, &wanted, |graph, old| {
        let uses = use_counts(old);
        let is_wanted = |it: &Instruction| wanted(old, it) && uses[it.operands[0]] == 1;
        graph.splice_with(old, &[], |id, node| Some(is_wanted(&old[id]).then(|| rule(node))??.declare(node.shape)))
    })
}

/// A pass that gives `build` each computation with an instruction that `wanted` chooses, and a graph for the new one.
pub(crate) fn rebuild_each(
    module: &mut Module,
    rules: Rules,
    wanted: impl Fn(&Computation, &Instruction) -> bool,
    build: impl for<'r> Fn(&'r Graph<'r>, &'r Computation) -> Value<'r>,
) -> Result<bool> {
    let work = holders(module, wanted)?;
    Ok(!work.is_empty()
        && rewrite_module(module, rules, |rewriter| {
            Ok(work.iter().filter(|&&id| rewriter.rebuild(id, &build)).count() > 0)
        })?)
}

/// The computations with an instruction that `wanted` chooses, callees first.
pub(crate) fn holders(
    module: &Module,
    wanted: impl Fn(&Computation, &Instruction) -> bool,
) -> Result<Vec<ComputationId>> {
    if !instructions(module).any(|(computation, it)| wanted(computation, it)) {
        return Ok(Vec::new());
    }
    let mut ids = module.callees_first()?;
    ids.retain(|&id| module[id].iter().any(|(_, it)| wanted(&module[id], it)));
    Ok(ids)
}

impl<'r> Rewriter<'r> {
    pub fn module(&self) -> Ref<'_, Module> {
        self.module.borrow()
    }

    pub fn effects(&self) -> Ref<'_, SideEffects> {
        self.effects.borrow()
    }

    pub fn facts(&self) -> Ref<'_, Facts> {
        self.facts.borrow()
    }

    /// A computation as it is now, whatever becomes of it.
    pub fn computation(&'r self, id: ComputationId) -> &'r Computation {
        self.arenas.sources.alloc(self.module().shared(id))
    }

    /// A computation, and an empty graph for a variant of it.
    pub fn open(&'r self, id: ComputationId) -> (&'r Graph<'r>, &'r Computation) {
        let old = self.computation(id);
        let first = old.parameters().first().map_or(&old[old.root()], |&parameter| &old[parameter]);
        (Graph::new(self, old.name.clone(), first, id == self.module().entry()), old)
    }

    /// Puts what `build` makes of a computation in its place, if anything fired, and says whether it did.
    pub fn rebuild(
        &'r self,
        id: ComputationId,
        build: impl FnOnce(&'r Graph<'r>, &'r Computation) -> Value<'r>,
    ) -> bool {
        let (graph, old) = self.open(id);
        let root = build(graph, old);
        graph.has_changed() && self.replace(id, root)
    }

    /// Puts the computation that gives `root` in the place of another, and says whether it did.
    pub fn replace(&self, id: ComputationId, root: Value<'r>) -> bool {
        root.graph.finish(root).map(|new| self.module.borrow_mut().replace(id, new)).is_some()
    }

    /// Adds the computation that gives `root` to the module.
    pub fn add(&self, root: Value<'r>) -> ComputationId {
        let new = root.graph.finish(root);
        let mut module = self.module.borrow_mut();
        let Some(new) = new else { return module.entry() };
        let id = module.add(new);
        self.effects.borrow_mut().record(&module, id);
        id
    }

    /// Visits the entry, then what it calls after that visit, and so on. Says whether any visit changed something.
    pub fn callers_first(&self, mut visit: impl FnMut(ComputationId) -> bool) -> bool {
        let (mut pending, mut seen, mut changed) = (vec![self.module().entry()], FxHashSet::default(), false);
        while let Some(id) = pending.pop() {
            changed |= visit(id);
            let module = self.module();
            pending.extend(module[id].iter().flat_map(|(_, it)| it.op.computations()).filter(|&it| seen.insert(it)));
        }
        changed
    }

    pub fn has_failed(&self) -> bool {
        self.error.borrow().is_some()
    }

    fn fail(&self, error: Error) {
        self.error.borrow_mut().get_or_insert(error);
    }
}
