//! `dynamic-update-slice`. It writes into a copy of its operand, which goes away if the operand is dead by then.

use hlolift_ir::{InstructionId, Op};
use itertools::Itertools;

use super::Site;
use super::indexing::starts;
use crate::build::{Affine, Builder, Index, Indices};
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::lower::nest;
use crate::plan::rows_in_step;
use crate::schedule::{Span, Walk};
use crate::{Unary, Value};

pub(super) fn dynamic_update_slice(code: &mut Builder, site: &Site) -> Datum {
    let (operand, update) = (site.array(0), site.array(1));
    let starts = starts(code, operand, &update.extents, &site.arrays()[2..]);
    let result = operand.private_copy(code);
    let corner: Indices = starts.iter().map(Index::from).collect();
    let window = Dense { offset: result.place(code, &corner).lane(0), ..result.clone() };
    let region = Span::whole(&update.extents);
    let Some(rows) = rows_in_step(site.computation, site.instruction) else {
        update.transfer(code, &region, &window);
        return site.stored_result(code, &[result]);
    };

    // For this nest the rows are read from the result, so that the operand is dead.
    let sources = rows.iter().map(|&id| site.values[id].array()).map(|row| (row, row.source())).collect_vec();
    for (row, source) in &sources {
        if let Source::View(_, rule) = source {
            row.set_source(Source::View(result.array(code), rule.clone()));
        }
    }
    let old = rows.into_iter().filter(|&row| starts_of(code, site, row) == starts).collect_vec();
    let (is_changed, new) = unguarded(code, site, &old);
    let new = Array::new(new.ty, update.extents.clone(), Source::Reshaped(new.clone()));
    code.when(is_changed, |code| {
        nest::each(code, &region, Walk::ONCE, &mut |code, index| {
            let element = new.at(code, index);
            window.store(code, index, element);
        });
    });
    sources.into_iter().for_each(|(row, source)| row.set_source(source));
    site.stored_result(code, &[result])
}

fn starts_of(code: &mut Builder, site: &Site, slice: InstructionId) -> Vec<Affine> {
    let operands = site.computation[slice].operands.iter().map(|&id| site.values[id].array().clone()).collect_vec();
    starts(code, &operands[0], &site.array(1).extents, &operands[1..])
}

/// The update without each choice between it and what is there already, and the condition on which it is written.
fn unguarded<'a>(code: &mut Builder, site: &Site<'a>, old: &[InstructionId]) -> (Value, &'a Array) {
    let (computation, array) = (site.computation, |id: InstructionId| site.values[id].array());
    let unshaped = |id: InstructionId| match (&computation[id].op, array(id).source()) {
        (Op::Reshape, Source::Reshaped(_)) => computation[id].operands[0],
        _ => id,
    };
    let (mut is_changed, mut new) = (code.boolean(true), site.instruction.operands[1]);
    while let (Op::Select, Source::Formula(_)) = (&computation[unshaped(new)].op, array(unshaped(new)).source())
        && let [condition, yes, no] = computation[unshaped(new)].operands[..]
        && let Source::Scalar(condition) = array(condition).source()
        && let Some(kept) = [yes, no].iter().position(|&it| old.contains(&unshaped(it)))
        && array([no, yes][kept]).rank() > 0
    {
        let condition = if kept == 0 { code.unary(Unary::Not, condition.re) } else { condition.re };
        (is_changed, new) = (code.and(is_changed, condition), [no, yes][kept]);
    }
    (is_changed, array(new))
}
