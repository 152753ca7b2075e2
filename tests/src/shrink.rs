//! Making a failing case small.

use std::time::{Duration, Instant};

use hlolift_ir::{
    Axes, Builder, Computation, ComputationId, Instruction, InstructionId as Id, Lapack, Literal, Module, Op, Shape,
    Target, verify,
};
use hlolift_passes::Pipeline;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Case;
use crate::case::Argument;
use crate::data::Flavor;
use crate::numbers::integers;
use crate::oracle::interpret;

/// How long shrinking goes on. Each try that still fails takes all of the oracle's disturbed runs.
const PATIENCE: Duration = Duration::from_secs(120);

/// One way to make a case smaller.
#[derive(Clone, Copy)]
enum Edit {
    /// Makes this instruction the entry's result.
    Return(Id),
    /// Leaves out an element of the entry's result.
    Omit(usize),
    /// Passes the value of an entry's instruction as an argument.
    Pass(Id),
    /// Uses the second instruction in place of the first.
    Bypass(ComputationId, Id, Id),
    /// Uses an array of ones in place of an instruction.
    Ones(ComputationId, Id),
    /// Runs the standard passes.
    Optimize,
    /// Writes the second number for the first, wherever the text has it.
    Resize(usize, usize),
    /// Fills an argument with small whole numbers.
    Tame(usize),
}

/// The smallest case that greedy edits reach, of those that `still_fails`.
pub fn shrink(mut case: Case, mut still_fails: impl FnMut(&Case) -> bool) -> Case {
    // Each round goes on from the last edit that worked, since the earlier ones have just been tried.
    let (mut position, mut misses, start) = (0, 0, Instant::now());
    loop {
        let edits = edits(&case);
        if misses >= edits.len() || start.elapsed() > PATIENCE {
            return case;
        }
        position %= edits.len();
        match apply(&case, edits[position]).filter(|new| weight(new) < weight(&case) && still_fails(new)) {
            Some(smaller) => (case, misses) = (smaller, 0),
            None => (position, misses) = (position + 1, misses + 1),
        }
    }
}

/// What shrinking lowers: the instructions that compute, then all of them, the elements, and the untamed arguments.
fn weight(case: &Case) -> [usize; 4] {
    let all = || case.module.iter().flat_map(|(_, computation)| computation.iter()).map(|(_, it)| it);
    let computing = all().filter(|it| !matches!(it.op, Op::Parameter(_) | Op::Constant(_) | Op::Broadcast { .. }));
    let counts = all().filter_map(|it| it.shape.as_array()?.count()).chain(case.arguments.iter().map(Argument::count));
    let is_tame = |argument: &&Argument| matches!(argument, Argument::Random { flavor: Flavor::Whole, .. });
    let links: usize = all().map(|it| 1 + it.operands.len()).sum();
    [computing.count(), links, counts.sum(), case.arguments.len() - case.arguments.iter().filter(is_tame).count()]
}

fn edits(case: &Case) -> Vec<Edit> {
    let (module, entry) = (&case.module, &case.module[case.module.entry()]);
    let arrays = || entry.iter().filter(|(_, it)| it.shape.as_array().is_some() && !it.operands.is_empty());
    let mut edits: Vec<Edit> = arrays().map(|(id, _)| Edit::Return(id)).collect();
    edits.extend((0..entry[entry.root()].operands.len()).map(Edit::Omit));
    edits.extend(arrays().rev().map(|(id, _)| Edit::Pass(id)));
    // An edit to a reducer or a comparator could leave its order open, and so make a failure of its own.
    for id in control_flow(module, module.entry()) {
        let computation = &module[id];
        for (position, (old, instruction)) in computation.iter().enumerate().rev() {
            if !instruction.operands.is_empty() {
                let alike =
                    computation.order()[..position].iter().filter(|&&new| computation[new].shape == instruction.shape);
                edits.extend(alike.rev().take(3).map(|&new| Edit::Bypass(id, old, new)));
                edits.push(Edit::Ones(id, old));
            }
        }
    }
    edits.push(Edit::Optimize);
    let sizes = case.arguments().iter().flat_map(|it| it.sizes().to_vec()).filter(|&size| size > 2).sorted().dedup();
    edits.extend(sizes.flat_map(|size| [2, size / 2, size - 1].map(|smaller| Edit::Resize(size, smaller))));
    edits.extend((0..case.arguments.len()).map(Edit::Tame));
    // An edit between a decomposition and its residual would show the phase of a vector, which is open too.
    if module.iter().flat_map(|(_, computation)| computation.iter()).any(|(_, it)| has_open_phase(&it.op)) {
        edits.retain(|edit| !matches!(edit, Edit::Return(_) | Edit::Pass(_) | Edit::Bypass(..) | Edit::Ones(..)));
    }
    edits
}

fn has_open_phase(op: &Op) -> bool {
    let Op::CustomCall(call) = op else { return false };
    matches!(call.target, Target::Lapack(Lapack::Syevd { .. } | Lapack::Gesdd { .. } | Lapack::Geev { .. }))
}

/// A computation, and those that it reaches by loops, branches and calls.
fn control_flow(module: &Module, id: ComputationId) -> Vec<ComputationId> {
    let ops = module[id].iter().map(|(_, instruction)| &instruction.op);
    let ops = ops.filter(|op| matches!(op, Op::While { .. } | Op::Conditional(_) | Op::Call(_) | Op::Scan { .. }));
    [id].into_iter().chain(ops.flat_map(Op::computations).flat_map(|callee| control_flow(module, callee))).collect()
}

