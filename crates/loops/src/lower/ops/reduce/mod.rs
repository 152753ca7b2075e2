//! `reduce`, and the reducers that windows share with it.

mod totals;

use std::rc::Rc;

use hlolift_ir::analysis::monoid;
use hlolift_ir::{Axes, BinaryOp, ComputationId};

pub(in crate::lower) use self::totals::Totals;
use super::Site;
use super::rows::RowFold;
use crate::build::{Index, Indices, lanes_of};
use crate::lower::Lowerer;
use crate::lower::array::{Array, Arrays, Datum, Extents, Source};
use crate::lower::dense::Dense;
use crate::lower::nest::Span;
use crate::lower::scalar::{Element, Elements, working_type};
use crate::plan::Role;

/// Arrays, and the way in which their elements are combined.
#[derive(Clone)]
pub(super) struct Reducer {
    pub inputs: Arrays,
    /// The first accumulators. That of a monoid on 16-bit floats is an `f32`.
    pub initial: Elements,
    computation: ComputationId,
    pub monoid: Option<BinaryOp>,
    /// Whether each term is a product that may fuse with its addition.
    has_products: bool,
}

impl Reducer {
    /// `operands` are the inputs and then the initial values.
    pub fn new(lower: &mut Lowerer, site: &Site, operands: &[Array], computation: ComputationId) -> Self {
        let ((inputs, initial), monoid) = (operands.split_at(operands.len() / 2), monoid(&lower.module[computation]));
        let initial = initial.iter().map(|array| {
            let element = lower.at(array, &[]);
            lower.code.convert(element, if monoid.is_some() { working_type(array.ty) } else { array.ty })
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
    pub fn step(&self, lower: &mut Lowerer, index: &[Index], accumulators: &[Element]) -> Elements {
        let terms: Elements = self.inputs.iter().map(|input| lower.at(input, index)).collect();
        let Some(op) = self.monoid else { return lower.apply(self.computation, &[accumulators, &terms].concat()) };
        let (total, term) = (accumulators[0], lower.code.convert(terms[0], accumulators[0].ty));
        lower.code.note_work(if op == BinaryOp::Add { 1.0 } else { 2.0 });
        smallvec::smallvec![match op {
            BinaryOp::Add if self.has_products => lower.code.add_product(total, term),
            _ => lower.code.combine(op, total, term),
        }]
    }
}

/// The result of an op whose rule gives an element of each of its arrays at once.
pub(super) fn folded(site: &Site, rule: impl Fn(&mut Lowerer, &[Index]) -> Elements + 'static) -> Source {
    if let Some(shape) = site.instruction.shape.as_array() {
        let ty = shape.element;
        return Source::formula(move |this, index| {
            let total = rule(this, index)[0];
            this.code.convert(total, ty)
        });
    }
    Source::written(move |this, region, targets| this.write_each(region, targets, &rule))
}

pub(in crate::lower) struct Reduction {
    reducer: Reducer,
    /// The sizes of the inputs.
    extents: Extents,
    reduced: Axes,
    kept: Axes,
    /// What may stand in for the loops, if the reduced axes are the last.
    routines: Vec<RowFold>,
}

impl Lowerer {
    pub(super) fn reduce(&mut self, site: &Site, dimensions: &[usize], computation: ComputationId) -> Datum {
        let reducer = Reducer::new(self, site, &site.arrays(), computation);
        let extents = self.common_extents(&reducer.inputs);
        let (reduced, kept): (Axes, Axes) = (0..extents.len()).partition(|axis| dimensions.contains(axis));
        let has_rows = matches!(site.role, Role::Written { .. }) && kept.last() < reduced.first();
        let routines = reducer.monoid.filter(|_| has_rows).map_or(Vec::new(), |op| RowFold::candidates(site, op));
        let reduction = Reduction { reducer, extents, reduced, kept, routines };
        let extents = pick(&reduction.extents, &reduction.kept);
        let source = match site.role {
            Role::Written { .. } => Source::Reduction(Rc::new(reduction)),
            _ => folded(site, move |this, index| reduction.whole(this, index)),
        };
        self.result(site, &extents, source)
    }
}

impl Reduction {
    pub fn write(&self, lower: &mut Lowerer, region: &[Span], targets: &[Dense]) {
        let mut input = Span::whole(&self.extents);
        self.kept.iter().zip(region).for_each(|(&axis, span)| input[axis] = span.clone());
        if targets[0].ty == self.reducer.initial[0].ty && self.rows(lower, &input).is_some() {
            return self.write_by_rows(lower, &input, &targets[0]);
        }
        lower.write_each(region, targets, &|this, index| self.whole(this, index));
    }

    fn whole(&self, lower: &mut Lowerer, index: &[Index]) -> Elements {
        self.fold(lower, index, &Span::whole(&pick(&self.extents, &self.reduced)), &self.reducer.initial)
    }

    /// Takes the terms in a region of the reduced axes into the results at an index. If those axes are the last, the
    /// region is contiguous.
    fn fold(&self, lower: &mut Lowerer, index: &[Index], terms: &[Span], initial: &[Element]) -> Elements {
        if self.routines.is_empty() || lanes_of(index) > 1 {
            return self.fold_in_line(lower, index, terms, initial);
        }
        let count = lower.code.product_of(terms.iter().map(|span| &span.extent));
        let Some(routine) = self.routines.iter().find(|it| it.pays(lower, &count)) else {
            return self.fold_in_line(lower, index, terms, initial);
        };
        let (first, identity) = ([index, &Span::origin(terms)].concat(), self.identity(lower));
        let total = routine.total(lower, &first, &count, |this| self.fold_in_line(this, index, terms, &[identity])[0]);
        smallvec::smallvec![lower.code.combine(self.monoid(), initial[0], total)]
    }

    fn fold_in_line(&self, lower: &mut Lowerer, index: &[Index], terms: &[Span], initial: &[Element]) -> Elements {
        let mut at: Indices = smallvec::smallvec![0.into(); self.extents.len()];
        self.kept.iter().zip(index).for_each(|(&axis, index)| at[axis] = index.clone());
        lower.fold(terms, initial, lanes_of(index), self.reducer.monoid, &mut |this, term, accumulators| {
            self.reduced.iter().zip(term).for_each(|(&axis, term)| at[axis] = term.clone());
            self.reducer.step(this, &at, accumulators)
        })
    }

    fn monoid(&self) -> BinaryOp {
        self.reducer.monoid.expect("only monoids are split, or have routines")
    }

    fn identity(&self, lower: &mut Lowerer) -> Element {
        lower.code.identity(self.monoid(), self.reducer.initial[0].ty)
    }
}

/// The entries of a list for some of its axes.
pub(super) fn pick<T: Clone>(list: &[T], axes: &[usize]) -> Vec<T> {
    axes.iter().map(|&axis| list[axis].clone()).collect()
}
