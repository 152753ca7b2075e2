//! What `cost_analysis` reports: the work of a program as it is written, with each loop's body counted once.

use std::collections::HashMap;

use hlolift::ir::{self, BinaryOp, Op, UnaryOp};

use crate::abi::Named;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    flops: f64,
    transcendentals: f64,
    bytes: f64,
}

impl Cost {
    pub fn of(module: &ir::Module) -> Self {
        let mut costs: HashMap<ir::ComputationId, Self> = HashMap::new();
        for id in module.callees_first().expect("the module is verified") {
            let computation = &module[id];
            let mut total = Self::default();
            for (_, instruction) in computation.iter() {
                let operands: Vec<_> = instruction.operands.iter().map(|&id| &computation[id].shape).collect();
                total.add(Self::of_instruction(instruction, &operands), 1.0);
                for callee in instruction.op.computations() {
                    match applications(instruction, &operands) {
                        Some(times) => total.add(Self { bytes: 0.0, ..costs[&callee] }, times),
                        None => total.add(costs[&callee], 1.0),
                    }
                }
            }
            costs.insert(id, total);
        }
        costs[&module.entry()]
    }

    /// Under the names that XLA gives them.
    pub fn properties(self) -> [Named; 3] {
        [("flops", self.flops), ("transcendentals", self.transcendentals), ("bytes accessed", self.bytes)]
            .map(|(name, value)| Named::float(name, value as f32))
    }

    /// Without the computations that it calls.
    fn of_instruction(instruction: &ir::Instruction, operands: &[&ir::Shape]) -> Self {
        let results = elements(&instruction.shape);
        let (flops, transcendentals) = match &instruction.op {
            Op::Parameter(_) | Op::Constant(_) | Op::Tuple | Op::GetTupleElement(_) => return Self::default(),
            Op::Call(_) | Op::While { .. } | Op::Conditional(_) => return Self::default(),
            Op::Dot(axes) => {
                (2.0 * results * axes.lhs_contracting.iter().map(|&it| size(operands[0], it)).product::<f64>(), 0.0)
            }
            Op::Convolution(convolution) => {
                let features = size(operands[1], convolution.kernel.output_feature).max(1.0);
                (2.0 * results * elements(operands[1]) / features, 0.0)
            }
            op if is_transcendental(op) => (0.0, results),
            op if op.is_elementwise() => (results, 0.0),
            _ => (0.0, 0.0),
        };
        let arrays = operands.iter().copied().chain([&instruction.shape]).flat_map(ir::Shape::arrays);
        let bytes = arrays.map(|array| array.count().unwrap_or(0) as f64 * array.element.bytes() as f64).sum();
        Self { flops, transcendentals, bytes }
    }

    fn add(&mut self, other: Self, times: f64) {
        self.flops += times * other.flops;
        self.transcendentals += times * other.transcendentals;
        self.bytes += times * other.bytes;
    }
}

/// How often an instruction applies its function of scalars, if it has one.
fn applications(instruction: &ir::Instruction, operands: &[&ir::Shape]) -> Option<f64> {
    let results = elements(&instruction.shape);
    let area = |window: &ir::Window| window.axes.iter().map(|axis| axis.size as f64).product::<f64>();
    Some(match &instruction.op {
        Op::Map { .. } => results,
        Op::Reduce { .. } => (elements(operands[0]) - results).max(0.0),
        Op::ReduceWindow { window, .. } => results * (area(window) - 1.0),
        Op::SelectAndScatter { window, .. } => elements(operands[1]) * area(window),
        Op::Scatter { .. } => elements(operands.last()?),
        Op::Sort { dimension, .. } => results * size(operands[0], *dimension).max(1.0).log2().ceil(),
        _ => return None,
    })
}

fn is_transcendental(op: &Op) -> bool {
    use UnaryOp::*;
    match op {
        Op::Unary(Abs | Ceil | CountLeadingZeros | Floor | Imag | IsFinite | Negate | Not | Popcnt | Real) => false,
        Op::Unary(RoundNearestAfz | RoundNearestEven | Sign) => false,
        _ => matches!(op, Op::Unary(_) | Op::Binary(BinaryOp::Atan2 | BinaryOp::Power)),
    }
}

/// Those of an array, or of the first in a tuple.
fn elements(shape: &ir::Shape) -> f64 {
    shape.arrays().first().and_then(|array| array.count()).unwrap_or(0) as f64
}

fn size(shape: &ir::Shape, axis: usize) -> f64 {
    shape.as_array().and_then(|array| array.dims[axis].fixed()).unwrap_or(0) as f64
}
