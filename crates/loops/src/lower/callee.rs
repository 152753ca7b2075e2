//! Computations on scalars, such as reducers and comparators, applied in every lane of a vector.

use hlolift_ir::{Computation, ComputationId, InstructionId, Op};
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::Lowerer;
use super::array::Datum;
use super::scalar::{Element, Elements, kind};
use crate::plan::{first_array, is_lanewise, operation_cost};

impl Lowerer {
    pub(super) fn apply(&mut self, id: ComputationId, arguments: &[Element]) -> Elements {
        let callee = self.module.shared(id);
        if is_lanewise(&callee) {
            let (values, root) = (self.evaluate(&callee, arguments), callee.root());
            let results = if callee[root].op == Op::Tuple { &callee[root].operands[..] } else { &[root] };
            return results.iter().map(|&id| values[id]).collect();
        }
        if self.code.is_probing() {
            self.code.note(|probe| probe.is_serial = true);
            self.code.note_work(1e3);
            let types = callee.result_shape().arrays().into_iter().map(|shape| shape.element);
            return types.map(|ty| Element::from_parts(ty, || self.code.unknown(kind(ty).into()))).collect();
        }
        let lanes = arguments.iter().flat_map(|it| it.parts()).map(|part| self.code.ty(part).lanes).max();
        self.by_lane(lanes.unwrap_or(1), |this, lane| {
            let scalar = |it: &Element| Datum::Array(it.map(|part| this.code.extract(part, lane)).into());
            let arguments: Vec<_> = arguments.iter().map(scalar).collect();
            this.computation(id, &arguments).arrays().iter().map(|result| this.at(result, &[])).collect()
        })
    }

    /// The value of each instruction of a lanewise computation, but for a tuple at its root.
    pub(super) fn evaluate(
        &mut self,
        callee: &Computation,
        arguments: &[Element],
    ) -> SecondaryMap<InstructionId, Element> {
        let mut values = SecondaryMap::<_, Element>::with_capacity(callee.order().len());
        for (id, instruction) in callee.iter() {
            let value = match &instruction.op {
                Op::Tuple => continue,
                &Op::Parameter(number) => arguments[number],
                Op::Constant(literal) => self.code.scalar_literal(literal),
                op => {
                    let operands: Elements = instruction.operands.iter().map(|&operand| values[operand]).collect();
                    let ty = first_array(&instruction.shape).expect("an elementwise op gives an array").element;
                    self.code.note_work(operation_cost(op, operands[0].ty));
                    self.code.elementwise(op, ty, &operands)
                }
            };
            values.insert(id, value);
        }
        values
    }

    /// Puts together elements that are computed one lane at a time.
    pub(super) fn by_lane(&mut self, lanes: u8, mut compute: impl FnMut(&mut Self, u8) -> Elements) -> Elements {
        let all: Vec<_> = (0..lanes).map(|lane| compute(self, lane)).collect();
        let pack = |(number, first): (usize, &Element)| {
            let re: SmallVec<[_; 16]> = all.iter().map(|lane| lane[number].re).collect();
            let im: Option<SmallVec<[_; 16]>> = all.iter().map(|lane| lane[number].im).collect();
            Element { ty: first.ty, re: self.code.pack(&re), im: im.map(|im| self.code.pack(&im)) }
        };
        all[0].iter().enumerate().map(pack).collect()
    }
}
