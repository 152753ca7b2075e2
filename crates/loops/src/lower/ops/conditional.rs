//! `conditional`. Each branch yields its small results and its dynamic sizes, and copies the rest.

use std::ops::Range;

use hlolift_ir::{ArrayShape, ComputationId, ElementType};

use super::Site;
use crate::build::Hoist;
use crate::lower::Lowerer;
use crate::lower::array::Datum;
use crate::lower::boundary::static_bytes;
use crate::lower::dense::Dense;
use crate::lower::nest::State;
use crate::lower::stage::SMALL;
use crate::{BufferId, Home, Relation, Value};

struct Choice<'a> {
    site: &'a Site<'a>,
    branches: &'a [ComputationId],
    selector: Value,
    /// Each result, with its buffer unless it is in registers.
    results: Vec<(&'a ArrayShape, Option<BufferId>)>,
}

impl Lowerer {
    pub(super) fn conditional(&mut self, site: &Site, branches: &[ComputationId]) -> Datum {
        let result = |shape| {
            let (bytes, is_small) = (static_bytes(shape), shape.count().is_some_and(|count| count <= SMALL as usize));
            (
                shape,
                (!is_small).then(|| self.code.buffer(if bytes.is_some() { Home::Arena } else { Home::Slot(0) }, bytes)),
            )
        };
        let results = site.instruction.shape.arrays().into_iter().map(result).collect();
        let choice = Choice { site, branches, selector: self.at(site.array(0), &[]).re, results };
        let mut yielded = choice.emit(self, 0..branches.len()).into_iter();
        let arrays = choice.results.iter().map(|&(shape, buffer)| {
            let extents = self.merged_extents(shape, &mut yielded);
            match buffer {
                Some(buffer) => Dense::new(shape.element, self.code.pointer(buffer), &extents).array(&mut self.code),
                None => self.array_of_registers(shape.element, &extents, &mut yielded),
            }
        });
        site.assemble(arrays)
    }
}

impl Choice<'_> {
    /// Finds the branch by halving. An index that is out of range, read as unsigned, ends up at the last.
    fn emit(&self, lower: &mut Lowerer, range: Range<usize>) -> State {
        if range.len() == 1 {
            return self.branch(lower, range.start);
        }
        let middle = range.start.midpoint(range.end);
        let is_lower = match self.site.array(0).ty {
            ElementType::Pred => self.selector,
            _ => lower.code.compare_with(Relation::LessUnsigned, self.selector, middle as i64),
        };
        lower.either(is_lower, Hoist::Nothing, |this, is_lower| {
            self.emit(this, if is_lower { range.start..middle } else { middle..range.end })
        })
    }

    fn branch(&self, lower: &mut Lowerer, number: usize) -> State {
        let result = lower.computation(self.branches[number], std::slice::from_ref(self.site.operand(1 + number)));
        let result = lower.conform(&self.site.instruction.shape, &result);
        let mut yielded = State::new();
        for (&(shape, buffer), array) in self.results.iter().zip(result.arrays()) {
            let Some(buffer) = buffer else {
                yielded.extend(lower.registers_as(&array, &array.extents));
                continue;
            };
            yielded.extend(lower.open_extents(shape, &array));
            let dense = lower.dense_alone(&array);
            let bytes = dense.bytes(&mut lower.code);
            lower.code.copy(buffer, dense.pointer.buffer, &bytes, true);
        }
        yielded
    }
}
