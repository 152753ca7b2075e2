//! Putting in the shapes whatever is known of sizes at compile time.

mod arithmetic;
mod assertions;
mod known;
mod sized_shape;
mod static_op;

use hlolift_ir::{
    ArrayShape, Builder, Computation, ComputationId, Dim, Instruction, InstructionId, Module, Op, Operands, Result,
    Shape, SizeName, Target,
};
use itertools::izip;
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use self::assertions::Asserted;
use self::known::{Knowledge, Known};
use self::sized_shape::sized_dims;
use self::static_op::static_op;
use super::{instructions, is_dynamic, is_sized};

/// Replaces each sized op whose size operands are known by the plain op, and infers shapes anew from there on.
///
/// ```text
/// x = f32[?] parameter(0)                                   x = f32[?0] parameter(0)
/// n = s32[] get-dimension-size(x), dimensions={0}
/// sizes = s32[1] reshape(add(n, n))
/// i = f32[?] dynamic-iota(sizes), iota_dimension=0    =>    i = f32[2*?0] iota(), iota_dimension=0
/// y = add(i, concatenate(x, x))                             y = f32[2*?0] add(i, concatenate(x, x))
/// ```
///
/// Each `?` of an argument gets a name, and arithmetic on sizes is evaluated on the way, to numbers or to formulas
/// in the names. So one sweep sees through any chain of sized ops, and sizes that are equal look equal to every later
/// step. A loop or a branch gets a copy of its computations for the shapes and the sizes that it is given.
#[derive(Clone, Copy, Debug)]
pub struct FoldSizes;

pass!(FoldSizes, "fold-sizes", "turns arithmetic on sizes into shapes, and sized ops into plain ones", run);

fn run(module: &mut Module) -> Result<bool> {
    let has_work = instructions(module)
        .any(|(_, it)| is_sized(&it.op) || is_dynamic(it) || matches!(it.op, Op::GetDimensionSize { .. }));
    let taken = module.size_names();
    let mut names = (0..).map(|number| SizeName::from(&format!("?{number}"))).filter(|it| !taken.contains_key(it));
    let mut name = |dim| if dim == Dim::Any { names.next().map_or(dim, Dim::Named) } else { dim };
    let arguments = module[module.entry()].parameter_shapes().map(|shape| (map_dims(shape, &mut name), None)).collect();
    Ok(has_work && fold_sizes(module, &FxHashMap::default(), arguments)?)
}

/// Folds the sizes of a module in which some names have values, and says whether it changed.
pub(super) fn fold_with(module: &mut Module, names: &FxHashMap<SizeName, usize>) -> Result<bool> {
    fold_sizes(module, names, Vec::new())
}

fn fold_sizes(module: &mut Module, names: &FxHashMap<SizeName, usize>, arguments: Arguments) -> Result<bool> {
    let regrows = |(computation, it): (&Computation, &Instruction)| match it.op {
        Op::SetDimensionSize { dimension } => {
            computation[it.operands[0]].shape.as_array().is_some_and(|array| array.dims[dimension].fixed().is_none())
        }
        _ => false,
    };
    let (keeps_bounds, entry) = (instructions(module).any(regrows), module.entry());
    let mut folder = Folder { names, keeps_bounds, copies: FxHashMap::default(), asserted: Asserted::default() };
    let folded = folder.specialise(module, entry, arguments)?;
    module.set_entry(folded);
    Ok(folded != entry && module.remove_unreachable()?)
}

struct Folder<'a> {
    names: &'a FxHashMap<SizeName, usize>,
    /// Whether some axis may be set to a size up to its bound, which a static size would then be taken for.
    keeps_bounds: bool,
    copies: FxHashMap<(ComputationId, Arguments), ComputationId>,
    asserted: Asserted,
}

/// The shape of each argument of a computation, and what is known of its value.
type Arguments = Vec<(Shape, Option<Known>)>;

