//! The arguments and results of the entry computation.

use hlolift_ir::{ArrayShape, Computation, Shape};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::array::{Array, Datum, Extents};
use super::dense::Dense;
use crate::{BufferId, Home, Statement};

impl Lowerer {
    pub(super) fn arguments(&mut self, entry: &Computation) -> Vec<Datum> {
        let shapes = entry.parameter_shapes().flat_map(Shape::arrays);
        let arrays: Vec<_> = shapes.enumerate().map(|(number, shape)| self.argument(number, shape)).collect();
        let mut arrays = arrays.into_iter();
        entry.parameter_shapes().map(|shape| Datum::assemble(shape, &mut arrays)).collect()
    }

    fn argument(&mut self, number: usize, shape: &ArrayShape) -> Array {
        let extent = |(axis, &dim)| self.argument_extent(number, axis, dim);
        let extents: Extents = shape.dims.iter().enumerate().map(extent).collect();
        let heir = self.module.aliases.iter().find(|alias| alias.parameter == number).map(|alias| alias.result);
        let buffer =
            self.code.buffer(heir.map_or(Home::Argument(number), Home::Result), Some(static_bytes(shape).unwrap_or(0)));
        let mut dense = Dense::new(shape.element, self.code.pointer(buffer), &extents);
        if heir.is_some() {
            // A donated argument arrives in its result's memory. This copy goes away unless it is needed after that is written.
            dense = self.duplicate(&dense);
        }
        dense.array(&mut self.code)
    }

    pub(super) fn results(&mut self, shape: &Shape, result: &Datum) {
        let program = &self.code.program;
        let number = |buffer: BufferId| {
            if let Home::Result(number) = program[buffer].home { Some((number, buffer)) } else { None }
        };
        let donated: FxHashMap<_, _> = program.buffers().filter_map(number).collect();
        for (number, (shape, array)) in shape.arrays().into_iter().zip(result.arrays()).enumerate() {
            let dense = self.dense_alone(&array);
            let bytes = static_bytes(shape).map_or_else(|| dense.bytes(&mut self.code), |bytes| (bytes as i64).into());
            let buffer = donated
                .get(&number)
                .copied()
                .unwrap_or_else(|| self.code.buffer(Home::Result(number), static_bytes(shape)));
            self.code.copy(buffer, dense.pointer.buffer, &bytes, true);
            for (axis, extent) in array.extents.iter().enumerate().filter(|_| !shape.is_static()) {
                let size = self.code.value(extent);
                self.code.push(Statement::ResultSize { result: number, axis, size });
            }
        }
    }
}

pub(super) fn static_bytes(shape: &ArrayShape) -> Option<usize> {
    shape.count().map(|count| count * shape.element.bytes())
}
