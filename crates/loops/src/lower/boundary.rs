//! The arguments and results of the entry computation.

use hlolift_ir::{ArrayShape, Computation, Shape};
use rustc_hash::FxHashMap;

use super::Context;
use super::array::{Array, Datum};
use super::dense::Dense;
use crate::build::{Builder, Extents};
use crate::{BufferId, Home, Statement};

pub(super) fn arguments(code: &mut Builder, context: &Context, entry: &Computation) -> Vec<Datum> {
    let shapes = entry.parameter_shapes().flat_map(Shape::arrays);
    let arrays: Vec<_> = shapes.enumerate().map(|(number, shape)| argument(code, context, number, shape)).collect();
    let mut arrays = arrays.into_iter();
    entry.parameter_shapes().map(|shape| Datum::assemble(shape, &mut arrays)).collect()
}

fn argument(code: &mut Builder, context: &Context, number: usize, shape: &ArrayShape) -> Array {
    let extent = |(axis, &dim)| context.declared.argument_extent(code, number, axis, dim);
    let extents: Extents = shape.dims.iter().enumerate().map(extent).collect();
    let heir = context.module.aliases.iter().find(|alias| alias.parameter == number).map(|alias| alias.result);
    let buffer = code.buffer(heir.map_or(Home::Argument(number), Home::Result), Some(static_bytes(shape).unwrap_or(0)));
    let mut dense = Dense::new(shape.element, code.pointer(buffer), &extents);
    let bytes = dense.bytes(code);
    code.note_size(buffer, &bytes);
    if heir.is_some() {
        // A donated argument arrives in its result's memory. This copy goes away unless it is needed after that is written.
        dense = dense.duplicate(code);
    }
    dense.array(code)
}

pub(super) fn results(code: &mut Builder, shape: &Shape, result: &Datum) {
    let program = &code.program;
    let number = |buffer: BufferId| {
        if let Home::Result(number) = program[buffer].home { Some((number, buffer)) } else { None }
    };
    let donated: FxHashMap<_, _> = program.buffers().filter_map(number).collect();
    for (number, (shape, array)) in shape.arrays().into_iter().zip(result.arrays()).enumerate() {
        let dense = array.dense_alone(code);
        let bytes = static_bytes(shape).map_or_else(|| dense.bytes(code), |bytes| (bytes as i64).into());
        let buffer =
            donated.get(&number).copied().unwrap_or_else(|| code.buffer(Home::Result(number), static_bytes(shape)));
        code.copy(buffer, dense.pointer.buffer, &bytes, true);
        for (axis, extent) in array.extents.iter().enumerate().filter(|_| !shape.is_static()) {
            let size = code.value(extent);
            code.push(Statement::ResultSize { result: number, axis, size });
        }
    }
}

pub(super) fn static_bytes(shape: &ArrayShape) -> Option<usize> {
    shape.count().map(|count| count * shape.element.bytes())
}
