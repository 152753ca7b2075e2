//! How StableHLO spells a custom call. What it means is in `targets/`.

use std::fmt::{self, Display, Write};

use hlolift_ir::{Axes, Error, Operands, Result};
use itertools::Itertools;

use super::{Table, foreign, linear, meaning};
use crate::attributes::Attributes;
use crate::cursor::Source;
use crate::mlir::Attribute;
use crate::shape::Layout;
use crate::stablehlo::site::Site;
use crate::suggest::excerpt;
use crate::targets::{self, Call};

pub const OPS: Table = &[("custom_call", custom_call)];

/// The most bytes of a configuration. Attributes share their parts, so a small file can spell a huge one.
const CONFIG_BYTES: usize = 1 << 28;

fn custom_call(site: &mut Site) -> Result<Operands> {
    let name: &str = site.required("call_target_name")?;
    // Before there were composites, an op that StableHLO lacks was wrapped in a custom call.
    if let Some(meaning) = meaning(name).filter(|_| name.starts_with("mhlo.") && name != "mhlo.custom_call") {
        site.attributes = site.or_default("mhlo.attributes")?;
        return meaning.import(site);
    }
    site.skip(&["api_version", "output_operand_aliases", "custom_call_schedule", "result_tilings", "is_stable"]);
    let callees = site.or_default::<&[Attribute]>("called_computations")?.iter().map(|callee| {
        let name = callee.string().ok_or_else(|| Error::invalid("`called_computations` must name functions"))?;
        site.body.importer.function(site.body.builder.module_mut(), name, false)
    });
    let computations = callees.try_collect()?;
    describe_and_resolve(site, name, computations)
}

/// Apart from the calls of other functions, to keep their stack small.
#[inline(never)]
fn describe_and_resolve(site: &mut Site, name: &str, computations: Vec<hlolift_ir::ComputationId>) -> Result<Operands> {
    let (mut operand_layouts, result_layouts) = (layouts(site, "operand_layouts")?, layouts(site, "result_layouts")?);
    // These hold the sizes of the results, which the graph infers.
    let shapes: Axes = site.or_default("indices_of_shape_operands")?;
    for position in shapes.into_iter().sorted().rev().dedup() {
        if position >= site.operands.len() {
            return Err(Error::invalid("`indices_of_shape_operands` is out of range"));
        }
        site.operands.remove(position);
        if position < operand_layouts.len() {
            operand_layouts.remove(position);
        }
    }
    let (mut config, result, has_side_effect) = (config(site)?, site.result()?, site.or_default("has_side_effect")?);
    let is_foreign = !targets::is_provided(name);
    if is_foreign {
        foreign::note_aliases(site, &mut config)?;
        foreign::lay_out_operands(site, &operand_layouts)?;
    }
    let foreign_layouts =
        result_layouts.iter().filter(|_| is_foreign).map(|it| it.minor_to_major.clone()).collect_vec();
    let row_major = || result.arrays().iter().map(|array| Layout::row_major(array.rank())).collect();

    // The targets read a configuration as HLO text has it, with their name for its owner.
    let text = format!("{}{config}", targets::escaped(name.as_bytes()));
    let (source, (name, config)) = (Source { text: &text }, text.split_at(text.len() - config.len()));
    let mut call = Call {
        builder: &mut site.body.builder,
        name,
        operands: &site.operands,
        result: Some(&result),
        config: source.cursor(config),
        operand_layouts,
        result_layouts: if result_layouts.is_empty() { row_major() } else { result_layouts },
        computations,
        has_side_effect,
        attributes: Attributes::new(source, name, &[]),
    };
    let id = targets::resolve(&mut call).map_err(|mut error| {
        error.span = None;
        error
    })?;
    let results = site.results_in(id)?;
    foreign::read_results(site, results, &foreign_layouts)
}

fn layouts(site: &mut Site, key: &'static str) -> Result<Vec<Layout>> {
    let layout = |axes: &Attribute| {
        let minor_to_major = axes.integers()?.into_iter().map(|axis| axis.try_into().ok()).collect::<Option<_>>()?;
        Some(Layout { minor_to_major, is_tiled: false })
    };
    let layouts = site.or_default::<&[Attribute]>(key)?.iter().map(layout).collect::<Option<_>>();
    layouts.ok_or_else(|| Error::invalid(format!("`{key}` must be lists of axes")))
}

/// The configuration as HLO text spells it. Two of JAX's targets have theirs as an attribute of the op.
fn config(site: &mut Site) -> Result<String> {
    if site.optional::<&Attribute>("rng_algorithm")?.is_some() {
        return Ok(format!("{{algorithm = {}}}", linear::algorithm(site)?));
    }
    let mut text = Capped(String::new());
    for key in ["error_message", "mhlo.backend_config", "backend_config"] {
        let is_empty = |it: &&Attribute| matches!(it, Attribute::String(bytes) if bytes.is_empty());
        if let Some(attribute) = site.optional::<&Attribute>(key)?.filter(|it| !is_empty(it) && text.0.is_empty()) {
            if !matches!(attribute, Attribute::String(_) | Attribute::Dictionary(_)) {
                return Err(Error::invalid(format!("`{key}` must be a string or a dictionary")));
            }
            let too_long = |_| Error::limit(format!("`{}` is over the limit of {CONFIG_BYTES} bytes", excerpt(key)));
            write!(text, "{}", Spelt(attribute)).map_err(too_long)?;
        }
    }
    Ok(text.0)
}

struct Capped(String);

impl Write for Capped {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() <= CONFIG_BYTES { Ok(()) } else { Err(fmt::Error) }
    }
}

/// An attribute in MLIR's syntax, as far as a configuration can hold it.
struct Spelt<'f>(&'f Attribute<'f>);

impl Display for Spelt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Attribute::Boolean(value) => value.fmt(f),
            Attribute::Integer(value) => value.fmt(f),
            Attribute::Float(value) => write!(f, "{value:?}"),
            Attribute::String(bytes) => write!(f, "\"{}\"", targets::escaped(bytes)),
            Attribute::Case(case) => write!(f, "\"{}\"", targets::escaped(case.as_bytes())),
            Attribute::Type(ty) => write!(f, "\"{ty}\""),
            Attribute::Array(items) => write!(f, "[{}]", items.iter().map(Spelt).format(", ")),
            Attribute::Dictionary(entries) | Attribute::Record(_, entries) => {
                let entries = entries.entries().iter().format_with(", ", |(key, value), f| {
                    match key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')) {
                        true => f(&format_args!("{key} = {}", Spelt(value)))?,
                        false => f(&format_args!("\"{}\" = {}", targets::escaped(key.as_bytes()), Spelt(value)))?,
                    }
                    entries.type_of(key).map_or(Ok(()), |ty| f(&format_args!(" : {ty}")))
                });
                write!(f, "{{{entries}}}")
            }
            Attribute::Dense(dense) => {
                let digits = dense.bytes().iter().format_with("", |byte, f| f(&format_args!("{byte:02X}")));
                write!(f, "dense<\"0x{digits}\"> : {}", dense.tensor())
            }
            Attribute::Unit | Attribute::Opaque(_) => f.write_str("unit"),
        }
    }
}
