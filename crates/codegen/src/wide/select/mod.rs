//! Picks instructions for one function of the loop IR.
//!
//! - An integer is a general register, of which an `I32` is the low half. A `Bool` is an `I32` of 0 or 1.
//! - A vector is a list of registers. A shorter vector or a float scalar is the low lanes of one, whose other
//!   lanes hold anything.
//! - A vector of `Bool` is a mask, with lanes of 32 or 64 bits: those of the comparison that made it.
//! - A mask for small lanes has their kind, so it is never converted.
//!
//! Each value gets its plain instructions. A user may then take a load, a sum or a comparison into its own, and
//! [`prune`](super::prune) drops the ones that are left without a reader.

mod call;
mod cast;
mod control;
mod float;
mod integer;
mod lanes;
mod mask;
mod memory;
mod shuffle;
mod vector;

use hlolift_loops::{BlockId, Function, FunctionId, Kind, Node, Program, Type, Value};
use iced_x86::Code;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::machine::Operand::{self, Anywhere, Held};
use super::machine::Width::{self, Whole};
use super::machine::{self, Class, Memory, Op, Origin, Role, Step, Variable, ZMM_BYTES};
use crate::emitter::{Control, Invariant, Parameter, Places, Registers, Values, repeated_bytes};

type Variables = Registers<Variable>;

struct Selector<'a> {
    program: &'a Program,
    function: &'a Function,
    output: machine::Function,
    /// The open blocks, and the one among them that holds the outermost open loop.
    blocks: Vec<Block>,
    preheader: Option<usize>,
    /// The variables of each value that this function has bound, with the width of their lanes and the block's number.
    bound: FxHashMap<Value, (Variables, u32, usize)>,
    uses: FxHashMap<Value, u32>,
    literals: FxHashMap<Origin, Variable>,
    /// The loads whose memory has not changed since, with how many bytes each read and whether it has one user.
    fresh: FxHashMap<Variable, (Memory, usize, bool)>,
    shuffles: FxHashMap<shuffle::Shuffle, Variable>,
    conditions: FxHashMap<Variable, mask::Condition>,
    blocks_seen: usize,
}

#[derive(Default)]
struct Block {
    number: usize,
    steps: Vec<Step>,
    invariants: FxHashMap<Invariant, Variables>,
}

pub(super) fn function(program: &Program, id: FunctionId, vector_bytes: usize) -> machine::Function {
    let function = &program[id];
    let output = machine::Function { vector_bytes, ..Default::default() };
    let (preheader, bound, uses, literals, fresh, shuffles, conditions, blocks_seen) = Default::default();
    let blocks = vec![Block::default()];
    let mut selector = Selector {
        program,
        function,
        output,
        blocks,
        preheader,
        bound,
        uses,
        literals,
        fresh,
        shuffles,
        conditions,
        blocks_seen,
    };
    selector.count_uses(function.body);
    selector.output.parameters =
        (0..if function.task.is_some() { 4 } else { 2 }).map(|_| selector.variable(Class::General)).collect();
    if let Some(task) = function.task {
        selector.bind(task, smallvec![selector.parameter(Parameter::Task)]);
    }
    selector.statements(function.body);
    machine::Function { steps: selector.blocks.swap_remove(0).steps, ..selector.output }
}

impl<'a> Values<'a> for Selector<'a> {
    type Register = Variable;

    fn program(&self) -> &'a Program {
        self.program
    }

    fn parameter(&self, parameter: Parameter) -> Variable {
        self.output.parameters[parameter as usize]
    }

    fn scalar(&mut self, value: Value) -> Variable {
        self.variables(value)[0]
    }

    fn word(&mut self, word: i64) -> Variable {
        self.literal(Origin::Word(word))
    }

    fn evaluate(&mut self, value: Value) {
        let variables = self.compute(value);
        self.bind(value, variables);
    }
}

impl<'a> Selector<'a> {
    fn count_uses(&mut self, block: BlockId) {
        let program = self.program;
        for statement in &program[block] {
            program.uses(statement, |value| *self.uses.entry(value).or_default() += 1);
            statement.blocks().for_each(|inner| self.count_uses(inner));
        }
    }

