//! Buffers, loads and stores.
//!
//! A load from a constant place takes the value that was stored there, and a buffer that nothing
//! loads from is dead. So the arrays of unrolled loops end up in registers, with no second lowering.

use hlolift_ir::Literal;
use hlolift_runtime::abi::Routine;
use smallvec::SmallVec;

use super::{Affine, Builder, Index, Range};
use crate::{Address, Argument, BlockId, Buffer, BufferId, Home, Kind, Node, Statement, Storage, Type, Value};

/// The start of a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    pub buffer: BufferId,
    base: Value,
}

/// What is known of the inside of a buffer.
pub(super) struct Contents {
    /// The block that defines the buffer. Only its own stores are certain to have happened.
    block: BlockId,
    writes: u32,
    /// For each place, the value and the lane of it that were stored there.
    known: Vec<Option<(Value, u8)>>,
}

/// Stores are remembered for this many places at the start of a buffer.
const KNOWN_PLACES: i64 = 512;

/// How many copies of a body can share their loads.
pub(crate) const SIBLINGS: i64 = 4;

impl Builder {
    /// Starts one of [`SIBLINGS`] copies of a body, and returns its number. The caller vouches that the copies
    /// differ in nothing else, and that no place depends on the number but linearly.
    pub fn enter_sibling(&mut self, number: i64) -> Affine {
        let constant = self.word(number);
        let atom = self.bind(Node::Refined(constant), Kind::I64.into(), Range::new(0, SIBLINGS - 1));
        self.push(Statement::Let(atom));
        self.sibling = Some((atom, number));
        Affine::atom(atom)
    }

    pub fn leave_siblings(&mut self) {
        self.sibling = None;
    }

    /// A buffer that no statement has defined yet.
    pub fn buffer(&mut self, home: Home, bytes: Option<usize>) -> BufferId {
        self.program.buffers.push(Buffer { bytes, home, offset: 0 });
        self.contents.push(Contents { block: self.block(), writes: 0, known: Vec::new() });
        BufferId::new(self.program.buffers.len() - 1)
    }

    /// The start of a buffer that is defined.
    pub fn pointer(&mut self, buffer: BufferId) -> Pointer {
        let Buffer { bytes, home, .. } = self.program[buffer];
        let base = self.bind(Node::Base(buffer), Kind::I64.into(), Range::of(Kind::I64));
        if bytes.is_none() {
            self.push(Statement::Let(base));
        } else if !matches!(home, Home::Scratch | Home::DynamicScratch) {
            self.knowledge[base.position()].block = self.scopes[0].block;
        }
        Pointer { buffer, base }
    }

    /// A buffer for a temporary, not yet defined. In a task its size must be static.
    pub fn temporary(&mut self, bytes: &Affine) -> BufferId {
        let bytes = bytes.as_constant().map(|bytes| bytes as usize);
        debug_assert!(bytes.is_some() || !self.in_task(), "a task cannot reserve memory");
        let home = match bytes {
            None => Home::Slot(0),
            Some(_) if self.in_task() => Home::Scratch,
            Some(_) => Home::Arena,
        };
        self.buffer(home, bytes)
    }

    /// New memory, with nothing in it.
    pub fn allocate(&mut self, bytes: &Affine) -> Pointer {
        let (buffer, bytes) = (self.temporary(bytes), self.value(bytes));
        self.push(Statement::Define { buffer, bytes });
        self.pointer(buffer)
    }

    /// Scratch memory of a size that does not depend on the task, and the place where it starts, in bytes.
    pub fn allocate_scratch(&mut self, bytes: &Affine) -> (Pointer, Affine) {
        let end = self.quotient_up(bytes, &64.into()) * 64 + &self.dynamic_scratch;
        let buffer = self.buffer(Home::DynamicScratch, Some(0));
        (self.pointer(buffer), std::mem::replace(&mut self.dynamic_scratch, end))
    }

    pub fn literal(&mut self, literal: &Literal) -> Pointer {
        self.program.constants.push(literal.clone());
        let buffer = self.buffer(Home::Constant(self.program.constants.len() - 1), Some(literal.bytes().len()));
        self.pointer(buffer)
    }

