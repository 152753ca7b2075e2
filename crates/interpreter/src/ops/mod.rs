//! The meaning of each op, by family.

mod control;
mod elementwise;
mod fourier;
mod grid;
mod indexing;
mod linear;
mod movement;
mod normalization;
mod product;
mod random;
mod reduction;
mod sort;
mod window;

use hlolift_ir::{ArrayShape, Collective, Error, Op, Result, Shape};
use smallvec::SmallVec;

use self::window::Sliding;
use crate::array::Array;
use crate::machine::Machine;
use crate::scalar::Scalar;
use crate::sizes;
use crate::value::{Value, Values};

/// Evaluates any op but `parameter`. Nested control flow has this frame on the stack at each level, so it does little.
pub fn evaluate(machine: &Machine, op: &Op, shape: &Shape, mut operands: Values) -> Result<Value> {
    match op {
        Op::Call(callee) => machine.call(*callee, operands),
        Op::While { condition, body } => control::repeat(machine, *condition, *body, shape, operands.swap_remove(0)),
        Op::Conditional(branches) => control::branch(machine, branches, operands),
        _ => on_values(machine, op, shape, operands),
    }
}

#[inline(never)]
fn on_values(machine: &Machine, op: &Op, shape: &Shape, mut operands: Values) -> Result<Value> {
    match op {
        Op::Constant(literal) => Ok(Value::Array(literal.into())),
        Op::Tuple => Ok(Value::Tuple(operands.into_iter().collect())),
        Op::GetTupleElement(index) => operands[0].element(*index).cloned(),
        Op::Copy | Op::OptBarrier | Op::AddDependency => Ok(operands.swap_remove(0)),
        Op::AfterAll => Ok(Value::Token),
        Op::Scan { dimension, num_carries, is_reverse, to_apply } => {
            let (inputs, carries) = operands.split_at(operands.len() - num_carries);
            let results = control::scan(machine, *to_apply, *dimension, *is_reverse, &arrays(inputs)?, carries)?;
            Value::unflatten(shape, &mut results.into_iter())
        }
        Op::CustomCall(call) => control::custom_call(machine, call, shape, operands),
        Op::Collective(Collective::ReplicaId | Collective::PartitionId) => {
            Ok(Value::Array(Scalar::zero(array_shape(shape)?.element).into()))
        }
        Op::Collective(collective) => control::collective(machine, collective, shape, &operands),
        Op::DynamicUpdateSlice => {
            let Value::Array(target) = operands.remove(0) else { return Err(unknown(op)) };
            let others = arrays(&operands)?;
            movement::dynamic_update_slice(&machine.meter, target, others[0], &others[1..]).map(Value::Array)
        }
        Op::Scatter { dimensions, to_apply } => {
            let others: Values = operands.drain(operands.len() / 2..).collect();
            let targets = arrays(&operands)?.into_iter().cloned().collect();
            // The targets are written in place unless something else still holds them.
            drop(operands);
            let others = arrays(&others)?;
            let results = indexing::scatter(machine, dimensions, *to_apply, targets, others[0], &others[1..])?;
            Value::unflatten(shape, &mut results.into_iter())
        }
        _ => on_arrays(machine, op, shape, &arrays(&operands)?),
    }
}

#[inline(never)]
fn on_arrays(machine: &Machine, op: &Op, shape: &Shape, x: &[&Array]) -> Result<Value> {
    let meter = &machine.meter;
    let results = match op {
        Op::Reduce { dimensions, to_apply } => reduction::reduce(machine, *to_apply, dimensions, x)?,
        Op::ReduceWindow { window, to_apply } => {
            reduction::reduce_window(machine, *to_apply, &Sliding::new(window, &x[0].sizes)?, x)?
        }
        Op::DynamicReduceWindow { base_dilations, window_dilations, to_apply } => {
            let (x, window) = x.split_at(x.len() - 3);
            let window = window::from_operands(window, base_dilations, window_dilations)?;
            reduction::reduce_window(machine, *to_apply, &Sliding::new(&window, &x[0].sizes)?, x)?
        }
        Op::Sort { dimension, to_apply, .. } => sort::sort(machine, *to_apply, *dimension, x)?,
        Op::TopK { k, largest } => sort::top_k(meter, x[0], *k, *largest)?,
        Op::BatchNorm { kind, epsilon, feature_index } => {
            normalization::batch_norm(meter, *kind, f32::from_bits(epsilon.0).into(), *feature_index, x)?
        }
        Op::RngBitGenerator(algorithm) => {
            let bits = shape.arrays()[1];
            let sizes = x.get(1).map_or_else(|| machine.names.sizes(bits), |like| Ok(like.sizes.clone()))?;
            random::generate(meter, *algorithm, x[0], bits.element, &sizes)?
        }
        Op::Meshgrid(indexing) => grid::meshgrid(meter, *indexing, x)?,
        Op::MeshgridGrad(indexing) => grid::meshgrid_gradient(meter, *indexing, x)?,
        _ => return one_array(machine, op, array_shape(shape)?, x).map(Value::Array),
    };
    Value::unflatten(shape, &mut results.into_iter())
}

