//! The meaning of each core op, by family.

mod assertion;
mod conditional;
mod convolution;
mod elementwise;
mod indexing;
mod lapack;
mod layers;
mod library;
mod looping;
mod movement;
mod pad;
mod pooling;
mod product;
mod reduce;
mod running;
mod scatter;
mod small;
mod sort;
mod update;
mod window;

use hlolift_ir::{BinaryOp, ComputationId, Dim, ElementType, Instruction, InstructionId, Op, Target, UnaryOp};

pub(super) use reduce::{Reduction, Totals};

use super::array::{Array, Arrays, Datum, Source};
use super::callee::Callee;
use super::declared::Declared;
use super::dense::Dense;
use super::{Values, stage};
use crate::build::{Affine, Builder};
use crate::plan::{Plan, Role, first_array};

/// An instruction that is being lowered.
pub(super) struct Site<'a> {
    computation: &'a Callee,
    plan: &'a Plan,
    id: InstructionId,
    instruction: &'a Instruction,
    role: Role,
    values: &'a Values,
}

/// A declared shape without its sizes, which are only [claims](super::declared).
#[derive(Clone, Copy)]
struct Outline {
    element: ElementType,
    rank: usize,
}

impl<'a> Site<'a> {
    pub fn new(computation: &'a Callee, plan: &'a Plan, id: InstructionId, role: Role, values: &'a Values) -> Self {
        Self { computation, plan, id, instruction: &computation[id], role, values }
    }

    fn callee(&self, id: ComputationId) -> Callee {
        Callee::new(&self.computation.context, id)
    }

