//! The engine of the optimisations: a builder that simplifies each instruction as it is added.
//!
//! Operands come before their users, so an instruction's operands are already as simple as they get
//! when its turn comes, and whatever a rule builds goes through the rules too. One walk therefore
//! does what inlining, tuple simplification, folding, algebra and CSE would need several rounds for.

mod build;
mod inspect;
mod labels;

use std::ops::Index;
use std::sync::Arc;

use hlolift_ir::{
    Axes, Builder, Computation, ComputationId, ElementType, Instruction, InstructionId as Id, Module, Op, Operands,
    Result, Shape, SideEffects,
};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SecondaryMap;
use smallvec::SmallVec;

pub(crate) use build::{Run, floats};
pub(crate) use inspect::{integer_range, is_exact_array, is_static_array};
pub(crate) use labels::always_fits;

use self::labels::Labels;
use crate::{algebraic, cse, fold, inline, tuples};

/// How deeply rules may build on one another. It bounds the stack, and the work for one instruction.
const RULE_DEPTH: usize = 12;

/// Which families of rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rules {
    pub inline: bool,
    pub tuples: bool,
    pub fold: bool,
    pub algebra: bool,
    pub cse: bool,
}

impl Rules {
    pub const NONE: Self = Self { inline: false, tuples: false, fold: false, algebra: false, cse: false };
    pub const ALL: Self = Self { inline: true, tuples: true, fold: true, algebra: true, cse: true };

    /// Rebuilds every computation under these rules, and says whether any rule fired.
    pub fn apply(self, module: &mut Module) -> Result<bool> {
        let mut context = Context::new(module, self)?;
        if self.cse {
            context.aliases = cse::duplicate_computations(module)?;
        }
        // Callers go first, so that a computation that is only ever inlined is not also simplified alone.
        callers_first(module, |module, id| context.rebuild(module, id, |_, _, _, _| Ok(None)))
    }
}

/// Visits the entry, then what it calls after that visit, and so on. Drops what is no longer called.
pub(crate) fn callers_first(
    module: &mut Module,
    mut visit: impl FnMut(&mut Module, ComputationId) -> Result<bool>,
) -> Result<bool> {
    let mut changed = false;
    let mut pending = vec![module.entry()];
    let mut seen = FxHashSet::default();
    while let Some(id) = pending.pop() {
        changed |= visit(module, id)?;
        let callees = module[id].iter().flat_map(|(_, instruction)| instruction.op.computations());
        pending.extend(callees.filter(|&callee| seen.insert(callee)));
    }
    if changed {
        module.remove_unreachable()?;
    }
    Ok(changed)
}

/// What the simplifiers of one pass share.
pub(crate) struct Context {
    rules: Rules,
    pub effects: SideEffects,
    /// The work that folding may still do.
    pub fold_budget: u64,
    /// For each computation that repeats another, that other.
    aliases: FxHashMap<ComputationId, ComputationId>,
}

impl Context {
    pub fn new(module: &Module, rules: Rules) -> Result<Self> {
        if rules.inline {
            inline::check_size(module)?;
        }
        let (effects, fold_budget) = (module.side_effects()?, fold::budget(module));
        Ok(Self { rules, effects, fold_budget, aliases: FxHashMap::default() })
    }

    /// Rebuilds a computation in place, and says whether it changed. `replace` is as in [`Simplifier::splice_with`].
    pub fn rebuild(
        &mut self,
        module: &mut Module,
        id: ComputationId,
        replace: impl FnMut(&mut Simplifier<'_>, Id, &Instruction, &[Id]) -> Result<Option<Id>>,
    ) -> Result<bool> {
        let old = module.shared(id);
        let mut simplifier = Simplifier::new(module, self, &old);
        let root = simplifier.splice_with(&old, &[], replace)?;
        let changed = simplifier.changed;
        if changed {
            let new = simplifier.finish(root)?;
            module.replace(id, new);
        }
        Ok(changed)
    }
}

/// An instruction that is about to be added, whose operands and result are all arrays of static sizes, or of named
/// ones that fit each other. Its `sizes` are then [`labels`].
///
/// No such instruction checks a size at run time, so a rule can replace it without losing a check.
pub(crate) struct Node<'a> {
    pub op: &'a Op,
    pub operands: &'a [Id],
    pub element: ElementType,
    pub sizes: Axes,
}

impl Node<'_> {
    /// How many elements it has, or can have.
    pub fn count(&self) -> usize {
        labels::most_elements(&self.sizes)
    }
}

/// Builds one computation.
pub(crate) struct Simplifier<'a> {
    builder: Builder<'a>,
    pub context: &'a mut Context,
    seen: cse::Table,
    pub labels: Labels,
    /// The instructions that are not [`Node`]s, and that rules therefore must not look through.
    opaque: SecondaryMap<Id, ()>,
    /// Whether some array so far has a dynamic size, which a later instruction may check.
    pub has_dynamic_sizes: bool,
    depth: usize,
    changed: bool,
}

