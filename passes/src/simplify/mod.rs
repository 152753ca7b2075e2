//! The local optimisations: rules that any pass can turn on for all that it copies or builds.
//!
//! Operands come before their users, so an instruction's operands are already as simple as they get
//! when its turn comes, and whatever a rule builds goes through the rules too. One walk therefore
//! does what inlining, tuple simplification, folding, algebra and CSE would need several rounds for.

mod algebraic;
mod cse;
mod fold;
mod inline;
mod tuples;

use hlolift_ir::{Module, Op, Result, Target};

pub use self::algebraic::Algebraic;
pub(crate) use self::algebraic::{Combiner, is_neutral};
pub use self::cse::Cse;
pub use self::fold::FoldConstants;
pub(crate) use self::fold::{budget as fold_budget, on_scalars};
pub use self::inline::Inline;
pub(crate) use self::inline::check_size as check_inlined_size;
pub use self::tuples::SimplifyTuples;
use crate::query::calls;
use crate::rewriter::{Value, rewrite_module};

/// How deeply rules may build on one another.
const RULE_DEPTH: usize = 12;

pass! {
    /// Does the work of `inline`, `simplify-tuples`, `fold-constants`, `algebraic` and `cse` in one walk,
    /// in which each sees what the others made.
    ///
    /// ```text
    /// scale(x, k) { ROOT y = multiply(x, k) }
    ///
    /// two = f32[] constant(2)
    /// one = divide(two, two)                    =>     ROOT x
    /// ROOT y = call(x, one), to_apply=scale
    /// ```
    pub Simplify, "simplify", "inline, simplify-tuples, fold-constants, algebraic and cse in one walk",
    |module| Rules::ALL.apply(module)
}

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
        rewrite_module(module, self, |rewriter| {
            if self.cse {
                rewriter.aliases.replace(cse::duplicate_computations(&rewriter.module())?);
            }
            // Callers go first, so that a computation that is only ever inlined is not also simplified alone.
            Ok(rewriter.callers_first(|id| rewriter.rebuild(id, |graph, old| graph.splice(old, &[]))))
        })
    }
}

/// What the rules that are on put in a candidate's place.
pub(crate) fn apply(node: Value) -> Option<Value> {
    let (rewriter, rules) = (node.graph.rewriter, node.graph.rewriter.rules);
    if rules == Rules::NONE || rewriter.has_failed() {
        return None;
    }
    if let Some(value) = inline::known_callee(node).or_else(|| cse::call_originals(node)) {
        return Some(value);
    }
    if matches!(node.op, Op::Parameter(_)) || calls(node.op, Target::Scratch) || rewriter.effects().of_op(node.op) {
        return None;
    }
    node.graph.nested(RULE_DEPTH, || simpler(node, rules)).or_else(|| rules.cse.then(|| cse::earlier(node))?)
}

fn simpler(node: Value, rules: Rules) -> Option<Value> {
    match *node.op {
        Op::Tuple => (rules == tuples::RULES).then(|| tuples::repacked(node))?,
        Op::GetTupleElement(index) => rules.tuples.then(|| tuples::element_of_tuple(node, index))?,
        _ if !node.fits() => rules.algebra.then(|| algebraic::despite_sizes(node))?,
        // Algebra goes before the folding that has to write broadcasts out, since it often keeps them small.
        _ => None
            .or_else(|| rules.fold.then(|| fold::constants(node))?)
            .or_else(|| rules.algebra.then(|| algebraic::simplify(node))?)
            .or_else(|| rules.fold.then(|| fold::small_patterns(node))?),
    }
}
