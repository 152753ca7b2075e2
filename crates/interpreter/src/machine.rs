//! Running computations.

use std::cell::{Cell, RefCell};
use std::mem::take;
use std::rc::Rc;

use hlolift_ir::{ComputationId, Error, ErrorKind, Instruction, Module, Op, Result, Shape, infer};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::array::Array;
use crate::meter::Meter;
use crate::plan::Plan;
use crate::scalar::{self, Scalar};
use crate::search::Trips;
use crate::sizes::Names;
use crate::value::{Value, Values};
use crate::{Disturbance, Host, Options, jitter, ops};

/// The state of one run.
pub struct Machine<'a> {
    pub module: &'a Module,
    pub names: Names,
    pub meter: Meter<'a>,
    pub host: Option<Host<'a>>,
    pub disturbance: Option<Disturbance<'a>>,
    /// The seed of [other roundings](crate::jitter).
    pub jitter: Option<u64>,
    /// Where the running loops are noted, for a [search](crate::search).
    pub trips: Option<&'a Trips>,
    plans: RefCell<FxHashMap<ComputationId, Rc<Plan<'a>>>>,
    /// Whether sizes may turn out not to fit.
    is_dynamic: Cell<bool>,
    /// An error names the innermost instruction, and not the loops and calls around it.
    has_blamed: Cell<bool>,
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, names: Names, options: &Options<'a>) -> Self {
        let (meter, &Options { host, disturbance, .. }) = (Meter::new(options), options);
        Self {
            module,
            names,
            meter,
            host,
            disturbance,
            jitter: None,
            trips: None,
            plans: RefCell::default(),
            is_dynamic: Cell::new(false),
            has_blamed: Cell::new(false),
        }
    }

    /// Runs the module's entry.
    pub fn enter(&self, arguments: Values) -> Result<Value> {
        let mut instructions = self.module.iter().flat_map(|(_, computation)| computation.iter());
        self.is_dynamic.set(instructions.any(|(_, it)| it.shape.as_array().is_some_and(|array| !array.is_static())));
        self.call(self.module.entry(), arguments)
    }

    pub fn call(&self, computation: ComputationId, arguments: Values) -> Result<Value> {
        self.run(&self.plan(computation), arguments)
    }

    /// A computation from scalars to scalars, ready to be called many times.
    pub fn function(&self, computation: ComputationId) -> Function<'_, 'a> {
        Function { machine: self, plan: self.plan(computation), registers: Vec::new() }
    }

    fn plan(&self, id: ComputationId) -> Rc<Plan<'a>> {
        self.plans.borrow_mut().entry(id).or_insert_with(|| Rc::new(Plan::new(&self.module[id]))).clone()
    }

    fn run(&self, plan: &Plan, mut arguments: Values) -> Result<Value> {
        self.meter.spend(plan.steps.len())?;
        let mut values: Vec<Value> = Vec::with_capacity(plan.steps.len());
        for step in &plan.steps {
            let Instruction { op, shape, .. } = step.instruction;
            let may_misfit = self.is_dynamic.get() && !matches!(op, Op::Tuple | Op::GetTupleElement(_));
            let given = may_misfit.then(|| step.operands.iter().map(|it| values[it.step].shape()).collect::<Vec<_>>());
            let operands = step.operands.iter().map(|operand| {
                let value = &mut values[operand.step];
                if operand.is_last { take(value) } else { value.clone() }
            });
            // How far an axis may grow is for the operand's shape to say.
            let resized = matches!(op, Op::SetDimensionSize { .. }).then(|| &plan.steps[step.operands[0].step]);
            let stated = resized.map_or(shape, |operand| &operand.instruction.shape);
            let value = match (op, self.disturbance) {
                (&Op::Parameter(number), _) => Ok(take(&mut arguments[number])),
                _ if let (Some(seed), None) = (self.jitter, resized) => {
                    jitter::evaluate(self, seed, step.instruction, operands.collect())
                }
                (Op::Tuple | Op::GetTupleElement(_), _) | (_, None) => {
                    ops::evaluate(self, op, stated, operands.collect())
                }
                (_, Some(disturbance)) => self.disturbed(disturbance, step.instruction, stated, operands.collect()),
            };
            let value = value
                .map_err(|error| self.explain(step.instruction, given.as_deref(), error))
                .and_then(|value| self.names.check(shape, &value).map(|()| value))
                .map_err(|error| self.blame(step.instruction, error))?;
            values.push(if step.is_used { value } else { Value::Token });
        }
        Ok(take(&mut values[plan.root]))
    }

    #[inline(never)]
    fn disturbed(
        &self,
        disturbance: Disturbance,
        instruction: &Instruction,
        stated: &Shape,
        operands: Values,
    ) -> Result<Value> {
        let inputs = Value::Tuple(operands.iter().cloned().collect()).literals()?;
        let mut results = ops::evaluate(self, &instruction.op, stated, operands)?.literals()?;
        disturbance(instruction, &inputs, &mut results)?;
        Value::unflatten(&instruction.shape, &mut results.iter().map(Array::from))
    }

    /// Why an op does not take operands of the `given` shapes, in the words that static sizes would have got.
    #[cold]
    fn explain(&self, Instruction { op, shape, .. }: &Instruction, given: Option<&[Shape]>, mut error: Error) -> Error {
        let is_own = error.kind == ErrorKind::Invalid && !self.has_blamed.get() && !matches!(op, Op::CustomCall(_));
        let Some(given) = given.filter(|_| is_own) else { return error };
        let declared = Some(shape).filter(|_| !matches!(op, Op::SetDimensionSize { .. }));
        infer(self.module, op, &Vec::from_iter(given), declared).err().unwrap_or_else(|| {
            error.message = format!("in this {}, {}", op.opcode(), error.message);
            error
        })
    }

    #[cold]
    fn blame(&self, instruction: &Instruction, error: Error) -> Error {
        if self.has_blamed.replace(true) || error.kind == ErrorKind::Cancelled {
            return error;
        }
        instruction.origin.blame(error)
    }
}

