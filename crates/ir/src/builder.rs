//! Building a computation, one checked instruction at a time.

use std::ops::Index;
use std::sync::Arc;

use slotmap::SlotMap;
use smallvec::SmallVec;

use crate::{
    BinaryOp, Computation, Error, Instruction, InstructionId, Literal, Module, Op, Operands, Origin, Result, Shape,
    UnaryOp, infer,
};

/// Makes one computation of a module, inferring and checking each shape as it goes.
///
/// ```
/// use hlolift_ir::{ArrayShape, BinaryOp, Builder, ElementType, Module};
///
/// let mut module = Module::new("square");
/// let mut builder = Builder::new(&mut module, "main");
/// let x = builder.parameter(0, ArrayShape::fixed(ElementType::F32, &[8]))?;
/// let y = builder.binary(BinaryOp::Multiply, x, x)?;
/// let main = builder.finish(y)?;
/// let main = module.add(main);
/// module.set_entry(main);
/// hlolift_ir::verify(&module)?;
/// # Ok::<(), hlolift_ir::Error>(())
/// ```
#[derive(Debug)]
pub struct Builder<'m> {
    module: &'m mut Module,
    name: Arc<str>,
    instructions: SlotMap<InstructionId, Instruction>,
    order: Vec<InstructionId>,
    parameters: Vec<(usize, InstructionId)>,
    origin: Origin,
}

impl<'m> Builder<'m> {
    /// Starts a computation that may call those of `module`.
    pub fn new(module: &'m mut Module, name: impl Into<Arc<str>>) -> Self {
        Self::with_capacity(module, name, 0)
    }

    /// Like [`Builder::new`], with room for that many instructions.
    pub fn with_capacity(module: &'m mut Module, name: impl Into<Arc<str>>, capacity: usize) -> Self {
        let name = name.into();
        let origin = Origin { name: name.clone(), span: None };
        let (instructions, order) = (SlotMap::with_capacity_and_key(capacity), Vec::with_capacity(capacity));
        Self { module, name, instructions, order, parameters: Vec::new(), origin }
    }

    /// The module. [`Module::shared`] gives a computation of it to read while building.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// The module, to add a computation that this one will call.
    pub fn module_mut(&mut self) -> &mut Module {
        self.module
    }

    /// The origin that new instructions get.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Sets the origin that new instructions get, and that errors name.
    pub fn set_origin(&mut self, origin: Origin) {
        self.origin = origin;
    }

    /// The instructions so far, operands before users.
    pub fn order(&self) -> &[InstructionId] {
        &self.order
    }

    /// Adds an instruction whose operands and attributes decide its shape.
    pub fn add(&mut self, op: Op, operands: &[InstructionId]) -> Result<InstructionId> {
        let shape = self.infer(&op, operands, None)?;
        Ok(self.add_unchecked(op, operands.into(), shape))
    }

    /// Adds an instruction with a declared shape, which must agree with the inferred one.
    ///
    /// [`infer`] says how the two are merged where sizes are dynamic.
    pub fn add_shaped(&mut self, op: Op, operands: &[InstructionId], shape: impl Into<Shape>) -> Result<InstructionId> {
        let shape = self.infer(&op, operands, Some(&shape.into()))?;
        Ok(self.add_unchecked(op, operands.into(), shape))
    }

    /// Adds an instruction that is known to be right, such as a copy of one from a verified computation.
    pub fn add_unchecked(&mut self, op: Op, operands: Operands, shape: Shape) -> InstructionId {
        self.push(Instruction { op, operands, shape, origin: self.origin.clone() })
    }

    /// Copies an instruction of another computation, with its origin, onto new operands. Nothing is checked.
    pub fn copy(&mut self, instruction: &Instruction, operands: Operands) -> InstructionId {
        let Instruction { op, shape, origin, .. } = instruction;
        self.push(Instruction { op: op.clone(), operands, shape: shape.clone(), origin: origin.clone() })
    }

    /// Adds the parameter of the given number.
    pub fn parameter(&mut self, number: usize, shape: impl Into<Shape>) -> Result<InstructionId> {
        self.add_shaped(Op::Parameter(number), &[], shape)
    }

    /// Adds a constant.
    pub fn constant(&mut self, literal: Literal) -> InstructionId {
        let shape = literal.shape().into();
        self.add_unchecked(Op::Constant(literal), Operands::new(), shape)
    }

    /// Adds an elementwise operation of one operand.
    pub fn unary(&mut self, op: UnaryOp, operand: InstructionId) -> Result<InstructionId> {
        self.add(Op::Unary(op), &[operand])
    }

    /// Adds an elementwise operation of two operands, which broadcast as in NumPy.
    pub fn binary(&mut self, op: BinaryOp, lhs: InstructionId, rhs: InstructionId) -> Result<InstructionId> {
        self.add(Op::Binary(op), &[lhs, rhs])
    }

    /// Ends the computation, for [`Module::add`] or [`Module::replace`]. Its parameters must be
    /// numbered from 0, without gaps or repeats.
    pub fn finish(mut self, root: InstructionId) -> Result<Computation> {
        if !self.instructions.contains_key(root) {
            return Err(Error::invalid(format!("the root is not an instruction of `{}`", self.name)));
        }
        self.parameters.sort_by_key(|&(number, _)| number);
        for (expected, &(number, id)) in self.parameters.iter().enumerate() {
            let problem = match number.cmp(&expected) {
                std::cmp::Ordering::Equal => continue,
                std::cmp::Ordering::Less => format!("parameter {number} is defined twice"),
                std::cmp::Ordering::Greater => {
                    format!("there is a parameter {number}, but parameter {expected} is missing")
                }
            };
            return Err(self.instructions[id].origin.blame(Error::invalid(problem)));
        }
        let parameters = self.parameters.iter().map(|&(_, id)| id).collect();
        Ok(Computation { name: self.name, instructions: self.instructions, order: self.order, parameters, root })
    }

    fn infer(&self, op: &Op, operands: &[InstructionId], declared: Option<&Shape>) -> Result<Shape> {
        let shapes = operands.iter().map(|&id| Some(&self.instructions.get(id)?.shape));
        shapes
            .collect::<Option<SmallVec<[&Shape; 4]>>>()
            .ok_or_else(|| Error::invalid(format!("an operand is not an instruction of `{}`", self.name)))
            .and_then(|shapes| infer(self.module, op, &shapes, declared))
            .map_err(|error| self.origin.blame(error))
    }

    fn push(&mut self, instruction: Instruction) -> InstructionId {
        let id = self.instructions.insert(instruction);
        if let Op::Parameter(number) = self.instructions[id].op {
            self.parameters.push((number, id));
        }
        self.order.push(id);
        id
    }
}

impl Index<InstructionId> for Builder<'_> {
    type Output = Instruction;

    fn index(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id]
    }
}
