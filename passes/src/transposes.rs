//! Transposes of results that are always stored.

use std::sync::Arc;

use hlolift_ir::{Axes, Computation, Convolution, DotDimensions, InstructionId as Id, Module, Op, Operands, Result};
use rustc_hash::FxHashMap;

use crate::Pass;
use crate::simplifier::{Context, Rules, Simplifier, is_static_array};

/// Has a `dot`, a `convolution` or a `concatenate` write its result in the order that a transpose would put it in.
///
/// ```text
/// p = dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}
/// ROOT y = transpose(p), dimensions={1,0}
///     =>
/// ROOT y = dot(b, a), lhs_contracting_dims={0}, rhs_contracting_dims={1}
/// ```
///
/// The transpose must be the product's only user, or the product would be computed twice. That is
/// why this is not a rule of `algebraic`, which folds the transposes of operands.
#[derive(Clone, Copy, Debug)]
pub struct FoldTransposes;

impl Pass for FoldTransposes {
    fn name(&self) -> &str {
        "fold-transposes"
    }

    fn summary(&self) -> &str {
        "folds a transpose into the dot, convolution or concatenate before it"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        let work: Vec<_> =
            module.iter().map(|(id, it)| (id, transposed_writers(it))).filter(|(_, it)| !it.is_empty()).collect();
        if work.is_empty() {
            return Ok(false);
        }
        let mut context = Context::new(module, Rules::NONE)?;
        let mut changed = false;
        for (id, uses) in work {
            changed |= context.rebuild(module, id, |s, _, instruction, operands| match &instruction.op {
                Op::Transpose { permutation } if uses.contains_key(&instruction.operands[0]) => {
                    Ok(reordered(s, operands[0], permutation)
                        .map(|(op, operands)| s.emit(&op, &operands, &instruction.shape)))
                }
                _ => Ok(None),
            })?;
        }
        Ok(changed)
    }
}

/// The products and concatenations whose one use is a transpose, each with its count of uses.
fn transposed_writers(computation: &Computation) -> FxHashMap<Id, usize> {
    let transposed =
        computation.iter().filter(|(_, it)| matches!(it.op, Op::Transpose { .. })).map(|(_, it)| it.operands[0]);
    let writers =
        transposed.filter(|&id| matches!(computation[id].op, Op::Dot(_) | Op::Convolution(_) | Op::Concatenate { .. }));
    let mut uses: FxHashMap<Id, usize> = writers.map(|id| (id, 0)).collect();
    if !uses.is_empty() {
        for id in computation.iter().flat_map(|(_, it)| &it.operands).chain([&computation.root()]) {
            uses.entry(*id).and_modify(|count| *count += 1);
        }
        uses.retain(|_, count| *count == 1);
    }
    uses
}

/// The instruction that gives the axes of `writer` in the order of the permutation.
fn reordered(s: &mut Simplifier<'_>, writer: Id, permutation: &Axes) -> Option<(Op, Operands)> {
    let Op::Concatenate { dimension } = s[writer].op else {
        return reordered_product(s, writer, permutation).map(|(op, factors)| (op, factors[..].into()));
    };
    let pieces = s[writer].operands.clone();
    let dimension = permutation.iter().position(|&from| from == dimension)?;
    pieces.iter().all(|&piece| is_static_array(&s[piece].shape)).then(|| {
        (Op::Concatenate { dimension }, pieces.iter().map(|&piece| s.transpose(piece, permutation.clone())).collect())
    })
}

fn reordered_product(s: &Simplifier<'_>, product: Id, permutation: &[usize]) -> Option<(Op, [Id; 2])> {
    let &[lhs, rhs] = &s[product].operands[..] else { return None };
    match &s[product].op {
        Op::Convolution(convolution) => {
            let mut convolution = Convolution::clone(convolution);
            let output = &mut convolution.output;
            for axis in [&mut output.batch, &mut output.feature].into_iter().chain(&mut output.spatial) {
                *axis = permutation.iter().position(|from| from == axis)?;
            }
            Some((Op::Convolution(Arc::new(convolution)), [lhs, rhs]))
        }
        Op::Dot(dot) => {
            // The result has the batch axes, then the free axes of one operand, then those of the other.
            let (batch, free) = permutation.split_at(dot.lhs_batch.len());
            let order = |axes: &Axes| batch.iter().map(|&axis| axes.get(axis).copied()).collect::<Option<Axes>>();
            let mut sides = [
                (lhs, order(&dot.lhs_batch)?, dot.lhs_contracting.clone()),
                (rhs, order(&dot.rhs_batch)?, dot.rhs_contracting.clone()),
            ];
            let middle = s.rank(lhs) - dot.lhs_contracting.len();
            if !free.is_sorted() {
                (middle..permutation.len())
                    .chain(batch.len()..middle)
                    .eq(free.iter().copied())
                    .then(|| sides.reverse())?;
            }
            let [(lhs, lhs_batch, lhs_contracting), (rhs, rhs_batch, rhs_contracting)] = sides;
            Some((
                Op::Dot(Arc::new(DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting })),
                [lhs, rhs],
            ))
        }
        _ => None,
    }
}
