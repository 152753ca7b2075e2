//! The invariants of the loop IR, which hold after every step.
//!
//! - **Dominance.** A value is immediate, or is bound once and used only after that, in the same block or one inside it.
//!   An invoked function counts as part of the block that invokes it, and nothing runs a block from two places.
//! - **Types.** Operands have the kinds and the lanes that their node or statement needs, lanes are a power of two, and
//!   what has no vector form is scalar.
//! - **Buffers.** Arguments and constants are never written. Until it is placed, a temporary is touched only after a
//!   statement has defined it. Once placed, it lies inside its home, apart from all that live at the same time.
//! - **Tasks.** A task neither checks, reserves memory nor starts tasks, and its scratch memory is its own. If there
//!   are certainly several, each other place that one writes depends on its number, so no two make the same store. That
//!   their ranges do not overlap either is not checked: it follows from how a span is cut.

use hlolift_ir::{Error, Result};

use crate::finish::are_buffers_apart;
use crate::{
    Address, Argument, Binary, BlockId, Buffer, BufferId, Cast, FunctionId, Home, Kind, Node, Program, Statement,
    Storage, Touch, Type, Unary, Value,
};

impl Program {
    /// Checks the invariants at the head of this file. `is_placed` says whether buffers have their places.
    pub fn verify(&self, is_placed: bool) -> Result<()> {
        let mut verifier = Verifier {
            program: self,
            values: vec![Standing::default(); self.values.len()],
            scope: Vec::new(),
            is_defined: vec![is_placed; self.buffers.len()],
            is_visited: vec![false; self.blocks.len()],
            task: None,
        };
        let outcome = verifier.block(self[FunctionId::ENTRY].body, false).and_then(|()| {
            require(!is_placed || are_buffers_apart(self), "a buffer is outside its home, or overlaps one that is live")
        });
        outcome.map_err(|fault| Error::internal(format!("the loop IR is broken: {fault}")))
    }
}

type Outcome = std::result::Result<(), String>;

#[derive(Clone, Copy, Default)]
struct Standing {
    is_bound: bool,
    is_visible: bool,
    /// Whether it may differ between the tasks of a parallel loop.
    is_per_task: bool,
}

struct Verifier<'a> {
    program: &'a Program,
    values: Vec<Standing>,
    /// The visible values, in the order of their bindings.
    scope: Vec<Value>,
    is_defined: Vec<bool>,
    is_visited: Vec<bool>,
    /// The number of tasks, inside a parallel loop.
    task: Option<Value>,
}

const WORD: Type = Type { kind: Kind::I64, lanes: 1 };
const TRUTH: Type = Type { kind: Kind::Bool, lanes: 1 };

