//! The syntax tree to the generic form: ops, regions and the names of values.

use hlolift_ir::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::attributes::Decoder;
use super::locations::Locations;
use super::scan;
use super::syntax::{self, Form, Function, Generic, Item, Parameter, Region};
use crate::cursor::{BRACES, Cursor, Source};
use crate::mlir::attribute::Entry;
use crate::mlir::definitions::Definitions;
use crate::mlir::limits::{check_attribute_count, regions_too_deep};
use crate::mlir::{
    Attribute, Block, Dictionary, LocationId, Module, NAME_BYTES, Operation, REGION_DEPTH, Text, Type, Value, Values,
};
use crate::suggest::excerpt;

pub struct Builder<'t> {
    pub source: Source<'t>,
    pub decoder: Decoder<'t>,
    pub definitions: Definitions<'t>,
    locations: Locations<'t>,
    /// By their text. Most ops repeat the types of an earlier one.
    types: FxHashMap<&'t str, Type>,
    /// The values that can be used here, and their names in the order of definition.
    values: FxHashMap<&'t str, Values>,
    names: Vec<&'t str>,
    pub depth: usize,
}

/// An op, before its results are defined.
#[derive(Default)]
pub struct Parts<'t> {
    pub operands: SmallVec<[Value; 4]>,
    pub results: SmallVec<[Type; 2]>,
    pub attributes: Vec<Entry<'t>>,
    pub regions: Vec<Block<'t>>,
}

