//! What lowerings are written with: arrays and sizes that add instructions as they are computed on.
//!
//! A [`Size`] is a constant where it can be, and a [`Value`] picks the static op where its sizes are
//! constants and the sized op where they are not. So each lowering is written once for both.

mod check;
mod provenance;
mod repeat;
mod size;
mod value;

use std::cell::{Cell, RefCell, RefMut};

use hlolift_ir::{
    ArrayShape, BinaryOp, Builder, Computation, ComputationId, ElementType, Error, Instruction, InstructionId, Literal,
    Module, Op, Operands, Result, Shape,
};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use self::provenance::Provenance;
pub(super) use self::provenance::grid_axis;
use self::size::Arithmetic;
pub(super) use self::size::Size;
pub(super) use self::value::Value;
use crate::rewrite::rebuild;

/// Replaces the instructions that `wanted` chooses, and says whether any changed.
///
/// `replace` gets an instruction and its operands, and returns what takes its place, or `None` to keep
/// it. What it builds has the origin of what it replaces, and is held to that one's shape.
pub(super) fn lower(
    module: &mut Module,
    wanted: impl Fn(&Computation, &Instruction) -> bool,
    replace: impl for<'e> Fn(&'e Emitter<'e>, &Instruction, &[Value<'e>]) -> Result<Option<Value<'e>>>,
) -> Result<bool> {
    rebuild(module, &wanted, |module, old| {
        let emitter = Emitter::new(Builder::with_capacity(module, old.name.clone(), old.order().len()));
        let mut changed = false;
        let root = emitter.transcribe(old, |instruction, operands| {
            if !wanted(old, instruction) {
                return Ok(None);
            }
            emitter.opcode.set(instruction.op.opcode());
            let replacement = emitter.settle(replace(&emitter, instruction, operands))?;
            changed |= replacement.is_some();
            replacement.map(|value| value.declare(&instruction.shape)).transpose()
        })?;
        changed.then(|| emitter.finish(root)).transpose()
    })
}

/// Builds one computation. Values and sizes share it, which is what lets them have operators.
pub(super) struct Emitter<'e> {
    builder: RefCell<Option<Builder<'e>>>,
    /// That of the instruction that is being replaced, for messages.
    opcode: Cell<&'static str>,
    arithmetic: RefCell<Arithmetic>,
    provenance: RefCell<Provenance>,
    adders: RefCell<FxHashMap<ElementType, ComputationId>>,
    /// The first error of an operator, which has no way to return one.
    deferred: RefCell<Option<Error>>,
}

impl<'e> Emitter<'e> {
    fn new(builder: Builder<'e>) -> Self {
        Self {
            builder: RefCell::new(Some(builder)),
            opcode: Cell::default(),
            arithmetic: RefCell::default(),
            provenance: RefCell::default(),
            adders: RefCell::default(),
            deferred: RefCell::default(),
        }
    }

