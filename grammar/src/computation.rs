//! The syntax tree of a computation to checked instructions.

use hlolift_ir::{
    Builder, Computation, Error, InstructionId, Module, Op, Operands, Origin, Result, Shape, Span, infer,
};
use rustc_hash::FxHashMap;

use crate::attributes::{Attributes, number};
use crate::bounded;
use crate::cursor::{Cursor, Source};
use crate::literal;
use crate::ops::{ANNOTATIONS, Meaning, OPCODES, Written, custom_call};
use crate::refusal::number_as_operand;
use crate::scope::Computations;
use crate::shape::{ShapeId, Shapes, conflict};
use crate::suggest::{excerpt, suggest};
use crate::syntax::{self, Argument, Attribute, Expression, Signature};

pub fn build_computation<'t>(
    source: Source<'t>,
    shapes: &Shapes<'t>,
    computations: &Computations<'t>,
    module: &mut Module,
    syntax: &syntax::Computation<'t>,
) -> Result<Computation> {
    Attributes::new(source, syntax.name, &syntax.attributes).finish(&["execution_thread"])?;
    let count = syntax.instructions.len();
    let builder = Builder::with_capacity(module, if syntax.is_inline { "inline" } else { syntax.name }, count);
    let values = FxHashMap::with_capacity_and_hasher(count, Default::default());
    let mut body = Body { source, shapes, computations, syntax, builder, values };

    let (mut root, mut has_root) = (InstructionId::default(), false);
    for instruction in &syntax.instructions {
        if has_root && instruction.is_root {
            return Err(source.invalid(instruction.name, format!("`{}` has a second `ROOT`", excerpt(syntax.name))));
        }
        let id = body.instruction(instruction)?;
        if !has_root {
            (root, has_root) = (id, instruction.is_root);
        }
    }
    let computation = body.builder.finish(root)?;
    if let Some(signature) = &syntax.signature {
        check_signature(shapes, signature, &computation).map_err(|error| error.at(source.span(syntax.name)))?;
    }
    Ok(computation)
}

fn check_signature(shapes: &Shapes, signature: &Signature, computation: &Computation) -> Result<()> {
    let disagree = |what: String| Error::invalid(format!("the signature of `{}` {what}", computation.name));
    let (written, actual) = (signature.parameters.len(), computation.parameters().len());
    if written != actual {
        return Err(disagree(format!("has {written} parameters, but its body has {actual}")));
    }
    let written = signature.parameters.iter().chain([&signature.result]).map(|&id| &shapes[id]);
    let actual = computation.parameter_shapes().chain([computation.result_shape()]);
    match written.zip(actual).find(|(written, actual)| conflict(written, actual)) {
        Some((written, actual)) => Err(disagree(format!("has {written} where its body has {actual}"))),
        None => Ok(()),
    }
}

/// An instruction, and its written shape, which has its layout.
type Value = (InstructionId, Option<ShapeId>);

struct Body<'a, 't> {
    source: Source<'t>,
    shapes: &'a Shapes<'t>,
    computations: &'a Computations<'t>,
    syntax: &'a syntax::Computation<'t>,
    builder: Builder<'a>,
    values: FxHashMap<&'t str, Value>,
}

