//! Functions and regions to computations.

use std::sync::Arc;

use corosensei::stack::DefaultStack;
use hlolift_ir::{
    Builder, ComputationId, Error, ErrorKind, InstructionId, Module, Op, Operands, Origin, Result, Shape, Span, limits,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::site::Site;
use super::{Importer, ops};
use crate::emit::Emit;
use crate::mlir::{Attribute, Block, Operation, Type, Value};
use crate::shape::conflict;
use crate::suggest::{excerpt, suggest};

/// Importing recurses for each call and region, by up to 16 KB in a build without optimisation. After this many
/// levels it goes on in a new stack, so that the deepest module asks no more of the host's than a shallow one.
const LEVELS_PER_STACK: usize = 24;

/// A computation while it is built.
pub struct Body<'b, 'f> {
    pub importer: &'b mut Importer<'f>,
    pub builder: Builder<'b>,
    /// The instruction for each value that the computation can see.
    pub values: FxHashMap<Value, InstructionId>,
}

impl<'f> Importer<'f> {
    /// Adds a computation. `build` gives its root.
    pub fn computation(
        &mut self,
        module: &mut Module,
        name: &str,
        build: impl FnOnce(&mut Body<'_, 'f>) -> Result<InstructionId>,
    ) -> Result<ComputationId> {
        let mut body =
            Box::new(Body { importer: self, builder: Builder::new(module, name), values: Default::default() });
        let root = build(&mut body)?;
        let computation = body.builder.finish(root)?;
        Ok(module.add(computation))
    }

    /// The computation for a function. If it `knows_platform`, its first argument is taken to be the CPU's index.
    pub fn function(&mut self, module: &mut Module, name: &'f str, knows_platform: bool) -> Result<ComputationId> {
        match self.imported.get(&(name, knows_platform)) {
            Some(&Some(id)) => return Ok(id),
            Some(None) => return Err(recursion(name)),
            None => self.imported.insert((name, knows_platform), None),
        };
        let (function, block) = self.definition(name)?;
        let id = self.computation(module, name, |body| {
            let mut arguments = body.parameters(block, function.span)?;
            if let (true, Some(platform), Some(first)) = (knows_platform, body.importer.platform, arguments.first_mut())
            {
                *first = body.builder.integer(body.builder.array(*first)?.element, platform)?;
            }
            body.function(function, &arguments)
        })?;
        self.imported.insert((name, knows_platform), Some(id));
        Ok(id)
    }

    /// A function, and its body.
    pub fn definition(&self, name: &str) -> Result<(&'f Operation<'f>, &'f Block<'f>)> {
        let problem = |what| Error::invalid(format!("the function `{}` {what}", excerpt(name)));
        let undefined = || suggest(problem("is not defined"), name, self.functions.keys().copied());
        let function = *self.functions.get(name).ok_or_else(undefined)?;
        match &function.regions[..] {
            [block] if !block.operations.is_empty() => Ok((function, block)),
            _ => Err(problem("has no body").at(function.span)),
        }
    }

    pub fn origin(&mut self, name: &'f str, span: Span) -> Origin {
        Origin { name: Arc::clone(self.names.entry(name).or_insert_with(|| name.into())), span: Some(span) }
    }

    /// The name that Python gives an argument, if the file has it.
    pub fn argument_name(&self, argument: Value) -> Option<&'f str> {
        self.source.location_of(argument).name.as_deref().filter(|name| !name.contains([':', '/']))
    }
}