    /// One lane of a literal, as a constant.
    pub fn literal_lane(&mut self, literal: &Literal, storage: Storage, place: usize) -> Value {
        self.constant(storage.kind(), read(literal.bytes(), storage, place).expect("the place is in the literal"))
    }

    pub fn argument_size(&mut self, argument: usize, axis: usize) -> Value {
        self.make(Node::ArgumentSize { argument, axis }, Kind::I64.into())
    }

    /// Gives `to` the contents of `from`. The copy goes away if the two can share their memory.
    pub fn copy(&mut self, to: BufferId, from: BufferId, bytes: &Affine, defines: bool) {
        let bytes = self.value(bytes);
        self.forget(to);
        self.push(Statement::Copy { to, from, bytes, defines });
    }

    pub fn call(&mut self, routine: Routine, arguments: Vec<Argument>) {
        for argument in &arguments {
            if let (Argument::Output(address), None) = (argument, &self.sketch) {
                self.forget(address.buffer);
            }
        }
        self.push(Statement::Call { routine, arguments });
    }

    /// Whether the start of a buffer is in registers.
    pub fn is_known(&self, buffer: BufferId) -> bool {
        !self.contents[buffer.position()].known.is_empty()
    }

    pub fn address(&mut self, pointer: Pointer, bytes: &Affine) -> Address {
        let bytes =
            &self.sibling.map_or_else(|| bytes.clone(), |(atom, number)| bytes.substitute(atom, &number.into()));
        Address { buffer: pointer.buffer, pointer: self.add_terms(pointer.base, bytes), displacement: bytes.constant }
    }

    /// Loads from a buffer that the open loops do not write. `place` counts units of `storage`.
    pub fn load(&mut self, pointer: Pointer, storage: Storage, place: &Index) -> Value {
        let defined = self.depths[self.contents[pointer.buffer.position()].block.position()];
        let floor = self.scope().load_floor.max(defined.expect("a buffer is used only in its scope"));
        self.note_access(place, storage.bytes(), false);
        self.load_within(pointer, storage, place, floor, true)
    }

    /// Loads from a buffer that the open loops may write.
    pub fn reload(&mut self, pointer: Pointer, storage: Storage, place: &Index) -> Value {
        let is_straight = self.contents[pointer.buffer.position()].block == self.block();
        self.note_access(place, storage.bytes(), false);
        self.load_within(pointer, storage, place, self.scopes.len() as u32 - 1, is_straight)
    }

    fn load_within(&mut self, pointer: Pointer, storage: Storage, place: &Index, floor: u32, forwards: bool) -> Value {
        let lanes = place.lanes();
        if forwards && let Some(value) = self.forwarded(pointer.buffer, storage, place) {
            return value;
        }
        match place {
            Index::Ramp { step: -1, .. } => {
                let ascending = Index::ramp(place.lane(lanes - 1), 1, lanes);
                let reversed = self.load_within(pointer, storage, &ascending, floor, forwards);
                self.shuffle(reversed, (0..lanes).rev())
            }
            // The second half starts one place early, so that it ends at the last lane and not past it.
            Index::Ramp { start, step: 2, .. } if lanes >= 4 => {
                let [low, high] = [0, i64::from(lanes) - 1].map(|skip| {
                    self.load_within(pointer, storage, &Index::ramp(start + skip, 1, lanes), floor, forwards)
                });
                let places =
                    (0..lanes / 2).map(|lane| (low, 2 * lane)).chain((0..lanes / 2).map(|lane| (high, 2 * lane + 1)));
                let lanes: SmallVec<[Value; 16]> = places.map(|(half, lane)| self.extract(half, lane)).collect();
                self.pack(&lanes)
            }
            Index::Uniform(start) | Index::Ramp { start, step: 1, .. } => {
                let address = self.address(pointer, &(start * storage.bytes()));
                let version = (self.contents[pointer.buffer.position()].writes, self.scopes[floor as usize].block);
                self.make_within(Node::Load { address, storage, version }, Type { kind: storage.kind(), lanes }, floor)
            }
            _ => {
                let load = |lane| match (self.sibling, place.lane(lane)) {
                    // The siblings want the places beside this one, so one load serves them all.
                    (Some((atom, number)), place) if place.coefficient(atom) == 1 => {
                        let shared = Index::ramp(place - Affine::atom(atom), 1, SIBLINGS as u8);
                        let shared = self.load_within(pointer, storage, &shared, floor, forwards);
                        self.extract(shared, number as u8)
                    }
                    (_, place) => self.load_within(pointer, storage, &place.into(), floor, forwards),
                };
                let lanes: SmallVec<[Value; 16]> = (0..lanes).map(load).collect();
                self.pack(&lanes)
            }
        }
    }