impl<'t> Body<'_, 't> {
    fn instruction(&mut self, instruction: &syntax::Instruction<'t>) -> Result<InstructionId> {
        let syntax::Instruction { name, expression, attributes, .. } = instruction;
        let span = Span { start: self.source.span(name).start, end: self.source.span(expression.opcode).end };
        self.builder.set_origin(Origin { name: (*name).into(), span: Some(span) });
        let id = self.expression(expression, attributes)?;
        match self.values.insert(name, (id, expression.shape)) {
            None => Ok(id),
            Some(_) => Err(self.source.invalid(name, format!("`{}` is defined twice", excerpt(name)))),
        }
    }

    fn expression(&mut self, expression: &Expression<'t>, attributes: &[Attribute<'t>]) -> Result<InstructionId> {
        let Expression { opcode, shape, arguments } = expression;
        let declared = shape.map(|id| &self.shapes[id]);
        let attributes = Attributes::new(self.source, opcode, attributes);
        let mut operands = Operands::new();
        let op = match (OPCODES.get(opcode), &arguments[..]) {
            (Some(Meaning::Parameter), [Argument::Number(text)]) => {
                attributes.finish(ANNOTATIONS).and_then(|()| number(&mut self.source.cursor(text))).map(Op::Parameter)
            }
            (Some(Meaning::Parameter), _) => Err(Error::invalid("`parameter` takes its number, as in `parameter(0)`")),
            (Some(Meaning::Constant), [Argument::Literal(text)]) => {
                let mut cursor = self.source.cursor(&text[1..text.len() - 1]);
                let id = attributes.finish(ANNOTATIONS).and_then(|()| self.constant(&mut cursor, declared));
                return id.and_then(|id| cursor.expect_end().map(|()| id)).map_err(|error| self.blame(error));
            }
            (None | Some(Meaning::Constant), _) => Err(Error::invalid(format!("unknown op `{}`", excerpt(opcode)))),
            (Some(Meaning::CustomCall), _) => {
                let operands: Operands = arguments.iter().map(|it| Ok(self.operand(it)?.0)).collect::<Result<_>>()?;
                let result = shape.map(|id| (&self.shapes[id], self.shapes.text(id)));
                let id = custom_call(&mut self.builder, self.source, self.computations, attributes, &operands, result);
                return id.map_err(|error| self.blame(error));
            }
            (Some(Meaning::Operation(operation)), _) => {
                let mut first_shape = None;
                for argument in arguments {
                    let (id, shape) = self.operand(argument)?;
                    first_shape = first_shape.or(Some(shape));
                    operands.push(id);
                }
                let mut written = Written {
                    attributes,
                    source: self.source,
                    computations: self.computations,
                    builder: &mut self.builder,
                    operands: &mut operands,
                    operand_text: first_shape.flatten().map(|id| self.shapes.text(id)),
                    result: shape.map(|id| (&self.shapes[id], self.shapes.text(id))),
                };
                operation.read(&mut written).and_then(|op| written.finish(ANNOTATIONS).map(|()| op))
            }
        };
        let op = op.map_err(|error| self.blame(error))?;
        bounded::emit(&mut self.builder, op, &operands, declared).map_err(|error| self.blame(error))
    }

    fn operand(&mut self, argument: &Argument<'t>) -> Result<Value> {
        match argument {
            Argument::Operand { shape, name } => {
                let &(id, defined_shape) = self.values.get(name).ok_or_else(|| self.undefined(name))?;
                let actual = &self.builder[id].shape;
                if let Some(written) = shape.map(|id| &self.shapes[id]).filter(|written| conflict(written, actual)) {
                    let message = format!("the operand `{}` is written as {written}, but is {actual}", excerpt(name));
                    return Err(self.source.invalid(name, message));
                }
                let has_layout = |id: &ShapeId| self.shapes.text(*id).ends_with('}');
                Ok((id, shape.filter(has_layout).or(defined_shape)))
            }
            Argument::Nested(expression) => Ok((self.expression(expression, &[])?, expression.shape)),
            Argument::Number(text) | Argument::Literal(text) => Err(number_as_operand(self.source, text)),
        }
    }

    /// Reads a literal. The graph's constants are arrays, so a tuple becomes a `tuple` of them.
    fn constant(&mut self, cursor: &mut Cursor<'t>, declared: Option<&Shape>) -> Result<InstructionId> {
        if let Some(Shape::Tuple(shapes)) = declared {
            let mut elements = Vec::new();
            cursor.expect("(")?;
            for shape in shapes.iter() {
                elements.push(self.constant(cursor, Some(shape))?);
                cursor.eat(",");
            }
            cursor.expect(")")?;
            return self.builder.add(Op::Tuple, &elements);
        }
        let shape = match (literal::shape(cursor)?.map(Shape::from), declared) {
            (Some(inner), Some(declared)) if inner != *declared => {
                return Err(Error::invalid(format!("the constant is written as {declared}, but is {inner}")));
            }
            (inner, _) => inner.or_else(|| declared.cloned()),
        };
        let Some(Shape::Array(shape)) = shape else {
            return Err(Error::invalid("a constant needs an array shape, as in `f32[2] constant({1, 2})`"));
        };
        let literal = literal::values(cursor, &shape)?;
        // Even an array without elements can have sizes that are over the limit.
        let op = Op::Constant(literal);
        let shape = infer(self.builder.module(), &op, &[], None)?;
        Ok(self.builder.add_unchecked(op, Operands::new(), shape))
    }

    #[cold]
    fn undefined(&self, name: &str) -> Error {
        if self.syntax.instructions.iter().any(|instruction| instruction.name == name) {
            return self.source.invalid(name, format!("`{}` is used before it is defined", excerpt(name)));
        }
        let error = self.source.invalid(name, format!("`{}` is not defined", excerpt(name)));
        suggest(error, name, self.values.keys().copied())
    }

    fn blame(&self, error: Error) -> Error {
        self.builder.origin().blame(error)
    }
}
