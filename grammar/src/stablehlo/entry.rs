//! The entry: it takes what the user's function takes, which is not always what `main` does.

use hlolift_ir::{ArrayShape, Dim, ElementType, Error, Module, Operands, Origin, Result, Shape};
use itertools::Itertools;

use super::names::{name_arguments, name_sizes};
use super::{Importer, symbol};
use crate::Donation;
use crate::emit::Emit;
use crate::mlir::{AbstractValue, Attribute, Export, Operation, Type};
use crate::suggest::excerpt;

/// Where a parameter of the entry goes.
#[derive(Clone, Copy)]
enum Parameter<'f> {
    /// To this argument of `main`.
    Argument(usize),
    /// Nowhere: JAX dropped it, since the function does not use it.
    Dropped(&'f AbstractValue<'f>),
}

impl<'f> Importer<'f> {
    /// Makes the module's entry, and gives the parameters whose memory the program may reuse.
    pub fn entry(&mut self, module: &mut Module, export: Option<&'f Export<'f>>) -> Result<Vec<Donation>> {
        let name = self.entry_name()?;
        let (main, block) = self.definition(name)?;
        self.imported.insert((name, false), None);
        self.platform = export.map(platform_index).transpose()?.flatten();
        let parameters = self.parameters(main, export).map_err(|error| error.at(main.span))?;

        let shapes = block.arguments.iter().map(|argument| self.types.shape(&self.source[argument]));
        let mut shapes: Vec<Shape> = shapes.try_collect().map_err(|error: Error| error.at(main.span))?;
        name_sizes(self, block, &mut shapes);
        let names = name_arguments(self, block);

        let entry = self.computation(module, name, |body| {
            let mut arguments = Operands::new();
            if let Some((platform, Shape::Array(index))) = body.importer.platform.zip(shapes.first()) {
                arguments.push(body.builder.integer(index.element, platform)?);
            }
            let mut arrays = 0;
            for (number, &parameter) in parameters.iter().enumerate() {
                let (name, shape) = match parameter {
                    Parameter::Argument(position) => (names[position], shapes[position].clone()),
                    Parameter::Dropped(input) => (None, abstract_shape(input)?.into()),
                };
                let name = name.or((shape == Shape::Token).then_some("order"));
                let name = name.map_or_else(|| format!("arg{arrays}").into(), Into::into);
                arrays += usize::from(shape != Shape::Token);
                body.builder.set_origin(Origin { name, span: Some(main.span) });
                let id = body.builder.parameter(number, shape)?;
                arguments.extend(matches!(parameter, Parameter::Argument(_)).then_some(id));
            }
            body.function(main, &arguments)
        })?;
        module.set_entry(entry);
        // The parameters of an export are not those of its `main`, and JAX itself never hands one to a backend.
        if export.is_none() {
            module.placement = self.placement(main).map_err(|error| error.at(main.span))?;
        }
        Ok(parameters.iter().enumerate().filter_map(|(number, &it)| donation(main, number, it)).collect())
    }

    /// `main`, or else the only public function.
    fn entry_name(&self) -> Result<&'f str> {
        let is_public =
            |it: &&&Operation| it.attributes.get("sym_visibility").and_then(Attribute::string) != Some("private");
        let only = || self.functions.values().filter(is_public).exactly_one().ok();
        let name = self.functions.get("main").or_else(only).and_then(|function| symbol(function));
        name.ok_or_else(|| Error::invalid("the module has no function `main`").at(self.source.root.span))
    }

    fn parameters(&self, main: &Operation, export: Option<&'f Export<'f>>) -> Result<Vec<Parameter<'f>>> {
        let arguments = &main.regions[0].arguments;
        let Some(export) = export else { return Ok((0..arguments.len()).map(Parameter::Argument).collect()) };
        let first = usize::from(self.platform.is_some());
        let tokens = arguments.iter().skip(first).take_while(|&it| self.source[it] == Type::Token).count();
        let (kept, expected) = (first + tokens, first + tokens + export.kept.len());
        if arguments.len() != expected {
            let count = arguments.len();
            return Err(Error::invalid(format!("the export passes {expected} arguments, but `main` takes {count}")));
        }
        let inputs = export.inputs.iter().enumerate().map(|(number, input)| match export.kept.binary_search(&number) {
            Ok(position) => Parameter::Argument(kept + position),
            Err(_) => Parameter::Dropped(input),
        });
        Ok((first..kept).map(Parameter::Argument).chain(inputs).collect())
    }
}

/// What `main` takes first, if the export has several platforms.
fn platform_index(export: &Export) -> Result<Option<i64>> {
    let position = export.platforms.iter().position(|&platform| platform == "cpu");
    let position = position.or(export.runs_on_any_platform.then_some(0)).ok_or_else(|| {
        let platforms = export.platforms.iter().map(|platform| excerpt(platform)).format(" and ");
        Error::unsupported(format!("the function was exported for {platforms}, and not for the CPU"))
            .with_help("add `\"cpu\"` to the `platforms` of `jax.export.export`")
    })?;
    Ok((export.platforms.len() > 1).then_some(position as i64))
}

/// The shape of an input that `main` does not take.
fn abstract_shape(input: &AbstractValue) -> Result<ArrayShape> {
    let (name, key_words) = match input.element {
        "bool" | "f0" => ("pred".to_owned(), None),
        "key_fry" => ("u32".to_owned(), Some(2)),
        "key_rbg" | "key_unsafe_rbg" => ("u32".to_owned(), Some(4)),
        name if name.starts_with("ui") => (name.replacen("ui", "u", 1), None),
        name if name.starts_with('i') => (name.replacen('i', "s", 1), None),
        name => (name.replace('_', "").to_lowercase(), None),
    };
    let refuse = |_| Error::unsupported(format!("hlolift does not support the type `{}`", input.element));
    let sizes = input.sizes.iter().map(|size| size.parse().map_or(Dim::Any, Dim::Fixed));
    Ok(ArrayShape::new(name.parse::<ElementType>().map_err(refuse)?, sizes.chain(key_words.map(Dim::Fixed))))
}

fn donation(main: &Operation, number: usize, parameter: Parameter) -> Option<Donation> {
    let (Parameter::Argument(position), Attribute::Array(all)) = (parameter, main.attributes.get("arg_attrs")?) else {
        return None;
    };
    let Attribute::Dictionary(attributes) = all.get(position)? else { return None };
    let result = attributes.get("tf.aliasing_output").and_then(|result| result.integer()?.try_into().ok());
    let is_donor = attributes.get("jax.buffer_donor").and_then(Attribute::boolean) == Some(true);
    (is_donor || result.is_some()).then_some(Donation { parameter: number, result })
}
