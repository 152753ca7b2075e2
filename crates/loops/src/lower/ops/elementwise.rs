//! Ops that take each element on its own.

use hlolift_ir::{BinaryOp, ElementType, Op, UnaryOp};
use hlolift_runtime::abi::Routine;

use super::Site;
use super::library::number;
use crate::build::{Index, Indices};
use crate::lower::Lowerer;
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::lower::nest::Span;
use crate::lower::scalar::{Element, Elements, is_narrow_float, working_type};
use crate::plan::{Role, conversion_of, math_of, operation_cost};
use crate::{Argument, Kind};

impl Lowerer {
    pub(super) fn elementwise(&mut self, site: &Site) -> Datum {
        let (op, ty, operands) = (site.instruction.op.clone(), site.shape().element, site.arrays());
        let extents = self.common_extents(&operands);
        if let Role::Written { .. } = site.role {
            let (from, working) = (operands[0].ty, working_type(ty));
            let (routine, types) = match (math_of(&op), conversion_of(&op, from, ty)) {
                (Some(function), _) => (Routine::Wide(function, number(working)), [working; 2]),
                (_, conversion) => (Routine::Convert(conversion.expect("the plan has found a routine")), [from, ty]),
            };
            let source =
                Source::written(move |this, region, targets| this.wide(routine, types, &operands, region, &targets[0]));
            return self.result(site, &extents, source);
        }
        let (cost, product) = (operation_cost(&op, operands[0].ty), fused_product(site));
        let rule = move |this: &mut Self, index: &[Index]| {
            let elements = this.operands_at(&operands, index);
            this.code.note_work(cost);
            let Some(product) = product else { return this.code.elementwise(&op, ty, &elements) };
            let mut terms = [elements[0], elements[1]];
            if op == Op::Binary(BinaryOp::Subtract) {
                terms[1] = this.code.elementwise(&Op::Unary(UnaryOp::Negate), ty, &terms[1..]);
            }
            this.code.fused_sum(terms[product], terms[1 - product])
        };
        if extents.is_empty() {
            Datum::Array(rule(self, &[]).into())
        } else {
            self.result(site, &extents, Source::formula(rule))
        }
    }

    /// The longest formula goes first, so that the others need not wait for it in registers.
    fn operands_at(&mut self, operands: &[Array], index: &[Index]) -> Elements {
        let longest = (0..operands.len()).rev().max_by_key(|&number| operands[number].height.get()).unwrap_or(0);
        let first = self.at(&operands[longest], index);
        let element = |(number, operand)| if number == longest { first } else { self.at(operand, index) };
        operands.iter().enumerate().map(element).collect()
    }

    /// Applies a function to a contiguous region by one call of the runtime, which has the widest vectors.
    fn wide(
        &mut self,
        routine: Routine,
        [from, ty]: [ElementType; 2],
        operands: &[Array],
        region: &[Span],
        target: &Dense,
    ) {
        let output = if target.ty == ty { target.clone() } else { self.allocate_region(ty, &target.extents, region) };
        let mut unused = (from == ty).then(|| output.clone());
        let inputs = operands.iter().map(|operand| {
            let input = operand.as_dense().filter(|dense| dense.ty == from).unwrap_or_else(|| {
                let input = unused.take().unwrap_or_else(|| self.allocate_region(from, &target.extents, region));
                self.transfer(operand, region, &input);
                input
            });
            Argument::Input(input.address(&mut self.code, region))
        });
        let inputs: Vec<_> = inputs.collect();
        let count = self.code.product_of(region.iter().map(|span| &span.extent));
        let results =
            [Argument::Output(output.address(&mut self.code, region)), Argument::Word(self.code.value(&count))];
        self.code.call(routine, results.into_iter().chain(inputs).collect());
        if target.ty != ty {
            let computed = output.array(&mut self.code);
            self.transfer(&computed, region, target);
        }
    }

    /// Between types of different widths, the narrower has one more axis, over the pieces of the wider.
    pub(super) fn bitcast_convert(&mut self, site: &Site) -> Datum {
        let (operand, ty) = (site.array(0).clone(), site.shape().element);
        let (rank, mut extents) = (operand.rank(), operand.extents.clone());
        let pieces = i64::from(operand.ty.bits().max(ty.bits()) / operand.ty.bits().min(ty.bits()));
        let source = match site.shape().rank.cmp(&rank) {
            std::cmp::Ordering::Equal => Source::formula(move |this, index| {
                let element = this.at(&operand, index);
                this.code.elementwise(&Op::BitcastConvert, ty, &[element])
            }),
            std::cmp::Ordering::Greater => {
                extents.push(pieces.into());
                Source::formula(move |this, index| {
                    let (whole, number) =
                        (this.at(&operand, &index[..rank]), this.code.index_value(&index[rank], Kind::I64));
                    this.code.piece(whole, ty, number)
                })
            }
            std::cmp::Ordering::Less => {
                self.agree("the size of the last axis and the number of pieces", &extents[rank - 1], &pieces.into());
                extents.pop();
                Source::formula(move |this, index| {
                    let index_of = |piece: i64| index.iter().cloned().chain([piece.into()]).collect::<Indices>();
                    let pieces: Vec<Element> = (0..pieces).map(|piece| this.at(&operand, &index_of(piece))).collect();
                    this.code.join(&pieces, ty)
                })
            }
        };
        self.result(site, &extents, source)
    }
}

/// Which operand of a sum or a difference is a product that nothing else uses. Another user would see it rounded,
/// and could tell that this one does not. Two products are both rounded, so that `x * x - y * y` is 0 where `x = y`.
fn fused_product(site: &Site) -> Option<usize> {
    let (ty, operands) = (site.shape().element, &site.instruction.operands);
    let is_sum = matches!(site.instruction.op, Op::Binary(BinaryOp::Add | BinaryOp::Subtract));
    if !is_sum || !ty.is_float() || is_narrow_float(ty) {
        return None;
    }
    let is_own = |&id: &_| site.computation[id].op == Op::Binary(BinaryOp::Multiply) && site.plan.uses[id] == 1;
    operands.iter().rposition(is_own).filter(|product| !site.is_product(1 - product))
}
