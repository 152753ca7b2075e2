//! Other roundings: moving inexact floats by their last bit, to see how far that moves a program's results.
//!
//! Where a number goes depends only on its bits and the seed, so numbers that are equal stay so.

use hlolift_ir::analysis::monoid;
use hlolift_ir::{BinaryOp, ElementType, Instruction, Op, Result, Target, UnaryOp};

use crate::array::Array;
use crate::machine::Machine;
use crate::meter::Meter;
use crate::ops;
use crate::value::{Value, Values};

/// Evaluates an instruction with the roundings of a seed.
#[inline(never)]
pub fn evaluate(machine: &Machine, seed: u64, instruction: &Instruction, mut operands: Values) -> Result<Value> {
    let Instruction { op, shape, .. } = instruction;
    let sums = sums(machine, op);
    // The error of a sum is that of its terms, however small the sum comes out.
    if sums {
        operands = operands.iter().map(|it| moved(&machine.meter, !seed, it)).collect::<Result<_>>()?;
    }
    let result = ops::evaluate(machine, op, shape, operands)?;
    if sums || rounds(op) { moved(&machine.meter, seed, &result) } else { Ok(result) }
}

fn sums(machine: &Machine, op: &Op) -> bool {
    match op {
        Op::Reduce { to_apply, .. } | Op::ReduceWindow { to_apply, .. } | Op::DynamicReduceWindow { to_apply, .. } => {
            monoid(&machine.module[*to_apply]) == Some(BinaryOp::Add)
        }
        Op::CustomCall(call) => matches!(call.target, Target::Lapack(_)),
        Op::Dot(_) | Op::Convolution(_) | Op::DynamicConvolution(_) | Op::Fft { .. } | Op::BatchNorm { .. } => true,
        Op::ConvolutionInputGrad(_) | Op::ConvolutionKernelGrad(_) | Op::Cholesky { .. } | Op::TriangularSolve(_) => {
            true
        }
        Op::TileGrad { .. } | Op::MeshgridGrad(_) | Op::BroadcastGrad => true,
        _ => false,
    }
}

fn rounds(op: &Op) -> bool {
    use UnaryOp::*;
    match op {
        Op::Unary(op) => {
            !matches!(op, Abs | Negate | Real | Imag | Sign | Ceil | Floor | RoundNearestAfz | RoundNearestEven)
        }
        Op::Binary(op) => {
            !matches!(op, BinaryOp::Maximum | BinaryOp::Minimum | BinaryOp::Complex | BinaryOp::Remainder)
        }
        _ => *op == Op::Fma,
    }
}

fn moved(meter: &Meter, seed: u64, value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Array(array) => Value::Array(moved_array(meter, seed, array.clone())?),
        Value::Tuple(values) => Value::Tuple(values.iter().map(|it| moved(meter, seed, it)).collect::<Result<_>>()?),
        Value::Token => Value::Token,
    })
}

fn moved_array(meter: &Meter, seed: u64, mut array: Array) -> Result<Array> {
    let real: ElementType = array.element.real();
    let Some(format) = real.format().filter(|_| real.bytes() > 1) else { return Ok(array) };
    array.own(meter)?;
    for part in array.bytes_mut().chunks_exact_mut(real.bytes()) {
        let mut word = [0; 8];
        word[..part.len()].copy_from_slice(part);
        let bits = u64::from_le_bytes(word);
        // A number of few digits, such as a count or an index, was most likely not rounded at all.
        let (value, digits) = (format.decode(bits), format.mantissa_bits);
        let is_whole = value.fract() == 0.0 && value.abs() <= (2_u64 << digits) as f64;
        if !is_whole && bits.trailing_zeros() < digits / 2 && format.decode(bits + 1).is_finite() {
            let mixed = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9]
                .into_iter()
                .fold(bits, |mixed: u64, factor| (mixed ^ mixed >> 31).wrapping_add(seed).wrapping_mul(factor));
            part.copy_from_slice(&(bits + (mixed >> 32) % 3 - 1).to_le_bytes()[..real.bytes()]);
        }
    }
    Ok(array)
}
