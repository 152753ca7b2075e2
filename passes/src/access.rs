//! What a gather and a scatter have in common.

use hlolift_ir::{Axes, Indexing, Op};

use crate::query::other_axes;
use crate::rewriter::{Size, Sizes, Value};

/// Windows of an array, one at each index vector.
pub(crate) struct Access<'r> {
    pub dimensions: &'r Indexing,
    pub indices: Value<'r>,
    /// The sizes of the operand.
    pub whole: Sizes<'r>,
    /// The size of one window on each axis of the operand.
    pub window: Sizes<'r>,
    /// The operand's axes that `window_dims` stand for.
    pub window_axes: Axes,
    /// The sizes of the gather's result, or of the scatter's updates.
    pub moved: Sizes<'r>,
}

impl<'r> Access<'r> {
    /// That of a gather, or of a scatter of one array, unless its windows are empty.
    pub fn of(node: Value<'r>) -> Option<Self> {
        let (dimensions, indices, moved): (&Indexing, _, _) = match (node.op, node.operands) {
            (Op::Gather(gather), &[_, indices]) if !gather.slice_sizes.contains(&0) => {
                (&gather.dimensions, indices, node)
            }
            (Op::Scatter { dimensions, .. }, &[_, indices, updates]) => (dimensions, indices, updates),
            _ => return None,
        };
        let (whole, moved) = (node.operands[0].sizes(), moved.sizes());
        let window_axes = other_axes(whole.len(), &[&dimensions.collapsed_dims, &dimensions.operand_batching_dims]);
        let mut window = Sizes::from_elem(Size::ONE, whole.len());
        window_axes.iter().zip(&dimensions.window_dims).for_each(|(&axis, &from)| window[axis] = moved[from]);
        Some(Self { dimensions, indices, whole, window, window_axes, moved })
    }
}