fn apply(case: &Case, edit: Edit) -> Option<Case> {
    let (mut new, entry) = (case.clone(), case.module.entry());
    let (module, root) = (&mut new.module, case.module[entry].root());
    match edit {
        Edit::Return(id) => rebuild(module, entry, id, |_, _, _| None)?,
        Edit::Omit(position) => rebuild(module, entry, root, |builder, id, copy| {
            let mut operands = builder[copy].operands.clone();
            (id == root && builder[copy].op == Op::Tuple && operands.len() > 1).then(|| operands.remove(position))?;
            builder.add(Op::Tuple, &operands).ok()
        })?,
        Edit::Pass(old) => {
            let value = value_of(case, old)?;
            rebuild(module, entry, root, |builder, id, copy| {
                (id == old).then(|| builder.parameter(case.arguments.len(), builder[copy].shape.clone()).ok())?
            })?;
            new.arguments.push(Argument::Given(value));
        }
        Edit::Bypass(computation, old, earlier) => {
            let mut replacement = None;
            rebuild(module, computation, case.module[computation].root(), |_, id, copy| {
                replacement = replacement.or((id == earlier).then_some(copy));
                replacement.filter(|_| id == old)
            })?;
        }
        Edit::Ones(computation, old) => {
            rebuild(module, computation, case.module[computation].root(), |builder, id, copy| {
                let shape = builder[copy].shape.as_array().filter(|_| id == old)?.clone();
                let one = builder.constant(integers(shape.element, &[], [1]));
                builder.add_shaped(Op::Broadcast { dimensions: Axes::new() }, &[one], shape).ok()
            })?
        }
        Edit::Optimize => {
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| Pipeline::standard().run(module)))
                .ok()?
                .ok()?
        }
        Edit::Resize(old, smaller) => new = resized(case, old, smaller)?,
        Edit::Tame(number) => {
            let shape = new.arguments[number].literal();
            new.arguments[number] = Argument::Random {
                element: shape.element(),
                sizes: shape.sizes().into(),
                flavor: Flavor::Whole,
                seed: 1,
            };
        }
    }
    drop_unused_parameters(&mut new)?;
    new.module.remove_unreachable().and_then(|_| verify(&new.module)).is_ok().then_some(new)
}

/// Copies a computation with a new root. `replace` gets each instruction and its copy, and may give another.
fn rebuild(
    module: &mut Module,
    id: ComputationId,
    root: Id,
    mut replace: impl FnMut(&mut Builder, Id, Id) -> Option<Id>,
) -> Option<()> {
    let old = module.shared(id);
    let (mut builder, mut values) = (Builder::new(module, old.name.clone()), FxHashMap::default());
    for (id, instruction) in old.iter() {
        let copy = builder.copy(instruction, instruction.operands.iter().map(|operand| values[operand]).collect());
        values.insert(id, replace(&mut builder, id, copy).unwrap_or(copy));
    }
    let mut new = builder.finish(values[&root]).ok()?;
    new.remove_dead(|_| false);
    module.replace(id, new);
    Some(())
}

fn value_of(case: &Case, id: Id) -> Option<Literal> {
    let mut module = case.module.clone();
    rebuild(&mut module, case.module.entry(), id, |_, _, _| None)?;
    interpret(&module, &case.arguments()).ok()?.pop()
}

/// One of dynamic size stays, since it may bind a name.
fn drop_unused_parameters(case: &mut Case) -> Option<()> {
    let old: &Computation = &case.module.shared(case.module.entry());
    let is_needed = |id: Id| {
        let is_plain = matches!(&old[id].shape, Shape::Array(array) if array.is_static());
        !is_plain || id == old.root() || old.iter().any(|(_, user)| user.operands.contains(&id))
    };
    let kept: Vec<usize> = old.parameters().iter().positions(|&id| is_needed(id)).collect();
    let (mut builder, mut values) = (Builder::new(&mut case.module, old.name.clone()), FxHashMap::default());
    for (id, Instruction { op, operands, shape, origin, .. }) in old.iter() {
        let op = match *op {
            Op::Parameter(number) => kept.binary_search(&number).ok().map(Op::Parameter),
            _ => Some(op.clone()),
        };
        builder.set_origin(origin.clone());
        let operands = operands.iter().map(|operand| values[operand]).collect();
        values.extend(op.map(|op| (id, builder.add_unchecked(op, operands, shape.clone()))));
    }
    let new = builder.finish(values[&old.root()]).ok()?;
    case.module.replace(case.module.entry(), new);
    case.arguments = kept.iter().map(|&number| case.arguments.get(number).cloned()).collect::<Option<_>>()?;
    Some(())
}

fn resized(case: &Case, old: usize, new: usize) -> Option<Case> {
    let (text, [old, new]) = (case.to_string(), [old, new].map(|size| size.to_string()));
    let is_word = |c: &char| c.is_alphanumeric() || ['.', '_'].contains(c);
    let words = text.chars().chunk_by(is_word);
    let words = words.into_iter().map(|(_, word)| word.collect::<String>());
    words.map(|word| if word == old { new.clone() } else { word }).collect::<String>().parse().ok()
}
