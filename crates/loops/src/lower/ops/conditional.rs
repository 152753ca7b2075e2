//! `conditional`. Each branch yields its small results and its dynamic sizes, and copies the rest.

use std::ops::Range;

use hlolift_ir::{ArrayShape, ComputationId, ElementType};

use super::Site;
use super::looping::{array_of_registers, registers_as};
use crate::build::{Builder, Hoist, State};
use crate::cost::SMALL;
use crate::lower::array::Datum;
use crate::lower::boundary::static_bytes;
use crate::lower::declared::open_extents;
use crate::lower::dense::Dense;
use crate::{BufferId, Home, Relation, Value};

struct Choice<'a> {
    site: &'a Site<'a>,
    branches: &'a [ComputationId],
    selector: Value,
    /// Each result, with its buffer unless it is in registers.
    results: Vec<(&'a ArrayShape, Option<BufferId>)>,
}

pub(super) fn conditional(code: &mut Builder, site: &Site, branches: &[ComputationId]) -> Datum {
    let result = |shape| {
        let (bytes, is_small) = (static_bytes(shape), shape.count().is_some_and(|count| count <= SMALL as usize));
        (shape, (!is_small).then(|| code.buffer(if bytes.is_some() { Home::Arena } else { Home::Slot(0) }, bytes)))
    };
    let results = site.instruction.shape.arrays().into_iter().map(result).collect();
    let choice = Choice { site, branches, selector: site.array(0).at(code, &[]).re, results };
    let mut yielded = choice.emit(code, 0..branches.len()).into_iter();
    let arrays = choice.results.iter().map(|&(shape, buffer)| {
        let extents = site.declared().merged_extents(code, shape, &mut yielded);
        match buffer {
            Some(buffer) => Dense::new(shape.element, code.pointer(buffer), &extents).array(code),
            None => array_of_registers(code, shape.element, &extents, &mut yielded),
        }
    });
    site.assemble(arrays)
}

impl Choice<'_> {
    /// Finds the branch by halving. An index that is out of range, read as unsigned, ends up at the last.
    fn emit(&self, code: &mut Builder, range: Range<usize>) -> State {
        if range.len() == 1 {
            return self.branch(code, range.start);
        }
        let middle = range.start.midpoint(range.end);
        let is_lower = match self.site.array(0).ty {
            ElementType::Pred => self.selector,
            _ => code.compare_with(Relation::LessUnsigned, self.selector, middle as i64),
        };
        code.either(is_lower, Hoist::Nothing, |code, is_lower| {
            self.emit(code, if is_lower { range.start..middle } else { middle..range.end })
        })
    }

    fn branch(&self, code: &mut Builder, number: usize) -> State {
        let result =
            self.site.callee(self.branches[number]).call(code, std::slice::from_ref(self.site.operand(1 + number)));
        let result = self.site.declared().conform(code, &self.site.instruction.shape, &result);
        let mut yielded = State::new();
        for (&(shape, buffer), array) in self.results.iter().zip(result.arrays()) {
            let Some(buffer) = buffer else {
                yielded.extend(registers_as(code, &array, &array.extents));
                continue;
            };
            yielded.extend(open_extents(code, shape, &array));
            let dense = array.dense_alone(code);
            let bytes = dense.bytes(code);
            code.copy(buffer, dense.pointer.buffer, &bytes, true);
        }
        yielded
    }
}
