//! Ops that take each element on its own.

use hlolift_ir::{BinaryOp, ElementType, Op, UnaryOp};
use hlolift_runtime::abi::Routine;

use super::Site;
use super::library::number;
use crate::build::{Builder, Index, Indices};
use crate::lower::array::{Array, Datum, Source, common_extents};
use crate::lower::dense::Dense;
use crate::lower::scalar::{Element, Elements, is_narrow_float, working_type};
use crate::plan::{Role, conversion_of, math_of};
use crate::schedule::Span;
use crate::{Argument, Kind, cost};

pub(super) fn elementwise(code: &mut Builder, site: &Site) -> Datum {
    let (op, ty, operands) = (site.instruction.op.clone(), site.shape().element, site.arrays());
    let extents = common_extents(code, &operands);
    if let Role::Written { .. } = site.role {
        let (from, working) = (operands[0].ty, working_type(ty));
        let (routine, types) = match (math_of(&op), conversion_of(&op, from, ty)) {
            (Some(function), _) => (Routine::Wide(function, number(working)), [working; 2]),
            (_, conversion) => (Routine::Convert(conversion.expect("the plan has found a routine")), [from, ty]),
        };
        let source =
            Source::written(move |code, region, targets| wide(code, routine, types, &operands, region, &targets[0]));
        return site.result(code, &extents, source);
    }
    let (cost, product) = (cost::operation(&op, operands[0].ty), fused_product(site));
    let rule = move |code: &mut Builder, index: &[Index]| {
        let elements = operands_at(code, &operands, index);
        code.note_work(cost);
        let Some(product) = product else { return code.elementwise(&op, ty, &elements) };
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

/// Applies a function to a contiguous region by one call of the runtime, which has the widest vectors.
fn wide(
    code: &mut Builder,
    routine: Routine,
    [from, ty]: [ElementType; 2],
    operands: &[Array],
    region: &[Span],
    target: &Dense,
) {
    let output =
        if target.ty == ty { target.clone() } else { Dense::allocate_region(code, ty, &target.extents, region) };
    let mut unused = (from == ty).then(|| output.clone());
    let inputs = operands.iter().map(|operand| {
        let input = operand.as_dense().filter(|dense| dense.ty == from).unwrap_or_else(|| {
            let input = unused.take().unwrap_or_else(|| Dense::allocate_region(code, from, &target.extents, region));
            operand.transfer(code, region, &input);
            input
        });
        Argument::Input(input.address(code, region))
    });
    let inputs: Vec<_> = inputs.collect();
    let count = code.product_of(region.iter().map(|span| &span.extent));
    let results = [Argument::Output(output.address(code, region)), Argument::Word(code.value(&count))];
    code.call(routine, results.into_iter().chain(inputs).collect());
    if target.ty != ty {
        let computed = output.array(code);
        computed.transfer(code, region, target);
    }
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