impl Verifier<'_> {
    fn block(&mut self, block: BlockId, may_exit: bool) -> Outcome {
        require(!std::mem::replace(&mut self.is_visited[block.position()], true), "a block is run from two places")?;
        self.program[block].iter().try_for_each(|statement| {
            self.statement(statement, may_exit).map_err(|fault| match statement {
                Statement::Loop(_) | Statement::Branch(_) | Statement::Parallel(_) | Statement::Invoke(_) => fault,
                _ => format!("{fault}, in {statement:?}"),
            })
        })
    }

    /// Checks a block in a scope of its own, with the values that it starts with and those that it yields.
    fn inner(&mut self, block: BlockId, may_exit: bool, bound: &[(Value, bool)], yielded: &[(Value, Type)]) -> Outcome {
        let outer = self.scope.len();
        bound.iter().try_for_each(|&(value, is_per_task)| self.bind(value, is_per_task))?;
        self.block(block, may_exit)?;
        yielded.iter().try_for_each(|&(value, ty)| self.operand(value, ty))?;
        self.scope.drain(outer..).for_each(|value| self.values[value.position()].is_visible = false);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, may_exit: bool) -> Outcome {
        let (program, in_task, mut touches) = (self.program, self.task.is_some(), Vec::new());
        program.touches(statement, |buffer, touch| touches.push((buffer, touch)));
        touches.into_iter().try_for_each(|(buffer, touch)| self.touch(buffer, touch))?;
        let body = |function: FunctionId| program.functions.get(function.position()).ok_or("a function is missing");
        let ty = |value: Value| program[value].ty;
        match statement {
            &Statement::Let(value) => {
                let mut is_per_task = false;
                program[value].node.operands(|operand| is_per_task |= self.values[operand.position()].is_per_task);
                self.node(value)?;
                self.bind(value, is_per_task)
            }
            Statement::Define { bytes, .. } | Statement::Copy { bytes, .. } => self.operand(*bytes, WORD),
            Statement::Store { address, storage, value } => {
                self.operand(*value, ty(*value))?;
                require(holds(ty(*value).kind, *storage), "a value does not suit its storage")?;
                self.written(address)
            }
            Statement::Call { arguments, .. } => arguments.iter().try_for_each(|argument| match argument {
                Argument::Word(value) | Argument::Input(Address { pointer: value, .. }) => self.operand(*value, WORD),
                Argument::Output(address) => self.written(address),
            }),
            Statement::Check { condition, values, .. } => {
                require(!in_task, "a task may fail")?;
                self.operand(*condition, TRUTH)?;
                values.iter().try_for_each(|&value| self.operand(value, WORD))
            }
            Statement::Poll => Ok(()),
            Statement::ResultSize { size, .. } => self.operand(*size, WORD),
            Statement::ExitUnless(condition) => {
                require(may_exit, "an exit is not directly in a loop without a counter")?;
                self.operand(*condition, TRUTH)
            }
            Statement::Loop(looped) => {
                looped.counter.iter().try_for_each(|counter| self.operand(counter.count, WORD))?;
                looped.carried.iter().try_for_each(|it| self.operand(it.initial, ty(it.current)))?;
                let variable = looped.counter.map(|counter| (counter.variable, false));
                let bound: Vec<_> = looped.carried.iter().map(|it| (it.current, in_task)).chain(variable).collect();
                let yielded: Vec<_> =
                    looped.carried.iter().flat_map(|it| [it.current, it.result].map(|to| (it.next, ty(to)))).collect();
                self.inner(looped.body, looped.counter.is_none(), &bound, &yielded)?;
                looped.carried.iter().try_for_each(|it| self.bind(it.result, in_task))
            }
            Statement::Branch(branch) => {
                self.operand(branch.condition, TRUTH)?;
                for (arm, yielded) in &branch.arms {
                    require(yielded.len() == branch.results.len(), "an arm yields too few or too many values")?;
                    self.inner(
                        *arm,
                        false,
                        &[],
                        &Vec::from_iter(yielded.iter().zip(&branch.results).map(|(&it, &to)| (it, ty(to)))),
                    )?;
                }
                branch.results.iter().try_for_each(|&result| self.bind(result, in_task))
            }
            Statement::Parallel(parallel) => {
                require(self.task.replace(parallel.tasks).is_none(), "a task starts tasks")?;
                [parallel.tasks, parallel.dynamic_scratch].into_iter().try_for_each(|it| self.operand(it, WORD))?;
                let function = body(parallel.function)?;
                self.inner(function.body, false, &[(function.task.ok_or("a task has no number")?, true)], &[])?;
                self.task = None;
                Ok(())
            }
            Statement::Invoke(function) => self.block(body(*function)?.body, false),
        }
    }

    fn node(&self, value: Value) -> Outcome {
        let (ty, of) = (self.program[value].ty, |operand: Value| self.program[operand].ty);
        let (lane, all) =
            (Type::from(ty.kind), |operands: &[Value], ty| operands.iter().try_for_each(|&it| self.operand(it, ty)));
        let (is_wide, is_longest) = (self.program.target.is_wide(), self.program.target.has_avx512() && ty != lane);
        let mask = |ty: Type| if ty.kind.is_small() { ty } else { Type { kind: Kind::Bool, ..ty } };
        let scalar = |vector: Type, scalar: Type| match scalar.kind {
            Kind::I32 | Kind::Bool if vector.kind.is_small() => Type::from(scalar.kind),
            _ => vector.kind.into(),
        };
        let fits = match self.program[value].node {
            Node::Constant(_) => ty == lane,
            _ if ty.kind.is_small() && (ty == lane || !is_wide) => false,
            Node::Binary(op, _, count) if ty.kind.is_small() && op.is_shift() && self.program.bits(count).is_none() => {
                false
            }
            Node::Bound => false,
            Node::Base(_) | Node::ArgumentSize { .. } => ty == WORD,
            Node::Load { address, storage, .. } => all(&[address.pointer], WORD).map(|()| holds(ty.kind, storage))?,
            Node::Gather { address, offsets, .. } => all(&[address.pointer], WORD)
                .and(all(&[offsets], Type { kind: Kind::I32, ..ty }))
                .map(|()| is_wide && ty != lane && ty.kind != Kind::Bool && !ty.kind.is_small())?,
            Node::Refined(a) => all(&[a], ty).map(|()| true)?,
            Node::Unary(op, a) => all(&[a], ty).map(|()| takes_unary(op, ty))?,
            Node::Binary(Binary::Scale, a, b) => all(&[a, b], ty).map(|()| is_longest && ty.kind.is_float())?,
            Node::Binary(Binary::RotateLeft, a, b) if ty != lane => all(&[a], ty)
                .and(all(&[b], lane))
                .map(|()| is_wide && !ty.kind.is_small() && self.program.bits(b).is_some())?,
            Node::Lookup(table, a) => all(&[table], Type { lanes: 16, ..ty })
                .and(all(&[a], ty))
                .map(|()| is_longest && !ty.kind.is_small())?,
            Node::Binary(op, a, b) => all(&[a], ty)
                .and(all(&[b], if op.is_shift() && (of(b) == lane || !is_wide) { lane } else { ty }))
                .map(|()| takes_binary(op, ty, is_wide))?,
            Node::Compare(_, a, b) => all(&[a, b], of(a)).map(|()| ty == mask(of(a)))?,
            Node::Select(condition, a, b) => all(&[condition], mask(ty)).and(all(&[a, b], ty)).map(|()| true)?,
            Node::MultiplyAdd(a, b, c) | Node::FusedMultiplyAdd(a, b, c) => {
                all(&[a, b, c], ty).map(|()| ty.kind.is_float())?
            }
            Node::Cast(Cast::Half, _) if !is_wide || ty == lane => false,
            Node::Cast(cast, a) => {
                all(&[a], Type { kind: of(a).kind, ..ty }).map(|()| takes_cast(cast, of(a).kind, ty))?
            }
            Node::Math(_, a, b) => all(&[a, b.unwrap_or(a)], ty).map(|()| ty == lane && ty.kind.is_float())?,
            Node::All(a) => all(&[a], Type { kind: Kind::Bool, ..of(a) }).map(|()| ty == TRUTH && of(a) != TRUTH)?,
            Node::Splat(a) => all(&[a], scalar(ty, of(a))).map(|()| ty != lane)?,
            Node::Pack(ref lanes) => lanes
                .iter()
                .try_for_each(|&it| self.operand(it, scalar(ty, of(it))))
                .map(|()| lanes.len() == ty.lanes.into())?,
            Node::Extract(a, place) => all(&[a], of(a)).map(|()| ty == scalar(of(a), ty) && place < of(a).lanes)?,
        };
        if fits && ty.lanes.is_power_of_two() {
            Ok(())
        } else {
            Err(format!("{:?} does not give {ty}", self.program[value].node))
        }
    }

    fn operand(&self, value: Value, ty: Type) -> Outcome {
        match self.program[value].ty {
            found if found != ty => Err(format!("{found} stands where {ty} is needed")),
            _ if self.program.is_immediate(value) => self.node(value),
            _ => require(self.values[value.position()].is_visible, "a value is used outside its scope"),
        }
    }

    fn bind(&mut self, value: Value, is_per_task: bool) -> Outcome {
        let old = std::mem::replace(
            &mut self.values[value.position()],
            Standing { is_bound: true, is_visible: true, is_per_task },
        );
        self.scope.push(value);
        require(!old.is_bound, "a value is bound twice")
    }

    fn touch(&mut self, buffer: BufferId, touch: Touch) -> Outcome {
        let (home, is_defined) = (self.program[buffer].home, &mut self.is_defined[buffer.position()]);
        let is_scratch = matches!(home, Home::Scratch | Home::DynamicScratch);
        *is_defined |= touch == Touch::Define || !matches!(home, Home::Arena | Home::Slot(_) | Home::Scratch);
        require(*is_defined, "a buffer is touched before it is defined")?;
        require(
            touch != Touch::Write || !matches!(home, Home::Argument(_) | Home::Constant(_)),
            "an input is written",
        )?;
        require(!is_scratch || self.task.is_some(), "scratch memory is used outside a task")?;
        require(is_scratch || self.task.is_none() || touch != Touch::Define, "a task defines memory that is shared")
    }

    fn written(&self, address: &Address) -> Outcome {
        let Buffer { home, bytes, .. } = self.program[address.buffer];
        // An empty array has strides of 0, in code that never runs.
        let is_shared = !matches!(home, Home::Scratch | Home::DynamicScratch) && bytes != Some(0);
        let has_rivals = is_shared && self.task.and_then(|tasks| self.program.bits(tasks)) > Some(1);
        require(!has_rivals || self.values[address.pointer.position()].is_per_task, "all tasks write one place")?;
        self.operand(address.pointer, WORD)
    }
}

