//! One computation while it is generated, and the ways to come by an operand in it.

use hlolift_ir::{
    ArrayShape, Axes, BinaryOp, Builder, ComputationId, Direction, ElementType, InstructionId as Id, Module, Op,
    Origin, PadAxis, Shape, SliceAxis,
};

use super::plan::Plan;
use crate::case::Argument;
use crate::data::{self, Flavor};
use crate::numbers::integers;

/// Every size is static here. An instruction that inference refuses gives `None`, which ends that step.
pub struct Scope<'a> {
    pub plan: &'a Plan,
    pub builder: Builder<'a>,
    /// The arrays that later steps may use.
    pub pool: Vec<Id>,
    /// Arrays that are nothing but rounding errors, or none at all. The entry returns them, and no step builds on them.
    pub residuals: Vec<Id>,
    /// The arguments so far, if this is the entry.
    pub arguments: Option<Vec<Argument>>,
    /// The counter of the loop whose body this is.
    pub counter: Option<Id>,
    pub depth: usize,
}

impl<'a> Scope<'a> {
    pub fn new(plan: &'a Plan, module: &'a mut Module, name: &str) -> Self {
        let mut builder = Builder::new(module, name);
        builder.set_origin(Origin { name: "v".into(), span: None });
        Self { plan, builder, pool: Vec::new(), residuals: Vec::new(), arguments: None, counter: None, depth: 0 }
    }

    /// Ends the computation, without what failed steps left behind.
    pub fn finish(self, root: Id) -> hlolift_ir::Computation {
        let mut computation = self.builder.finish(root).expect("the parameters are numbered in order");
        computation.remove_dead(|_| false);
        computation
    }

    /// Adds a computation for this one to call. `body` gets the parameters and gives the root.
    pub fn callee(
        &mut self,
        name: &str,
        parameters: impl IntoIterator<Item = Shape>,
        body: impl FnOnce(&mut Scope, &[Id]) -> Option<Id>,
    ) -> Option<ComputationId> {
        let mut scope = Scope { depth: self.depth + 1, ..Scope::new(self.plan, self.builder.module_mut(), name) };
        let parameters = parameters.into_iter().enumerate();
        let parameters: Vec<Id> =
            parameters.map(|(number, shape)| scope.builder.parameter(number, shape).ok()).collect::<Option<_>>()?;
        let root = body(&mut scope, &parameters)?;
        let computation = scope.finish(root);
        Some(self.builder.module_mut().add(computation))
    }

    pub fn shape(&self, x: Id) -> Shape {
        self.builder[x].shape.clone()
    }

    fn array(&self, x: Id) -> &ArrayShape {
        self.builder[x].shape.as_array().expect("the value is an array")
    }

    pub fn element(&self, x: Id) -> ElementType {
        self.array(x).element
    }

    pub fn sizes(&self, x: Id) -> Axes {
        self.array(x).sizes().expect("sizes are static")
    }

    pub fn count(&self, x: Id) -> usize {
        self.array(x).count().expect("sizes are static")
    }

    pub fn add(&mut self, op: Op, operands: &[Id]) -> Option<Id> {
        self.builder.add(op, operands).ok()
    }

    pub fn shaped(&mut self, op: Op, operands: &[Id], element: ElementType, sizes: &[usize]) -> Option<Id> {
        self.builder.add_shaped(op, operands, ArrayShape::fixed(element, sizes)).ok()
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Id, rhs: Id) -> Option<Id> {
        self.add(Op::Binary(op), &[lhs, rhs])
    }

    pub fn compare(&mut self, direction: Direction, lhs: Id, rhs: Id) -> Option<Id> {
        self.add(Op::Compare { direction, total_order: false }, &[lhs, rhs])
    }

    pub fn convert(&mut self, x: Id, element: ElementType) -> Option<Id> {
        if self.element(x) == element { Some(x) } else { self.shaped(Op::Convert, &[x], element, &self.sizes(x)) }
    }

    pub fn reshape(&mut self, x: Id, sizes: &[usize]) -> Option<Id> {
        if *self.sizes(x) == *sizes { Some(x) } else { self.shaped(Op::Reshape, &[x], self.element(x), sizes) }
    }

    pub fn broadcast(&mut self, x: Id, dimensions: Axes, sizes: &[usize]) -> Option<Id> {
        if sizes.is_empty() { Some(x) } else { self.shaped(Op::Broadcast { dimensions }, &[x], self.element(x), sizes) }
    }

    pub fn iota(&mut self, element: ElementType, sizes: &[usize], dimension: usize) -> Option<Id> {
        self.shaped(Op::Iota { dimension }, &[], element, sizes)
    }

    /// An array of one number.
    pub fn splat(&mut self, element: ElementType, sizes: &[usize], value: i64) -> Option<Id> {
        let scalar = self.builder.constant(integers(element, &[], [value]));
        self.broadcast(scalar, Axes::new(), sizes)
    }

    /// `x op value`.
    pub fn with_number(&mut self, op: BinaryOp, x: Id, value: i64) -> Option<Id> {
        let number = self.splat(self.element(x), &self.sizes(x), value)?;
        self.binary(op, x, number)
    }

    /// The arrays in a value, depth first.
    pub fn unpack(&mut self, value: Id) -> Vec<Id> {
        match self.shape(value) {
            Shape::Array(_) => vec![value],
            Shape::Token => Vec::new(),
            Shape::Tuple(elements) => {
                let parts: Vec<Id> =
                    (0..elements.len()).flat_map(|i| self.add(Op::GetTupleElement(i), &[value])).collect();
                parts.into_iter().flat_map(|part| self.unpack(part)).collect()
            }
        }
    }

