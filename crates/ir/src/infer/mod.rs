//! Shape inference: for each op, the checks on its operands and attributes, and the shape of its result.
//!
//! A rule's message is a predicate, such as "takes 2 operands, not 3"; [`infer`] puts the opcode in front.

/// Refuses the instruction as invalid unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(invalid!($($message)+));
        }
    };
}

/// An error for an invalid instruction.
macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::Error::invalid(format!($($message)+))
    };
}

mod checks;
mod control;
mod declared;
mod elementwise;
mod grids;
mod indexing;
mod lapack;
mod library;
mod movement;
mod products;
mod reduction;
mod sized;
mod windows;

use crate::{ArrayShape, ElementType, Module, Op, Result, Shape};

/// The shape of the result of `op` on operands of the given shapes, or why there is none.
///
/// A declared shape must agree with the inferred one. Ops whose operands and attributes do not decide
/// the result (`parameter`, `reshape`, `convert` and the like) need one.
///
/// # Dynamic sizes
///
/// Only what cannot fit at any call is refused here. **Whatever runs the instruction checks the rest**:
///
/// - that sizes which the op needs to be equal, or large enough, are so. `f32[?]` and `f32[4]` pass
///   wherever two `f32[4]` would, as arguments and results of called computations too;
/// - that the real sizes fit the instruction's shape. An inferred size, name or bound is right once the
///   checks above have passed, but a declared one is kept even where less is inferred, as a claim.
///
/// A declared `?` takes what is inferred, and so does a declared bound if that is more exact.
pub fn infer(module: &Module, op: &Op, operands: &[&Shape], declared: Option<&Shape>) -> Result<Shape> {
    Inference { module, op, operands, declared }.checked().map_err(|mut error| {
        error.message = format!("{} {}", op.opcode(), error.message);
        error
    })
}

/// One instruction, as the rules see it.
struct Inference<'a> {
    module: &'a Module,
    op: &'a Op,
    operands: &'a [&'a Shape],
    declared: Option<&'a Shape>,
}

