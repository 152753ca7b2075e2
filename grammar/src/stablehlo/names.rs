//! The names of an export's arguments and sizes.
//!
//! In the types every symbolic size is `?`. But JAX's `main` reads each variable from an axis of an argument, asserts
//! that the variable's other axes agree, and passes it on under its name:
//!
//! ```text
//! %b = get_dimension_size %x, dim = 0
//! custom_call @shape_assertion(compare EQ, (get_dimension_size %y, dim = 1), %b)
//! call @wrapped(%b, %x, %y)      // its first argument has `jax.global_constant = "b"`
//! ```

use hlolift_ir::{Dim, Shape};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Importer;
use crate::mlir::{Attribute, Block, Operation, Scalar, Type, Value};

/// An argument of `main`, and one of its axes.
type Place = (usize, usize);

/// Python's name for each argument of `main`. An export has those on the function that `main` hands its arguments to.
pub fn name_arguments<'f>(importer: &Importer<'f>, main: &Block) -> Vec<Option<&'f str>> {
    let mut inner = FxHashMap::default();
    if let [.., call, _] = &main.operations[..]
        && let Some(body) = callee(importer, call).and_then(|callee| callee.regions.first())
    {
        inner.extend(call.operands.iter().copied().zip(body.arguments.iter()));
    }
    let name = |argument| importer.argument_name(argument).or_else(|| importer.argument_name(*inner.get(&argument)?));
    main.arguments.iter().map(name).collect()
}

fn callee<'f>(importer: &Importer<'f>, call: &Operation) -> Option<&'f Operation<'f>> {
    importer.functions.get(call.attributes.get("callee")?.string()?).copied()
}

/// Names the axes of `main`'s arguments that are a variable and nothing more. One such as `2*b` stays `?`.
pub fn name_sizes(importer: &Importer, main: &Block, shapes: &mut [Shape]) {
    if shapes.iter().flat_map(Shape::arrays).all(|array| array.is_static()) {
        return;
    }
    let arguments: FxHashMap<Value, usize> = main.arguments.iter().zip(0..).collect();
    let mut sizes = FxHashMap::<Value, Place>::default();
    let mut comparisons = FxHashMap::<Value, [Place; 2]>::default();
    let (mut equal, mut named) = (Vec::new(), FxHashMap::<Place, &str>::default());
    for operation in &main.operations {
        let size = |position: usize| sizes.get(operation.operands.get(position)?).copied();
        let (first, result) = (operation.operands.first(), operation.results.get(0));
        let attribute = |key| operation.attributes.get(key);
        match &*operation.name {
            "stablehlo.get_dimension_size" => {
                let axis = attribute("dimension").and_then(|axis| axis.integer()?.try_into().ok());
                sizes.extend(result.zip(first.and_then(|first| arguments.get(first).copied()).zip(axis)));
            }
            "stablehlo.convert" if result.is_some_and(|result| holds_any_size(importer, result)) => {
                sizes.extend(result.zip(size(0)));
            }
            "stablehlo.compare" if attribute("comparison_direction") == Some(&Attribute::Case("EQ")) => {
                comparisons.extend(result.zip(size(0).zip(size(1)).map(Into::into)));
            }
            "stablehlo.custom_call"
                if attribute("call_target_name").and_then(Attribute::string) == Some("shape_assertion") =>
            {
                equal.extend(first.and_then(|first| comparisons.get(first)).copied());
            }
            // One name for two axes claims that they are equal, which only an assertion may do.
            "func.call" if named.is_empty() => {
                let variables = variables(importer, operation).unique_by(|&(_, name)| name);
                named.extend(variables.filter_map(|(position, name)| Some((size(position)?, name))));
            }
            _ => {}
        }
    }
    for [a, b] in equal {
        if let (Some(&name), None) | (None, Some(&name)) = (named.get(&a), named.get(&b)) {
            named.extend([(a, name), (b, name)]);
        }
    }
    for ((argument, axis), name) in named {
        if let Shape::Array(array) = &mut shapes[argument]
            && let Some(dim @ Dim::Any) = array.dims.get_mut(axis)
        {
            *dim = Dim::Named(name.into());
        }
    }
}

fn holds_any_size(importer: &Importer, value: Value) -> bool {
    matches!(&importer.source[value], Type::Tensor(tensor) if matches!(tensor.element, Scalar::I32 | Scalar::I64))
}

/// The operands of a call that are variables, with their names. HLO text must be able to spell those.
fn variables<'f>(importer: &Importer<'f>, call: &Operation) -> impl Iterator<Item = (usize, &'f str)> {
    let arguments = match callee(importer, call).and_then(|callee| callee.attributes.get("arg_attrs")) {
        Some(Attribute::Array(arguments)) => &arguments[..],
        _ => &[],
    };
    arguments.iter().enumerate().filter_map(|(position, argument)| {
        let Attribute::Dictionary(attributes) = argument else { return None };
        let name = attributes.get("jax.global_constant")?.string()?;
        crate::shape::is_size_name(name).then_some((position, name))
    })
}