    /// Adds an instruction whose operands decide its shape.
    pub fn add(&'e self, op: Op, operands: &[Value<'e>]) -> Result<Value<'e>> {
        let id = self.builder().add(op, &ids(operands))?;
        Ok(self.value(id))
    }

    /// Adds an instruction with a declared shape.
    pub fn add_shaped(&'e self, op: Op, operands: &[Value<'e>], shape: impl Into<Shape>) -> Result<Value<'e>> {
        let id = self.builder().add_shaped(op, &ids(operands), shape)?;
        Ok(self.value(id))
    }

    /// Adds an instruction whose result is known to have the given sizes.
    pub fn add_sized(
        &'e self,
        op: Op,
        operands: &[Value<'e>],
        element: ElementType,
        sizes: &[Size<'e>],
    ) -> Result<Value<'e>> {
        let shape = ArrayShape::new(element, sizes.iter().map(|size| size.dim()));
        let value = self.add_shaped(op, operands, shape)?;
        self.assume_sizes(value, sizes);
        Ok(value)
    }

    /// Adds an elementwise op on operands that have the same sizes or are scalars.
    pub fn elementwise(&'e self, op: Op, operands: &[Value<'e>], element: ElementType) -> Result<Value<'e>> {
        let widest = operands.iter().find(|operand| operand.rank() > 0).unwrap_or(&operands[0]);
        let shape = ArrayShape { element, ..widest.array() };
        // XLA wants a scalar spelt out as an array. Where sizes are dynamic, that would only cost a size vector.
        let widen = |operand: &Value<'e>| match operand.rank() == 0 && shape.is_static() {
            true => operand.broadcast(&widest.sizes(), &[]),
            false => Ok(*operand),
        };
        let operands = operands.iter().map(widen).collect::<Result<Vec<_>>>()?;
        self.add_shaped(op, &operands, shape)
    }

    /// Adds a constant.
    pub fn constant(&'e self, literal: Literal) -> Value<'e> {
        let id = self.builder().constant(literal);
        self.value(id)
    }

    /// The `[axes, 2]` operand that gives the padding before and after each axis.
    pub fn padding(&'e self, edges: &[[Size<'e>; 2]]) -> Result<Value<'e>> {
        self.vector(edges.as_flattened())?.reshape(&[self.size(edges.len()), self.size(2)])
    }

    /// An array of zeros.
    pub fn zeros(&'e self, element: ElementType, sizes: &[Size<'e>]) -> Result<Value<'e>> {
        self.constant(Literal::from_bytes(element, &[], &[0; 16][..element.bytes()])?).broadcast(sizes, &[])
    }

    /// The computation that adds two scalars.
    fn adder(&'e self, element: ElementType) -> Result<ComputationId> {
        if let Some(&adder) = self.adders.borrow().get(&element) {
            return Ok(adder);
        }
        let scalar = Shape::from(ArrayShape::scalar(element));
        let adder = self.computation("sum", &[scalar.clone(), scalar], |emitter, operands| {
            emitter.add(Op::Binary(BinaryOp::Add), operands)
        })?;
        self.adders.borrow_mut().insert(element, adder);
        Ok(adder)
    }

    /// Adds a computation to the module. `body` builds with the emitter that it is given, and no other.
    pub fn computation(
        &self,
        name: &str,
        parameters: &[Shape],
        body: impl for<'c> FnOnce(&'c Emitter<'c>, &[Value<'c>]) -> Result<Value<'c>>,
    ) -> Result<ComputationId> {
        let mut outer = self.builder();
        let origin = outer.origin().clone();
        let mut builder = Builder::new(outer.module_mut(), name);
        builder.set_origin(origin);
        let inner = Emitter { opcode: self.opcode.clone(), ..Emitter::new(builder) };
        let parameter = |(number, shape): (usize, &Shape)| inner.add_shaped(Op::Parameter(number), &[], shape.clone());
        let parameters = parameters.iter().enumerate().map(parameter).collect::<Result<Vec<_>>>()?;
        let root = inner.settle(body(&inner, &parameters))?;
        let computation = inner.finish(root)?;
        Ok(outer.module_mut().add(computation))
    }

    /// A computation of the module, to read while building.
    pub fn callee(&self, id: ComputationId) -> std::sync::Arc<Computation> {
        self.builder().module().shared(id)
    }

    /// Copies the instructions of a computation here, and returns its result on the given arguments.
    pub fn inline(&'e self, callee: ComputationId, arguments: &[Value<'e>]) -> Result<Value<'e>> {
        self.transcribe(&self.callee(callee), |instruction, _| match instruction.op {
            Op::Parameter(number) => arguments[number].declare(&instruction.shape).map(Some),
            _ => Ok(None),
        })
    }

    /// Copies a computation here, but for the instructions that `replace` gives a value for.
    pub fn transcribe(
        &'e self,
        source: &Computation,
        mut replace: impl FnMut(&Instruction, &[Value<'e>]) -> Result<Option<Value<'e>>>,
    ) -> Result<Value<'e>> {
        let origin = self.builder().origin().clone();
        let mut values = SecondaryMap::with_capacity(source.order().len());
        let mut operands = Vec::new();
        // Whether some value has a more exact shape than it had, so that shapes must be inferred anew.
        let mut refined = false;
        for (id, instruction) in source.iter() {
            operands.clear();
            operands.extend(instruction.operands.iter().map(|&operand| values[operand]));
            self.builder().set_origin(instruction.origin.clone());
            let value = match replace(instruction, &operands)? {
                Some(value) => value,
                None if refined => self.add_shaped(instruction.op.clone(), &operands, instruction.shape.clone())?,
                None => self.value(self.builder().copy(instruction, ids(&operands))),
            };
            refined |= self.builder()[value.id].shape != instruction.shape;
            values.insert(id, value);
        }
        self.builder().set_origin(origin);
        Ok(values[source.root()])
    }

    /// Makes an error name the instruction that is being lowered.
    pub fn blame(&self, error: Error) -> Error {
        self.builder().origin().blame(error)
    }

    /// The result of an operator. After an error, `stand_in` keeps the formula going until [`Self::settle`].
    fn defer<T>(&self, result: Result<T>, stand_in: T) -> T {
        result.unwrap_or_else(|error| {
            self.deferred.borrow_mut().get_or_insert(error);
            stand_in
        })
    }

    /// A deferred error came first, so it is the cause of any other.
    fn settle<T>(&self, result: Result<T>) -> Result<T> {
        self.deferred.take().map_or(result, Err)
    }

    fn finish(&self, root: Value<'e>) -> Result<Computation> {
        self.builder.take().expect("a computation is finished once").finish(root.id)
    }

    fn builder(&self) -> RefMut<'_, Builder<'e>> {
        RefMut::map(self.builder.borrow_mut(), |builder| builder.as_mut().expect("the computation is not finished"))
    }

    fn value(&'e self, id: InstructionId) -> Value<'e> {
        Value { emitter: self, id }
    }
}

fn ids(values: &[Value<'_>]) -> Operands {
    values.iter().map(|value| value.id).collect()
}