/// Whether lanes of a kind can be loaded and stored in some way.
fn holds(kind: Kind, storage: Storage) -> bool {
    kind == storage.kind() || kind.is_small() && 8 * storage.bytes() <= kind.bits().into()
}

fn takes_unary(op: Unary, Type { kind, lanes }: Type) -> bool {
    match op {
        Unary::Negate | Unary::Abs => kind != Kind::Bool,
        Unary::Not => !kind.is_float(),
        Unary::LeadingZeros | Unary::Popcount => kind == kind.integer() && lanes == 1,
        Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Nearest => kind.is_float(),
    }
}

fn takes_binary(op: Binary, Type { kind, lanes }: Type, is_wide: bool) -> bool {
    match op {
        Binary::And | Binary::Or | Binary::Xor => true,
        Binary::Multiply | Binary::MultiplyHigh | Binary::ShiftRight if kind.is_small() => kind == Kind::I16,
        Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Min | Binary::Max => kind != Kind::Bool,
        Binary::Divide if kind.is_float() => true,
        _ if kind != kind.integer() => false,
        Binary::Divide | Binary::DivideUnsigned => lanes == 1,
        Binary::MultiplyHigh => lanes == 1 || kind == Kind::I32 || is_wide,
        _ => true,
    }
}

fn takes_cast(cast: Cast, from: Kind, Type { kind: to, lanes }: Type) -> bool {
    let has_vectors = from.is_float() == to.is_float() || cast == Cast::Signed && from != Kind::I64 && to != Kind::I64;
    if from.is_small() || to.is_small() {
        false
    } else if matches!(cast, Cast::Bits | Cast::Half) {
        from.bits() == to.bits()
    } else {
        lanes == 1 || has_vectors
    }
}

fn require(holds: bool, fault: &str) -> Outcome {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}
