//! Instructions for the statements of two iterations.
//!
//! A value is a list of vectors, which hold the lanes of the first iteration and then those of the second. A value of
//! `Bool` is a mask with lanes of 32 or 64 bits, and the length of its list tells which. A function here gives `None`
//! for what AVX2 has no good instructions for, and the loop is then left to Cranelift.

mod arithmetic;
mod cast;
mod memory;

use hlolift_loops::{Kind, Node, Program, Statement, Value};
use iced_x86::Code;
use iced_x86::Code::{VEX_Vmovups_ymmm256_ymm, VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::machine::Operand::{Anywhere, Memory, Whole};
use super::machine::{Body, Input, Op, Operand, Place, VECTOR_BYTES, Vector};
use super::survey::Survey;

type Vectors = SmallVec<[Vector; 4]>;

struct Selector<'a> {
    program: &'a Program,
    survey: &'a Survey,
    body: Body,
    bound: FxHashMap<Value, Vectors>,
    /// The vector of each of the body's constants.
    constants: Vec<Vector>,
    /// The inputs that change, each with the width of its lanes and what an iteration adds to them.
    moving: Vec<(Vector, u32, i64)>,
}

pub(super) fn select(program: &Program, statements: &[Statement], survey: &Survey) -> Option<Body> {
    let (body, bound) = Default::default();
    let mut selector = Selector { program, survey, body, bound, constants: Vec::new(), moving: Vec::new() };
    for statement in statements {
        match *statement {
            Statement::Let(value) if program[value].ty.lanes == 1 => {}
            Statement::Let(value) => {
                let vectors = selector.compute(value)?;
                selector.bound.insert(value, vectors);
            }
            Statement::Store { address, storage, value } => selector.store(address, storage, value)?,
            _ => return None,
        }
    }
    for (vector, bits, rate) in std::mem::take(&mut selector.moving) {
        let next = selector.add_constant(vector, bits, |_| rate.wrapping_mul(2));
        selector.write(VEX_Vmovups_ymmm256_ymm, selector.body.homes[vector.0]?, Whole(next));
    }
    Some(selector.body)
}

/// One of two things, for lanes of 32 bits or of 64.
fn by_width<T>(bits: u32, narrow: T, wide: T) -> T {
    if bits == 32 { narrow } else { wide }
}

