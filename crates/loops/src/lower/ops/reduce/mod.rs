//! `reduce`, and the reducers that windows share with it.

mod totals;

use std::rc::Rc;

use hlolift_ir::analysis::monoid;
use hlolift_ir::{Axes, BinaryOp};

pub(in crate::lower) use self::totals::Totals;
use super::Site;
use crate::build::{Builder, Extents, Index, Indices, lanes_of};
use crate::lower::array::{Array, Arrays, Datum, Source, common_extents};
use crate::lower::callee::Callee;
use crate::lower::dense::Dense;
use crate::lower::scalar::{Element, Elements, working_type};
use crate::lower::{nest, stage};
use crate::plan::Role;
use crate::schedule::Span;

/// Arrays, and the way in which their elements are combined.
#[derive(Clone)]
pub(super) struct Reducer {
    pub inputs: Arrays,
    /// The first accumulators. That of a monoid on 16-bit floats is an `f32`.
    pub initial: Elements,
    pub computation: Callee,
    pub monoid: Option<BinaryOp>,
    /// Whether each term is a product that may fuse with its addition.
    has_products: bool,
}

impl Reducer {
    /// `operands` are the inputs and then the initial values.
    pub fn new(code: &mut Builder, site: &Site, operands: &[Array], computation: Callee) -> Self {
        let ((inputs, initial), monoid) = (operands.split_at(operands.len() / 2), monoid(&computation));
        let initial = initial.iter().map(|array| {
            let element = array.at(code, &[]);
            code.convert(element, if monoid.is_some() { working_type(array.ty) } else { array.ty })
        });
        Self {
            inputs: inputs.into(),
            initial: initial.collect(),
            computation,
            monoid,
            has_products: site.is_product(0),
        }
    }

    /// The accumulators after they have taken in the inputs' elements at an index.
    pub fn step(&self, code: &mut Builder, index: &[Index], accumulators: &[Element]) -> Elements {
        let terms: Elements = self.inputs.iter().map(|input| input.at(code, index)).collect();
        let Some(op) = self.monoid else { return self.computation.apply(code, &[accumulators, &terms].concat()) };
        let (total, term) = (accumulators[0], code.convert(terms[0], accumulators[0].ty));
        code.note_work(if op == BinaryOp::Add { 1.0 } else { 2.0 });
        smallvec::smallvec![match op {
            BinaryOp::Add if self.has_products => code.add_product(total, term),
            _ => code.combine(op, total, term),
        }]
    }
}

/// The result of an op whose rule gives an element of each of its arrays at once.
pub(super) fn folded(site: &Site, rule: impl Fn(&mut Builder, &[Index]) -> Elements + 'static) -> Source {
    if let Some(shape) = site.instruction.shape.as_array() {
        let ty = shape.element;
        return Source::formula(move |code, index| {
            let total = rule(code, index)[0];
            code.convert(total, ty)
        });
    }
    Source::written(move |code, region, targets| stage::write_each(code, region, targets, &rule))
}

pub(in crate::lower) struct Reduction {
    reducer: Reducer,
    /// The sizes of the inputs.
    extents: Extents,
    reduced: Axes,
    kept: Axes,
}

pub(super) fn reduce(code: &mut Builder, site: &Site, dimensions: &[usize], computation: Callee) -> Datum {
    let reducer = Reducer::new(code, site, &site.arrays(), computation);
    let extents = common_extents(code, &reducer.inputs);
    let (reduced, kept): (Axes, Axes) = (0..extents.len()).partition(|axis| dimensions.contains(axis));
    let reduction = Reduction { reducer, extents, reduced, kept };
    let extents = pick(&reduction.extents, &reduction.kept);
    let source = match site.role {
        Role::Written { .. } => Source::Reduction(Rc::new(reduction)),
        _ => folded(site, move |code, index| reduction.whole(code, index)),
    };
    site.result(code, &extents, source)
}

impl Reduction {
    pub fn write(&self, code: &mut Builder, region: &[Span], targets: &[Dense]) {
        let mut input = Span::whole(&self.extents);
        self.kept.iter().zip(region).for_each(|(&axis, span)| input[axis] = span.clone());
        if targets[0].ty == self.reducer.initial[0].ty && self.rows(code, &input).is_some() {
            return self.write_by_rows(code, &input, &targets[0]);
        }
        stage::write_each(code, region, targets, &|code, index| self.whole(code, index));
    }

    fn whole(&self, code: &mut Builder, index: &[Index]) -> Elements {
        self.fold(code, index, &Span::whole(&pick(&self.extents, &self.reduced)), &self.reducer.initial)
    }

    /// Takes the terms in a region of the reduced axes into the results at an index.
    fn fold(&self, code: &mut Builder, index: &[Index], terms: &[Span], initial: &[Element]) -> Elements {
        let mut at: Indices = smallvec::smallvec![0.into(); self.extents.len()];
        self.kept.iter().zip(index).for_each(|(&axis, index)| at[axis] = index.clone());
        nest::fold(code, terms, initial, lanes_of(index), self.reducer.monoid, &mut |code, term, accumulators| {
            self.reduced.iter().zip(term).for_each(|(&axis, term)| at[axis] = term.clone());
            self.reducer.step(code, &at, accumulators)
        })
    }

    fn monoid(&self) -> BinaryOp {
        self.reducer.monoid.expect("only monoids are split")
    }

    fn identity(&self, code: &mut Builder) -> Element {
        code.identity(self.monoid(), self.reducer.initial[0].ty)
    }
}

/// The entries of a list for some of its axes.
pub(super) fn pick<T: Clone>(list: &[T], axes: &[usize]) -> Vec<T> {
    axes.iter().map(|&axis| list[axis].clone()).collect()
}
