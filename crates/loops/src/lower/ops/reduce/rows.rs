//! Reductions of long rows that lie in memory, by routines that have the widest vectors.

use hlolift_ir::{BinaryOp, ElementType, Op};
use hlolift_runtime::abi::{Fold, Routine};

use crate::Argument;
use crate::build::{Affine, Builder, Hoist, Index};
use crate::cost::LIBRARY_ROW;
use crate::lower::array::{Array, Arrays};
use crate::lower::dense::Dense;
use crate::lower::ops::Site;
use crate::lower::ops::library::number;
use crate::lower::scalar::Element;

/// A routine that gives a reduction's result, provided that its inputs turn out to be stored.
#[derive(Clone)]
pub(super) struct RowFold {
    fold: Fold,
    inputs: Arrays,
    ty: ElementType,
}

impl RowFold {
    /// The ways to reduce a site's first operand: from the operand itself, or from what it is computed from.
    pub fn candidates(site: &Site, monoid: BinaryOp) -> Vec<Self> {
        use ElementType::{Bf16, F32, F64};
        let (input, producer) = (site.array(0), &site.computation[site.instruction.operands[0]]);
        let own = || Arrays::from_elem(input.clone(), 1);
        let sources = || producer.operands.iter().flat_map(|&id| site.values[id].arrays()).collect::<Arrays>();
        let is_like = |ty| move |source: &Array| source.ty == ty && source.rank() == input.rank();
        let mut folds = match (monoid, input.ty) {
            (BinaryOp::Add, F32 | F64) => vec![(Fold::Sum, own())],
            (BinaryOp::Add, Bf16) => vec![(Fold::SumOfBf16, own())],
            (BinaryOp::Maximum, F32 | F64) => vec![(Fold::Maximum, own())],
            (BinaryOp::Minimum, F32 | F64) => vec![(Fold::Minimum, own())],
            _ => Vec::new(),
        };
        match (monoid, input.ty, &producer.op) {
            (BinaryOp::Add, F32 | F64, Op::Binary(BinaryOp::Multiply)) if sources().iter().all(is_like(input.ty)) => {
                folds.push((Fold::Dot, sources()));
            }
            (BinaryOp::Add, F32, Op::Convert) if sources().iter().all(is_like(Bf16)) => {
                folds.push((Fold::SumOfBf16, sources()));
            }
            _ => {}
        }
        let ty = if input.ty == F64 { F64 } else { F32 };
        folds.into_iter().map(|(fold, inputs)| Self { fold, inputs, ty }).collect()
    }

    /// Whether its inputs are in memory, and rows of `count` terms are likely to be long.
    pub fn pays(&self, code: &Builder, count: &Affine) -> bool {
        code.estimate(count) >= LIBRARY_ROW as f64 && self.inputs.iter().all(|input| input.as_dense().is_some())
    }

    /// The total of the `count` consecutive terms from an index on. If they turn out to be few, `in_line` gives it.
    pub fn total(
        &self,
        code: &mut Builder,
        first: &[Index],
        count: &Affine,
        in_line: impl Fn(&mut Builder) -> Element,
    ) -> Element {
        let (length, stand_in) = (code.estimate(count), code.identity(BinaryOp::Add, self.ty));
        code.opaque(
            |sketch| sketch.scalar_work += length,
            stand_in,
            |code| {
                let is_long = code.is_non_negative(&(count - LIBRARY_ROW));
                let arm = |code: &mut Builder, is_long| {
                    vec![if is_long { self.call(code, first, count) } else { in_line(code) }.re]
                };
                Element::real(self.ty, code.either(is_long, Hoist::Arithmetic, arm)[0])
            },
        )
    }

    fn call(&self, code: &mut Builder, first: &[Index], count: &Affine) -> Element {
        let total = Dense::allocate(code, self.ty, &[]);
        let mut arguments = vec![Argument::Output(total.address(code, &[])), Argument::Word(code.value(count))];
        for input in &self.inputs {
            let row = input.as_dense().expect("the routine pays only on stored inputs");
            let bytes = row.place(code, first).lane(0) * row.ty.bytes() as i64;
            arguments.push(Argument::Input(code.address(row.pointer, &bytes)));
        }
        code.call(Routine::Fold(self.fold, number(self.ty)), arguments);
        total.load(code, &[])
    }
}
