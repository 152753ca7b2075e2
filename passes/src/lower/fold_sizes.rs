//! Making static whatever is known at compile time.

use hlolift_interpreter::{Constant, evaluate};
use hlolift_ir::{
    ArrayShape, Builder, Computation, ComputationId, Dim, ElementType, Instruction, InstructionId, Literal, Module, Op,
    Operands, Result, Shape, SizeName, limits,
};
use itertools::izip;
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use super::static_op::static_op;
use super::{instructions, is_dynamic, is_sized};

/// Replaces each sized op whose size operands are known by the static op, and infers shapes anew from there on.
///
/// ```text
/// sizes = s32[1] constant({3})
/// x = f32[?] dynamic-iota(sizes), iota_dimension=0    =>    x = f32[3] iota(), iota_dimension=0
/// y = f32[?] negate(x)                                      y = f32[3] negate(x)
/// ```
///
/// Size arithmetic is evaluated on the way, so that one sweep sees through any chain of sized ops. A
/// loop or a branch gets a copy of its computations for the shapes that it is given.
#[derive(Clone, Copy, Debug)]
pub struct FoldSizes;

pass!(FoldSizes, "fold-sizes", "turns sized ops with known operands into static ops", run);

fn run(module: &mut Module) -> Result<bool> {
    let has_work = instructions(module)
        .any(|(_, it)| is_sized(&it.op) || is_dynamic(it) || matches!(it.op, Op::GetDimensionSize { .. }));
    Ok(has_work && fold_sizes(module, &FxHashMap::default())?)
}

/// Folds the sizes of a module in which some names have values, and says whether it changed.
pub(super) fn fold_sizes(module: &mut Module, names: &FxHashMap<SizeName, usize>) -> Result<bool> {
    let regrows = |(computation, it): (&Computation, &Instruction)| match it.op {
        Op::SetDimensionSize { dimension } => {
            computation[it.operands[0]].shape.as_array().is_some_and(|array| array.dims[dimension].fixed().is_none())
        }
        _ => false,
    };
    let keeps_bounds = instructions(module).any(regrows);
    let entry = module.entry();
    let folded = Folder { names, keeps_bounds, copies: FxHashMap::default() }.specialise(module, entry, Vec::new())?;
    module.set_entry(folded);
    Ok(folded != entry && module.remove_unreachable()?)
}

struct Folder<'a> {
    names: &'a FxHashMap<SizeName, usize>,
    /// Whether some axis may be set to a size up to its bound, which a static size would then be taken for.
    keeps_bounds: bool,
    copies: FxHashMap<(ComputationId, Vec<Shape>), ComputationId>,
}

/// The values of the small integer arrays of a computation, as far as they are known.
type Known = SecondaryMap<InstructionId, Literal>;