impl Selector<'_> {
    fn compute(&mut self, value: Value) -> Option<Vectors> {
        let kind = self.program[value].ty.kind;
        match self.program[value].node {
            Node::Refined(operand) => self.vectors(operand),
            Node::Load { address, storage, .. } => self.load(address, storage),
            Node::Unary(op, x) => self.unary(op, kind, x),
            Node::Binary(op, x, count) if op.is_shift() => self.shift(op, kind, x, count),
            Node::Binary(op, a, b) => self.binary(op, kind, a, b),
            Node::Compare(relation, a, b) => self.compare(relation, a, b),
            Node::Select(condition, a, b) => self.choose(kind, condition, a, b),
            Node::MultiplyAdd(a, b, c) | Node::FusedMultiplyAdd(a, b, c) => self.multiply_add(kind, a, b, c),
            Node::Cast(cast, x) => self.cast(cast, x, kind),
            Node::Splat(scalar) if self.survey.rate(scalar) != 0 => self.ramp(value, self.survey.rate(scalar)),
            Node::Splat(_) => self.input(value),
            Node::Pack(ref lanes) if lanes.iter().all(|&lane| self.survey.rate(lane) == 0) => self.input(value),
            _ => None,
        }
    }

    /// How many vectors hold a value whose lanes have so many bits.
    fn count(&self, bits: u32) -> Option<usize> {
        Some(2 * usize::from(self.survey.lanes) * bits as usize / (8 * VECTOR_BYTES)).filter(|&count| count > 0)
    }

    /// The width of a kind's lanes. That of a mask is the one that the caller's registers have.
    fn width(&self, kind: Kind) -> u32 {
        if kind == Kind::Bool && self.survey.lanes == 2 { 64 } else { kind.bits() }
    }

    /// The width of the lanes of a value with these vectors.
    fn width_of(&self, vectors: &[Vector]) -> u32 {
        if Some(vectors.len()) == self.count(64) { 64 } else { 32 }
    }

    fn vectors(&mut self, value: Value) -> Option<Vectors> {
        if let Some(vectors) = self.bound.get(&value) {
            return Some(vectors.clone());
        }
        let vectors = match self.program.is_immediate(value) {
            true => self.immediate(value, self.width(self.program[value].ty.kind))?,
            false => self.input(value)?,
        };
        self.bound.insert(value, vectors.clone());
        Some(vectors)
    }

    fn immediate(&mut self, value: Value, bits: u32) -> Option<Vectors> {
        let sign = if self.program[value].ty.kind == Kind::Bool { -1 } else { 1 };
        let lanes: SmallVec<[i64; 16]> = match &self.program[value].node {
            Node::Pack(lanes) => lanes.iter().map(|&lane| self.program.bits(lane)).collect::<Option<_>>()?,
            _ => [self.program.bits(value)?].into_iter().collect(),
        };
        let (count, each) = (self.count(bits)?, 8 * VECTOR_BYTES / bits as usize);
        let vector = |position| self.constant(bits, |lane| sign * lanes[(position * each + lane) % lanes.len()]);
        Some((0..count).map(vector).collect())
    }

    /// A value that the caller puts in the frame.
    fn input(&mut self, value: Value) -> Option<Vectors> {
        let count = self.count(self.width(self.program[value].ty.kind))?;
        let distinct = if matches!(self.program[value].node, Node::Splat(_)) { 1 } else { count.div_ceil(2) };
        let start = self.body.frame.input(Input::Vector(value, distinct));
        let homes = (0..distinct).map(|position| Place::Frame(start + position * VECTOR_BYTES));
        let vectors: Vectors = homes.map(|home| self.body.add_vector(Some(home))).collect();
        Some(vectors.iter().copied().cycle().take(count).collect())
    }

    /// A splat of an integer that grows by `rate` with each iteration.
    fn ramp(&mut self, value: Value, rate: i64) -> Option<Vectors> {
        let (bits, lanes) = (self.program[value].ty.kind.bits(), usize::from(self.survey.lanes));
        let mut vectors = self.input(value)?;
        let (first, half) = (vectors[0], vectors.len() / 2);
        self.moving.push((first, bits, rate));
        let second = self.add_constant(first, bits, |lane| if half == 0 && lane < lanes { 0 } else { rate });
        vectors[half..].fill(second);
        Some(vectors)
    }

    fn add_constant(&mut self, x: Vector, bits: u32, lane: impl Fn(usize) -> i64) -> Vector {
        let constant = self.constant(bits, lane);
        self.combine(by_width(bits, VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256), x, constant)
    }

    fn constant(&mut self, bits: u32, lane: impl Fn(usize) -> i64) -> Vector {
        let width = bits as usize / 8;
        let bytes = std::array::from_fn(|byte| lane(byte / width).to_le_bytes()[byte % width]);
        let (position, is_new) = self.body.constants.insert_full(bytes);
        if is_new {
            self.constants.push(self.body.add_vector(Some(Place::Constant(position))));
        }
        self.constants[position]
    }

    fn repeated(&mut self, bits: u32, lane: i64) -> Vector {
        self.constant(bits, |_| lane)
    }

    /// Adds an op whose result is a new vector, named as `form` says.
    fn emit_as(&mut self, form: fn(Vector) -> Operand, code: Code, sources: &[Operand]) -> Vector {
        let result = self.body.add_vector(None);
        self.body.ops.push(Op { code, result: form(result), overwrites: None, sources: sources.into() });
        result
    }

    fn emit(&mut self, code: Code, sources: &[Operand]) -> Vector {
        self.emit_as(Whole, code, sources)
    }

    fn combine(&mut self, code: Code, a: Vector, b: Vector) -> Vector {
        self.emit(code, &[Whole(a), Anywhere(b)])
    }

    fn write(&mut self, code: Code, place: Place, source: Operand) {
        self.body.ops.push(Op { code, result: Memory(place), overwrites: None, sources: [source][..].into() });
    }
}