impl Inference<'_> {
    fn checked(&self) -> Result<Shape> {
        // These hand on a shape that has been checked before, and that can be a large tuple.
        let is_new = !matches!(self.op, Op::GetTupleElement(_) | Op::While { .. } | Op::Call(_));
        let mut shape = self.inferred()?;
        if is_new {
            checks::within_limits(&shape)?;
        }
        if let Some(declared) = self.declared.filter(|declared| !declared::is_equal(declared, &shape)) {
            shape = declared::reconcile(declared, &shape)?;
            checks::within_limits(&shape)?;
        }
        Ok(shape)
    }

    fn inferred(&self) -> Result<Shape> {
        let array = match self.op {
            Op::Parameter(_) => return self.shapes::<0>().and_then(|[]| self.declared().cloned()),
            Op::Constant(literal) => self.shapes::<0>().map(|[]| literal.shape()),
            Op::Iota { dimension } => self.iota(*dimension),

            Op::Unary(op) => self.unary(*op),
            Op::Binary(op) => self.binary(*op),
            Op::Compare { .. } => self.compare(),
            Op::Select => self.select(),
            Op::Clamp => self.clamp(),
            Op::Fma => self.fma(),
            Op::Convert => self.convert(),
            Op::StochasticConvert => self.stochastic_convert(),
            Op::BitcastConvert => self.bitcast_convert(),
            Op::ReducePrecision { exponent_bits, .. } => self.reduce_precision(*exponent_bits),
            Op::Map { to_apply } => self.map(*to_apply),

            Op::Broadcast { dimensions } => self.broadcast(dimensions),
            Op::Reshape => self.reshape(),
            Op::Transpose { permutation } => self.transpose(permutation),
            Op::Reverse { dimensions } => self.reverse(dimensions),
            Op::Slice(axes) => self.slice(axes),
            Op::Pad(axes) => self.pad(axes),
            Op::Concatenate { dimension } => self.concatenate(*dimension),
            Op::Bitcast { operand_layout, result_layout } => self.bitcast(operand_layout, result_layout),
            Op::DynamicSlice { sizes } => self.dynamic_slice(sizes),
            Op::DynamicUpdateSlice => self.dynamic_update_slice(),
            Op::Gather(gather) => self.gather(gather),
            Op::Scatter { dimensions, to_apply } => return self.scatter(dimensions, *to_apply),

            Op::Reduce { dimensions, to_apply } => return self.reduce(dimensions, *to_apply),
            Op::ReduceWindow { window, to_apply } => return self.reduce_window(window, *to_apply),
            Op::SelectAndScatter { window, select, scatter } => self.select_and_scatter(window, *select, *scatter),
            Op::Sort { dimension, to_apply, .. } => return self.sort(*dimension, *to_apply),
            Op::TopK { k, .. } => return self.top_k(*k),
            Op::Scan { dimension, num_carries, to_apply, .. } => return self.scan(*dimension, *num_carries, *to_apply),

            Op::Dot(dimensions) => self.dot(dimensions),
            Op::ScaledDot(dimensions) => self.scaled_dot(dimensions),
            Op::RaggedDot(ragged) => self.ragged_dot(ragged),
            Op::Convolution(convolution) => self.convolution(convolution),
            Op::Fft { kind, length } => self.fft(*kind, length),
            Op::Cholesky { .. } => self.cholesky(),
            Op::TriangularSolve(solve) => self.triangular_solve(solve),
            Op::BatchNorm { kind, feature_index, .. } => return self.batch_norm(*kind, *feature_index),
            Op::RngBitGenerator(algorithm) => return self.rng_bit_generator(*algorithm),
            Op::RngGetAndUpdateState { .. } => self.shapes().map(|[]| ArrayShape::fixed(ElementType::U64, &[2])),
            Op::CustomCall(call) => return self.custom_call(call),

            Op::Tuple => return Ok(Shape::tuple(self.operands.iter().copied().cloned())),
            Op::GetTupleElement(index) => return self.get_tuple_element(*index),
            Op::Call(callee) => return self.call(*callee),
            Op::While { condition, body } => return self.while_loop(*condition, *body),
            Op::Conditional(branches) => return self.conditional(branches),
            Op::Copy | Op::OptBarrier => return self.shapes().map(|[operand]| operand.clone()),
            Op::AfterAll => return self.after_all(),
            Op::AddDependency => return self.add_dependency(),
            Op::Collective(collective) => return self.collective(*collective),

            Op::GetDimensionSize { dimension } => self.get_dimension_size(*dimension),
            Op::SetDimensionSize { dimension } => self.set_dimension_size(*dimension),
            Op::DynamicReshape => self.dynamic_reshape(),
            Op::DynamicBroadcast { dimensions } => self.dynamic_broadcast(dimensions),
            Op::DynamicIota { dimension } => self.dynamic_iota(*dimension),
            Op::RealDynamicSlice => self.real_dynamic_slice(),
            Op::DynamicPad => self.dynamic_pad(),
            Op::DynamicConvolution(convolution) => self.dynamic_convolution(convolution),
            Op::DynamicReduceWindow { base_dilations, window_dilations, to_apply } => {
                return self.dynamic_reduce_window([base_dilations, window_dilations], *to_apply);
            }
            Op::DynamicSelectAndScatter { select, scatter } => self.dynamic_select_and_scatter(*select, *scatter),

            Op::Tile { reps } => self.tile(reps),
            Op::TileGrad { reps } => self.tile_grad(reps),
            Op::Meshgrid(indexing) => return self.meshgrid(*indexing),
            Op::MeshgridGrad(indexing) => return self.meshgrid_grad(*indexing),
            Op::BroadcastGrad => self.broadcast_grad(),
            Op::ConvolutionInputGrad(convolution) => self.convolution_grad(convolution).map(|[input, _]| input.clone()),
            Op::ConvolutionKernelGrad(convolution) => {
                self.convolution_grad(convolution).map(|[_, kernel]| kernel.clone())
            }
        };
        array.map(Shape::Array)
    }
}
