//! Hiding the sizes of a static program from the compiler.
//!
//! A dynamic size passes wherever a static one does, so the program stays valid and keeps its results. Its
//! parameters get dynamic sizes, and some of its ops become the sized ones, whose attributes are operands.

use std::sync::Arc;

use hlolift_ir::ElementType::{S32, S64};
use hlolift_ir::{
    ArrayShape, BinaryOp, Computation, Convolution, Dim, ElementType, Instruction, InstructionId as Id, Module, Op,
    Padding, Shape, Window, WindowAxis,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::scope::Scope;
use crate::Case;
use crate::case::Argument;
use crate::numbers::integers;

/// The same case with dynamic sizes. At times its arguments change size too, and then may not fit.
pub fn loosen(plan: &Plan, case: &Case) -> Option<Case> {
    let Case { mut module, mut arguments } = case.clone();
    let shapes = case.module[module.entry()].parameter_shapes().flat_map(Shape::arrays);
    let sizes = shapes.flat_map(|shape| &shape.dims).filter_map(|dim| dim.fixed()).unique();
    let hide = |size| {
        let named = Dim::Named(format!("n{size}").as_str().into());
        (size, plan.weighted(&[(5, named), (3, Dim::Any), (2, Dim::Bounded(size + plan.pick(&[0, 1, 100])))]))
    };
    let hidden: FxHashMap<usize, Dim> = sizes.filter(|_| plan.chance(60)).map(hide).collect();
    for id in module.callees_first().ok()? {
        let computation = Loosener::run(plan, &hidden, &mut module, &case.module[id])?;
        module.replace(id, computation);
    }
    if plan.chance(15) {
        let old = *plan.any(hidden.keys().sorted())?;
        let new = plan.pick(&[0, 1, old / 2, old.saturating_sub(1), old + 1]);
        for argument in &mut arguments {
            if let Argument::Random { sizes, .. } = argument {
                sizes.iter_mut().filter(|size| **size == old).for_each(|size| *size = new);
            }
        }
    }
    // A bounded size stays so whatever a shape claims, and `scaled-dot` cuts none into blocks.
    let instructions = || module.iter().flat_map(|(_, computation)| computation.iter().map(|(_, it)| it));
    let is_bounded =
        |shape: &Shape| shape.arrays().iter().flat_map(|it| &it.dims).any(|dim| matches!(dim, Dim::Bounded(_)));
    let is_refused =
        instructions().any(|it| matches!(it.op, Op::ScaledDot(_))) && instructions().any(|it| is_bounded(&it.shape));
    (!is_refused && hlolift_ir::verify(&module).is_ok()).then_some(Case { module, arguments })
}

struct Loosener<'a> {
    scope: Scope<'a>,
    hidden: &'a FxHashMap<usize, Dim>,
    /// The dynamic axes so far, each with its value and its size in the static program.
    axes: Vec<(Id, usize, usize)>,
}

impl<'a> Loosener<'a> {
    fn run(
        plan: &'a Plan,
        hidden: &'a FxHashMap<usize, Dim>,
        module: &'a mut Module,
        old: &Computation,
    ) -> Option<Computation> {
        let mut this = Self { scope: Scope::new(plan, module, &old.name), hidden, axes: Vec::new() };
        let mut values = FxHashMap::default();
        for (id, instruction) in old.iter() {
            let operands: Vec<Id> = instruction.operands.iter().map(|operand| values[operand]).collect();
            let sized = plan.chance(35).then(|| this.sized(instruction, &operands)).flatten();
            let new = sized.or_else(|| this.reinferred(instruction, &operands)).or_else(|| {
                // This op takes no dynamic sizes, so its operands claim their static ones.
                let claim = |(&new, &was): (&Id, &Id)| {
                    this.scope.builder.add_shaped(Op::Copy, &[new], old[was].shape.clone()).ok()
                };
                let operands: Vec<Id> = operands.iter().zip(&instruction.operands).map(claim).collect::<Option<_>>()?;
                this.scope.builder.add_shaped(instruction.op.clone(), &operands, instruction.shape.clone()).ok()
            })?;
            if let (Shape::Array(was), Shape::Array(now)) = (&instruction.shape, this.scope.shape(new)) {
                let dynamic = (0..was.rank()).filter(|&axis| now.dims[axis].fixed().is_none());
                this.axes.extend(dynamic.filter_map(|axis| Some((new, axis, was.dims[axis].fixed()?))));
            }
            values.insert(id, new);
        }
        Some(this.scope.finish(values[&old.root()]))
    }