fn one_array(machine: &Machine, op: &Op, shape: &ArrayShape, x: &[&Array]) -> Result<Array> {
    let (meter, names, element) = (&machine.meter, &machine.names, shape.element);
    match op {
        _ if op.is_elementwise() => elementwise::apply(meter, op, element, x),
        Op::Map { to_apply } => elementwise::map(machine, *to_apply, element, x),
        Op::BitcastConvert => elementwise::bitcast_convert(meter, x[0], element),

        Op::Iota { dimension } => movement::iota(meter, element, &names.sizes(shape)?, *dimension),
        Op::Broadcast { dimensions } => movement::broadcast(machine, x[0], dimensions, shape),
        Op::Reshape => movement::reshape(names, x[0], shape),
        Op::Transpose { permutation } => movement::transpose(meter, x[0], permutation),
        Op::Reverse { dimensions } => movement::reverse(meter, x[0], dimensions),
        Op::Slice(axes) => movement::slice(meter, x[0], axes),
        Op::Pad(axes) => movement::pad(meter, x[0], x[1].get(0), axes),
        Op::Concatenate { dimension } => movement::concatenate(meter, x, *dimension),
        Op::DynamicSlice { sizes } => movement::dynamic_slice(meter, x[0], &x[1..], sizes),
        Op::Gather(gather) => indexing::gather(meter, gather, x[0], x[1]),
        Op::Bitcast { operand_layout, result_layout } => {
            movement::bitcast(meter, x[0], operand_layout, element, &names.sizes(shape)?, result_layout)
        }

        Op::GetDimensionSize { dimension } => Ok(Scalar::from_integer(element, x[0].sizes[*dimension] as i128).into()),
        Op::SetDimensionSize { dimension } => {
            movement::resize(meter, x[0], *dimension, sizes::from_operands(&x[1..])?[0], shape.dims[*dimension])
        }
        Op::DynamicReshape => x[0].reinterpret(element, &sizes::from_operands(&x[1..])?),
        Op::DynamicIota { dimension } => movement::iota(meter, element, &sizes::from_operands(x)?, *dimension),
        Op::DynamicBroadcast { dimensions } => {
            movement::repeat(meter, x[0], dimensions, &sizes::from_operands(&x[1..])?)
        }
        Op::RealDynamicSlice => movement::slice(meter, x[0], &movement::slice_axes(x[1], x[2], x[3])?),
        Op::DynamicPad => movement::pad(meter, x[0], x[1].get(0), &movement::pad_axes(x[2], x[3], x[4])?),

        Op::SelectAndScatter { window, select, scatter } => {
            reduction::select_and_scatter(machine, *select, *scatter, &Sliding::new(window, &x[0].sizes)?, x)
        }
        Op::DynamicSelectAndScatter { select, scatter } => {
            let sliding = Sliding::new(&window::from_operands(&x[3..], &[], &[])?, &x[0].sizes)?;
            reduction::select_and_scatter(machine, *select, *scatter, &sliding, x)
        }

        Op::Dot(dimensions) => product::dot(meter, dimensions, element, x[0], x[1]),
        Op::ScaledDot(dimensions) => {
            let (lhs, rhs) = (product::scaled(meter, x[0], x[2])?, product::scaled(meter, x[1], x[3])?);
            product::dot(meter, dimensions, element, &lhs, &rhs)
        }
        Op::RaggedDot(ragged) => product::ragged_dot(meter, ragged, element, [x[0], x[1], x[2]]),
        Op::Convolution(attributes) => product::convolve(meter, attributes, element, x, product::OUTPUT),
        Op::ConvolutionInputGrad(attributes) => product::convolve(meter, attributes, element, x, product::INPUT),
        Op::ConvolutionKernelGrad(attributes) => product::convolve(meter, attributes, element, x, product::KERNEL),
        Op::DynamicConvolution(attributes) => product::dynamic_convolution(meter, attributes, element, x),
        Op::Fft { kind, length } => fourier::fft(meter, *kind, length, element, x[0]),
        Op::Cholesky { lower } => linear::cholesky(meter, x[0], *lower),
        Op::TriangularSolve(attributes) => linear::triangular_solve(meter, *attributes, x[0], x[1]),

        Op::RngGetAndUpdateState { delta } => random::advance_state(meter, *delta),

        Op::Tile { reps } => grid::tile(meter, x[0], reps),
        Op::TileGrad { reps } => grid::tile_gradient(meter, x[0], &x[1].sizes, reps),
        Op::BroadcastGrad => grid::broadcast_gradient(meter, x[0], &x[1].sizes),
        _ => Err(unknown(op)),
    }
}

fn arrays(values: &[Value]) -> Result<SmallVec<[&Array; 4]>> {
    values.iter().map(Value::array).collect()
}

fn array_shape(shape: &Shape) -> Result<&ArrayShape> {
    shape.as_array().ok_or_else(|| Error::internal(format!("{shape} stands where an array should")))
}

fn unknown(op: &Op) -> Error {
    Error::unsupported(format!("the interpreter cannot evaluate this {}", op.opcode()))
}