pub type Scalars = SmallVec<[Scalar; 4]>;

/// A reducer, a comparator or the like.
pub struct Function<'m, 'a> {
    machine: &'m Machine<'a>,
    plan: Rc<Plan<'a>>,
    registers: Vec<Scalar>,
}

impl Function<'_, '_> {
    /// The flattened results.
    pub fn apply(&mut self, arguments: &[Scalar]) -> Result<Scalars> {
        let Some(results) = &self.plan.scalar_results else { return self.call(arguments) };
        self.machine.meter.spend(self.plan.steps.len())?;
        self.registers.clear();
        for step in &self.plan.steps {
            let Instruction { op, shape: Shape::Array(shape), .. } = step.instruction else { break };
            let value = match op {
                Op::Parameter(number) => arguments[*number],
                Op::Constant(literal) => Array::from(literal).get(0),
                _ => scalar::apply(op, shape.element, |operand| self.registers[step.operands[operand].step])?,
            };
            self.registers.push(value);
        }
        Ok(results.iter().map(|&step| self.registers[step]).collect())
    }

    /// Like [`Function::apply`], but always as any other computation is run, disturbance included.
    pub fn call(&self, arguments: &[Scalar]) -> Result<Scalars> {
        let arguments = arguments.iter().map(|&argument| Value::Array(argument.into())).collect();
        let result = self.machine.run(&self.plan, arguments)?;
        Ok(result.arrays().iter().map(|array| array.get(0)).collect())
    }

    /// The result of a computation that returns `pred[]`.
    pub fn holds(&mut self, arguments: &[Scalar]) -> Result<bool> {
        Ok(self.apply(arguments)?[0].is_true())
    }
}