    fn hide(&self, shape: &Shape, mut keep: &mut dyn FnMut(Dim) -> bool) -> Shape {
        match shape {
            Shape::Array(array) => {
                let hide = |&dim: &Dim| {
                    dim.fixed().and_then(|size| self.hidden.get(&size)).copied().filter(|&it| keep(it)).unwrap_or(dim)
                };
                ArrayShape::new(array.element, array.dims.iter().map(hide)).into()
            }
            Shape::Tuple(elements) => Shape::tuple(elements.iter().map(|element| self.hide(element, &mut keep))),
            Shape::Token => Shape::Token,
        }
    }

    /// The same op, with whatever sizes its operands now give it.
    fn reinferred(&mut self, Instruction { op, shape, .. }: &Instruction, operands: &[Id]) -> Option<Id> {
        let is_named = |dim| matches!(dim, Dim::Named(_));
        let declared = match (op, shape) {
            (Op::Parameter(_), _) => self.hide(shape, &mut |_| true),
            (Op::Iota { .. }, _) => self.hide(shape, &mut { is_named }),
            (Op::Broadcast { dimensions }, Shape::Array(_)) => {
                let Shape::Array(mut result) = self.hide(shape, &mut { is_named }) else { return None };
                let source = self.scope.shape(operands[0]);
                dimensions.iter().zip(&source.as_array()?.dims).for_each(|(&axis, &dim)| result.dims[axis] = dim);
                result.into()
            }
            (Op::Reshape, Shape::Array(array)) => {
                let Shape::Array(mut result) = self.hide(shape, &mut { is_named }) else { return None };
                if let Some(axis) = self.scope.plan.any(0..array.rank()).filter(|_| array.count() != Some(0)) {
                    result.dims[axis] = Dim::Any;
                }
                result.into()
            }
            (Op::Convert | Op::BitcastConvert | Op::Dot(_) | Op::Convolution(_), Shape::Array(array)) => {
                ArrayShape::new(array.element, array.dims.iter().map(|_| Dim::Any)).into()
            }
            _ => return self.scope.add(op.clone(), operands),
        };
        self.scope.builder.add_shaped(op.clone(), operands, declared).ok()
    }

    /// A number, which the compiler most often cannot know.
    fn number(&mut self, element: ElementType, value: i64) -> Option<Id> {
        let (plan, s) = (self.scope.plan, &mut self.scope);
        let same = plan.any(self.axes.iter().filter(|&&(.., size)| size as i64 == value && value > 1));
        let Some(&(x, dimension, size)) = same.or_else(|| plan.any(&self.axes).filter(|_| plan.chance(40))) else {
            return s.splat(element, &[], value);
        };
        let known = s.shaped(Op::GetDimensionSize { dimension }, &[x], element, &[])?;
        if size as i64 == value { Some(known) } else { s.with_number(BinaryOp::Add, known, value - size as i64) }
    }

    fn vector(&mut self, values: impl IntoIterator<Item = i64>) -> Option<Id> {
        let (element, values) = (self.scope.plan.pick(&[S32, S64]), values.into_iter().collect_vec());
        if values.is_empty() || self.scope.plan.chance(30) {
            return Some(self.scope.builder.constant(integers(element, &[values.len()], values)));
        }
        let entry = |value| self.number(element, value).and_then(|number| self.scope.reshape(number, &[1]));
        let entries: Vec<Id> = values.into_iter().map(entry).collect::<Option<_>>()?;
        self.scope.add(Op::Concatenate { dimension: 0 }, &entries)
    }

