//! Constant folding, by the interpreter.

use hlolift_interpreter::{Constant, evaluate};
use hlolift_ir::{ArrayShape, InstructionId as Id, Literal, Module, Op, Result, Shape};
use smallvec::SmallVec;

use crate::Pass;
use crate::simplifier::{Node, Rules, Simplifier};

/// The most elements that a folded instruction may read or give. Generated code computes more than
/// that in less time than the interpreter takes.
const LARGEST: usize = 4096;

/// Arrays of up to this many elements are written out even if their operands are smaller.
const SMALL: usize = 64;

/// The most work that one instruction may take, in the interpreter's units of about one element.
const WORK_PER_FOLD: u64 = 4 * LARGEST as u64;

/// Computes at compile time what depends only on constants, within budgets of size and of work.
///
/// ```text
/// a = s32[3] constant({1, 2, 3})
/// b = multiply(a, a)                    =>     ROOT y = s32[2] constant({4, 9})
/// ROOT y = slice(b), slice={[1:3]}
/// ```
///
/// No `broadcast` or `iota` becomes a large literal, and a literal that repeats one value becomes a
/// broadcast. The budgets count elements and not time, so the result is the same on every machine.
#[derive(Clone, Copy, Debug)]
pub struct FoldConstants;

impl Pass for FoldConstants {
    fn name(&self) -> &str {
        "fold-constants"
    }

    fn summary(&self) -> &str {
        "computes small values that depend only on constants"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        Rules { fold: true, ..Rules::NONE }.apply(module)
    }
}

/// The work that one pass may spend on a module.
pub(crate) fn budget(module: &Module) -> u64 {
    let instructions: usize = module.iter().map(|(_, computation)| computation.order().len()).sum();
    16 * WORK_PER_FOLD + 64 * instructions as u64
}

/// Folds an instruction whose operands are all literals, or all splats.
pub(crate) fn constants(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    match node.op {
        Op::Constant(literal) => uniform_literal(s, literal),
        _ if node.operands.iter().all(|&x| s.as_constant(x).is_some()) => fold(s, node),
        _ if node.op.is_elementwise() && node.operands.iter().all(|&x| s.as_splat(x).is_some()) => splats(s, node),
        _ => None,
    }
}

/// Folds an instruction some of whose operands are small broadcasts or iotas.
pub(crate) fn small_patterns(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    // A reshaped pattern is still a pattern, which the back end computes from the index for nothing.
    let is_candidate = *node.op != Op::Reshape
        && node.operands.iter().all(|&x| is_known(s, x, 2))
        && node.operands.iter().any(|&x| s.as_constant(x).is_none());
    is_candidate.then(|| fold(s, node))?
}

/// `{7, 7, 7} = broadcast(7)`.
fn uniform_literal(s: &mut Simplifier<'_>, literal: &Literal) -> Option<Id> {
    let (bytes, width) = (literal.bytes(), literal.element().bytes());
    if bytes.len() <= width || bytes[width..] != bytes[..bytes.len() - width] {
        return None;
    }
    let value = s.constant(first_element(literal)?);
    Some(s.fill(value, literal.sizes()))
}

/// `f(broadcast(a), broadcast(b)) = broadcast(f(a, b))` for scalar constants, at any size.
fn splats(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let scalars = node.operands.iter().map(|&x| first_element(s.as_splat(x)?).map(Constant::Array));
    let scalars: SmallVec<[Constant; 3]> = scalars.collect::<Option<_>>()?;
    let literal = run(s, node.op, &ArrayShape::scalar(node.element).into(), &scalars)?;
    let value = s.constant(literal);
    Some(s.fill(value, &node.sizes))
}

fn first_element(literal: &Literal) -> Option<Literal> {
    match literal.sizes() {
        [] => Some(literal.clone()),
        _ => Literal::from_bytes(literal.element(), &[], &literal.bytes()[..literal.element().bytes()]).ok(),
    }
}

fn fold(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let stays = matches!(
        node.op,
        Op::Constant(_) | Op::Iota { .. } | Op::Broadcast { .. } | Op::While { .. } | Op::CustomCall(_)
    );
    let stored = node.operands.iter().filter_map(|&x| s.as_constant(x)).map(Literal::count).sum::<usize>();
    let limit = stored.clamp(SMALL, LARGEST);
    if stays || node.count() > limit || node.operands.iter().any(|&x| s.count(x) > limit) {
        return None;
    }
    let operands: SmallVec<[Constant; 3]> = node.operands.iter().map(|&x| write_out(s, x)).collect::<Option<_>>()?;
    let literal = run(s, node.op, &ArrayShape::fixed(node.element, &node.sizes).into(), &operands)?;
    Some(s.constant(literal))
}

/// Whether `x` is a constant or an iota, under at most `depth` broadcasts and reshapes.
fn is_known(s: &Simplifier<'_>, x: Id, depth: usize) -> bool {
    match &s[x].op {
        Op::Constant(_) => true,
        Op::Iota { .. } => s.producer(x).is_some(),
        Op::Broadcast { .. } | Op::Reshape => {
            depth > 0 && s.producer(x).is_some_and(|(_, operands)| is_known(s, operands[0], depth - 1))
        }
        _ => false,
    }
}

/// The elements of a value that [`is_known`].
fn write_out(s: &mut Simplifier<'_>, x: Id) -> Option<Constant> {
    if let Some(literal) = s.as_constant(x) {
        return Some(Constant::Array(literal.clone()));
    }
    let pattern = s[x].clone();
    let operands: SmallVec<[Constant; 1]> = pattern.operands.iter().map(|&x| write_out(s, x)).collect::<Option<_>>()?;
    run(s, &pattern.op, &pattern.shape, &operands).map(Constant::Array)
}

/// The interpreter's result. After any error the instruction stays, and fails at run time if it must.
fn run(s: &mut Simplifier<'_>, op: &Op, shape: &Shape, operands: &[Constant]) -> Option<Literal> {
    let allowed = s.context.fold_budget.min(WORK_PER_FOLD);
    let mut left = allowed;
    let result = evaluate(s.module(), op, shape, operands, &mut left);
    s.context.fold_budget -= allowed - left;
    match result {
        Ok(Constant::Array(literal)) => Some(literal),
        _ => None,
    }
}
