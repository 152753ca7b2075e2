//! Ops that take each element on its own.

use hlolift_ir::{BinaryOp, Op, UnaryOp};

use super::Site;
use crate::build::{Builder, Index, Indices};
use crate::lower::array::{Array, Datum, Source, common_extents};
use crate::lower::scalar::{Element, Elements, is_narrow_float};
use crate::{Kind, cost};

pub(super) fn elementwise(code: &mut Builder, site: &Site) -> Datum {
    let (op, ty, operands) = (site.instruction.op.clone(), site.shape().element, site.arrays());
    let extents = common_extents(code, &operands);
    let (cost, product) = (cost::operation(&op, operands[0].ty), fused_product(site));
    let expands = cost::expands_math(extents.iter().map(|extent| code.estimate(extent)).product(), code.frequency);
    let rule = move |code: &mut Builder, index: &[Index]| {
        let elements = operands_at(code, &operands, index);
        code.note_work(cost);
        let Some(product) = product else {
            code.expands_math = expands;
            let element = code.elementwise(&op, ty, &elements);
            code.expands_math = false;
            return element;
        };
        let mut terms = [elements[0], elements[1]];
        if op == Op::Binary(BinaryOp::Subtract) {
            terms[1] = code.elementwise(&Op::Unary(UnaryOp::Negate), ty, &terms[1..]);
        }
        code.fused_sum(terms[product], terms[1 - product])
    };
    if extents.is_empty() {
        Datum::Array(rule(code, &[]).into())
    } else {
        site.result(code, &extents, Source::formula(rule))
    }
}

/// The longest formula goes first, so that the others need not wait for it in registers.
fn operands_at(code: &mut Builder, operands: &[Array], index: &[Index]) -> Elements {
    let longest = (0..operands.len()).rev().max_by_key(|&number| operands[number].height.get()).unwrap_or(0);
    let first = operands[longest].at(code, index);
    let element = |(number, operand): (usize, &Array)| if number == longest { first } else { operand.at(code, index) };
    operands.iter().enumerate().map(element).collect()
}

/// Between types of different widths, the narrower has one more axis, over the pieces of the wider.
pub(super) fn bitcast_convert(code: &mut Builder, site: &Site) -> Datum {
    let (operand, ty) = (site.array(0).clone(), site.shape().element);
    let (rank, mut extents) = (operand.rank(), operand.extents.clone());
    let pieces = i64::from(operand.ty.bits().max(ty.bits()) / operand.ty.bits().min(ty.bits()));
    let source = match site.shape().rank.cmp(&rank) {
        std::cmp::Ordering::Equal => Source::formula(move |code, index| {
            let element = operand.at(code, index);
            code.elementwise(&Op::BitcastConvert, ty, &[element])
        }),
        std::cmp::Ordering::Greater => {
            extents.push(pieces.into());
            Source::formula(move |code, index| {
                let (whole, number) = (operand.at(code, &index[..rank]), code.index_value(&index[rank], Kind::I64));
                code.piece(whole, ty, number)
            })
        }
        std::cmp::Ordering::Less => {
            code.agree("the size of the last axis and the number of pieces", &extents[rank - 1], &pieces.into());
            extents.pop();
            Source::formula(move |code, index| {
                let index_of = |piece: i64| index.iter().cloned().chain([piece.into()]).collect::<Indices>();
                let pieces: Vec<Element> = (0..pieces).map(|piece| operand.at(code, &index_of(piece))).collect();
                code.join(&pieces, ty)
            })
        }
    };
    site.result(code, &extents, source)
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
