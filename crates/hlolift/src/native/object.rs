//! A program as an object file, which describes itself to the runtime that calls it.

use hlolift_runtime::demand::Demand;
use hlolift_runtime::description::{Argument, Description, Size, Text, VERSION, Writer};
use itertools::Itertools;

use super::header::header;
use crate::custom_call::unreachable_target;
use crate::source::Source;
use crate::{Cpu, Dim, Options, Parameter, Signature, ir};

/// What [`Program::object`](crate::Program::object) makes. It links against `libhlolift_rt.a`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// The object file, for this machine's architecture and system or those of [`Options::target`].
    pub bytes: Vec<u8>,
    /// The header through which C and C++ call it.
    pub header: String,
}

/// A size that the host gives at each call.
pub(super) struct DynamicSize {
    pub dim: Dim,
    /// The first argument that has it, and the axis there.
    pub place: (usize, usize),
}

impl DynamicSize {
    /// One for each name, and one for each dynamic axis that has none.
    fn all(signature: &Signature) -> Vec<Self> {
        let axes = signature.parameters().iter().enumerate().flat_map(|(number, parameter)| {
            parameter.shape.dims.iter().enumerate().map(move |(axis, &dim)| Self { dim, place: (number, axis) })
        });
        let dynamic = axes.filter(|size| !matches!(size.dim, Dim::Fixed(_)));
        dynamic.unique_by(|size| (size.dim, (!matches!(size.dim, Dim::Named(_))).then_some(size.place))).collect()
    }

    fn is_at(&self, dim: Dim, place: (usize, usize)) -> bool {
        self.place == place || self.dim.is_same(dim)
    }

    pub fn describe(&self) -> String {
        match (self.dim, self.place) {
            (Dim::Named(name), _) => format!("the size `{name}`"),
            (_, (number, axis)) => format!("axis {axis} of argument {number}"),
        }
    }
}

pub(crate) fn object(
    module: &ir::Module,
    source: &Source,
    name: &str,
    results: &[String],
    options: &Options,
) -> ir::Result<Object> {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if !is_identifier {
        return Err(ir::Error::invalid(format!("the name of an object must be a C identifier, not {name:?}")));
    }
    let generation = super::generation(options, options.settings.cpu);
    let lowering =
        hlolift_loops::Options { is_profiled: false, is_linked: true, ..super::lowering(options, &generation) };
    let (program, signature) = (hlolift_loops::lower(module, lowering)?, Signature::of(module));
    let sizes = DynamicSize::all(&signature);
    let set = generation.instruction_set();
    // The routines take the best instructions of the processor that runs them.
    let demand = program.demand(set.and_later());
    let description = describe(&program, &demand, &signature, &sizes, source, set.level(), options.flushes_subnormals);
    Ok(Object {
        bytes: hlolift_codegen::object(&program, &generation, name, description)?,
        header: header(name, &signature, results, &sizes, &demand),
    })
}

fn describe(
    program: &hlolift_loops::Program,
    demand: &Demand,
    signature: &Signature,
    sizes: &[DynamicSize],
    source: &Source,
    cpu: Cpu,
    flushes_subnormals: bool,
) -> Vec<u8> {
    let mut writer = Writer::default();
    let argument = |(number, Parameter { shape, .. }): (usize, &Parameter)| {
        let axis = |(axis, &dim): (usize, &Dim)| match dim {
            Dim::Fixed(size) => size as i64,
            _ => !(sizes.iter().position(|size| size.is_at(dim, (number, axis))).expect("each is listed") as i64),
        };
        let axes = shape.dims.iter().enumerate().filter(|_| !shape.is_static()).map(axis).collect_vec();
        Argument { element_bytes: shape.element.bytes(), axes: writer.table(&axes) }
    };
    let arguments = signature.parameters().iter().enumerate().map(argument).collect_vec();

    let mut text = |text: String| -> Text { writer.table(text.as_bytes()) };
    let bound = |dim: Dim| dim.bound().map_or(ir::limits::DYNAMIC_SIZE, |bound| bound.min(ir::limits::DYNAMIC_SIZE));
    let sizes = sizes.iter().map(|it| Size { name: text(it.describe()), bound: bound(it.dim) as i64 }).collect_vec();
    let failures = program.failures.iter().map(|it| text(source.error(it.error(&[])).to_string())).collect_vec();
    let host_calls = program.host_calls.iter().map(|it| text(unreachable_target(&it.call).to_string())).collect_vec();

    let description = Description {
        version: VERSION,
        cpu: cpu as usize,
        flushes_subnormals: flushes_subnormals.into(),
        arena_bytes: program.arena_bytes,
        demand: writer.table(&demand.by_threads),
        loans: writer.table(&demand.loans),
        plans: demand.plans,
        is_planned: demand.is_whole.into(),
        most_bytes: ir::limits::ARRAY_BYTES,
        sizes: writer.table(&sizes),
        arguments: writer.table(&arguments),
        results: signature.results().len(),
        failures: writer.table(&failures),
        host_calls: writer.table(&host_calls),
    };
    writer.finish(description)
}
