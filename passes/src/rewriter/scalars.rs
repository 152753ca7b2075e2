//! Between sizes and the graph: the size of an axis or of a scalar, and the instructions that compute a size.

use std::collections::BTreeSet;

use hlolift_ir::{ArrayShape, BinaryOp, Dim, ElementType, Error, Factor, Formula, Literal, Op, Shape, limits};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Graph, Size, Value};
use crate::query::{is_exact, map_dims};

/// The most sizes that one is remembered to be broadcast from.
const MOST_JOINED: usize = 8;

#[derive(Default)]
pub(super) struct Scalars<'r> {
    values: FxHashMap<Size<'r>, Value<'r>>,
    /// For each name or formula, the first axis that has it.
    bearers: FxHashMap<Dim, (Value<'r>, usize)>,
    /// The size that an element of a size operand gives, where no formula is known for it.
    given: FxHashMap<(Value<'r>, usize), Size<'r>>,
    joins: FxHashMap<BTreeSet<Formula>, Size<'r>>,
    joined: FxHashMap<Size<'r>, BTreeSet<Formula>>,
}

impl<'r> Graph<'r> {
    /// Finds a formula for each size of a new value, by inference on those of its operands. What that leaves open gets
    /// a name, and so is equal to what is made from it.
    pub(super) fn name_sizes(&'r self, node: Value<'r>) {
        if !is_exact(node.shape) {
            let open = map_dims(node.shape, &mut |dim| if dim.is_exact() { dim } else { Dim::Any });
            let operands: SmallVec<[&Shape; 4]> = node.operands.iter().map(|operand| operand.exact.get()).collect();
            let inferred = hlolift_ir::infer(&self.rewriter.module(), node.op, &operands, Some(&open)).unwrap_or(open);
            let mut declared = node.shape.arrays().into_iter().flat_map(|array| array.dims.iter().enumerate());
            let exact = map_dims(&inferred, &mut |dim| match declared.next() {
                Some((axis, &declared)) if !dim.is_exact() => self.open_size(node, axis, declared).local_dim(),
                _ => dim,
            });
            node.exact.set(self.rewriter.arenas.shapes.alloc(exact));
        }
        self.note_bearer(node);
    }

    /// Records the sizes that an array is known to have.
    pub(super) fn assume_sizes(&'r self, array: Value<'r>, sizes: &[Size<'r>]) {
        let dims = sizes.iter().map(|size| size.local_dim());
        if !is_exact(array.shape) && dims.clone().all(Dim::is_exact) {
            array.exact.set(self.rewriter.arenas.shapes.alloc(ArrayShape::new(array.element(), dims).into()));
        }
    }

    fn note_bearer(&self, node: Value<'r>) {
        let dims = node.exact.get().as_array().map_or(&[][..], |array| &array.dims);
        for (axis, &dim) in dims.iter().enumerate().filter(|(_, dim)| matches!(dim, Dim::Named(_))) {
            self.scalars.borrow_mut().bearers.entry(dim).or_insert((node, axis));
        }
    }

    /// The size of an axis that inference leaves open. An operand may give it.
    fn open_size(&'r self, node: Value<'r>, axis: usize, dim: Dim) -> Size<'r> {
        let unknown = || self.rewriter.unknown(dim, dim.bound().unwrap_or(limits::DYNAMIC_SIZE) as i128);
        let (operand, position) = match *node.op {
            Op::DynamicIota { .. } => (node.operands[0], axis),
            Op::DynamicBroadcast { .. } => (node.operands[1], axis),
            Op::DynamicReshape => (node.operands[1 + axis], 0),
            Op::SetDimensionSize { dimension } if dimension == axis => (node.operands[1], 0),
            _ => return unknown(),
        };
        let known = operand.certain_sizes().map(|sizes| sizes[position]).filter(|size| size.local_dim().is_exact());
        known.unwrap_or_else(|| *self.scalars.borrow_mut().given.entry((operand, position)).or_insert_with(unknown))
    }

    /// The value of an s64 scalar that is at least 0 and at most `most`.
    pub fn size_of_scalar(&'r self, scalar: Value<'r>, most: i128) -> Size<'r> {
        let size = self.rewriter.unknown(Dim::Any, most);
        if size.constant().is_none() {
            self.scalars.borrow_mut().values.insert(size, scalar);
        }
        size
    }

    /// `then` if `test` is 1, and `otherwise` if it is not. Neither is negative.
    pub fn if_one(&'r self, test: Size<'r>, then: Size<'r>, otherwise: impl Into<Size<'r>>) -> Size<'r> {
        let otherwise = otherwise.into();
        if test.is(1) {
            return then;
        }
        if test.constant().is_some() || then == otherwise || (then.is(1) && otherwise == test) {
            return otherwise;
        }
        let chosen = self.scalar(test).equals(1).select(self.scalar(then), self.scalar(otherwise));
        self.size_of_scalar(chosen, then.range().1.max(otherwise.range().1))
    }

    /// The size that two sizes broadcast to. If they do not, it is one of them.
    pub fn join(&'r self, a: Size<'r>, b: Size<'r>) -> Size<'r> {
        if a == b || b.is(1) || a.constant().is_some_and(|size| size != 1) {
            return a;
        }
        if a.is(1) || b.constant().is_some() {
            return b;
        }
        let parts =
            |size: Size<'r>| self.scalars.borrow().joined.get(&size).cloned().unwrap_or([size.formula()].into());
        let all = &parts(a) | &parts(b);
        let known = self.scalars.borrow().joins.get(&all).copied();
        known.unwrap_or_else(|| {
            let join = self.if_one(a, b, a);
            let mut scalars = self.scalars.borrow_mut();
            scalars.joined.extend((all.len() <= MOST_JOINED).then(|| (join, all.clone())));
            *scalars.joins.entry(all).or_insert(join)
        })
    }

    /// A size as an s64 scalar. Its instructions are added once.
    pub fn scalar(&'r self, size: impl Into<Size<'r>>) -> Value<'r> {
        let size = size.into();
        let known = self.scalars.borrow().values.get(&size).copied();
        known.unwrap_or_else(|| {
            let value = match size {
                Size::Constant(number) => self.constant(Literal::scalar(number)),
                _ => self.polynomial(&size.formula()),
            };
            *self.scalars.borrow_mut().values.entry(size).or_insert(value)
        })
    }

    /// An s64 vector of sizes. Each run of constants in it is one constant.
    pub fn vector(&'r self, sizes: &[Size<'r>]) -> Value<'r> {
        let part = |run: &[Size<'r>]| match run.iter().map(|size| size.constant()).collect::<Option<Vec<_>>>() {
            Some(numbers) => self.constant(Literal::new(&[run.len()], &numbers).expect("there is a number for each")),
            None => self.scalar(run[0]).reshape(&[Size::ONE]),
        };
        let runs = sizes.chunk_by(|left, right| left.constant().is_some() && right.constant().is_some());
        if sizes.is_empty() { part(&[]) } else { self.concatenate(&runs.map(part).collect_vec(), 0) }
    }

    fn polynomial(&'r self, formula: &Formula) -> Value<'r> {
        let of = |formula: Formula| self.scalar(self.rewriter.size(formula));
        let magnitude = |(coefficient, factors): (i128, &[Factor])| {
            factors.iter().fold(Formula::from(coefficient.saturating_abs()), |product, factor| product * factor.clone())
        };
        if self.rewriter.facts().range(&formula.terms().map(magnitude).sum()).1 > i64::MAX.into() {
            // An array that has this size has been held to the limits.
            if let Some(measured) = self.measured(formula.clone().into()) {
                return measured;
            }
            self.refuse(Error::limit("a size may be too large for 64-bit arithmetic"));
        }
        let terms = formula.terms().sorted_by_key(|&(coefficient, factors)| (coefficient < 0, factors.is_empty()));
        match terms.as_slice() {
            [(1, [factor])] => self.factor(factor),
            [(coefficient, factors)] => {
                let product = factors.iter().map(|factor| of(factor.clone().into())).reduce(|a, b| a * b);
                let product = product.expect("a formula that is no constant has a factor");
                if *coefficient == 1 { product } else { product * of((*coefficient).into()) }
            }
            terms => {
                let first = of(magnitude(terms[0]) * terms[0].0.signum());
                let next = |sum, &term: &(i128, _)| {
                    if term.0 > 0 { sum + of(magnitude(term)) } else { sum - of(magnitude(term)) }
                };
                terms[1..].iter().fold(first, next)
            }
        }
    }

    fn factor(&'r self, factor: &Factor) -> Value<'r> {
        let of = |formula: &Formula| self.scalar(self.rewriter.size(formula.clone()));
        match factor {
            // The dividend is never negative, so it does not matter that HLO rounds towards zero.
            Factor::Quotient(dividend, divisor) => of(dividend) / of(&(*divisor).into()),
            Factor::Positive(inner) => of(inner).binary(BinaryOp::Maximum, self.scalar(0)),
            &Factor::Name(name) => self.measured(Dim::Named(name)).unwrap_or_else(|| {
                self.splat(ElementType::Pred, 0, &[self.rewriter.size(factor.clone().into())]).measure(0)
            }),
        }
    }

    /// A size as that of the first axis that has it.
    fn measured(&self, dim: Dim) -> Option<Value<'r>> {
        let (array, axis) = *self.scalars.borrow().bearers.get(&dim)?;
        Some(array.measure(axis))
    }
}