    fn edges(&mut self, window: &Window) -> Option<Id> {
        let edges = self.vector(window.axes.iter().flat_map(|axis| [axis.low, axis.high]))?;
        self.scope.reshape(edges, &[window.axes.len(), 2]).filter(|_| window.padding == Padding::Explicit)
    }

    fn window(&mut self, window: &Window) -> Option<Vec<Id>> {
        let sizes = self.vector(window.axes.iter().map(|axis| axis.size as i64))?;
        Some(vec![sizes, self.vector(window.axes.iter().map(|axis| axis.stride as i64))?, self.edges(window)?])
    }

    /// The sized op that does what a static one does, if there is one.
    fn sized(&mut self, instruction: &Instruction, operands: &[Id]) -> Option<Id> {
        let result = *instruction.shape.arrays().first()?;
        let (plan, sizes) = (self.scope.plan, result.sizes()?.into_iter().map(|size| size as i64));
        let (op, more) = match &instruction.op {
            &Op::Iota { dimension } => (Op::DynamicIota { dimension }, vec![self.vector(sizes)?]),
            Op::Broadcast { dimensions } => {
                (Op::DynamicBroadcast { dimensions: dimensions.clone() }, vec![self.vector(sizes)?])
            }
            Op::Reshape => (Op::DynamicReshape, sizes.map(|size| self.number(S32, size)).collect::<Option<_>>()?),
            Op::Slice(axes) if axes.iter().all(|axis| axis.start == 0 && axis.stride == 1) && plan.chance(70) => {
                return sizes.enumerate().try_fold(operands[0], |x, (dimension, size)| {
                    let size = self.number(S32, size)?;
                    self.scope.add(Op::SetDimensionSize { dimension }, &[x, size])
                });
            }
            Op::Slice(axes) => {
                let columns = axes.iter().map(|axis| [axis.start, axis.limit, axis.stride].map(|it| it as i64));
                (Op::RealDynamicSlice, self.transposed(&columns.collect_vec())?)
            }
            Op::Pad(axes) => {
                let columns = axes.iter().map(|axis| [axis.low, axis.high, axis.interior as i64]);
                (Op::DynamicPad, self.transposed(&columns.collect_vec())?)
            }
            &Op::ReduceWindow { ref window, to_apply } => {
                let base_dilations = window.axes.iter().map(|axis| axis.base_dilation).collect();
                let window_dilations = window.axes.iter().map(|axis| axis.window_dilation).collect();
                (Op::DynamicReduceWindow { base_dilations, window_dilations, to_apply }, self.window(window)?)
            }
            &Op::SelectAndScatter { ref window, select, scatter }
                if window.axes.iter().all(|axis| axis.base_dilation * axis.window_dilation == 1) =>
            {
                (Op::DynamicSelectAndScatter { select, scatter }, self.window(window)?)
            }
            Op::Convolution(attributes) => {
                let axes = attributes.window.axes.iter().map(|&axis| WindowAxis { low: 0, high: 0, ..axis }).collect();
                let unpadded =
                    Convolution { window: Window { axes, padding: Padding::Explicit }, ..(**attributes).clone() };
                (Op::DynamicConvolution(Arc::new(unpadded)), vec![self.edges(&attributes.window)?])
            }
            _ => return None,
        };
        let operands = [operands, &more].concat();
        let open = ArrayShape::new(result.element, result.dims.iter().map(|_| Dim::Any));
        match instruction.shape {
            Shape::Array(_) => self.scope.builder.add_shaped(op, &operands, open).ok(),
            _ => self.scope.add(op, &operands),
        }
    }

    /// Three vectors, from three numbers for each axis.
    fn transposed(&mut self, axes: &[[i64; 3]]) -> Option<Vec<Id>> {
        (0..3).map(|row| self.vector(axes.iter().map(|axis| axis[row]))).collect()
    }
}