impl Folder<'_> {
    /// The computation for the given arguments, or for any if none is given. It is the same one if nothing in it
    /// changes.
    fn specialise(&mut self, module: &mut Module, id: ComputationId, arguments: Arguments) -> Result<ComputationId> {
        let key = (id, arguments);
        if let Some(&copy) = self.copies.get(&key) {
            return Ok(copy);
        }
        let (old, is_entry) = (module.shared(id), id == module.entry());
        let mut builder = Builder::with_capacity(module, old.name.clone(), old.order().len());
        let (mut values, mut known) = (SecondaryMap::with_capacity(old.order().len()), Knowledge::default());
        let mut changed = false;
        for (id, instruction) in old.iter() {
            builder.set_origin(instruction.origin.clone());
            for &operand in instruction.operands.iter().filter(|_| is_entry && instruction.op != Op::Convert) {
                if let Some(claimed) = self.as_asserted(&mut builder, values[operand])? {
                    (values[operand], changed) = (claimed, true);
                }
            }
            let operands: Operands = instruction.operands.iter().map(|&operand| values[operand]).collect();
            let restated = self.restate(&mut builder, instruction, &operands, &key.1, &known)?;
            let mut value = self.add(&mut builder, restated, instruction, operands, &known)?;
            let mut found = match instruction.op {
                Op::Parameter(number) => key.1.get(number).and_then(|(_, known)| known.clone()),
                _ => known.evaluate(&builder, &self.asserted.facts, value),
            };
            let array = builder[value].shape.as_array().filter(|_| !matches!(instruction.op, Op::Parameter(_)));
            if let Some(literal) = found.as_ref().zip(array).and_then(|(found, array)| found.as_new_constant(array)) {
                (value, found) = (builder.constant(literal.clone()), Some(Known::Literal(literal)));
            }
            if is_entry && is_assertion(&builder[value].op) {
                self.asserted.learn(&builder, &known, builder[value].operands[0]);
            }
            changed |= builder[value].op != instruction.op || builder[value].shape != instruction.shape;
            known.0.extend(found.map(|found| (value, found)));
            values.insert(id, value);
        }
        let new = builder.finish(values[old.root()])?;
        let copy = if changed { module.add(new) } else { id };
        self.copies.insert(key, copy);
        Ok(copy)
    }

    /// A parameter of the entry with the sizes that have been asserted of it, if there are any.
    fn as_asserted(&self, builder: &mut Builder<'_>, value: InstructionId) -> Result<Option<InstructionId>> {
        let (Op::Parameter(_), Shape::Array(array)) = (&builder[value].op, &builder[value].shape) else {
            return Ok(None);
        };
        let claimed = ArrayShape::new(array.element, array.dims.iter().map(|&dim| self.asserted.restated(dim)));
        (claimed != *array).then(|| builder.add_shaped(Op::Convert, &[value], claimed)).transpose()
    }

    /// The instruction with the known names filled in, and its computations specialised.
    fn restate(
        &mut self,
        builder: &mut Builder<'_>,
        instruction: &Instruction,
        operands: &[InstructionId],
        arguments: &Arguments,
        known: &Knowledge,
    ) -> Result<Instruction> {
        let mut restated = instruction.clone();
        if !self.names.is_empty() {
            restated.shape = map_dims(&restated.shape, &mut |dim| self.substitute(dim));
        }
        if let Op::Parameter(number) = instruction.op
            && let Some((argument, _)) = arguments.get(number)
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
            let value = |id| match instruction.op {
                Op::While { body, .. } => known.0.get(id)?.invariant_in(&builder.module()[body]),
                _ => known.0.get(id).cloned(),
            };
            let arguments = passed.iter().map(|&operand| (builder[operand].shape.clone(), value(operand))).collect();
            *callee = self.specialise(builder.module_mut(), *callee, arguments)?;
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
        known: &Knowledge,
    ) -> Result<InstructionId> {
        if is_assertion(&restated.op)
            && matches!(known.0.get(operands[0]), Some(Known::Literal(it)) if it.integer(0) == Some(1))
        {
            return builder.add(Op::Tuple, &[]);
        }
        if !(self.keeps_bounds && matches!(restated.op, Op::SetDimensionSize { .. }))
            && let Some(value) = static_op(builder, &restated, &operands, known, &self.asserted)
        {
            return Ok(value);
        }
        let shapes: Vec<_> = operands.iter().map(|&operand| &builder[operand].shape).collect();
        let mut shape = hlolift_ir::infer(builder.module(), &restated.op, &shapes, Some(&restated.shape))
            .map_err(|error| original.origin.blame(error))?;
        if let Some(dims) = sized_dims(builder, &restated.op, &operands, known) {
            let mut dims = dims.into_iter().cycle();
            shape = map_dims(&shape, &mut |dim| dims.next().filter(|_| dim == Dim::Any).unwrap_or(dim));
        }
        shape = self.asserted.simplified_result(&restated.op, shape);
        // A scalar may stand beside a dynamic array, but XLA wants it broadcast beside a static one.
        if let Some(result) = shape.as_array().filter(|it| restated.op.is_elementwise() && it.is_static())
            && shape != original.shape
        {
            for operand in &mut operands {
                if let Some(scalar) = builder[*operand].shape.as_array().filter(|array| array.rank() == 0) {
                    let (op, wide) = (Op::Broadcast { dimensions: Default::default() }, scalar.element);
                    *operand = builder.add_shaped(op, &[*operand], result.with_element(wide))?;
                }
            }
        }
        Ok(builder.add_unchecked(restated.op, operands, shape))
    }

    fn substitute(&self, dim: Dim) -> Dim {
        let value = |name| self.names.get(&name).copied();
        match dim {
            Dim::Named(name) if let Some(size) = value(name) => Dim::Fixed(size),
            Dim::Named(_) if let Some(size) = dim.formula() => {
                size.substitute(&|name| value(name).map(Into::into)).map_or(Dim::Any, Dim::from)
            }
            _ => dim,
        }
    }
}

fn is_assertion(op: &Op) -> bool {
    matches!(op, Op::CustomCall(call) if call.target == Target::Assertion)
}

/// A shape with each of its sizes replaced, in order.
fn map_dims(shape: &Shape, map: &mut dyn FnMut(Dim) -> Dim) -> Shape {
    match shape {
        Shape::Array(array) => ArrayShape::new(array.element, array.dims.iter().map(|&dim| map(dim))).into(),
        Shape::Tuple(elements) => Shape::tuple(elements.iter().map(|element| map_dims(element, map))),
        Shape::Token => Shape::Token,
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
