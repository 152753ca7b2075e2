//! Sums with what a conditional gives, as in the gradient of indexing in a branch.

use hlolift_ir::{BinaryOp, Computation, Instruction, InstructionId as Id, Module, Op, Result, Shape};
use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{derive, element_shapes, elements};
use crate::narrow::is_large;
use crate::query::is_exact;
use crate::rewriter::{Value, rebuild_each};
use crate::simplify::Rules;

/// The most values that are searched for one that depends on the conditional.
const SEARCHED: usize = 64;

pass! {
    /// Moves a sum into the branches of a conditional, if each gives zeros with some updates. `narrow` then makes it
    /// an update in place.
    ///
    /// ```text
    /// total + (if p: zeros.at[i].set(v) else: zeros)     =>     if p: total + zeros.at[i].set(v) else: total
    /// ```
    pub AbsorbSums, "absorb-sums", "moves a sum into the branches that give its mostly zero term", run
}

fn run(module: &mut Module) -> Result<bool> {
    let has_term = |caller: &Computation, sum: &Instruction| {
        let is_term = |id: &Id| {
            matches!(caller[*id].op, Op::GetTupleElement(_))
                && matches!(caller[caller[*id].operands[0]].op, Op::Conditional(_))
        };
        sum.op == Op::Binary(BinaryOp::Add)
            && sum.shape.as_array().is_some_and(is_large)
            && sum.operands.iter().any(is_term)
    };
    rebuild_each(module, Rules::NONE, has_term, |graph, old| {
        // For each conditional, the last one that has been made of it.
        let mut latest = FxHashMap::default();
        graph.splice_with(old, &[], |id, node| {
            let (a, b) = has_term(old, &old[id]).then(|| node.as_binary(BinaryOp::Add))??;
            absorb(a, b, &mut latest).or_else(|| absorb(b, a, &mut latest))
        })
    })
}

/// `total + term` as one more result of the conditional that gives the term.
fn absorb<'r>(total: Value<'r>, term: Value<'r>, latest: &mut FxHashMap<usize, Value<'r>>) -> Option<Value<'r>> {
    let (&Op::GetTupleElement(place), &[first]) = (term.op, term.operands) else { return None };
    let (old, graph) = (*latest.get(&first.position()).unwrap_or(&first), term.graph);
    let (Op::Conditional(branches), rewriter) = (old.op, graph.rewriter) else { return None };
    let is_sparse = |&branch| {
        let branch = rewriter.computation(branch);
        elements(branch, branch.root()).is_some_and(|results| starts_from_zeros(branch, results[place]))
    };
    let is_free = is_exact(old.shape) && !rewriter.effects().of_op(old.op) && is_independent(total, first);
    (is_free && branches.iter().all(is_sparse)).then_some(())?;

    let pair = |shape: &Shape| Shape::tuple([shape.clone(), total.shape.clone()]);
    let branches = branches.iter().map(|&branch| {
        derive(rewriter, branch, pair, |branch, pair| {
            let results = pair.graph.splice(branch, &[pair.get(0)]).elements();
            let sum = if results[place].is_zero() { pair.get(1) } else { pair.get(1) + results[place] };
            pair.graph.tuple(&[results, vec![sum]].concat())
        })
    });
    let pairs = old.operands[1..].iter().map(|&operand| graph.tuple(&[operand, total]));
    let (own, operands) = (element_shapes(old.shape), [old.operands[0]].into_iter().chain(pairs).collect_vec());
    let shape = Shape::tuple(own.iter().chain([total.shape]).cloned());
    let new = graph.add_shaped(Op::Conditional(branches.collect()), &operands, shape);
    old.replace_by(graph.tuple(&izip!(own, new.elements()).map(|(_, result)| result).collect_vec()));
    latest.insert(first.position(), new);
    Some(new.get(own.len()))
}

fn starts_from_zeros(branch: &Computation, mut id: Id) -> bool {
    while let Op::DynamicUpdateSlice | Op::Scatter { .. } | Op::Reshape | Op::Broadcast { .. } = branch[id].op {
        id = branch[id].operands[0];
    }
    matches!(&branch[id].op, Op::Constant(zero) if zero.count() == 1 && zero.float(0) == Some(0.0))
}

/// Whether a value is known to need no conditional from the given one on.
fn is_independent<'r>(value: Value<'r>, conditional: Value<'r>) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if matches!(value.op, Op::Conditional(_)) || seen.len() > SEARCHED {
            return false;
        }
        pending.extend(value.operands.iter().filter(|it| it.position() >= conditional.position() && seen.insert(**it)));
    }
    true
}
