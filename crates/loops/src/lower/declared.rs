//! The sizes that shapes declare. Nothing else in the lowering reads one.
//!
//! A declared size is a claim, and may be false. So an op works out its sizes, and sizes its memory, from its
//! operands and attributes alone. [`Lowerer::claim`] then holds the result to the shape, before anything reads it.

use hlolift_ir::{ArrayShape, Dim, Instruction, Op, Shape, limits};

use super::Lowerer;
use super::array::{Array, Datum, Extents, Source};
use crate::Value;
use crate::build::{Affine, Range};

impl Lowerer {
    /// The result that an op has just made, once its shape is checked. Nothing else holds its arrays yet.
    pub(super) fn declare(&mut self, shape: &Shape, made: &Datum) -> Datum {
        self.claim(shape, made, |array| match array.source() {
            Source::Dense(_) => Source::Reshaped(array.clone()),
            source => source,
        })
    }

    /// A value that is handed on, once its new shape is checked. Its arrays may yet be stored under the old one.
    pub(super) fn conform(&mut self, shape: &Shape, datum: &Datum) -> Datum {
        self.claim(shape, datum, |array| Source::Reshaped(array.clone()))
    }

    /// Refuses the call unless a value has the sizes that a shape declares, and gives it in terms of those.
    fn claim(&mut self, shape: &Shape, datum: &Datum, source: fn(&Array) -> Source) -> Datum {
        match (shape, datum) {
            (Shape::Tuple(shapes), Datum::Tuple(elements)) => Datum::Tuple(
                shapes.iter().zip(elements.iter()).map(|(shape, it)| self.claim(shape, it, source)).collect(),
            ),
            (Shape::Array(shape), Datum::Array(array)) => {
                let extent = |(&dim, extent): (&Dim, &Affine)| match self.stated(dim) {
                    Some(stated) => {
                        self.agree("the size of its result and the declared size", extent, &stated);
                        stated
                    }
                    None => self.within("the size of its result", extent, 0, most(dim)),
                };
                let extents: Extents = shape.dims.iter().zip(&array.extents).map(extent).collect();
                if extents == array.extents {
                    return datum.clone();
                }
                let claimed = Array::new(array.ty, self.limited(array.ty, &extents), source(array));
                claimed.height.set(array.height.get());
                Datum::Array(claimed)
            }
            _ => datum.clone(),
        }
    }

    /// The sizes of a shape that is no claim: the attribute of an op whose operands leave them open, or the result
    /// of a function of the host. An open size is `None`.
    pub(super) fn supplied(&mut self, instruction: &Instruction, shape: &ArrayShape) -> Vec<Option<Affine>> {
        let op = &instruction.op;
        let supplies = matches!(op, Op::Iota { .. } | Op::Broadcast { .. } | Op::Reshape | Op::CustomCall(_));
        assert!(supplies, "the shape of {} is a claim", op.opcode());
        shape.dims.iter().map(|&dim| self.stated(dim)).collect()
    }

    /// The size of an axis of an argument. The host has checked it against its bound or its name.
    pub(super) fn argument_extent(&mut self, number: usize, axis: usize, dim: Dim) -> Affine {
        self.stated(dim).unwrap_or_else(|| {
            let size = Affine::atom(self.code.argument_size(number, axis));
            match dim {
                Dim::Named(name) => self.names.entry(name).or_insert(size).clone(),
                _ => self.code.refine_affine(&size, Range::new(0, most(dim))),
            }
        })
    }

    /// The sizes that a branch yields for an array that conforms to a shape: those that the shape leaves open.
    pub(super) fn open_extents(&mut self, shape: &ArrayShape, array: &Array) -> Vec<Value> {
        let open = shape.dims.iter().zip(&array.extents).filter(|(dim, _)| !dim.is_exact());
        open.map(|(_, extent)| self.code.value(extent)).collect()
    }

    /// The sizes of an array after the branches have met, from what [`Self::open_extents`] gave in each.
    pub(super) fn merged_extents(&mut self, shape: &ArrayShape, yielded: &mut impl Iterator<Item = Value>) -> Extents {
        let extent = |&dim: &Dim| {
            self.stated(dim).unwrap_or_else(|| {
                let size = Affine::atom(yielded.next().expect("each branch yields each open size"));
                self.code.refine_affine(&size, Range::new(0, most(dim)))
            })
        };
        shape.dims.iter().map(extent).collect()
    }

    /// The size that a shape gives an axis, if it gives one.
    fn stated(&mut self, dim: Dim) -> Option<Affine> {
        match dim {
            Dim::Named(name) => self.names.get(&name).cloned(),
            _ => dim.fixed().map(|size| (size as i64).into()),
        }
    }
}

fn most(dim: Dim) -> i64 {
    dim.bound().map_or(limits::DYNAMIC_SIZE, |bound| bound.min(limits::DYNAMIC_SIZE)) as i64
}
