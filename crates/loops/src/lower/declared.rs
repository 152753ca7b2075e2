//! The sizes that shapes declare. Nothing else in the lowering reads one.
//!
//! A declared size is a claim, and may be false. So an op works out its sizes, and sizes its memory, from its
//! operands and attributes alone. [`Declared::claim`] then holds the result to the shape, before anything reads it.

use std::cell::RefCell;
use std::rc::Rc;

use hlolift_ir::{ArrayShape, Dim, ErrorKind, Factor, Formula, Instruction, Op, Shape, SizeName, limits};
use rustc_hash::FxHashMap;

use super::array::{Array, Datum, Source};
use crate::Value;
use crate::build::{Affine, Builder, Extents, Range};

/// The sizes that shapes name.
#[derive(Default)]
pub(super) struct Declared {
    names: RefCell<FxHashMap<SizeName, Affine>>,
    formulas: RefCell<FxHashMap<SizeName, Rc<Formula>>>,
}

impl Declared {
    /// The result that an op has just made, once its shape is checked. Nothing else holds its arrays yet.
    pub fn declare(&self, code: &mut Builder, shape: &Shape, made: &Datum) -> Datum {
        self.claim(code, shape, made, |array| match array.source() {
            Source::Dense(_) => Source::Reshaped(array.clone()),
            source => source,
        })
    }

    /// A value that is handed on, once its new shape is checked. Its arrays may yet be stored under the old one.
    pub fn conform(&self, code: &mut Builder, shape: &Shape, datum: &Datum) -> Datum {
        self.claim(code, shape, datum, |array| Source::Reshaped(array.clone()))
    }

    /// Refuses the call unless a value has the sizes that a shape declares, and gives it in terms of those.
    fn claim(&self, code: &mut Builder, shape: &Shape, datum: &Datum, source: fn(&Array) -> Source) -> Datum {
        match (shape, datum) {
            (Shape::Tuple(shapes), Datum::Tuple(elements)) => Datum::Tuple(
                shapes.iter().zip(elements.iter()).map(|(shape, it)| self.claim(code, shape, it, source)).collect(),
            ),
            (Shape::Array(shape), Datum::Array(array)) => {
                let extent = |(&dim, extent): (&Dim, &Affine)| match self.stated(code, dim) {
                    Some(stated) if stated == *extent || code.is_checked_as(&stated, extent) => stated,
                    Some(stated) => {
                        let holds = code.are_equal(extent, &stated);
                        let cause =
                            || format!("the result has a size of {{}} where the declared shape {shape} has {{}}");
                        code.check_op(holds, ErrorKind::Invalid, cause, &[extent, &stated]);
                        stated
                    }
                    None => code.within("the size of its result", extent, 0, most(dim)),
                };
                let extents: Extents = shape.dims.iter().zip(&array.extents).map(extent).collect();
                if extents == array.extents {
                    return datum.clone();
                }
                let claimed = Array::new(array.ty, code.limited(array.ty, &extents), source(array));
                claimed.height.set(array.height.get());
                Datum::Array(claimed)
            }
            _ => datum.clone(),
        }
    }

    /// The sizes of a shape that is no claim: the attribute of an op whose operands leave them open, or the result
    /// of a function of the host. An open size is `None`.
    pub fn supplied(&self, code: &mut Builder, instruction: &Instruction, shape: &ArrayShape) -> Vec<Option<Affine>> {
        let op = &instruction.op;
        let supplies = matches!(op, Op::Iota { .. } | Op::Broadcast { .. } | Op::Reshape | Op::CustomCall(_));
        assert!(supplies, "the shape of {} is a claim", op.opcode());
        shape.dims.iter().map(|&dim| self.stated(code, dim)).collect()
    }

    /// The size of an axis of an argument. The host has checked it against its bound or its name, but not a formula.
    pub fn argument_extent(&self, code: &mut Builder, number: usize, axis: usize, dim: Dim) -> Affine {
        let mut given = || Affine::atom(code.argument_size(number, axis));
        match (dim, dim.plain_name()) {
            (Dim::Fixed(size), _) => (size as i64).into(),
            (_, Some(name)) => self.names.borrow_mut().entry(name).or_insert_with(given).clone(),
            _ => {
                let size = given();
                code.refine_affine(&size, Range::new(0, most(dim)))
            }
        }
    }

    /// The sizes of an array after the branches have met, from what [`open_extents`] gave in each.
    pub fn merged_extents(
        &self,
        code: &mut Builder,
        shape: &ArrayShape,
        yielded: &mut impl Iterator<Item = Value>,
    ) -> Extents {
        let extent = |&dim: &Dim| {
            self.stated(code, dim).unwrap_or_else(|| {
                let size = Affine::atom(yielded.next().expect("each branch yields each open size"));
                code.refine_affine(&size, Range::new(0, most(dim)))
            })
        };
        shape.dims.iter().map(extent).collect()
    }

    /// The size that a shape gives an axis, if it gives one.
    fn stated(&self, code: &mut Builder, dim: Dim) -> Option<Affine> {
        match dim {
            Dim::Named(name) if dim.plain_name().is_some() => self.names.borrow().get(&name).cloned(),
            Dim::Named(name) => {
                let parse = || Rc::new(dim.formula().expect("the verifier has read the formula"));
                let formula = self.formulas.borrow_mut().entry(name).or_insert_with(parse).clone();
                let size = self.formula(code, &formula);
                Some(code.size_as_it_stands(&format!("the size `{name}`"), size))
            }
            _ => dim.fixed().map(|size| (size as i64).into()),
        }
    }

    fn formula(&self, code: &mut Builder, formula: &Formula) -> Affine {
        formula.terms().fold(0.into(), |sum, (coefficient, factors)| {
            let factor = |factor: &Factor| match factor {
                Factor::Name(name) => self.names.borrow()[name].clone(),
                Factor::Quotient(dividend, divisor) => {
                    let dividend = self.formula(code, dividend);
                    code.quotient(&dividend, &(*divisor as i64).into())
                }
                Factor::Positive(inner) => {
                    let inner = self.formula(code, inner);
                    code.max(&inner, &0.into())
                }
            };
            let factors: Extents = factors.iter().map(factor).chain([(coefficient.abs() as i64).into()]).collect();
            // With each term limited, their sum does not wrap.
            code.limit_product("a size", 1, &factors);
            sum + code.product_of(&factors) * coefficient.signum() as i64
        })
    }
}

/// The sizes that a branch yields for an array that conforms to a shape: those that the shape leaves open.
pub(super) fn open_extents(code: &mut Builder, shape: &ArrayShape, array: &Array) -> Vec<Value> {
    let open = shape.dims.iter().zip(&array.extents).filter(|(dim, _)| !dim.is_exact());
    open.map(|(_, extent)| code.value(extent)).collect()
}

fn most(dim: Dim) -> i64 {
    dim.bound().map_or(limits::DYNAMIC_SIZE, |bound| bound.min(limits::DYNAMIC_SIZE)) as i64
}