    fn compute(&mut self, value: Value) -> Variables {
        let program = self.program;
        let ty = program[value].ty;
        let is_general = |x: Value| class(program[x].ty) == Class::General;
        match program[value].node {
            Node::Constant(_) | Node::Bound => self.variables(value),
            Node::Refined(operand) => self.standard(operand),
            Node::Base(buffer) => smallvec![self.base(buffer)],
            Node::ArgumentSize { argument, axis } => smallvec![self.argument_size(argument, axis)],
            Node::Load { ref address, storage, .. } => {
                let place = self.locate(address);
                self.load(place, storage, ty, self.uses.get(&value) == Some(&1))
            }
            Node::Gather { ref address, offsets, .. } => self.gather_memory(address, offsets, ty),
            Node::Unary(op, x) if is_general(x) => smallvec![self.integer_unary(op, x)],
            Node::Unary(op, x) => self.unary(op, x),
            Node::Binary(op, a, b) if is_general(a) => smallvec![self.integer_binary(op, a, b)],
            Node::Binary(op, a, b) if op.is_shift() => self.shift(op, a, b),
            Node::Binary(op, a, b) => self.binary(op, a, b),
            Node::Compare(..) | Node::All(_) if ty.lanes == 1 => smallvec![self.truth(value)],
            Node::Compare(relation, a, b) => self.compare(relation, a, b),
            Node::All(_) => unreachable!("it is a scalar"),
            Node::Select(condition, a, b) if is_general(a) => smallvec![self.integer_select(condition, a, b)],
            Node::Select(condition, a, b) => self.select(condition, a, b),
            Node::MultiplyAdd(a, b, c) | Node::FusedMultiplyAdd(a, b, c) => self.multiply_add([a, b, c]),
            Node::Cast(cast, x) if ty.lanes == 1 => smallvec![self.cast_scalar(cast, x, ty.kind)],
            Node::Cast(cast, x) => self.cast(cast, x, ty.kind),
            Node::Math(function, x, y) => smallvec![self.math(function, x, y)],
            Node::Lookup(table, positions) => self.lookup(table, positions),
            Node::Splat(scalar) => self.splat(scalar, ty),
            Node::Pack(ref lanes) => self.pack(lanes, ty),
            Node::Extract(vector, lane) => smallvec![self.extract(vector, lane, ty.kind)],
        }
    }

    fn bind(&mut self, value: Value, variables: Variables) {
        let bits = match self.program[value].node {
            Node::Compare(_, x, _) | Node::Unary(_, x) | Node::Binary(_, x, _) => self.lane_bits(x),
            Node::Select(condition, ..) if self.kind(value) == Kind::Bool => self.lane_bits(condition),
            _ => 32,
        };
        let bits = if self.kind(value) == Kind::Bool { bits } else { self.kind(value).bits() };
        self.bound.insert(value, (variables, bits, self.block().number));
        if let Some(&cell) = self.program.cells.get(&value) {
            self.export(value, cell);
        }
    }

    fn has_avx512(&self) -> bool {
        self.output.vector_bytes == ZMM_BYTES
    }

    /// How many lanes a register has.
    fn lanes(&self, lane_bits: u32) -> usize {
        8 * self.output.vector_bytes / lane_bits as usize
    }

    /// How many registers hold some lanes.
    fn count(&self, lanes: u8, lane_bits: u32) -> usize {
        usize::from(lanes).div_ceil(self.lanes(lane_bits))
    }

    fn kind(&self, value: Value) -> Kind {
        self.program[value].ty.kind
    }

    /// The width of the lanes of [`Self::variables`].
    fn lane_bits(&self, value: Value) -> u32 {
        self.bound.get(&value).map_or(self.kind(value).bits(), |bound| bound.1)
    }

    fn variables(&mut self, value: Value) -> Variables {
        match self.program[value].node {
            _ if let Some(bound) = self.bound.get(&value) => bound.0.clone(),
            Node::Base(buffer) if self.program.is_immediate(value) => smallvec![self.base(buffer)],
            _ if self.program.is_immediate(value) => self.immediate(value, self.kind(value).bits()),
            _ => self.import(value),
        }
    }

    /// The variables of a value where it crosses a block or a function. A mask then has lanes of 32 bits.
    fn standard(&mut self, value: Value) -> Variables {
        self.variables_as(value, self.kind(value).bits())
    }

