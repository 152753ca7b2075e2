//! Arithmetic on 16-bit floats.

use hlolift_ir::analysis::monoid;
use hlolift_ir::{
    ArrayShape, BinaryOp, Builder, Computation, ComputationId, ElementType, Instruction, InstructionId as Id, Module,
    Op, Operands, Result, UnaryOp,
};
use slotmap::SecondaryMap;

use crate::Pass;

/// Computes arrays of `f16` and `bf16` in `f32`, and rounds them only where something needs their 16 bits.
///
/// ```text
///                               wide = f32[8] convert(x)
/// square = multiply(x, x)       square = multiply(wide, wide)
/// ROOT y = add(square, x)  =>   sum = add(square, wide)
///                               ROOT y = bf16[8] convert(sum)
/// ```
///
/// A CPU has no such arithmetic, and a rounding costs ten times what an addition does. An op that jumps, such as
/// `compare` or `floor`, gets rounded operands, and a `convert` to 16 bits always rounds. A value that one use
/// sees rounded is rounded for all, so that it stays equal to itself.
#[derive(Clone, Copy, Debug)]
pub struct WidenFloats;

impl Pass for WidenFloats {
    fn name(&self) -> &str {
        "widen-floats"
    }

    fn summary(&self) -> &str {
        "computes 16-bit floats in f32, and rounds them only where it must"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        let has_work = |computation: &Computation| computation.iter().any(|(_, it)| rounds(computation, it));
        let work: Vec<_> = module.iter().filter(|(_, it)| has_work(it)).map(|(id, _)| id).collect();
        for &id in &work {
            let old = module.shared(id);
            let uses = uses(module, &old);
            let builder = Builder::with_capacity(module, old.name.clone(), old.order().len());
            let mut widener = Widener { old: &old, uses, builder, forms: SecondaryMap::new() };
            old.iter().try_for_each(|(id, instruction)| widener.visit(id, instruction))?;
            let root = widener.narrow(old.root())?;
            let new = widener.builder.finish(root)?;
            module.replace(id, new);
        }
        Ok(!work.is_empty())
    }
}

struct Widener<'a> {
    old: &'a Computation,
    uses: SecondaryMap<Id, Uses>,
    builder: Builder<'a>,
    forms: SecondaryMap<Id, Forms>,
}

/// What an old instruction has become. The form that it lacks is made when something needs it.
#[derive(Clone, Copy)]
struct Forms {
    /// Of its own type.
    narrow: Option<Id>,
    wide: Option<Id>,
    /// Whether it is computed in `f32`.
    is_widened: bool,
}

/// How a value is used.
#[derive(Clone, Copy, Default)]
struct Uses {
    count: usize,
    /// Whether a use gets it rounded, at once or after ops that only move or choose numbers.
    any_rounded: bool,
}

fn uses(module: &Module, computation: &Computation) -> SecondaryMap<Id, Uses> {
    let mut uses: SecondaryMap<Id, Uses> = computation.iter().map(|(id, _)| (id, Uses::default())).collect();
    uses[computation.root()] = Uses { count: 1, any_rounded: true };
    for &id in computation.order().iter().rev() {
        let user = &computation[id];
        let combiner = match user.op {
            Op::Reduce { to_apply, .. } => monoid(&module[to_apply]).map(Op::Binary),
            _ => None,
        };
        let is_rounded = match commutes_with_rounding(combiner.as_ref().unwrap_or(&user.op)) {
            true => uses[id].any_rounded,
            false => !(combiner.is_some() || rounds(computation, user) || gives_more_bits(user)),
        };
        for &operand in &user.operands {
            uses[operand].count += 1;
            uses[operand].any_rounded |= is_rounded;
        }
    }
    uses
}

