//! What the assertions of the entry say about sizes, for all that comes after them.

use hlolift_ir::{Dim, Direction, Factor, Formula, Op, Shape, SizeName};
use rustc_hash::FxHashMap;

use crate::query::map_dims;
use crate::rewriter::{Rewriter, Value};

#[derive(Default)]
pub(super) struct Equations<'r> {
    /// Another way to write a name: one in terms of others, or one that shows a factor, as `2*(h/2)` does for `h`.
    equal: FxHashMap<SizeName, Dim>,
    /// Parameters, and the same with those sizes.
    restated: FxHashMap<Value<'r>, Value<'r>>,
}

impl<'r> Equations<'r> {
    /// Takes it that a condition holds. An equation only becomes a claim, which the call checks, so it need not be certain.
    pub fn learn(&mut self, condition: Value<'r>) {
        for (_, [left, right]) in condition.comparisons().into_iter().filter(|it| it.0 == Direction::Eq) {
            let zero = left.formula.clone() - right.formula.clone();
            if condition.graph.rewriter.size(zero.clone()).dim().is_exact() {
                self.solve(left.formula.name(), zero);
            }
        }
    }

    /// A value of the entry. If it is a parameter, it has the sizes that have been asserted of it.
    pub fn restated(&mut self, value: Value<'r>) -> Value<'r> {
        if self.equal.is_empty() || !matches!((value.op, value.shape), (Op::Parameter(_), Shape::Array(_))) {
            return value;
        }
        let equal = |dim| if let Dim::Named(name) = dim { self.equal.get(&name).copied().unwrap_or(dim) } else { dim };
        match map_dims(value.shape, &mut { equal }) {
            claimed if claimed == *value.shape => value,
            claimed => *self.restated.entry(value).or_insert_with(|| value.declare(&claimed)),
        }
    }

    /// Solves `zero = 0` for a name. JAX puts the size that it checks on the left, so that one is `preferred`.
    fn solve(&mut self, preferred: Option<SizeName>, zero: Formula) -> Option<()> {
        let names = zero.terms().filter_map(|term| match term {
            (sign @ (1 | -1), &[Factor::Name(name)]) if !self.equal.contains_key(&name) => Some((name, sign)),
            _ => None,
        });
        let (name, sign) = names.max_by_key(|&(name, _)| Some(name) == preferred)?;
        let dim = Dim::from(Formula::from(Factor::Name(name)) - zero * sign);
        matches!(dim, Dim::Named(_)).then(|| self.equal.extend([(name, dim)]))
    }
}

/// The shape of an op's result, with each size in the simplest form that it is known to have.
pub(super) fn simplified(rewriter: &Rewriter, op: &Op, shape: Shape) -> Shape {
    let simpler = |dim: Dim| Some(Dim::from(rewriter.facts().simplify(&dim.formula()?))).filter(|it| it.is_exact());
    match op {
        // These hand on shapes that are simple already, and a custom call takes only the very shape that is inferred.
        Op::Parameter(_) | Op::Tuple | Op::While { .. } | Op::CustomCall(_) => shape,
        _ => map_dims(&shape, &mut |dim| match dim {
            Dim::Named(name) if name.contains("max(") => simpler(dim).unwrap_or(dim),
            _ => dim,
        }),
    }
}
