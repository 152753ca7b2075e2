//! The C header of an object file.

use hlolift_runtime::demand::Demand;
use hlolift_runtime::description::LENT_OVERHEAD;
use itertools::{Itertools, izip};

use super::names::identifiers;
use super::object::DynamicSize;
use crate::{ArrayShape, Dim, ElementType, Signature};

/// The declarations of `libhlolift_rt.a`, which any number of headers may repeat.
const RUNTIME: &str = include_str!("runtime.h");

/// Declares the object's symbols, and defines `NAME_run` to hand them to the runtime with the host's arrays.
pub(super) fn header(
    name: &str,
    signature: &Signature,
    result_names: &[String],
    sizes: &[DynamicSize],
    demand: &Demand,
) -> String {
    let mut parameters = vec![("hlolift_rt *rt".to_string(), None)];
    let (mut numbers, mut arguments, mut results) = (Vec::new(), Vec::new(), Vec::new());
    let names = identifiers(sizes.iter().map(|size| if let Dim::Named(name) = &size.dim { name.as_str() } else { "" }));
    for (size, own) in izip!(sizes, names) {
        parameters.push((format!("int64_t size_{own}"), Some(size.describe())));
        numbers.push(format!("size_{own}"));
    }
    let mut dimensions = String::new();
    let mut define = |array: &str, shape: &ArrayShape| {
        let fixed = shape.dims.iter().enumerate().filter_map(|(axis, dim)| Some((axis, dim.fixed()?)));
        dimensions.extend(fixed.map(|(axis, size)| format!("#define {name}_{array}_DIM{axis} {size}\n")));
    };
    for (parameter, own) in
        izip!(signature.parameters(), identifiers(signature.parameters().iter().map(|it| &*it.name)))
    {
        let declaration = format!("const {} *in_{own}", scalar(parameter.shape.element));
        parameters.push((declaration, Some(format!("{}: {}", parameter.name, parameter.shape))));
        define(&format!("in_{own}"), &parameter.shape);
        arguments.push(format!("in_{own}"));
    }
    for (shape, own) in izip!(signature.results(), identifiers(result_names.iter().map(String::as_str))) {
        let (declaration, output) = result(&format!("out_{own}"), shape);
        parameters.push((declaration, Some(shape.to_string())));
        define(&format!("out_{own}"), shape);
        results.push(output);
    }

    let parameters = parameters.iter().enumerate().format_with("\n", |(position, (declaration, remark)), f| {
        let comma = if position + 1 < parameters.len() { "," } else { "" };
        f(&format_args!("    {declaration}{comma}{}", remark.as_deref().map(comment).unwrap_or_default()))
    });
    let tables = [
        ("void *const", "arguments", arguments),
        ("int64_t", "sizes", numbers),
        ("hlolift_rt_result", "results", results),
    ];
    // C has no empty arrays.
    let tables = tables.iter().format_with("\n", |(item, table, items), f| match items.is_empty() {
        true => f(&format_args!("    const {item} *{table} = NULL;")),
        false => f(&format_args!("    const {item} {table}[] = {{{}}};", items.iter().format(", "))),
    });
    let memory = match demand.is_whole {
        true => {
            // Each block starts a cache line.
            let (limit, blocks) = (demand.by_threads[0], 1 + demand.loans.len() + demand.plans);
            format!(
                "\n/* A memory limit that is enough, and the bytes that hlolift_rt_init needs. */
#define {name}_MEMORY_BYTES {limit}u
#define {name}_STATIC_BYTES {}u\n",
                limit.saturating_add(LENT_OVERHEAD + 64 * blocks)
            )
        }
        false => String::new(),
    };
    format!(
        "/* Written by hlolift {version}. Link the object file and libhlolift_rt.a. */
{RUNTIME}
#ifndef HLOLIFT_OBJECT_{name}
#define HLOLIFT_OBJECT_{name}
{memory}{dimensions}
#ifdef __cplusplus
extern \"C\" {{
#endif
uint32_t {name}_entry(const void *context, uint8_t *arena);
extern const uint64_t {name}_description[];
#ifdef __cplusplus
}}
#endif

/* Arrays are row-major and aligned for their elements, and no result overlaps another array. */
static inline hlolift_rt_status {name}_run(
{parameters}
) {{
{tables}
    return hlolift_rt_call(rt, {name}_entry, {name}_description, arguments, sizes, results);
}}

#endif
",
        version = env!("CARGO_PKG_VERSION"),
    )
}

/// The parameters for a result, and the `hlolift_rt_result` that they make.
fn result(name: &str, shape: &ArrayShape) -> (String, String) {
    let pointer = format!("{} *{name}", scalar(shape.element));
    if shape.is_static() {
        return (pointer, format!("{{{name}, 0, NULL}}"));
    }
    (
        format!("{pointer}, size_t {name}_capacity, int64_t {name}_sizes[{}]", shape.rank()),
        format!("{{{name}, {name}_capacity * {}, {name}_sizes}}", shape.element.bytes()),
    )
}

fn scalar(element: ElementType) -> &'static str {
    match element {
        ElementType::Pred => "bool",
        ElementType::S8 => "int8_t",
        ElementType::S16 => "int16_t",
        ElementType::S32 => "int32_t",
        ElementType::S64 => "int64_t",
        ElementType::U8 => "uint8_t",
        ElementType::U16 | ElementType::F16 | ElementType::Bf16 => "uint16_t",
        ElementType::U32 => "uint32_t",
        ElementType::U64 => "uint64_t",
        ElementType::F32 | ElementType::C64 => "float",
        ElementType::F64 | ElementType::C128 => "double",
        // The floats and integers that have a byte each.
        _ => "uint8_t",
    }
}

/// A comment that no text can end, nest or continue on another line.
fn comment(text: &str) -> String {
    format!(" /* {} */", text.replace(|it| !matches!(it, ' '..='~') || "*/\\".contains(it), "_"))
}