    /// How a value is computed, if that was in the current block, so that a user may do it again at no greater cost.
    fn local_node(&self, value: Value) -> Option<&'a Node> {
        self.bound.get(&value).filter(|bound| bound.2 == self.block().number).map(|_| &self.program[value].node)
    }

    fn immediate(&mut self, value: Value, lane_bits: u32) -> Variables {
        let (program, ty) = (self.program, self.program[value].ty);
        let bits = |lane| program.bits(lane).expect("the lanes of an immediate are constants");
        let sign = if ty.kind == Kind::Bool { -1 } else { 1 };
        match &program[value].node {
            _ if class(ty) == Class::General => {
                smallvec![self.word(if ty.kind == Kind::I32 { (bits(value) as u32).into() } else { bits(value) })]
            }
            Node::Pack(lanes) => {
                let lanes: SmallVec<[i64; 32]> = lanes.iter().map(|&lane| bits(lane).wrapping_mul(sign)).collect();
                lanes.chunks(self.lanes(lane_bits)).map(|lanes| self.constant(lane_bits, lanes)).collect()
            }
            _ => {
                smallvec![self.constant(lane_bits, &[bits(value).wrapping_mul(sign)]); self.count(ty.lanes, lane_bits)]
            }
        }
    }

    /// A vector with the given lanes, over and over.
    fn constant(&mut self, lane_bits: u32, lanes: &[i64]) -> Variable {
        let number = self.output.constants.insert_full(repeated_bytes(lane_bits, lanes)).0;
        self.literal(Origin::Constant(number))
    }

    fn literal(&mut self, origin: Origin) -> Variable {
        *self.literals.entry(origin).or_insert_with(|| {
            self.output.variables.push(origin);
            Variable(self.output.variables.len() as u32 - 1)
        })
    }

    fn variable(&mut self, class: Class) -> Variable {
        self.output.variables.push(Origin::Computed(class));
        Variable(self.output.variables.len() as u32 - 1)
    }

    fn block(&self) -> &Block {
        self.blocks.last().expect("the function's own block stays open")
    }

    fn push(&mut self, step: Step) {
        self.blocks.last_mut().expect("the function's own block stays open").steps.push(step);
    }

    /// An operand that may be in memory, of which an instruction reads so many bytes. A load with one user becomes it.
    fn source(&self, variable: Variable, width: Width, bytes: usize) -> Operand {
        match self.fresh.get(&variable) {
            Some(&(place, loaded, true)) if loaded >= bytes => Operand::Memory(place),
            _ => Anywhere(variable, width),
        }
    }

    /// Where some bytes of a register were loaded from, if they are still there.
    fn loaded(&self, register: Variable, offset: usize, bytes: usize) -> Option<Memory> {
        self.fresh.get(&register).filter(|loaded| loaded.1 >= offset + bytes).map(|loaded| loaded.0.after(offset))
    }

    fn whole(&self, variable: Variable) -> Operand {
        self.source(variable, Whole, self.output.vector_bytes)
    }

    /// Adds an instruction that gives a new variable, and may start from the contents of another.
    fn add(
        &mut self,
        role: Role,
        code: Code,
        width: Width,
        overwrites: Option<Variable>,
        operands: &[Operand],
    ) -> Variable {
        let result = self.variable(if matches!(width, Width::Low | Width::Half | Whole) {
            Class::Vector
        } else {
            Class::General
        });
        let operands = [Operand::Result(result, width)].into_iter().chain(operands.iter().copied()).collect();
        self.push(Step::Op(Op { code, operands, overwrites, role }));
        result
    }

    fn emit(&mut self, code: Code, width: Width, operands: &[Operand]) -> Variable {
        self.add(Role::Pure, code, width, None, operands)
    }

    /// An instruction on two whole vectors.
    fn combine(&mut self, code: Code, a: Variable, b: Variable) -> Variable {
        self.emit(code, Whole, &[Held(a, Whole), self.whole(b)])
    }

    /// Like [`Self::combine`], for operands that may change places.
    fn commute(&mut self, code: Code, a: Variable, b: Variable) -> Variable {
        let (a, b) = if matches!(self.whole(a), Operand::Memory(_)) { (b, a) } else { (a, b) };
        self.add(Role::Commutative, code, Whole, None, &[Held(a, Whole), self.whole(b)])
    }

    /// Adds an instruction without a result.
    fn perform(&mut self, role: Role, code: Code, operands: &[Operand]) {
        self.push(Step::Op(Op { code, operands: operands.into(), overwrites: None, role }));
    }
}

fn class(ty: Type) -> Class {
    if ty.lanes == 1 && !ty.kind.is_float() { Class::General } else { Class::Vector }
}

fn by_width<T>(bits: u32, single: T, double: T) -> T {
    if bits <= 32 { single } else { double }
}

/// The choice for lanes of 8, 16, 32 or 64 bits.
fn by_lane<T: Copy>(bits: u32, choices: [T; 4]) -> T {
    choices[bits.ilog2() as usize - 3]
}
