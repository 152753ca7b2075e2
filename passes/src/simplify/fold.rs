//! Constant folding, by the interpreter.

use hlolift_interpreter::{Constant, evaluate};
use hlolift_ir::{ArrayShape, Literal, Module, Op, Shape};
use smallvec::SmallVec;

use super::Rules;
use crate::query::instructions;
use crate::rewriter::{Sizes, Value};

/// The most elements that a folded instruction may read or give. Generated code computes more than
/// that in less time than the interpreter takes.
const LARGEST: usize = 4096;

/// Arrays of up to this many elements are written out even if their operands are smaller.
const SMALL: usize = 64;

/// The most work that one instruction may take, in the interpreter's units of about one element.
const WORK_PER_FOLD: u64 = 4 * LARGEST as u64;

pass! {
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
    pub FoldConstants, "fold-constants", "computes small values that depend only on constants",
    |module| Rules { fold: true, ..Rules::NONE }.apply(module)
}

/// The work that one pass may spend on a module.
pub(crate) fn budget(module: &Module) -> u64 {
    16 * WORK_PER_FOLD + 64 * instructions(module).count() as u64
}

/// Folds an instruction whose operands are all literals, or all splats.
pub(super) fn constants(node: Value) -> Option<Value> {
    match node.op {
        Op::Constant(literal) => uniform_literal(node, literal),
        _ if node.operands.iter().all(|x| x.as_constant().is_some()) => fold(node),
        op if op.is_elementwise() => Some(on_scalars(node, node.operands)?.fill(&node.sizes())),
        _ => None,
    }
}

/// Folds an instruction some of whose operands are small broadcasts or iotas.
pub(super) fn small_patterns(node: Value) -> Option<Value> {
    // A reshaped pattern is still a pattern, which the back end computes from the index for nothing.
    let is_candidate = *node.op != Op::Reshape
        && node.operands.iter().all(|&x| is_known(x, 2))
        && node.operands.iter().any(|x| x.as_constant().is_none());
    is_candidate.then(|| fold(node))?
}

/// The scalar that an elementwise op gives for other operands, if each is one constant in every place.
pub(crate) fn on_scalars<'r>(node: Value<'r>, operands: &[Value<'r>]) -> Option<Value<'r>> {
    let literals: SmallVec<[&Literal; 3]> = operands.iter().map(|x| x.as_splat()).collect::<Option<_>>()?;
    let scalars = literals.into_iter().map(|literal| first_element(literal).map(Constant::Array));
    let literal =
        run(node, &ArrayShape::scalar(node.element()).into(), &scalars.collect::<Option<SmallVec<[_; 3]>>>()?)?;
    Some(node.graph.constant(literal))
}

/// `{7, 7, 7} = broadcast(7)`.
fn uniform_literal<'r>(node: Value<'r>, literal: &Literal) -> Option<Value<'r>> {
    let (bytes, width) = (literal.bytes(), literal.element().bytes());
    if bytes.len() <= width || bytes[width..] != bytes[..bytes.len() - width] {
        return None;
    }
    Some(
        node.graph
            .constant(first_element(literal)?)
            .fill(&literal.sizes().iter().map(|&size| size.into()).collect::<Sizes>()),
    )
}

fn first_element(literal: &Literal) -> Option<Literal> {
    match literal.sizes() {
        [] => Some(literal.clone()),
        _ => Literal::from_bytes(literal.element(), &[], &literal.bytes()[..literal.element().bytes()]).ok(),
    }
}

fn fold(node: Value) -> Option<Value> {
    let stays = matches!(
        node.op,
        Op::Constant(_) | Op::Iota { .. } | Op::Broadcast { .. } | Op::While { .. } | Op::CustomCall(_)
    );
    let stored = node.operands.iter().filter_map(|x| x.as_constant()).map(Literal::count).sum::<usize>();
    let is_small = |x: &Value| x.count().is_some_and(|count| count <= stored.clamp(SMALL, LARGEST));
    (!stays && is_small(&node) && node.operands.iter().all(is_small))
        .then(|| Some(node.graph.constant(write_out(node)?)))?
}

/// Whether `x` is a constant or an iota, under at most `depth` broadcasts and reshapes.
fn is_known(x: Value, depth: usize) -> bool {
    match x.op {
        Op::Constant(_) => true,
        Op::Iota { .. } => x.fits(),
        Op::Broadcast { .. } | Op::Reshape => depth > 0 && x.fits() && is_known(x.operands[0], depth - 1),
        _ => false,
    }
}

/// The elements of a value whose operands are [known](is_known).
fn write_out(x: Value) -> Option<Literal> {
    x.as_constant().cloned().or_else(|| {
        let operands = x.operands.iter().map(|&operand| write_out(operand).map(Constant::Array));
        run(x, x.shape, &operands.collect::<Option<SmallVec<[_; 3]>>>()?)
    })
}

/// The interpreter's result of a value's op. After any error the instruction stays, and fails at run time if it must.
fn run(node: Value, shape: &Shape, operands: &[Constant]) -> Option<Literal> {
    let rewriter = node.graph.rewriter;
    let allowed = rewriter.fold_budget.get().min(WORK_PER_FOLD);
    let mut left = allowed;
    let result = evaluate(&rewriter.module(), node.op, shape, operands, &mut left);
    rewriter.fold_budget.update(|budget| budget - (allowed - left));
    if let Ok(Constant::Array(literal)) = result { Some(literal) } else { None }
}
