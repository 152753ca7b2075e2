//! Copies a loop for some of the members of its batch.

use std::sync::Arc;

use hlolift_ir::{Axes, ComputationId, Dim, Gather, Instruction, Op, Shape};
use itertools::{Itertools, izip};
use slotmap::SecondaryMap;

use super::axes::{Batch, Links};
use crate::rewriter::Value;

pub(super) struct Tile<'a> {
    pub links: &'a Links,
    pub batch: &'a Batch,
    pub members: usize,
}

impl Tile<'_> {
    /// The tile from member `start` on of an array like `whole`. `source` is that array, or the number that fills it.
    pub fn cut<'r>(&self, source: Value<'r>, whole: &Value<'r>, axes: &Axes, start: Value<'r>) -> Value<'r> {
        let (axis, mut sizes) = (self.links.position(self.batch, axes), whole.sizes());
        axis.into_iter().for_each(|axis| sizes[axis] = self.members.into());
        match axis {
            _ if source.rank() < sizes.len() => source.fill(&sizes),
            None => source,
            Some(axis) => {
                let starts = (0..sizes.len()).map(|it| if it == axis { start } else { start.filled_with(0) });
                source.dynamic_slice(&starts.collect_vec(), &sizes)
            }
        }
    }

    /// The state after the loop. The copy's own state ends with `start`, for the arrays that say which member is which.
    pub fn repeat<'r>(&self, op: &Op, state: &[Value<'r>], start: Value<'r>) -> Vec<Value<'r>> {
        let &Op::While { condition, body } = op else { unreachable!("the op is a loop") };
        let initial = start.graph.tuple(&[state, &[start]].concat());
        let [condition, body] = [condition, body].map(|id| self.computation(id, initial));
        start.graph.add(Op::While { condition, body }, &[initial]).elements()[..state.len()].to_vec()
    }

    fn computation(&self, own: ComputationId, state: Value) -> ComputationId {
        let old = state.graph.rewriter.computation(own);
        state.graph.computation(&old.name, std::slice::from_ref(state.shape), |graph, parameters| {
            let (mut state, mut values) = (parameters[0].elements(), SecondaryMap::<_, Value>::new());
            let start = state.pop().expect("the state ends with it");
            for (id, instruction) in old.iter() {
                let operands = instruction.operands.iter().map(|&operand| values[operand]).collect_vec();
                let copy = || match instruction.op {
                    Op::Parameter(_) => graph.tuple(&state),
                    Op::While { .. } => graph.tuple(&self.repeat(&instruction.op, &operands[0].elements(), start)),
                    _ => {
                        let first = instruction.operands.first().map(|&operand| &self.links.leaves(own, operand)[0]);
                        self.instruction(instruction, &operands, first, self.links.leaves(own, id), start)
                    }
                };
                let copy = graph.on_behalf_of(instruction, copy);
                values.insert(id, copy);
            }
            match values[old.root()] {
                next if next.shape.as_tuple().is_some() => graph.tuple(&[next.elements(), vec![start]].concat()),
                goes_on => goes_on,
            }
        })
    }

    /// `first` has the axes of the first operand, and `leaves` those of the result.
    fn instruction<'r>(
        &self,
        old: &'r Instruction,
        operands: &[Value<'r>],
        first: Option<&Axes>,
        leaves: &[Axes],
        start: Value<'r>,
    ) -> Value<'r> {
        let (graph, position) = (start.graph, |axes: &Axes| self.links.position(self.batch, axes));
        let mut arrays = izip!(old.shape.arrays(), leaves).map(|(array, axes)| {
            let mut array = array.clone();
            position(axes).into_iter().for_each(|axis| array.dims[axis] = Dim::Fixed(self.members));
            Shape::from(array)
        });
        let shape = if old.shape.as_tuple().is_some() {
            Shape::tuple(arrays)
        } else {
            arrays.next_back().expect("it is an array")
        };
        let resized = |sizes: &Axes, axis: usize| {
            (0..sizes.len()).map(|it| if it == axis { self.members } else { sizes[it] }).collect()
        };
        let op = match (&old.op, first.or(leaves.first()).and_then(position)) {
            (Op::Constant(_), Some(_)) => {
                let whole = graph.copy(old, &[]);
                return self.cut(whole, &whole, &leaves[0], start);
            }
            (&Op::Iota { dimension }, Some(axis)) if dimension == axis => {
                let sizes = graph.add_shaped(old.op.clone(), &[], shape).sizes();
                let numbers = graph.iota(start.element(), &sizes, axis) + start.fill(&sizes);
                return numbers.convert(old.shape.arrays()[0].element);
            }
            (Op::Slice(axes), Some(axis)) => {
                let mut axes = axes.to_vec();
                (axes[axis].limit, axes[axis].stride) = (self.members, 1);
                Op::Slice(axes.into())
            }
            (Op::DynamicSlice { sizes }, Some(axis)) => Op::DynamicSlice { sizes: resized(sizes, axis) },
            (Op::Gather(gather), Some(axis)) if !gather.dimensions.operand_batching_dims.contains(&axis) => {
                Op::Gather(Arc::new(Gather {
                    slice_sizes: resized(&gather.slice_sizes, axis),
                    ..Gather::clone(gather)
                }))
            }
            (op, _) => op.clone(),
        };
        graph.add_shaped(op, operands, shape)
    }
}
