//! The values of small integer arrays, as numbers or as formulas in the sizes.

use std::rc::Rc;

use hlolift_interpreter::{Constant, evaluate};
use hlolift_ir::{BinaryOp, Computation, Direction, ElementType, Formula, Literal, Op, analysis, limits};

use super::{Sizes, Value};

/// The padding of an array of the highest rank.
const MOST_ELEMENTS: usize = 2 * limits::RANK;

/// How far a search goes through values that nothing has asked about before.
const SEARCH_DEPTH: usize = 24;

/// What is known of a value at compile time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Known {
    /// The elements, in row-major order.
    Entries(Rc<[Entry]>),
    Tuple(Rc<[Option<Known>]>),
}

/// One element.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub formula: Formula,
    /// Whether nothing on the way to it can wrap around. If something can, as `n + 1` can in `s32`, the formula is
    /// what was meant. That is good for a size, which the call holds to its limits, but is not taken for data.
    pub is_certain: bool,
}

impl Known {
    /// What stays known of a loop's state on every trip.
    pub fn invariant_in(&self, body: &Computation) -> Option<Self> {
        let Self::Tuple(elements) = self else { return None };
        let kept = |(index, it): (usize, &Option<Self>)| it.clone().filter(|_| analysis::is_invariant(body, index));
        Some(Self::Tuple(elements.iter().enumerate().map(kept).collect()))
    }
}

impl<'r> Value<'r> {
    pub fn known(self) -> Option<&'r Known> {
        self.0.known.get_or_init(|| self.graph.nested(SEARCH_DEPTH, || self.evaluate())).as_ref()
    }

    /// Tells a parameter what is known of its argument.
    pub fn knowing(self, known: Option<Known>) -> Self {
        self.known.get_or_init(|| known);
        self
    }

    pub fn entries(self) -> Option<&'r Rc<[Entry]>> {
        if let Known::Entries(entries) = self.known()? { Some(entries) } else { None }
    }

    /// The only element.
    pub fn entry(self) -> Option<&'r Entry> {
        if let [only] = &self.entries()?[..] { Some(only) } else { None }
    }

    /// The sizes that it is meant to hold.
    pub fn meant_sizes(self) -> Option<Sizes<'r>> {
        Some(self.entries()?.iter().map(|entry| self.graph.rewriter.size(entry.formula.clone())).collect())
    }

    pub fn certain_sizes(self) -> Option<Sizes<'r>> {
        self.entries()?.iter().all(|entry| entry.is_certain).then(|| self.meant_sizes())?
    }

    /// The array that it is at every call.
    pub fn known_literal(self) -> Option<Literal> {
        let bits = |entry: &Entry| Some(entry.formula.constant().filter(|_| entry.is_certain)? as u64);
        let bits = self.entries()?.iter().map(bits).collect::<Option<Vec<_>>>()?;
        Literal::from_bits(self.element(), &self.array().sizes()?, bits).ok()
    }

    /// The comparisons of known numbers that hold if this condition does.
    pub fn comparisons(self) -> Vec<(Direction, [&'r Entry; 2])> {
        let (mut pending, mut found) = (vec![self], Vec::new());
        // A condition may be a graph with shared parts, so the walk is cut short.
        for _ in 0..64 {
            match pending.pop().map(|condition| (condition.op, condition.operands)) {
                Some((Op::Binary(BinaryOp::And), parts)) => pending.extend(parts),
                Some((&Op::Compare { direction, .. }, &[left, right])) if left.element() != ElementType::Pred => {
                    found.extend(left.entry().zip(right.entry()).map(|(left, right)| (direction, [left, right])));
                }
                _ => {}
            }
        }
        found
    }

    /// Takes it that this condition holds.
    pub(super) fn assume(self) {
        for (direction, [left, right]) in self.comparisons() {
            let slack = match (direction, left.formula.clone() - right.formula.clone()) {
                (Direction::Eq | Direction::Ne, _) => continue,
                (Direction::Ge, difference) => difference,
                (Direction::Gt, difference) => difference - 1,
                (Direction::Le, difference) => -difference,
                (Direction::Lt, difference) => -difference - 1,
            };
            if left.is_certain && right.is_certain && slack.is_tractable() {
                self.graph.rewriter.facts.borrow_mut().assume(slack);
            }
        }
    }

    fn evaluate(self) -> Option<Known> {
        match (self.op, self.operands) {
            (Op::Tuple, operands) => {
                let elements: Rc<[_]> = operands.iter().map(|operand| operand.known().cloned()).collect();
                elements.iter().any(Option::is_some).then_some(Known::Tuple(elements))
            }
            (&Op::GetTupleElement(index), [tuple]) => {
                if let Known::Tuple(elements) = tuple.known()? {
                    elements[index].clone()
                } else {
                    None
                }
            }
            (&Op::While { body, .. }, [state]) => state.known()?.invariant_in(&self.graph.rewriter.module()[body]),
            _ => self.evaluate_array().map(Known::Entries),
        }
    }

    fn evaluate_array(self) -> Option<Rc<[Entry]>> {
        let element = self.shape.as_array()?.element;
        if self.count()? > MOST_ELEMENTS || !(element.is_integer() || element == ElementType::Pred) {
            return None;
        }
        let numbers = |literal: &Literal| {
            (0..literal.count())
                .map(|at| Some(Entry { formula: literal.integer(at)?.into(), is_certain: true }))
                .collect()
        };
        match self.op {
            Op::Constant(literal) => numbers(literal),
            Op::Parameter(_) | Op::CustomCall(_) => None,
            &Op::GetDimensionSize { dimension } => {
                Some([Entry { formula: self.operands[0].size(dimension).formula(), is_certain: true }].into())
            }
            _ if let Some(literals) = self.operands.iter().map(|operand| operand.known_literal()).collect() => {
                numbers(&self.interpret(element, literals)?)
            }
            _ if !matches!(element, ElementType::S32 | ElementType::S64 | ElementType::Pred) => None,
            Op::Reshape => self.operands[0].entries().cloned(),
            Op::Broadcast { .. }
            | Op::Concatenate { .. }
            | Op::Slice(_)
            | Op::Transpose { .. }
            | Op::Reverse { .. } => self.moved_entries(),
            op => op.is_elementwise().then(|| super::formulas::elementwise(self))?,
        }
    }

    /// The interpreter moves the entries' positions, and the entries follow.
    fn moved_entries(self) -> Option<Rc<[Entry]>> {
        let mut entries = Vec::new();
        let positions = |operand: &Self| {
            let first = entries.len() as i64;
            entries.extend_from_slice(operand.entries()?);
            Literal::new(&operand.array().sizes()?, &Vec::from_iter(first..entries.len() as i64)).ok()
        };
        let positions = self.operands.iter().map(positions).collect::<Option<_>>()?;
        let moved = self.interpret(ElementType::S64, positions)?;
        (0..moved.count()).map(|at| Some(entries[moved.integer(at)? as usize].clone())).collect()
    }

    fn interpret(self, element: ElementType, operands: Vec<Literal>) -> Option<Literal> {
        let (shape, operands) =
            (self.array().with_element(element).into(), Vec::from_iter(operands.into_iter().map(Constant::Array)));
        match evaluate(&self.graph.rewriter.module(), self.op, &shape, &operands, &mut (16 * MOST_ELEMENTS as u64)) {
            Ok(Constant::Array(literal)) => Some(literal),
            _ => None,
        }
    }
}