impl Widener<'_> {
    fn visit(&mut self, id: Id, instruction: &Instruction) -> Result<()> {
        self.builder.set_origin(instruction.origin.clone());
        let has_widened = instruction.operands.iter().any(|&operand| self.forms[operand].is_widened);
        let op = match instruction.op {
            _ if !is_half(instruction) => None,
            Op::Reduce { ref dimensions, to_apply } if has_widened => {
                self.wide_reducer(to_apply)?.map(|to_apply| Op::Reduce { dimensions: dimensions.clone(), to_apply })
            }
            ref op => (rounds(self.old, instruction) || has_widened && commutes_with_rounding(op)).then(|| op.clone()),
        };
        let takes_wide = op.is_some() || has_widened && gives_more_bits(instruction);
        let operands = instruction.operands.iter().map(|&operand| match takes_wide && is_half(&self.old[operand]) {
            true => self.wide(operand),
            false => self.narrow(operand),
        });
        let operands = operands.collect::<Result<Operands>>()?;
        let forms = match op {
            Some(op) => {
                let wide = self.builder.add_shaped(op, &operands, wide_shape(instruction))?;
                Forms { narrow: None, wide: Some(wide), is_widened: true }
            }
            // The conversion to `f32` is done already.
            None if takes_wide && self.builder[operands[0]].shape == instruction.shape => {
                Forms { narrow: Some(operands[0]), wide: None, is_widened: false }
            }
            None => Forms { narrow: Some(self.builder.copy(instruction, operands)), wide: None, is_widened: false },
        };
        self.forms.insert(id, forms);
        if forms.is_widened && self.uses[id].count > 1 && self.uses[id].any_rounded {
            self.forms[id] = Forms { narrow: Some(self.narrow(id)?), wide: None, is_widened: false };
        }
        Ok(())
    }

    fn narrow(&mut self, id: Id) -> Result<Id> {
        if let Forms { narrow: None, wide: Some(wide), .. } = self.forms[id] {
            self.forms[id].narrow = Some(self.builder.add_shaped(Op::Convert, &[wide], self.old[id].shape.clone())?);
        }
        Ok(self.forms[id].narrow.expect("a value has one form at least"))
    }

    fn wide(&mut self, id: Id) -> Result<Id> {
        if let Forms { narrow: Some(narrow), wide: None, .. } = self.forms[id] {
            let instruction = &self.old[id];
            // What is repeated is converted first, and so only once.
            let (op, operand) = match instruction.op {
                Op::Broadcast { .. } => (instruction.op.clone(), self.converted(instruction.operands[0])?),
                _ => (Op::Convert, narrow),
            };
            self.forms[id].wide = Some(self.builder.add_shaped(op, &[operand], wide_shape(instruction))?);
        }
        Ok(self.forms[id].wide.expect("a value has one form at least"))
    }

    fn converted(&mut self, id: Id) -> Result<Id> {
        let narrow = self.narrow(id)?;
        self.builder.add_shaped(Op::Convert, &[narrow], wide_shape(&self.old[id]))
    }

    /// The same reducer on `f32`, if it is a sum, a product or an extreme.
    fn wide_reducer(&mut self, id: ComputationId) -> Result<Option<ComputationId>> {
        let old = self.builder.module().shared(id);
        let Some(combiner) = monoid(&old) else { return Ok(None) };
        let mut builder = Builder::new(self.builder.module_mut(), old.name.clone());
        let scalar = ArrayShape::scalar(ElementType::F32);
        let operands = [builder.parameter(0, scalar.clone())?, builder.parameter(1, scalar)?];
        let root = builder.add(Op::Binary(combiner), &operands)?;
        let new = builder.finish(root)?;
        Ok(Some(self.builder.module_mut().add(new)))
    }
}

/// Whether an instruction converts to a wider float.
fn gives_more_bits(instruction: &Instruction) -> bool {
    let is_wide = |array: &ArrayShape| matches!(array.element, ElementType::F32 | ElementType::F64);
    instruction.op == Op::Convert && instruction.shape.as_array().is_some_and(is_wide)
}

fn is_half(instruction: &Instruction) -> bool {
    instruction.shape.as_array().is_some_and(|array| matches!(array.element, ElementType::F16 | ElementType::Bf16))
}

fn wide_shape(instruction: &Instruction) -> ArrayShape {
    instruction.shape.as_array().expect("only arrays are widened").with_element(ElementType::F32)
}

/// Whether an instruction rounds a smooth function of arrays of 16-bit floats. Scalars are left alone, so that
/// reducers keep their form.
fn rounds(computation: &Computation, instruction: &Instruction) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    let is_smooth = || match instruction.op {
        Op::Unary(op) => !matches!(op, Abs | Negate | Sign | Floor | Ceil | RoundNearestAfz | RoundNearestEven),
        Op::Binary(op) => matches!(op, Add | Subtract | Multiply | Divide),
        ref op => matches!(op, Op::Dot(_) | Op::Convolution(_)),
    };
    is_half(instruction)
        && instruction.shape.as_array().is_some_and(|array| array.rank() > 0)
        && is_smooth()
        && instruction.operands.iter().all(|&operand| is_half(&computation[operand]))
}

/// Whether it is the same to round an op's result as to round its operands.
fn commutes_with_rounding(op: &Op) -> bool {
    matches!(
        op,
        Op::Unary(UnaryOp::Abs | UnaryOp::Negate)
            | Op::Binary(BinaryOp::Maximum | BinaryOp::Minimum)
            | Op::Clamp
            | Op::Select
            | Op::Broadcast { .. }
            | Op::DynamicBroadcast { .. }
            | Op::Reshape
            | Op::DynamicReshape
            | Op::Transpose { .. }
            | Op::Slice(_)
    )
}
