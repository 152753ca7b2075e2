//! What the assertions of the entry say about sizes, for all that comes after them.

use hlolift_ir::{
    BinaryOp, Builder, Dim, Direction, ElementType, Factor, Facts, Formula, InstructionId, Op, Shape, SizeName,
};
use rustc_hash::FxHashMap;

use super::known::Knowledge;
use super::map_dims;

#[derive(Default)]
pub(super) struct Asserted {
    pub facts: Facts,
    /// Another way to write a name: one in terms of others, or one that shows a factor, as `2*(h/2)` does for `h`.
    equal: FxHashMap<SizeName, Dim>,
}

impl Asserted {
    /// Takes it that a condition holds.
    pub fn learn(&mut self, builder: &Builder<'_>, known: &Knowledge, condition: InstructionId) -> Option<()> {
        let mut pending = vec![condition];
        // A condition may be a graph with shared parts, so the walk is cut short.
        for _ in 0..64 {
            let condition = &builder[pending.pop()?];
            match (&condition.op, &condition.operands[..]) {
                (Op::Binary(BinaryOp::And), parts) => pending.extend(parts),
                (&Op::Compare { direction, .. }, &[left, right])
                    if builder[left].shape.as_array().is_some_and(|it| it.element != ElementType::Pred) =>
                {
                    self.compared(known, direction, left, right);
                }
                _ => {}
            }
        }
        None
    }

    /// The size that an axis of an argument is known to have.
    pub fn restated(&self, dim: Dim) -> Dim {
        if let Dim::Named(name) = dim { self.equal.get(&name).copied().unwrap_or(dim) } else { dim }
    }

    /// The shape of an op's result, with each size in the simplest form that it is known to have.
    pub fn simplified_result(&self, op: &Op, shape: Shape) -> Shape {
        // These hand on shapes that are simple already, and a custom call takes only the very shape that is inferred.
        let is_settled = matches!(op, Op::Parameter(_) | Op::Tuple | Op::While { .. } | Op::CustomCall(_));
        if is_settled { shape } else { map_dims(&shape, &mut |dim| self.simplified(dim)) }
    }

    fn simplified(&self, dim: Dim) -> Dim {
        match dim {
            Dim::Named(name) if name.contains("max(") => dim
                .formula()
                .map(|size| self.facts.simplify(&size).into())
                .filter(|it: &Dim| it.is_exact())
                .unwrap_or(dim),
            _ => dim,
        }
    }

    fn compared(
        &mut self,
        known: &Knowledge,
        direction: Direction,
        left: InstructionId,
        right: InstructionId,
    ) -> Option<()> {
        let (left, right) = (known.scalar(left)?, known.scalar(right)?);
        let difference = Some(left.formula.clone() - right.formula.clone()).filter(Formula::is_tractable)?;
        let slack = match direction {
            // An equation only becomes a claim, which the call checks, so it need not be certain.
            Direction::Eq => return self.equate(left.formula.name(), difference),
            Direction::Ne => return None,
            Direction::Ge => difference,
            Direction::Gt => difference - 1,
            Direction::Le => -difference,
            Direction::Lt => -difference - 1,
        };
        (left.is_certain && right.is_certain).then(|| self.facts.assume(slack))
    }

    /// Solves `zero = 0` for a name. JAX puts the size that it checks on the left, so that one is `preferred`.
    fn equate(&mut self, preferred: Option<SizeName>, zero: Formula) -> Option<()> {
        let names = zero.terms().filter_map(|term| match term {
            (sign @ (1 | -1), &[Factor::Name(name)]) if !self.equal.contains_key(&name) => Some((name, sign)),
            _ => None,
        });
        let (name, sign) = names.max_by_key(|&(name, _)| Some(name) == preferred)?;
        let dim = Dim::from(Formula::from(Factor::Name(name)) - zero * sign);
        matches!(dim, Dim::Named(_)).then(|| self.equal.extend([(name, dim)]))
    }
}