impl<'f> Body<'_, 'f> {
    pub fn shape_of(&mut self, value: Value) -> Result<Shape> {
        self.importer.types.shape(&self.importer.source[value])
    }

    /// A parameter for each argument of a block.
    pub fn parameters(&mut self, block: &Block, span: Span) -> Result<Operands> {
        let parameters = block.arguments.iter().enumerate().map(|(number, argument)| {
            let name = self.importer.argument_name(argument).unwrap_or("argument");
            self.builder.set_origin(self.importer.origin(name, span));
            let shape = self.shape_of(argument)?;
            self.builder.emit_shaped(Op::Parameter(number), &[], shape)
        });
        parameters.collect::<Result<_>>().map_err(|error| error.at(span))
    }

    /// Imports the body of a function, and gives its root.
    pub fn function(&mut self, function: &'f Operation<'f>, arguments: &[InstructionId]) -> Result<InstructionId> {
        let block = &function.regions[0];
        let results = self.block(block, arguments).map_err(|error| error.at(function.span))?;
        if let Some(Attribute::Type(Type::Function(signature))) = function.attributes.get("function_type") {
            let end = block.operations.last().map(|terminator| terminator.span);
            self.check("results", &results, signature.results.iter()).map_err(|error| error.at(end))?;
        }
        self.builder.one_or_tuple(&results)
    }

    /// Imports a block into this computation, and gives what it returns.
    pub fn block(&mut self, block: &'f Block<'f>, arguments: &[InstructionId]) -> Result<Operands> {
        if self.importer.depth > limits::CALL_DEPTH {
            return Err(Error::limit(format!("calls nest too deeply: the limit is {}", limits::CALL_DEPTH)));
        }
        let (terminator, operations) = terminator(block)?;
        let source = self.importer.source;
        self.check("arguments", arguments, block.arguments.iter().map(|argument| &source[argument]))?;
        self.values.extend(block.arguments.iter().zip(arguments.iter().copied()));

        self.importer.depth += 1;
        let needs_stack = self.importer.depth.is_multiple_of(LEVELS_PER_STACK);
        let mut import = || operations.iter().try_for_each(|operation| self.operation(operation));
        match needs_stack {
            true => corosensei::on_stack(new_stack()?, import)?,
            false => import()?,
        }
        self.importer.depth -= 1;

        self.builder.set_origin(self.importer.origin("result", terminator.span));
        self.operands(terminator)
    }

    fn operation(&mut self, operation: &'f Operation<'f>) -> Result<()> {
        let source = self.importer.source;
        let Some(meaning) = ops::meaning(&operation.name) else { return Err(ops::refuse(source, operation)) };
        // As XLA does, name it after the primitive at the end of JAX's `jit(f)/while/body/sin`.
        let primitive = source[operation.location].name.as_deref().and_then(|name| name.rsplit('/').next());
        let opcode = operation.name.rsplit('.').next().unwrap_or_default();
        let name = primitive.map(|name| name.trim_end_matches(':')).filter(|name| !name.is_empty()).unwrap_or(opcode);
        self.builder.set_origin(self.importer.origin(name, operation.span));

        let results = Site::import(self, operation, meaning).and_then(|results| {
            self.check("results", &results, operation.results.iter().map(|result| &source[result])).map(|()| results)
        });
        let results = results.map_err(|error| blame(error, operation))?;
        self.values.extend(operation.results.iter().zip(results));
        Ok(())
    }

    pub fn operands(&self, operation: &Operation) -> Result<Operands> {
        let unseen = || Error::invalid("an operand is defined outside of what this op can see").at(operation.span);
        operation.operands.iter().map(|operand| self.values.get(operand).copied().ok_or_else(unseen)).collect()
    }

    /// Checks some values against the types that are written for them.
    fn check(
        &mut self,
        role: &str,
        values: &[InstructionId],
        types: impl ExactSizeIterator<Item = &'f Type> + Clone,
    ) -> Result<()> {
        let mut agrees = values.len() == types.len();
        for (&value, ty) in values.iter().zip(types.clone()) {
            agrees &= !conflict(&self.builder[value].shape, &self.importer.types.shape(ty)?);
        }
        if agrees {
            return Ok(());
        }
        let written: Vec<Shape> = types.map(|ty| self.importer.types.shape(ty)).try_collect()?;
        let actual = values.iter().map(|&value| &self.builder[value].shape).format(", ");
        Err(Error::invalid(format!("the {role} are ({actual}), but are written as ({})", written.iter().format(", "))))
    }
}

fn new_stack() -> Result<DefaultStack> {
    DefaultStack::new(1 << 20).map_err(|_| Error::new(ErrorKind::OutOfMemory, "out of memory: no room for a stack"))
}

/// The last op of a block, and the others.
fn terminator<'f>(block: &'f Block<'f>) -> Result<(&'f Operation<'f>, &'f [Operation<'f>])> {
    let ended = block.operations.split_last().filter(|(last, _)| last.name.ends_with(".return"));
    ended.ok_or_else(|| Error::invalid("a block must end with a `return`"))
}

/// Names the op in an error, unless that already has a place inside a region or a callee.
#[cold]
fn blame(mut error: Error, operation: &Operation) -> Error {
    if error.span.is_none() {
        error.message = format!("in `{}`: {}", excerpt(&operation.name), error.message);
    }
    error.at(operation.span)
}

#[cold]
fn recursion(name: &str) -> Error {
    Error::invalid(format!("`{}` calls itself, directly or not", excerpt(name)))
        .with_help("recursion is not allowed, but `stablehlo.while` is")
}
