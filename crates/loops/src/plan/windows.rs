//! What the planner needs to know of a sliding window.

use hlolift_ir::{Computation, Dim, Instruction, InstructionId, Op, Padding, Window, WindowAxis};

use super::role::{dims, first_array};

/// What a window's size, stride or padding is taken to be if only the call decides it. No such axis is single.
const UNKNOWN: i64 = 2;

/// The window of a `reduce-window` or a `select-and-scatter`, as far as it is known.
pub(super) fn of(computation: &Computation, instruction: &Instruction) -> Window {
    if let Op::ReduceWindow { window, .. } | Op::SelectAndScatter { window, .. } = &instruction.op {
        return window.clone();
    }
    let [.., sizes, strides, padding] = instruction.operands[..] else { unreachable!("the window is three operands") };
    let number = |id, position| known(computation, id, position).unwrap_or(UNKNOWN);
    // The call refuses a size or a stride below 1.
    let axis = |axis| WindowAxis {
        stride: number(strides, axis).max(1) as usize,
        low: number(padding, 2 * axis),
        high: number(padding, 2 * axis + 1),
        ..WindowAxis::of_size(number(sizes, axis).max(1) as usize)
    };
    Window { axes: (0..dims(&instruction.shape).len()).map(axis).collect(), padding: Padding::Explicit }
}

/// An element of a size operand, if it comes straight from a constant.
fn known(computation: &Computation, mut id: InstructionId, mut position: usize) -> Option<i64> {
    loop {
        let Instruction { op, operands, .. } = &computation[id];
        match op {
            Op::Constant(literal) => return literal.integer(position)?.try_into().ok(),
            Op::Reshape => id = operands[0],
            Op::Concatenate { dimension: 0 } => {
                let mut parts = operands.iter();
                id = loop {
                    let part = *parts.next()?;
                    match position.checked_sub(first_array(&computation[part].shape)?.count()?) {
                        Some(rest) => position = rest,
                        None => break part,
                    }
                };
            }
            _ => return None,
        }
    }
}

/// Whether each window along an axis is the one element at its own index.
pub(super) fn is_single(window: &Window, axis: usize) -> bool {
    window.axes[axis] == WindowAxis::of_size(1)
}

pub(super) fn taps(window: &Window) -> f64 {
    window.axes.iter().map(|axis| axis.size as f64).product()
}

/// How many windows an element is in, on average.
pub(super) fn coverage(window: &Window) -> f64 {
    window.axes.iter().map(|axis| axis.size as f64 / axis.stride as f64).product()
}

/// How many windows an element is in, at most.
pub(super) fn overlap(window: &Window) -> f64 {
    window.axes.iter().map(|axis| axis.size.div_ceil(axis.stride) as f64).product()
}

/// The axis along which each window holds all that comes before its place, or with `true` all that
/// comes after, if the window is a single element on the other axes. This is how HLO spells `cumsum`.
pub(crate) fn running_axis(window: &Window, input: &[Dim]) -> Option<(usize, bool)> {
    let axis = window.axes.iter().position(|axis| axis.size > 1)?;
    let WindowAxis { size, low, .. } = window.axes[axis];
    let reach = size as i64 - 1;
    let running = WindowAxis { low: low.min(1) * reach, high: (1 - low.min(1)) * reach, ..WindowAxis::of_size(size) };
    let fits = |(at, it): (usize, &WindowAxis)| *it == if at == axis { running } else { WindowAxis::of_size(1) };
    let is_running = low >= 0
        && input[axis].bound().unwrap_or(hlolift_ir::limits::DYNAMIC_SIZE) <= size
        && window.axes.iter().enumerate().all(fits);
    is_running.then_some((axis, low == 0))
}
