//! A computation as a list of steps on numbered values.

use hlolift_ir::{Computation, Instruction, Op, Shape};
use slotmap::SecondaryMap;
use smallvec::SmallVec;

/// Step `i` writes value `i`.
pub struct Plan<'a> {
    pub steps: Vec<Step<'a>>,
    pub root: usize,
    /// The steps that give the results, if all but a root tuple are elementwise on scalars. Most
    /// reducers and comparators are like this, and then run without any array.
    pub scalar_results: Option<SmallVec<[usize; 2]>>,
}

pub struct Step<'a> {
    pub instruction: &'a Instruction,
    pub operands: SmallVec<[Use; 3]>,
    pub is_used: bool,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub step: usize,
    /// The last use takes the value, which frees it, or lets an update write it in place.
    pub is_last: bool,
}

impl<'a> Plan<'a> {
    pub fn new(computation: &'a Computation) -> Self {
        let numbers: SecondaryMap<_, usize> = computation.order().iter().copied().zip(0..).collect();
        let root = numbers[computation.root()];
        let mut is_used = vec![false; numbers.len()];
        is_used[root] = true;
        let mut steps = Vec::with_capacity(numbers.len());
        for (id, instruction) in computation.iter().rev() {
            let uses = instruction.operands.iter().rev().map(|&operand| numbers[operand]);
            let uses = uses.map(|step| Use { step, is_last: !std::mem::replace(&mut is_used[step], true) });
            let mut operands: SmallVec<_> = uses.collect();
            operands.reverse();
            steps.push(Step { instruction, operands, is_used: is_used[numbers[id]] });
        }
        steps.reverse();
        let scalar_results = scalar_results(&steps, root);
        Self { steps, root, scalar_results }
    }
}

fn scalar_results(steps: &[Step], root: usize) -> Option<SmallVec<[usize; 2]>> {
    let is_scalar = |step: &Step| {
        let Instruction { op, shape, .. } = step.instruction;
        matches!(shape, Shape::Array(array) if array.rank() == 0)
            && (op.is_elementwise() || matches!(op, Op::Parameter(_) | Op::Constant(_)))
    };
    match steps.split_last()? {
        (last, others) if last.instruction.op == Op::Tuple && root == others.len() => {
            others.iter().all(is_scalar).then(|| last.operands.iter().map(|operand| operand.step).collect())
        }
        _ => steps.iter().all(is_scalar).then(|| smallvec::smallvec![root]),
    }
}