impl<'a> Simplifier<'a> {
    /// Starts a computation that takes the place of `old`.
    fn new(module: &'a mut Module, context: &'a mut Context, old: &Computation) -> Self {
        let capacity = old.order().len() * 2;
        let builder = Builder::with_capacity(module, old.name.clone(), capacity);
        let (seen, opaque) = (cse::Table::with_capacity(capacity), SecondaryMap::with_capacity(capacity));
        Self {
            builder,
            context,
            seen,
            labels: Labels::default(),
            opaque,
            has_dynamic_sizes: false,
            depth: 0,
            changed: false,
        }
    }

    fn finish(self, root: Id) -> Result<Computation> {
        let mut computation = self.builder.finish(root)?;
        computation.remove_dead(|instruction| self.context.effects.of(instruction));
        Ok(computation)
    }

    pub fn module(&self) -> &Module {
        self.builder.module()
    }

    /// Adds a variant of `old`, a computation of one parameter, to the module. `build` gets the new
    /// parameter and returns the new root.
    pub fn derive(
        &mut self,
        old: ComputationId,
        parameter: &Shape,
        build: impl FnOnce(&mut Simplifier<'_>, &Computation, Id) -> Result<Id>,
    ) -> Result<ComputationId> {
        let old: Arc<Computation> = self.module().shared(old);
        let mut inner = Simplifier::new(self.builder.module_mut(), self.context, &old);
        inner.builder.set_origin(old[old.parameters()[0]].origin.clone());
        let parameter = inner.emit(&Op::Parameter(0), &[], parameter);
        let root = build(&mut inner, &old, parameter)?;
        let new = inner.finish(root)?;
        let id = self.builder.module_mut().add(new);
        self.context.effects.record(self.builder.module(), id);
        Ok(id)
    }

    /// Adds the instructions of `old` on the given arguments, and returns its result.
    pub fn splice(&mut self, old: &Computation, arguments: &[Id]) -> Result<Id> {
        self.splice_with(old, arguments, |_, _, _, _| Ok(None))
    }

    /// Like [`Simplifier::splice`], but `replace` may build any instruction's value itself: it gets
    /// the old id, the instruction and its new operands. Without arguments the parameters are copied.
    pub fn splice_with(
        &mut self,
        old: &Computation,
        arguments: &[Id],
        mut replace: impl FnMut(&mut Simplifier<'_>, Id, &Instruction, &[Id]) -> Result<Option<Id>>,
    ) -> Result<Id> {
        let origin = self.builder.origin().clone();
        let mut values = SecondaryMap::with_capacity(old.order().len());
        // Whether some value has a more exact shape than it had, so that shapes must be inferred anew.
        let mut refined = false;
        for (id, instruction) in old.iter() {
            let value = match instruction.op {
                Op::Parameter(number) if number < arguments.len() => {
                    self.conform(arguments[number], &instruction.shape)?
                }
                _ => {
                    let operands: SmallVec<[Id; 8]> = instruction.operands.iter().map(|&old| values[old]).collect();
                    self.builder.set_origin(instruction.origin.clone());
                    match replace(self, id, instruction, &operands)? {
                        Some(value) => self.fired(value),
                        None if refined => {
                            self.add(&instruction.op, &operands, &self.infer(instruction, &operands)?)?
                        }
                        None => self.add(&instruction.op, &operands, &instruction.shape)?,
                    }
                }
            };
            refined |= !is_static_array(&instruction.shape) && self[value].shape != instruction.shape;
            values.insert(id, value);
        }
        self.builder.set_origin(origin);
        Ok(values[old.root()])
    }

    /// Adds a copy of an instruction of another computation, on operands of the same shapes.
    pub fn copy(&mut self, instruction: &Instruction, operands: &[Id]) -> Id {
        let origin = self.builder.origin().clone();
        self.builder.set_origin(instruction.origin.clone());
        let value = self.emit(&instruction.op, operands, &instruction.shape);
        self.builder.set_origin(origin);
        value
    }

    fn infer(&self, instruction: &Instruction, operands: &[Id]) -> Result<Shape> {
        let shapes: SmallVec<[&Shape; 4]> = operands.iter().map(|&id| &self[id].shape).collect();
        hlolift_ir::infer(self.module(), &instruction.op, &shapes, Some(&instruction.shape))
            .map_err(|error| instruction.origin.blame(error))
    }

    /// An argument or a result, checked as the call would have checked it. Where `shape` claims more
    /// about a size than is known, a `convert` to the same type carries the claim.
    fn conform(&mut self, value: Id, shape: &Shape) -> Result<Id> {
        if self[value].shape == *shape {
            return Ok(value);
        }
        if let Shape::Tuple(shapes) = shape {
            let elements = self.tuple_elements(value).into_iter().zip(shapes.iter());
            let elements: Vec<Id> = elements.map(|(value, shape)| self.conform(value, shape)).try_collect()?;
            return Ok(self.tuple(&elements));
        }
        let claimed = hlolift_ir::infer(self.module(), &Op::Convert, &[&self[value].shape], Some(shape))
            .map_err(|error| self.builder.origin().blame(error))?;
        Ok(if claimed == self[value].shape { value } else { self.emit(&Op::Convert, &[value], &claimed) })
    }

    /// Adds any instruction: like [`Simplifier::emit`], with the rules that concern whole computations.
    pub fn add(&mut self, op: &Op, operands: &[Id], shape: &Shape) -> Result<Id> {
        let Context { rules, aliases, .. } = &*self.context;
        let inlined = match op {
            Op::Call(callee) if rules.inline => Some((*callee, operands)),
            Op::Conditional(branches) if rules.algebra => algebraic::known_branch(self, branches, operands),
            _ => None,
        };
        if let Some((callee, arguments)) = inlined {
            let value = self.splice(&self.module().shared(callee), arguments)?;
            let value = self.conform(value, shape)?;
            return Ok(self.fired(value));
        }
        if aliases.is_empty() || !op.computations().iter().any(|callee| aliases.contains_key(callee)) {
            return Ok(self.emit(op, operands, shape));
        }
        let mut op = op.clone();
        op.remap_computations(|callee| aliases.get(&callee).copied().unwrap_or(callee));
        let value = self.emit(&op, operands, shape);
        Ok(self.fired(value))
    }

    /// The value of an instruction that is known to be right: a simpler one, an earlier one, or a new one.
    pub fn emit(&mut self, op: &Op, operands: &[Id], shape: &Shape) -> Id {
        let node = self.node(op, operands, shape);
        let is_pure = !matches!(op, Op::Parameter(_)) && !self.context.effects.of_op(op);
        if is_pure && self.depth < RULE_DEPTH {
            self.depth += 1;
            let simpler = self.simplify(op, operands, shape, node.as_ref());
            self.depth -= 1;
            if let Some(value) = simpler {
                return self.fired(value);
            }
        }
        let key = (is_pure && self.context.rules.cse).then(|| cse::Key::new(op, operands, shape));
        if let Some(earlier) = key.as_ref().and_then(|key| self.seen.find(key, &self.builder)) {
            return self.fired(earlier);
        }
        let id = self.builder.add_unchecked(op.clone(), Operands::from_slice(operands), shape.clone());
        if let Some(key) = key {
            self.seen.insert(&key, id);
        }
        if node.is_none() {
            self.opaque.insert(id, ());
        }
        self.has_dynamic_sizes |= shape.as_array().is_some_and(|array| !array.is_static());
        id
    }

    fn simplify(&mut self, op: &Op, operands: &[Id], shape: &Shape, node: Option<&Node<'_>>) -> Option<Id> {
        let rules = self.context.rules;
        let Some(node) = node else {
            return match op {
                Op::Tuple if rules == tuples::RULES => tuples::repacked(self, operands),
                Op::GetTupleElement(index) if rules.tuples => {
                    tuples::element_of_tuple(self, operands[0], *index, shape)
                }
                _ if rules.algebra => algebraic::simplify_dynamic(self, op, operands, shape),
                _ => None,
            };
        };
        // Algebra goes before the folding that has to write broadcasts out, since it often keeps them small.
        None.or_else(|| rules.fold.then(|| fold::constants(self, node))?)
            .or_else(|| rules.algebra.then(|| algebraic::simplify(self, node))?)
            .or_else(|| rules.fold.then(|| fold::small_patterns(self, node))?)
    }

    fn node<'n>(&self, op: &'n Op, operands: &'n [Id], shape: &Shape) -> Option<Node<'n>> {
        let array = shape.as_array()?;
        let arrays = || operands.iter().filter_map(|&operand| self[operand].shape.as_array());
        let is_static = array.is_static() && arrays().all(|operand| operand.is_static());
        let is_node = arrays().count() == operands.len() && (is_static || labels::is_plain(op, arrays(), array));
        Some(Node { op, operands, element: array.element, sizes: is_node.then(|| self.labels.sizes(array))?? })
    }

    fn fired(&mut self, value: Id) -> Id {
        self.changed = true;
        value
    }
}

impl Index<Id> for Simplifier<'_> {
    type Output = Instruction;

    fn index(&self, id: Id) -> &Instruction {
        &self.builder[id]
    }
}