pub fn build<'t>(source: Source<'t>, items: &[Item<'t>]) -> Result<Module<'t>> {
    let mut builder = Builder {
        source,
        decoder: Decoder::default(),
        definitions: Definitions::new(0, items.len()),
        locations: Locations::default(),
        types: FxHashMap::default(),
        values: FxHashMap::default(),
        names: Vec::new(),
        depth: 0,
    };
    let mut operations = Vec::new();
    for item in items {
        match item {
            Item::Metadata(text) => builder.decoder.metadata(&mut source.cursor(text))?,
            Item::Operation(operation) => operations.push(operation),
            Item::Alias(..) => {}
        }
    }
    let mut aliases = FxHashSet::default();
    for item in items {
        let &Item::Alias(name, value) = item else { continue };
        let name = scan::marked_name(&mut source.cursor(name));
        if !aliases.insert(name) {
            return Err(source.invalid(name, format!("the alias `{}` is defined twice", excerpt(name))));
        }
        match value.starts_with("loc") {
            true => builder.locations.define(name, value),
            false => builder.decoder.define(name, &mut builder.cursor_from(value))?,
        }
    }
    // Any other ops get a module around them.
    builder.depth =
        usize::from(!matches!(operations[..], [only] if full_name(only.name.trim_matches('"')) == "builtin.module"));
    let operations = operations.into_iter().map(|operation| builder.operation(operation)).collect::<Result<_>>()?;
    builder.definitions.finish(operations)
}

fn full_name(name: &str) -> &str {
    match name {
        "module" => "builtin.module",
        "call" => "func.call",
        "return" => "func.return",
        name => name,
    }
}

impl<'t> Builder<'t> {
    fn operation(&mut self, operation: &syntax::Operation<'t>) -> Result<Operation<'t>> {
        let span = self.source.span(operation.name);
        let name = full_name(operation.name.trim_matches('"'));
        if name.len() > NAME_BYTES {
            return Err(Error::limit(format!("the name of an op is over the limit of {NAME_BYTES} bytes")).at(span));
        }
        let location = self.location(operation.location)?;
        let hidden = (name == "func.func").then(|| std::mem::take(&mut self.values));
        let parts = match &operation.form {
            Form::Generic(generic) => self.generic(generic),
            Form::Pretty(pretty) => self.pretty(name, pretty, location, span),
            Form::Function(function) => self.function(function),
            Form::Module { symbol, attributes, body } => self.module(*symbol, *attributes, body),
        };
        if let Some(values) = hidden {
            self.values = values;
        }
        let Parts { operands, results, attributes, regions } = parts.map_err(|error| error.at(span))?;
        let attributes = check_attribute_count(attributes.len()).and_then(|()| Dictionary::new(attributes));
        let attributes = attributes.map_err(|error| error.at(span))?;
        let results = self.definitions.define_all(results, location);
        if let Some(names) = operation.results {
            self.name_results(names, &results)?;
        }
        Ok(Operation { name: name.into(), operands, results, attributes, regions, location, span })
    }

    fn generic(&mut self, generic: &Generic<'t>) -> Result<Parts<'t>> {
        let mut parts = Parts {
            operands: self.operands(&generic.operands, &generic.signature.inputs)?,
            results: self.types(generic.signature.results.as_deref().unwrap_or_default())?,
            attributes: generic.properties.map_or(Ok(Vec::new()), |text| self.properties(text))?,
            regions: Vec::new(),
        };
        parts.attributes.extend(self.entries(generic.attributes)?);
        for region in &generic.regions {
            parts.regions.push(self.region(region, &[])?);
        }
        Ok(parts)
    }

    fn module(&mut self, symbol: Option<&'t str>, attributes: Option<&'t str>, body: &Region<'t>) -> Result<Parts<'t>> {
        let mut attributes = self.entries(attributes)?;
        attributes.extend(symbol.map(|symbol| self.symbol("sym_name", symbol)).transpose()?);
        Ok(Parts { attributes, regions: vec![self.region(body, &[])?], ..Parts::default() })
    }

    fn function(&mut self, function: &Function<'t>) -> Result<Parts<'t>> {
        let mut attributes = self.entries(function.attributes)?;
        attributes.push(self.symbol("sym_name", function.symbol)?);
        attributes.extend(
            function.visibility.map(|word| ("sym_visibility".into(), Attribute::String(word.as_bytes().into()))),
        );
        let mut side = |name: &'static str, parameters: &[Parameter<'t>]| {
            if parameters.iter().any(|parameter| parameter.attributes.is_some()) {
                let each = parameters
                    .iter()
                    .map(|parameter| Dictionary::new(self.entries(parameter.attributes)?).map(Attribute::Dictionary));
                attributes.push((name.into(), Attribute::Array(each.collect::<Result<_>>()?)));
            }
            parameters.iter().map(|parameter| self.type_of(parameter.of)).collect::<Result<Vec<_>>>()
        };
        let of = Type::function(side("arg_attrs", &function.parameters)?, side("res_attrs", &function.results)?);
        attributes.push(("function_type".into(), Attribute::Type(of)));
        let body = match &function.body {
            Some(body) if body.parameters.is_empty() => self.region(body, &function.parameters)?,
            Some(body) => self.region(body, &[])?,
            None => Block::default(),
        };
        Ok(Parts { attributes, regions: vec![body], ..Parts::default() })
    }

    /// Builds a region, whose op may have declared its arguments.
    pub fn region(&mut self, region: &Region<'t>, declared: &[Parameter<'t>]) -> Result<Block<'t>> {
        self.depth += 1;
        if self.depth > REGION_DEPTH {
            return Err(regions_too_deep());
        }
        let (outer_names, first) = (self.names.len(), self.definitions.next());
        for parameter in declared.iter().chain(&region.parameters) {
            let (of, location) = (self.type_of(parameter.of)?, self.location(parameter.location)?);
            let argument = self.definitions.define_all([of], location);
            parameter.name.map_or(Ok(()), |name| self.name(name, argument))?;
        }
        let mut block =
            Block { arguments: self.definitions.since(first), operations: Vec::with_capacity(region.operations.len()) };
        for operation in &region.operations {
            block.operations.push(self.operation(operation)?);
        }
        for name in self.names.drain(outer_names..) {
            self.values.remove(name);
        }
        self.depth -= 1;
        Ok(block)
    }

    /// Reads `%a, %b:2 =`.
    fn name_results(&mut self, names: &'t str, results: &Values) -> Result<()> {
        let mut next = u64::from(results.0.start);
        self.source.cursor(names).list::<(), ()>(("", "="), |cursor| {
            let (name, first) = (scan::marked_name(cursor), next);
            next += u64::from(if cursor.eat(":") { cursor.parse("a number of results")? } else { 1_u32 });
            self.name(name, Values(first as u32..next as u32))
        })?;
        match next - u64::from(results.0.start) {
            named if named == results.len() as u64 => Ok(()),
            named => {
                Err(self.source.invalid(names, format!("{named} results are named, but the op has {}", results.len())))
            }
        }
    }

    fn name(&mut self, name: &'t str, values: Values) -> Result<()> {
        self.names.push(name);
        match self.values.insert(name, values) {
            None => Ok(()),
            Some(_) => Err(self.source.invalid(name, format!("`{}` is defined twice", excerpt(name)))),
        }
    }

    /// The value that `%a` or `%b#1` means.
    pub fn operand(&self, text: &'t str) -> Result<Value> {
        let (name, position) =
            text.split_once('#').map_or((text, Some(0)), |(name, digits)| (name, digits.parse().ok()));
        let value = self.values.get(name).zip(position).and_then(|(values, position)| values.get(position));
        value.ok_or_else(|| self.source.invalid(text, format!("`{}` is not defined here", excerpt(text))))
    }

    /// Operands, each of which must have the type that is written for it.
    pub fn operands(&mut self, names: &[&'t str], types: &[&'t str]) -> Result<SmallVec<[Value; 4]>> {
        if names.len() != types.len() {
            return Err(Error::invalid(format!(
                "the number of operands is {}, and that of their types is {}",
                names.len(),
                types.len()
            )));
        }
        let operand = |(&name, &written)| {
            let (value, expected) = (self.operand(name)?, self.type_of(written)?);
            match self.definitions.type_of(value) {
                actual if *actual == expected => Ok(value),
                actual => {
                    let actual = actual.to_string();
                    let [name, actual, shown] = [name, &actual, written].map(excerpt);
                    Err(self.source.invalid(written, format!("`{name}` is a {actual}, not a {shown}")))
                }
            }
        };
        names.iter().zip(types).map(operand).collect()
    }

    pub fn type_of(&mut self, text: &'t str) -> Result<Type> {
        if let Some(known) = self.types.get(text) {
            return Ok(known.clone());
        }
        let cursor = &mut self.source.cursor(text);
        let decoded = self.decoder.next_type(cursor)?;
        cursor.expect_end()?;
        self.types.insert(text, decoded.clone());
        Ok(decoded)
    }

    pub fn types(&mut self, texts: &[&'t str]) -> Result<SmallVec<[Type; 2]>> {
        texts.iter().map(|text| self.type_of(text)).collect()
    }

    pub fn entries(&mut self, dictionary: Option<&'t str>) -> Result<Vec<Entry<'t>>> {
        dictionary.map_or(Ok(Vec::new()), |text| self.decoder.entries(&mut self.source.cursor(text), BRACES))
    }

    /// Reads `<{...}>`.
    pub fn properties(&mut self, text: &'t str) -> Result<Vec<Entry<'t>>> {
        let cursor = &mut self.source.cursor(&text[1..]);
        let entries = self.decoder.entries(cursor, BRACES)?;
        cursor.expect(">").map(|()| entries)
    }

    fn symbol(&self, attribute: &'static str, text: &'t str) -> Result<Entry<'t>> {
        Ok((Text::from(attribute), Attribute::String(scan::symbol(&mut self.source.cursor(text))?)))
    }

    fn location(&mut self, text: Option<&'t str>) -> Result<LocationId> {
        self.locations.resolve(self.source, &mut self.definitions, text)
    }

    /// Reads on from a token, for what spans several.
    pub fn cursor_from(&self, token: &str) -> Cursor<'t> {
        self.source.cursor(&self.source.text[self.source.span(token).start as usize..])
    }
}
