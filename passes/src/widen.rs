//! Arithmetic on 16-bit floats.

use hlolift_ir::analysis::monoid;
use hlolift_ir::{
    ArrayShape, BinaryOp, Computation, ElementType, Instruction, InstructionId as Id, Module, Op, Shape, UnaryOp,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use crate::rewriter::{Graph, Value, rebuild_each};
use crate::simplify::Rules;

pass! {
    /// Computes arrays of `f16` and `bf16` in `f32`, and rounds them only where something needs their 16 bits.
    ///
    /// ```text
    ///                               wide = f32[8] convert(x)
    /// square = multiply(x, x)       square = multiply(wide, wide)
    /// ROOT y = add(square, x)  =>   sum = add(square, wide)
    ///                               ROOT y = bf16[8] convert(sum)
    /// ```
    ///
    /// A CPU has no such arithmetic, and a rounding costs ten times what an addition does. An op that jumps, such as
    /// `compare` or `floor`, gets rounded operands, and a `convert` to 16 bits always rounds. A value that one use
    /// sees rounded is rounded for all, so that it stays equal to itself.
    pub WidenFloats, "widen-floats", "computes 16-bit floats in f32, and rounds them only where it must",
    |module| rebuild_each(module, Rules::NONE, rounds, widen)
}

/// Each widened instruction gives its result rounded, and the rounding is dropped if every user takes it wide.
fn widen<'r>(graph: &'r Graph<'r>, old: &'r Computation) -> Value<'r> {
    let uses = uses(&graph.rewriter.module(), old);
    let (mut unrounded, mut converted) = (FxHashMap::default(), FxHashMap::default());
    graph.splice_with(old, &[], |id, node| {
        let has_widened = node.operands.iter().any(|operand| unrounded.contains_key(operand));
        let op = match *node.op {
            _ if has_widened && gives_more_bits(&old[id]) => Op::Convert,
            _ if !is_half(node.shape) => return None,
            Op::Reduce { ref dimensions, to_apply } if has_widened => {
                let reducer = graph.rewriter.computation(to_apply);
                let to_apply = graph.reducer(&reducer.name, monoid(reducer)?, ElementType::F32);
                Op::Reduce { dimensions: dimensions.clone(), to_apply }
            }
            ref op => (rounds(old, &old[id]) || has_widened && commutes_with_rounding(op)).then(|| op.clone())?,
        };
        let operands = node.operands.iter().map(|&x| match unrounded.get(&x) {
            Some(&wide) => wide,
            None => *converted.entry(x).or_insert_with(|| in_f32(x)),
        });
        let operands = operands.collect_vec();
        if op == Op::Convert {
            return Some(operands[0].convert(node.element()).declare(node.shape));
        }
        let wide = graph.add_shaped(op, &operands, node.array().with_element(ElementType::F32));
        let rounded = wide.convert(node.element());
        if uses[id].count == 1 || !uses[id].any_rounded {
            unrounded.insert(rounded, wide);
        }
        Some(rounded)
    })
}

/// What is repeated is converted first, and so only once.
fn in_f32(x: Value) -> Value {
    match x.op {
        _ if !is_half(x.shape) => x,
        Op::Broadcast { .. } => x.graph.add_shaped(
            x.op.clone(),
            &[x.operands[0].convert(ElementType::F32)],
            x.array().with_element(ElementType::F32),
        ),
        _ => x.convert(ElementType::F32),
    }
}

/// How a value is used.
#[derive(Clone, Copy, Default)]
struct Uses {
    count: usize,
    /// Whether a use gets it rounded, at once or after ops that only move or choose numbers.
    any_rounded: bool,
}

fn uses(module: &Module, computation: &Computation) -> SecondaryMap<Id, Uses> {
    let mut uses: SecondaryMap<Id, Uses> = computation.iter().map(|(id, _)| (id, Uses::default())).collect();
    uses[computation.root()] = Uses { count: 1, any_rounded: true };
    for &id in computation.order().iter().rev() {
        let user = &computation[id];
        let combiner = match user.op {
            Op::Reduce { to_apply, .. } => monoid(&module[to_apply]).map(Op::Binary),
            _ => None,
        };
        let is_rounded = match commutes_with_rounding(combiner.as_ref().unwrap_or(&user.op)) {
            true => uses[id].any_rounded,
            false => !(combiner.is_some() || rounds(computation, user) || gives_more_bits(user)),
        };
        for &operand in &user.operands {
            uses[operand].count += 1;
            uses[operand].any_rounded |= is_rounded;
        }
    }
    uses
}

/// Whether an instruction converts to a wider float.
fn gives_more_bits(instruction: &Instruction) -> bool {
    let is_wide = |array: &ArrayShape| matches!(array.element, ElementType::F32 | ElementType::F64);
    instruction.op == Op::Convert && instruction.shape.as_array().is_some_and(is_wide)
}

fn is_half(shape: &Shape) -> bool {
    shape.as_array().is_some_and(|array| matches!(array.element, ElementType::F16 | ElementType::Bf16))
}

/// Whether an instruction rounds a smooth function of arrays of 16-bit floats. Scalars are left alone, so that
/// reducers keep their form.
fn rounds(computation: &Computation, instruction: &Instruction) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    let is_smooth = || match instruction.op {
        Op::Unary(op) => !matches!(op, Abs | Negate | Sign | Floor | Ceil | RoundNearestAfz | RoundNearestEven),
        Op::Binary(op) => matches!(op, Add | Subtract | Multiply | Divide),
        ref op => matches!(op, Op::Dot(_) | Op::Convolution(_)),
    };
    is_half(&instruction.shape)
        && instruction.shape.as_array().is_some_and(|array| array.rank() > 0)
        && is_smooth()
        && instruction.operands.iter().all(|&operand| is_half(&computation[operand].shape))
}

/// Whether it is the same to round an op's result as to round its operands.
fn commutes_with_rounding(op: &Op) -> bool {
    matches!(
        op,
        Op::Unary(UnaryOp::Abs | UnaryOp::Negate)
            | Op::Binary(BinaryOp::Maximum | BinaryOp::Minimum)
            | Op::Clamp
            | Op::Select
            | Op::Broadcast { .. }
            | Op::DynamicBroadcast { .. }
            | Op::Reshape
            | Op::DynamicReshape
            | Op::Transpose { .. }
            | Op::Slice(_)
    )
}