    fn declared(&self) -> &'a Declared {
        &self.computation.context.declared
    }

    fn operand(&self, number: usize) -> &'a Datum {
        &self.values[self.instruction.operands[number]]
    }

    fn array(&self, number: usize) -> &'a Array {
        self.operand(number).array()
    }

    /// The arrays in all the operands.
    fn arrays(&self) -> Arrays {
        self.instruction.operands.iter().flat_map(|&id| self.values[id].arrays()).collect()
    }

    /// Whether each element of an operand is the result of a multiplication, perhaps moved or negated.
    fn is_product(&self, number: usize) -> bool {
        let mut producer = &self.computation[self.instruction.operands[number]];
        while matches!(
            producer.op,
            Op::Unary(UnaryOp::Negate)
                | Op::Broadcast { .. }
                | Op::DynamicBroadcast { .. }
                | Op::Reshape
                | Op::DynamicReshape
                | Op::Transpose { .. }
                | Op::Reverse { .. }
                | Op::Slice(_)
        ) {
            producer = &self.computation[producer.operands[0]];
        }
        producer.op == Op::Binary(BinaryOp::Multiply)
    }

    /// The shape of the result, or of the first of several.
    fn shape(&self) -> Outline {
        let shape = first_array(&self.instruction.shape).expect("the verifier has checked that the op gives arrays");
        Outline { element: shape.element, rank: shape.rank() }
    }

    /// The sizes that the shape gives as an attribute of the op. See [`Declared::supplied`].
    fn supplied(&self, code: &mut Builder) -> Vec<Option<Affine>> {
        self.declared().supplied(
            code,
            self.instruction,
            self.instruction.shape.as_array().expect("the op gives one array"),
        )
    }

    /// The declared sizes of an operand, which have been checked.
    fn operand_dims(&self, number: usize) -> &'a [Dim] {
        first_array(&self.computation[self.instruction.operands[number]].shape).map_or(&[], |array| &array.dims)
    }

    fn assemble(&self, arrays: impl IntoIterator<Item = Array>) -> Datum {
        Datum::assemble(&self.instruction.shape, &mut arrays.into_iter())
    }

    pub fn define(&self, code: &mut Builder, arguments: &[Datum]) -> Datum {
        let handed_on = match self.instruction.op {
            Op::Parameter(number) => arguments[number].clone(),
            Op::Tuple => Datum::Tuple(self.instruction.operands.iter().map(|&id| self.values[id].clone()).collect()),
            Op::GetTupleElement(index) => {
                let Datum::Tuple(elements) = self.operand(0) else {
                    unreachable!("the verifier has checked the tuple")
                };
                elements[index].clone()
            }
            Op::AfterAll => Datum::Token,
            Op::While { condition, body } => {
                looping::while_loop(code, self, &self.callee(condition), &self.callee(body))
            }
            Op::Conditional(ref branches) => conditional::conditional(code, self, branches),
            _ => return self.define_arrays(code),
        };
        self.declared().conform(code, &self.instruction.shape, &handed_on)
    }

    /// Kept out of line, so that nested control flow does not have its frame on the stack at each level.
    #[inline(never)]
    fn define_arrays(&self, code: &mut Builder) -> Datum {
        let datum = match &self.instruction.op {
            Op::Constant(literal) if literal.sizes().is_empty() => Datum::Array(code.scalar_literal(literal).into()),
            Op::Constant(literal) => {
                let extents: Vec<_> = literal.sizes().iter().map(|&size| Affine::from(size as i64)).collect();
                Datum::Array(Dense::new(literal.element(), code.literal(literal), &extents).array(code))
            }
            Op::Convert if self.role == Role::View => movement::same_elements(code, self),
            op if op.is_elementwise() => elementwise::elementwise(code, self),
            Op::BitcastConvert => elementwise::bitcast_convert(code, self),

            &Op::Iota { dimension } | &Op::DynamicIota { dimension } => movement::iota(code, self, dimension),
            Op::Broadcast { dimensions } => movement::broadcast(code, self, dimensions),
            Op::DynamicBroadcast { dimensions } => movement::dynamic_broadcast(code, self, dimensions),
            Op::Reshape | Op::DynamicReshape => movement::reshape(code, self),
            Op::Transpose { permutation } => movement::transpose(code, self, permutation),
            Op::Reverse { dimensions } => movement::reverse(code, self, dimensions),
            Op::Slice(_) | Op::RealDynamicSlice => movement::slice(code, self),
            &Op::Concatenate { dimension } => movement::concatenate(code, self, dimension),
            &Op::GetDimensionSize { dimension } => movement::dimension_size(code, self, dimension),
            &Op::SetDimensionSize { dimension } => pad::resize(code, self, dimension),
            Op::Pad(_) | Op::DynamicPad => pad::pad(code, self),

            Op::DynamicSlice { sizes } => indexing::dynamic_slice(code, self, sizes),
            Op::DynamicUpdateSlice => update::dynamic_update_slice(code, self),
            Op::Gather(gather) => indexing::gather(code, self, gather),
            Op::Scatter { dimensions, to_apply } => scatter::scatter(code, self, dimensions, self.callee(*to_apply)),

            Op::Reduce { dimensions, to_apply } => reduce::reduce(code, self, dimensions, self.callee(*to_apply)),
            &Op::ReduceWindow { to_apply, .. } | &Op::DynamicReduceWindow { to_apply, .. } => {
                window::reduce_window(code, self, self.callee(to_apply))
            }
            &Op::SelectAndScatter { select, scatter, .. } | &Op::DynamicSelectAndScatter { select, scatter } => {
                pooling::select_and_scatter(code, self, self.callee(select), self.callee(scatter))
            }
            &Op::Sort { dimension, to_apply, .. } => sort::sort(code, self, dimension, self.callee(to_apply)),
            &Op::TopK { k, largest } => sort::top_k(code, self, k, largest),

            &Op::Scan { to_apply, .. } => layers::scan(code, self, &self.callee(to_apply)),

            Op::Dot(dimensions) => product::dot(code, self, dimensions),
            Op::Convolution(convolution) | Op::DynamicConvolution(convolution) => {
                convolution::convolution(code, self, convolution)
            }
            Op::Fft { kind, length } => library::fft(code, self, *kind, length),
            &Op::RngGetAndUpdateState { delta } => library::advance_random_state(code, delta),
            Op::Cholesky { .. } | Op::TriangularSolve(_) => lapack::factor_or_solve(code, self),
            Op::CustomCall(call) if call.target == Target::Assertion => assertion::assertion(code, self, call),
            Op::CustomCall(call) => library::custom_call(code, self, call),
            op => unreachable!("the passes have lowered {}", op.opcode()),
        };
        let datum = self.declared().declare(code, &self.instruction.shape, &datum);
        if self.role == Role::Eager {
            match &datum.arrays()[..] {
                arrays @ [first, ..] if matches!(first.source(), Source::Written(_) | Source::Reduction(_)) => {
                    stage::store(code, arrays)
                }
                arrays => arrays.chunks(1).for_each(|array| stage::store(code, array)),
            }
        }
        datum
    }

    /// The result of an op whose arrays have the given sizes and one source.
    fn result(&self, code: &mut Builder, extents: &[Affine], source: Source) -> Datum {
        let height = 1 + self.arrays().iter().map(|operand| operand.height.get()).max().unwrap_or(0);
        self.assemble(self.instruction.shape.arrays().into_iter().map(|shape| {
            let array = Array::new(shape.element, code.limited(shape.element, extents), source.clone());
            array.height.set(height);
            array
        }))
    }

    /// The result of an op that has filled memory with it.
    fn stored_result(&self, code: &mut Builder, results: &[Dense]) -> Datum {
        self.assemble(results.iter().map(|dense| dense.array(code)))
    }
}
