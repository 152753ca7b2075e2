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
    /// Its size is a multiple of so many bytes.
    pub granule: i64,
    writes: u32,
    /// For each place, the value and the lane of it that were stored there.
    known: Vec<Option<(Value, u8)>>,
}

/// How a buffer is being loaded from.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub pointer: Pointer,
    pub storage: Storage,
    /// Whether the open loops leave it as it is.
    pub is_settled: bool,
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
        let granule = bytes.unwrap_or(1).max(1) as i64;
        self.contents.push(Contents { block: self.block(), granule, writes: 0, known: Vec::new() });
        self.program.add_buffer(home, bytes)
    }

    /// Notes the size of a buffer, which only the call gives.
    pub fn note_size(&mut self, buffer: BufferId, bytes: &Affine) {
        self.contents[buffer.position()].granule = bytes.content().max(1);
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
        let fixed = bytes.as_constant().map(|bytes| bytes as usize);
        debug_assert!(fixed.is_some() || !self.in_task(), "a task cannot reserve memory");
        let home = match fixed {
            None => Home::Slot(0),
            Some(_) if self.in_task() => Home::Scratch,
            Some(_) => Home::Arena,
        };
        let buffer = self.buffer(home, fixed);
        self.note_size(buffer, bytes);
        buffer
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

    /// A literal that the whole program shares.
    pub fn table(&mut self, literal: Literal) -> Pointer {
        self.tables.get(&literal).copied().unwrap_or_else(|| {
            let pointer = self.literal(&literal);
            self.contents[pointer.buffer.position()].block = self.scopes[0].block;
            *self.tables.entry(literal).or_insert(pointer)
        })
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

    /// Numbers as the arguments of a routine.
    pub fn words<'a>(&mut self, numbers: impl IntoIterator<Item = &'a Affine>) -> Vec<Argument> {
        numbers.into_iter().map(|number| Argument::Word(self.value(number))).collect()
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
        if self.is_sketching() {
            self.note_access(place, storage.bytes(), self.group(pointer, storage, place), false);
        }
        self.read(Reading { pointer, storage, is_settled: true }, place)
    }

    /// Loads from a buffer that the open loops may write.
    pub fn reload(&mut self, pointer: Pointer, storage: Storage, place: &Index) -> Value {
        self.note_access(place, storage.bytes(), 1, false);
        self.read(Reading { pointer, storage, is_settled: false }, place)
    }

    pub(super) fn read(&mut self, reading @ Reading { pointer, storage, is_settled }: Reading, place: &Index) -> Value {
        if (is_settled || self.contents[pointer.buffer.position()].block == self.block())
            && let Some(value) = self.forwarded(pointer.buffer, storage, place)
        {
            return value;
        }
        let (Index::Uniform(start) | Index::Ramp { start, step: 1, .. }) = place else {
            return self.load_apart(reading, place);
        };
        self.read_at(reading, start, place.lanes(), |address, version| Node::Load { address, storage, version })
    }

    /// A node that reads memory from a place on, as far out as the writes allow.
    pub(super) fn read_at(
        &mut self,
        reading: Reading,
        start: &Affine,
        lanes: u8,
        node: impl FnOnce(Address, (u32, BlockId)) -> Node,
    ) -> Value {
        let Reading { pointer, storage, is_settled } = reading;
        let Contents { block, writes, .. } = self.contents[pointer.buffer.position()];
        let defined = || self.depths[block.position()].expect("a buffer is used only in its scope");
        let floor = if is_settled { self.scope().load_floor.max(defined()) } else { self.scopes.len() as u32 - 1 };
        let (address, version) =
            (self.address(pointer, &(start * storage.bytes())), (writes, self.scopes[floor as usize].block));
        self.make_within(node(address, version), Type { kind: storage.kind(), lanes }, floor)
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
            _ if self.sketch.is_some() => self.note_access(place, storage.bytes(), 1, true),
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