    /// The value at a constant place of a literal, or of a buffer whose contents are known.
    fn forwarded(&mut self, buffer: BufferId, storage: Storage, place: &Index) -> Option<Value> {
        if let Index::Ramp { start, step: 1, lanes } = place
            && let Some(known) =
                self.contents[buffer.position()].known.get(usize::try_from(start.as_constant()?).ok()?..)
            && let Some(&Some((whole, 0))) = known.first()
            && self.ty(whole).lanes == *lanes
            && known.iter().zip(0..*lanes).all(|(&known, lane)| known == Some((whole, lane)))
        {
            return Some(whole);
        }
        let mut lanes = SmallVec::<[Value; 16]>::new();
        for lane in 0..place.lanes() {
            let place = usize::try_from(place.lane(lane).as_constant()?).ok()?;
            lanes.push(if let Home::Constant(position) = self.program[buffer].home {
                let bits = read(self.program.constants[position].bytes(), storage, place)?;
                self.constant(storage.kind(), bits)
            } else {
                let (value, lane) = (*self.contents[buffer.position()].known.get(place)?)?;
                self.extract(value, lane)
            });
        }
        Some(self.pack(&lanes))
    }

    /// Stores a value that already fits `storage`. Lanes are stored in order.
    pub fn store(&mut self, pointer: Pointer, storage: Storage, place: &Index, value: Value) {
        let lanes = place.lanes();
        match place {
            _ if self.sketch.is_some() => self.note_access(place, storage.bytes(), true),
            // The stride of an axis is 0 in an array that is known to be empty.
            Index::Uniform(_) if self.ty(value).lanes > 1 => {
                let last = self.extract(value, self.ty(value).lanes - 1);
                self.store(pointer, storage, place, last);
            }
            Index::Uniform(start) | Index::Ramp { start, step: 1, .. } => {
                let value = self.splat(value, lanes);
                let address = self.address(pointer, &(start * storage.bytes()));
                self.push(Statement::Store { address, storage, value });
                self.remember(pointer.buffer, start, value);
            }
            _ => (0..lanes).for_each(|lane| {
                let scalar = self.extract(value, lane);
                self.store(pointer, storage, &place.lane(lane).into(), scalar);
            }),
        }
    }

    fn remember(&mut self, buffer: BufferId, start: &Affine, value: Value) {
        let (lanes, block) = (self.ty(value).lanes, self.block());
        let contents = &mut self.contents[buffer.position()];
        match start.as_constant() {
            Some(start @ 0..KNOWN_PLACES) if contents.block == block => {
                let (start, end) = (start as usize, start as usize + usize::from(lanes));
                contents.writes += 1;
                contents.known.resize(end.max(contents.known.len()), None);
                contents.known[start..end].iter_mut().zip(0..).for_each(|(known, lane)| *known = Some((value, lane)));
            }
            _ => self.forget(buffer),
        }
    }

    /// Notes that a buffer may hold anything from here on.
    pub fn forget(&mut self, buffer: BufferId) {
        let contents = &mut self.contents[buffer.position()];
        contents.writes += 1;
        contents.known.clear();
    }
}

/// The bits of one lane of a literal.
fn read(bytes: &[u8], storage: Storage, place: usize) -> Option<i64> {
    let bytes = bytes.chunks_exact(storage.bytes() as usize).nth(place)?;
    Some(match (storage, bytes) {
        (Storage::Narrow { signed: true, .. }, &[byte]) => (byte as i8).into(),
        (Storage::Narrow { signed: true, .. }, &[a, b]) => i16::from_ne_bytes([a, b]).into(),
        (_, &[byte]) => byte.into(),
        (_, &[a, b]) => u16::from_ne_bytes([a, b]).into(),
        (_, &[a, b, c, d]) => i32::from_ne_bytes([a, b, c, d]).into(),
        _ => i64::from_ne_bytes(bytes.try_into().ok()?),
    })
}