    /// A value of the pool that suits, most often a recent one.
    pub fn pick_where(&self, suits: impl Fn(&ArrayShape) -> bool) -> Option<Id> {
        let suitable = self.pool.iter().rev().copied().filter(|&x| suits(self.array(x)));
        self.plan.any(suitable.take(self.plan.pick(&[1, 1, 2, 4, usize::MAX])))
    }

    pub fn pick(&self) -> Option<Id> {
        self.pick_where(|_| true)
    }

    /// A value that has an axis, and one of its axes.
    pub fn pick_axis(&self) -> Option<(Id, usize)> {
        let x = self.pick_where(|shape| shape.rank() > 0)?;
        Some((x, self.plan.any(0..self.sizes(x).len())?))
    }

    /// A value of the given shape, from the pool if it can be.
    pub fn value(&mut self, element: ElementType, sizes: &[usize]) -> Option<Id> {
        let wanted = ArrayShape::fixed(element, sizes);
        let same = self.pick_where(|shape| *shape == wanted).filter(|_| self.plan.chance(65));
        let alike = || self.pick_where(|shape| shape.dims == wanted.dims).filter(|_| self.plan.chance(30));
        let other = || self.pick().filter(|_| self.plan.chance(if self.arguments.is_some() { 25 } else { 55 }));
        match same.or_else(alike).or_else(other) {
            Some(x) => self.fit(x, sizes).and_then(|x| self.convert(x, element)),
            None => self.fresh(element, sizes, self.plan.flavor()),
        }
    }

    /// A value of the shape of another.
    pub fn like(&mut self, x: Id) -> Option<Id> {
        self.value(self.element(x), &self.sizes(x))
    }

    /// A new parameter or constant.
    pub fn fresh(&mut self, element: ElementType, sizes: &[usize], flavor: Flavor) -> Option<Id> {
        let plan = self.plan;
        if self.arguments.is_some() && plan.chance(70) {
            return self.parameter(element, sizes, flavor);
        }
        if plan.chance(30) {
            return self.splat(element, sizes, plan.pick(&[0, 0, 1, 1, -1, 2, 3, 4, 8]));
        }
        let own = match sizes.iter().product::<usize>() {
            _ if plan.chance(30) => Axes::new(),
            ..=100 => sizes.into(),
            _ => [plan.within(5..=23)][..].into(),
        };
        let constant = self.builder.constant(data::array(element, &own, flavor, plan.seed()));
        self.fit(constant, sizes)
    }

    pub fn parameter(&mut self, element: ElementType, sizes: &[usize], flavor: Flavor) -> Option<Id> {
        let fits = sizes.iter().product::<usize>() <= 16 * self.plan.capacity;
        let arguments = self.arguments.as_mut().filter(|_| fits)?;
        arguments.push(Argument::Random { element, sizes: sizes.into(), flavor, seed: self.plan.seed() });
        self.builder.parameter(arguments.len() - 1, ArrayShape::fixed(element, sizes)).ok()
    }

    /// Moves the elements of `x` into an array of other sizes.
    pub fn fit(&mut self, x: Id, sizes: &[usize]) -> Option<Id> {
        let (own, count, wanted) = (self.sizes(x), self.count(x), sizes.iter().product::<usize>());
        if count == wanted {
            return self.reshape(x, sizes);
        }
        let mut axes = 0..sizes.len();
        if let Some(dimensions) = own.iter().map(|&size| axes.find(|&axis| sizes[axis] == size)).collect() {
            return self.broadcast(x, dimensions, sizes);
        }
        if own.len() == sizes.len() && (count == 0 || count * 4 > wanted) {
            return self.crop_and_pad(x, sizes);
        }
        let mut flat = self.reshape(x, &[count])?;
        if (1..wanted).contains(&count) {
            let copies = wanted.div_ceil(count);
            let repeated = self.broadcast(flat, [1][..].into(), &[copies, count])?;
            flat = self.reshape(repeated, &[copies * count])?;
        }
        self.crop_and_pad(flat, &[wanted]).and_then(|flat| self.reshape(flat, sizes))
    }

    fn crop_and_pad(&mut self, mut x: Id, sizes: &[usize]) -> Option<Id> {
        let (plan, own) = (self.plan, self.sizes(x));
        let pairs = || own.iter().copied().zip(sizes.iter().copied());
        if pairs().any(|(from, to)| from > to) {
            let crop = |(from, to): (usize, usize)| {
                let start = plan.part_of(from.saturating_sub(to));
                SliceAxis { start, limit: start + to.min(from), stride: 1 }
            };
            x = self.add(Op::Slice(pairs().map(crop).collect()), &[x])?;
        }
        if pairs().any(|(from, to)| from < to) {
            let pad = |(from, to): (usize, usize)| {
                let low = plan.part_of(to.saturating_sub(from));
                PadAxis { low: low as i64, high: (to.saturating_sub(from) - low) as i64, interior: 0 }
            };
            let filler = self.splat(self.element(x), &[], plan.signed(0..=2))?;
            x = self.add(Op::Pad(pairs().map(pad).collect()), &[x, filler])?;
        }
        Some(x)
    }
}

pub fn scalars(elements: impl IntoIterator<Item = ElementType>) -> Vec<Shape> {
    elements.into_iter().map(|element| ArrayShape::scalar(element).into()).collect()
}
