//! One op while it is imported: its operands, attributes, regions and written results.

use std::ops::{Deref, DerefMut};

use hlolift_ir::{ArrayShape, Builder, ComputationId, Error, InstructionId, Op, Operands, Result, Shape};

use super::body::Body;
use super::fields::Fields;
use super::ops::Meaning;
use super::regions::Captures;
use crate::emit::Emit;
use crate::mlir::{Block, Operation};

/// It dereferences to the attributes, which is all that most ops need.
pub struct Site<'s, 'b, 'f> {
    pub body: &'s mut Body<'b, 'f>,
    pub operation: &'f Operation<'f>,
    pub operands: Operands,
    pub attributes: Fields<'f>,
}

impl<'s, 'b, 'f> Site<'s, 'b, 'f> {
    /// Adds the instructions for an op, and gives one for each of its results.
    pub fn import(body: &'s mut Body<'b, 'f>, operation: &'f Operation<'f>, meaning: Meaning) -> Result<Operands> {
        let operands = body.operands(operation)?;
        let mut site = Self { body, operation, operands, attributes: Fields::new(&operation.attributes) };
        let results = meaning.import(&mut site)?;
        site.finish().map(|()| results)
    }

    pub fn builder(&mut self) -> &mut Builder<'b> {
        &mut self.body.builder
    }

    /// The operands, of which there must be `N`.
    pub fn exactly<const N: usize>(&self) -> Result<[InstructionId; N]> {
        let count = self.operands.len();
        self.operands[..]
            .try_into()
            .map_err(|_| Error::invalid(format!("the number of its operands must be {N}, not {count}")))
    }

    /// The shape of an operand, which must be an array.
    pub fn operand(&self, position: usize) -> Result<&ArrayShape> {
        let missing = || Error::invalid(format!("it takes more than {position} operands"));
        self.body.builder.array(*self.operands.get(position).ok_or_else(missing)?)
    }

    /// The written shape of the result. Several results, or none, are a tuple.
    pub fn result(&mut self) -> Result<Shape> {
        let mut shapes = self.operation.results.iter().map(|result| self.body.shape_of(result));
        match shapes.len() {
            1 => shapes.next().expect("there is one"),
            _ => shapes.collect::<Result<_>>().map(Shape::Tuple),
        }
    }

    /// Like [`Site::result`], of an op that gives one array.
    pub fn result_array(&mut self) -> Result<ArrayShape> {
        match self.result()? {
            Shape::Array(array) => Ok(array),
            other => Err(Error::invalid(format!("it gives an array, not {other}"))),
        }
    }

    /// Ends an op that is one instruction on its own operands.
    pub fn is(&mut self, op: Op) -> Result<Operands> {
        let operands = std::mem::take(&mut self.operands);
        self.gives(op, &operands)
    }

    /// Ends an op with the instruction that gives its results.
    pub fn gives(&mut self, op: Op, operands: &[InstructionId]) -> Result<Operands> {
        let shape = self.result()?;
        let id = crate::bounded::emit(self.builder(), op, operands, Some(&shape))?;
        self.results_in(id)
    }

    /// The op's results, out of an instruction with the shape of [`Site::result`].
    pub fn results_in(&mut self, id: InstructionId) -> Result<Operands> {
        match self.operation.results.len() {
            1 => Ok(smallvec::smallvec![id]),
            0 => Ok(Operands::new()),
            _ => self.builder().elements(id),
        }
    }

    /// The regions, of which there must be `N`.
    pub fn regions<const N: usize>(&self) -> Result<&'f [Block<'f>; N]> {
        let regions = &self.operation.regions[..];
        regions
            .try_into()
            .map_err(|_| Error::invalid(format!("the number of its regions must be {N}, not {}", regions.len())))
    }

    /// The computation for a reducer, a comparator or the like, which has no way to take a value from around it.
    pub fn applied(&mut self, block: &'f Block<'f>, name: &str) -> Result<ComputationId> {
        let (captures, span) = (Captures::of(self.body, [block]), self.operation.span);
        if !captures.passed.is_empty() {
            return Err(Error::unsupported("its region uses a value from outside that is not a constant"));
        }
        self.body.nested(name, |body| {
            let arguments = body.parameters(block, span)?;
            captures.bind(body, &[]);
            let results = body.block(block, &arguments)?;
            body.builder.one_or_tuple(&results)
        })
    }

    /// The computation for the function that a call names.
    pub fn callee(&mut self, name: &'f str) -> Result<ComputationId> {
        let Body { importer, builder, .. } = &mut *self.body;
        // JAX passes the index of the platform first to every function. Which value is that index does not matter:
        // the callee is told only what is true of its argument.
        let first = self.operands.first().filter(|_| importer.platform.is_some());
        let knows_platform = first.is_some_and(|&first| builder.known_scalar(first) == importer.platform);
        importer.function(builder.module_mut(), name, knows_platform)
    }
}

impl<'f> Deref for Site<'_, '_, 'f> {
    type Target = Fields<'f>;

    fn deref(&self) -> &Self::Target {
        &self.attributes
    }
}

impl DerefMut for Site<'_, '_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.attributes
    }
}
