//! The sizes that shapes declare. Nothing else in the lowering reads one.
//!
//! A declared size is a claim, and may be false. So an op works out its sizes, and sizes its memory, from its
//! operands and attributes alone. [`Lowerer::claim`] then holds the result to the shape, before anything reads it.

use std::rc::Rc;

use hlolift_ir::{ArrayShape, Dim, ErrorKind, Factor, Formula, Instruction, Op, Shape, limits};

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
                    Some(stated) if stated == *extent || self.checked_sizes.get(&stated) == Some(extent) => stated,
                    Some(stated) => {
                        let holds = self.code.are_equal(extent, &stated);
                        let cause =
                            || format!("the result has a size of {{}} where the declared shape {shape} has {{}}");
                        self.check(holds, ErrorKind::Invalid, cause, &[extent, &stated]);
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

    /// The size of an axis of an argument. The host has checked it against its bound or its name, but not a formula.
    pub(super) fn argument_extent(&mut self, number: usize, axis: usize, dim: Dim) -> Affine {
        let mut given = || Affine::atom(self.code.argument_size(number, axis));
        match (dim, dim.plain_name()) {
            (Dim::Fixed(size), _) => (size as i64).into(),
            (_, Some(name)) => self.names.entry(name).or_insert_with(given).clone(),
            _ => {
                let size = given();
                self.code.refine_affine(&size, Range::new(0, most(dim)))
            }
        }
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
            Dim::Named(name) if dim.plain_name().is_some() => self.names.get(&name).cloned(),
            Dim::Named(name) => {
                let parse = || Rc::new(dim.formula().expect("the verifier has read the formula"));
                let formula = self.formulas.entry(name).or_insert_with(parse).clone();
                let size = self.formula(&formula);
                Some(self.size_as_it_stands(&format!("the size `{name}`"), size))
            }
            _ => dim.fixed().map(|size| (size as i64).into()),
        }
    }

    fn formula(&mut self, formula: &Formula) -> Affine {
        formula.terms().fold(0.into(), |sum, (coefficient, factors)| {
            let factor = |factor: &Factor| match factor {
                Factor::Name(name) => self.names[name].clone(),
                Factor::Quotient(dividend, divisor) => {
                    let dividend = self.formula(dividend);
                    self.code.quotient(&dividend, &(*divisor as i64).into())
                }
                Factor::Positive(inner) => {
                    let inner = self.formula(inner);
                    self.code.max(&inner, &0.into())
                }
            };
            let factors: Extents = factors.iter().map(factor).chain([(coefficient.abs() as i64).into()]).collect();
            // With each term limited, their sum does not wrap.
            self.limit_product("a size", 1, &factors);
            sum + self.code.product_of(&factors) * coefficient.signum() as i64
        })
    }
}

fn most(dim: Dim) -> i64 {
    dim.bound().map_or(limits::DYNAMIC_SIZE, |bound| bound.min(limits::DYNAMIC_SIZE)) as i64
}