impl Folder<'_> {
    /// The computation for arguments of the given shapes, or of its own if none is given. It is the
    /// same one if nothing in it changes.
    fn specialise(&mut self, module: &mut Module, id: ComputationId, arguments: Vec<Shape>) -> Result<ComputationId> {
        let key = (id, arguments);
        if let Some(&copy) = self.copies.get(&key) {
            return Ok(copy);
        }
        let old = module.shared(id);
        let mut builder = Builder::with_capacity(module, old.name.clone(), old.order().len());
        let (mut values, mut known) = (SecondaryMap::with_capacity(old.order().len()), Known::new());
        let mut changed = false;
        for (id, instruction) in old.iter() {
            let operands: Operands = instruction.operands.iter().map(|&operand| values[operand]).collect();
            builder.set_origin(instruction.origin.clone());
            let restated = self.restate(&mut builder, instruction, &operands, &key.1)?;
            let value = self.add(&mut builder, restated, instruction, operands, &known)?;
            changed |= builder[value].op != instruction.op || builder[value].shape != instruction.shape;
            if let Some(literal) = evaluate_sizes(&builder, value, &known) {
                known.insert(value, literal);
            }
            values.insert(id, value);
        }
        let new = builder.finish(values[old.root()])?;
        let copy = if changed { module.add(new) } else { id };
        self.copies.insert(key, copy);
        Ok(copy)
    }

    /// The instruction with the known names filled in, and its computations specialised.
    fn restate(
        &mut self,
        builder: &mut Builder<'_>,
        instruction: &Instruction,
        operands: &[InstructionId],
        arguments: &[Shape],
    ) -> Result<Instruction> {
        let mut restated = instruction.clone();
        if !self.names.is_empty() {
            restated.shape = self.substitute(&restated.shape);
        }
        if let Op::Parameter(number) = instruction.op
            && let Some(argument) = arguments.get(number)
        {
            restated.shape = sharpen(&restated.shape, argument);
        }
        let mut callees = instruction.op.computations();
        for (number, callee) in callees.iter_mut().enumerate() {
            let passed = match instruction.op {
                Op::While { .. } | Op::Call(_) => operands,
                Op::Conditional(_) => &operands[1 + number..][..1],
                _ => &[],
            };
            let shapes = passed.iter().map(|&operand| builder[operand].shape.clone()).collect();
            *callee = self.specialise(builder.module_mut(), *callee, shapes)?;
        }
        let mut callees = callees.into_iter();
        restated.op.remap_computations(|old| callees.next().unwrap_or(old));
        Ok(restated)
    }

    /// Adds an instruction in the most static form that it has.
    fn add(
        &self,
        builder: &mut Builder<'_>,
        restated: Instruction,
        original: &Instruction,
        mut operands: Operands,
        known: &Known,
    ) -> Result<InstructionId> {
        let numbers = |id| {
            let literal = known.get(id)?;
            (0..literal.count()).map(|position| literal.integer(position)?.try_into().ok()).collect()
        };
        if !(self.keeps_bounds && matches!(restated.op, Op::SetDimensionSize { .. }))
            && let Some(value) = static_op(builder, &restated, &operands, numbers)
        {
            return Ok(value);
        }
        let shapes: Vec<_> = operands.iter().map(|&operand| &builder[operand].shape).collect();
        let shape = hlolift_ir::infer(builder.module(), &restated.op, &shapes, Some(&restated.shape))
            .map_err(|error| original.origin.blame(error))?;
        match (&restated.op, shape.as_array()) {
            (&Op::GetDimensionSize { dimension }, Some(scalar)) => {
                if let Some(size) = shapes[0].as_array().and_then(|array| array.dims[dimension].fixed()) {
                    let is_wide = scalar.element == ElementType::S64;
                    let size = if is_wide { Literal::scalar(size as i64) } else { Literal::scalar(size as i32) };
                    return Ok(builder.constant(size));
                }
            }
            // A scalar may stand beside a dynamic array, but XLA wants it broadcast beside a static one.
            (op, Some(result)) if op.is_elementwise() && result.is_static() && shape != original.shape => {
                for operand in &mut operands {
                    if let Some(scalar) = builder[*operand].shape.as_array().filter(|array| array.rank() == 0) {
                        let (op, wide) = (Op::Broadcast { dimensions: Default::default() }, scalar.element);
                        *operand = builder.add_shaped(op, &[*operand], result.with_element(wide))?;
                    }
                }
            }
            _ => {}
        }
        Ok(builder.add_unchecked(restated.op, operands, shape))
    }

    fn substitute(&self, shape: &Shape) -> Shape {
        let value = |&dim: &Dim| match dim {
            Dim::Named(name) => self.names.get(&name).map_or(dim, |&size| Dim::Fixed(size)),
            _ => dim,
        };
        match shape {
            Shape::Array(array) => ArrayShape::new(array.element, array.dims.iter().map(value)).into(),
            Shape::Tuple(elements) => Shape::tuple(elements.iter().map(|element| self.substitute(element))),
            Shape::Token => Shape::Token,
        }
    }
}

/// The shape of a parameter, with what its argument adds. What it claims itself stays, to be checked.
fn sharpen(parameter: &Shape, argument: &Shape) -> Shape {
    let sharper = |(&own, &given): (&Dim, &Dim)| match (own, given) {
        (Dim::Any, _) | (Dim::Bounded(_), Dim::Fixed(_) | Dim::Bounded(_)) => own.unify(given).unwrap_or(own),
        _ => own,
    };
    match (parameter, argument) {
        _ if parameter == argument => parameter.clone(),
        (Shape::Array(own), Shape::Array(given)) => {
            ArrayShape::new(own.element, izip!(&own.dims, &given.dims).map(sharper)).into()
        }
        (Shape::Tuple(own), Shape::Tuple(given)) => {
            Shape::tuple(izip!(own.iter(), given.iter()).map(|(own, given)| sharpen(own, given)))
        }
        _ => parameter.clone(),
    }
}

/// The value of an instruction that could be a step towards a size operand.
fn evaluate_sizes(builder: &Builder<'_>, id: InstructionId, known: &Known) -> Option<Literal> {
    /// The padding of an array of the highest rank.
    const MOST_ELEMENTS: usize = 2 * limits::RANK;
    let Instruction { op, operands, shape, .. } = &builder[id];
    let array = shape.as_array()?;
    if array.count()? > MOST_ELEMENTS || !(array.element.is_integer() || array.element == ElementType::Pred) {
        return None;
    }
    match op {
        Op::Constant(literal) => return Some(literal.clone()),
        Op::Parameter(_) | Op::CustomCall(_) => return None,
        _ if operands.iter().any(|&operand| !known.contains_key(operand)) => return None,
        _ => {}
    }
    let operands: Vec<_> = operands.iter().map(|&operand| Constant::Array(known[operand].clone())).collect();
    match evaluate(builder.module(), op, shape, &operands, &mut (16 * MOST_ELEMENTS as u64)) {
        Ok(Constant::Array(literal)) => Some(literal),
        _ => None,
    }
}
