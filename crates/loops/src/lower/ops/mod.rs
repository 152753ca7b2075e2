//! The meaning of each core op, by family.

mod assertion;
mod conditional;
mod convolution;
mod elementwise;
mod indexing;
mod lapack;
mod library;
mod looping;
mod movement;
mod pad;
mod pooling;
mod product;
mod reduce;
mod rows;
mod sort;
mod window;

use hlolift_ir::{BinaryOp, Computation, Dim, ElementType, Instruction, InstructionId, Op, Target, UnaryOp};

pub(super) use reduce::{Reduction, Totals};

use super::array::{Array, Arrays, Datum, Source};
use super::dense::Dense;
use super::{Lowerer, Values};
use crate::build::Affine;
use crate::plan::{Plan, Role, first_array};

/// An instruction that is being lowered.
pub(super) struct Site<'a> {
    computation: &'a Computation,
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
    pub fn new(
        computation: &'a Computation,
        plan: &'a Plan,
        id: InstructionId,
        role: Role,
        values: &'a Values,
    ) -> Self {
        Self { computation, plan, id, instruction: &computation[id], role, values }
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

    /// The sizes that the shape gives as an attribute of the op. See [`Lowerer::supplied`].
    fn supplied(&self, lower: &mut Lowerer) -> Vec<Option<Affine>> {
        lower.supplied(self.instruction, self.instruction.shape.as_array().expect("the op gives one array"))
    }

    /// The declared sizes of an operand, which have been checked.
    fn operand_dims(&self, number: usize) -> &'a [Dim] {
        first_array(&self.computation[self.instruction.operands[number]].shape).map_or(&[], |array| &array.dims)
    }

    fn assemble(&self, arrays: impl IntoIterator<Item = Array>) -> Datum {
        Datum::assemble(&self.instruction.shape, &mut arrays.into_iter())
    }
}

impl Lowerer {
    pub(super) fn define(&mut self, site: &Site, arguments: &[Datum]) -> Datum {
        let handed_on = match site.instruction.op {
            Op::Parameter(number) => arguments[number].clone(),
            Op::Tuple => Datum::Tuple(site.instruction.operands.iter().map(|&id| site.values[id].clone()).collect()),
            Op::GetTupleElement(index) => {
                let Datum::Tuple(elements) = site.operand(0) else {
                    unreachable!("the verifier has checked the tuple")
                };
                elements[index].clone()
            }
            Op::AfterAll => Datum::Token,
            Op::While { condition, body } => self.while_loop(site, condition, body),
            Op::Conditional(ref branches) => self.conditional(site, branches),
            _ => return self.define_arrays(site),
        };
        self.conform(&site.instruction.shape, &handed_on)
    }

    /// Kept out of line, so that nested control flow does not have its frame on the stack at each level.
    #[inline(never)]
    fn define_arrays(&mut self, site: &Site) -> Datum {
        let datum = match &site.instruction.op {
            Op::Constant(literal) if literal.sizes().is_empty() => {
                Datum::Array(self.code.scalar_literal(literal).into())
            }
            Op::Constant(literal) => {
                let extents: Vec<_> = literal.sizes().iter().map(|&size| Affine::from(size as i64)).collect();
                Datum::Array(Dense::new(literal.element(), self.code.literal(literal), &extents).array(&mut self.code))
            }
            Op::Convert if site.role == Role::View => self.same_elements(site),
            op if op.is_elementwise() => self.elementwise(site),
            Op::BitcastConvert => self.bitcast_convert(site),

            &Op::Iota { dimension } | &Op::DynamicIota { dimension } => self.iota(site, dimension),
            Op::Broadcast { dimensions } => self.broadcast(site, dimensions),
            Op::DynamicBroadcast { dimensions } => self.dynamic_broadcast(site, dimensions),
            Op::Reshape | Op::DynamicReshape => self.reshape(site),
            Op::Transpose { permutation } => self.transpose(site, permutation),
            Op::Reverse { dimensions } => self.reverse(site, dimensions),
            Op::Slice(_) | Op::RealDynamicSlice => self.slice(site),
            &Op::Concatenate { dimension } => self.concatenate(site, dimension),
            &Op::GetDimensionSize { dimension } => self.dimension_size(site, dimension),
            &Op::SetDimensionSize { dimension } => self.resize(site, dimension),
            Op::Pad(_) | Op::DynamicPad => self.pad(site),

            Op::DynamicSlice { sizes } => self.dynamic_slice(site, sizes),
            Op::DynamicUpdateSlice => self.dynamic_update_slice(site),
            Op::Gather(gather) => self.gather(site, gather),
            Op::Scatter { dimensions, to_apply } => self.scatter(site, dimensions, *to_apply),

            Op::Reduce { dimensions, to_apply } => self.reduce(site, dimensions, *to_apply),
            &Op::ReduceWindow { to_apply, .. } | &Op::DynamicReduceWindow { to_apply, .. } => {
                self.reduce_window(site, to_apply)
            }
            &Op::SelectAndScatter { select, scatter, .. } | &Op::DynamicSelectAndScatter { select, scatter } => {
                self.select_and_scatter(site, select, scatter)
            }
            &Op::Sort { dimension, to_apply, .. } => self.sort(site, dimension, to_apply),
            &Op::TopK { k, largest } => self.top_k(site, k, largest),

            Op::Dot(dimensions) => self.dot(site, dimensions),
            Op::Convolution(convolution) | Op::DynamicConvolution(convolution) => self.convolution(site, convolution),
            Op::Fft { kind, length } => self.fft(site, *kind, length),
            &Op::RngGetAndUpdateState { delta } => self.advance_random_state(delta),
            Op::Cholesky { .. } | Op::TriangularSolve(_) => self.factor_or_solve(site),
            Op::CustomCall(call) if call.target == Target::Assertion => self.assertion(site, call),
            Op::CustomCall(call) => self.custom_call(site, call),
            op => unreachable!("the passes have lowered {}", op.opcode()),
        };
        let datum = self.declare(&site.instruction.shape, &datum);
        if site.role == Role::Eager {
            match &datum.arrays()[..] {
                arrays @ [first, ..] if matches!(first.source(), Source::Written(_) | Source::Reduction(_)) => {
                    self.store(arrays)
                }
                arrays => arrays.chunks(1).for_each(|array| self.store(array)),
            }
        }
        datum
    }

    /// The result of an op whose arrays have the given sizes and one source.
    fn result(&mut self, site: &Site, extents: &[Affine], source: Source) -> Datum {
        let height = 1 + site.arrays().iter().map(|operand| operand.height.get()).max().unwrap_or(0);
        site.assemble(site.instruction.shape.arrays().into_iter().map(|shape| {
            let array = Array::new(shape.element, self.limited(shape.element, extents), source.clone());
            array.height.set(height);
            array
        }))
    }

    /// The result of an op that has filled memory with it.
    fn stored_result(&mut self, site: &Site, results: &[Dense]) -> Datum {
        site.assemble(results.iter().map(|dense| dense.array(&mut self.code)))
    }
}
