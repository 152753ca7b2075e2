//! Gives variables registers, in one walk from the start.
//!
//! When registers run out, the variable whose next read is farthest gives up its own, as in Belady's rule for caches.
//! It is then stored once, where it was written, so its place on the stack is right on every path. Where paths meet,
//! the first to arrive says what each register holds, and the others [move](moves) their variables to match.

mod control;
mod lives;
mod moves;

use iced_x86::{Code, Instruction, MemoryOperand, Register};
use smallvec::SmallVec;

use self::lives::{Lives, Time};
use super::encode::{Argument, Item, Listing, instruction};
use super::evex;
use super::machine::{Class, Function, Memory, Op, Operand, Origin, Role, Step, Variable, Width, ZMM_BYTES};

/// One of the 16 general registers, or of the vector ones after them, by its number in the encoding.
type Place = usize;

const RDX: Place = 2;
const FIRST_VECTOR: Place = 16;
const PLACES: usize = 48;

/// In the order in which they are given out: those that a call destroys, and then those that it keeps.
const GENERAL: [Place; 14] = [1, 6, 7, 8, 9, 10, 11, RDX, 3, 5, 12, 13, 14, 15];
const VECTOR: [Place; 32] = [
    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44,
    45, 46, 47,
];

/// The registers of integer arguments in the System V convention, and a bit for each that its calls keep.
const ARGUMENTS: [Place; 6] = [7, 6, RDX, 1, 8, 9];
const KEPT: u64 = 1 << 3 | 1 << 5 | 0xf000;

/// What each register holds.
type Holders = [Option<Variable>; PLACES];

struct Allocator {
    function: Function,
    lives: Lives,
    listing: Listing,
    holders: Holders,
    /// The time of the next read of what each register holds.
    next_reads: [Time; PLACES],
    homes: Vec<Home>,
    /// For each place on the stack, the last time that it is needed so far.
    slots: Vec<Time>,
    loops: Vec<control::OpenLoop>,
    /// How many loops have started.
    loops_seen: usize,
    /// A bit for each register that the current step needs, and for each that is locked.
    pinned: u64,
    locked: u64,
    now: Time,
}

#[derive(Clone, Copy, Default)]
struct Home {
    /// Its place on the stack, once it has one.
    slot: Option<usize>,
    /// Where in the listing it can be stored, and from which register, unless it is in memory already.
    store: Option<(usize, Place)>,
    /// The register that would save a move.
    hint: Option<Place>,
    /// Until when its place on the stack is written, if that is after its last read.
    lease: Time,
}

pub(super) fn registers(mut function: Function) -> Listing {
    let (lives, homes) = (Lives::of(&function), vec![Home::default(); function.variables.len()]);
    let steps = std::mem::take(&mut function.steps);
    let (listing, slots, loops, loops_seen, pinned, locked, now) = Default::default();
    let (holders, next_reads) = ([None; PLACES], [0; PLACES]);
    let mut allocator = Allocator {
        function,
        lives,
        listing,
        holders,
        next_reads,
        homes,
        slots,
        loops,
        loops_seen,
        pinned,
        locked,
        now,
    };
    for (parameter, place) in allocator.function.parameters.clone().into_iter().zip(ARGUMENTS) {
        allocator.define(parameter, place);
    }
    allocator.block(&steps);
    let frame_bytes = allocator.slot_offset(allocator.slots.len());
    Listing {
        frame_bytes,
        vector_bytes: allocator.function.vector_bytes,
        constants: allocator.function.constants,
        ..allocator.listing
    }
}

impl Allocator {
    fn block(&mut self, steps: &[Step]) {
        for step in steps {
            self.now += 1;
            self.pinned = 0;
            match *step {
                Step::Op(ref op) => self.op(op),
                Step::Fused { forms, result, terms, width } => self.op(&self.fused(forms, result, terms, width)),
                Step::Lock(is_locked) => {
                    self.evict(RDX);
                    self.locked = u64::from(is_locked) << RDX;
                }
                Step::Address(symbol) => self.listing.push(Item::Address(symbol)),
                Step::Call { callee, ref arguments, result } => self.call(callee, arguments, result),
                Step::Leave(condition) => self.listing.push(Item::Leave(condition)),
                Step::Loop(ref looped) => self.repeat(looped),
                Step::Exit(condition) => self.exit(condition),
                Step::Branch(ref branch) => self.branch(branch),
            }
        }
    }

    fn op(&mut self, op: &Op) {
        let mut operands = op.operands.clone();
        if let (Role::Commutative, &[_, Operand::Held(a, width), Operand::Anywhere(b, _)]) = (op.role, &operands[..])
            && self.find(a).is_none()
        {
            (operands[1], operands[2]) = (Operand::Held(b, width), Operand::Anywhere(a, width));
        }
        let reads: SmallVec<[Variable; 6]> = operands.iter().flat_map(|it| it.reads()).chain(op.overwrites).collect();
        self.pinned = reads.iter().filter_map(|&it| self.find(it)).fold(0, |pinned, place| pinned | 1 << place);
        let mut arguments: SmallVec<[Argument; 4]> = operands.iter().map(|&operand| self.argument(operand)).collect();
        let result =
            if let Some(&Operand::Result(result, width)) = operands.first() { Some((result, width)) } else { None };
        let mut place = result.zip(op.overwrites).map(|((result, _), old)| self.overwritten(old, result));
        for read in reads {
            self.find(read).into_iter().for_each(|place| self.hold(read, place));
        }
        if let Some((result, width)) = result {
            // An instruction reads before it writes, so the result may take the register of any operand.
            self.pinned = 0;
            let place = *place.get_or_insert_with(|| self.vacate(result));
            arguments[0] = self.register(place, width);
        }
        self.emit(self.instruction(op.code, &arguments));
        if let Some(((result, _), place)) = result.zip(place) {
            self.define(result, place);
        }
    }

    /// The form that overwrites a term which is read no more, and leaves in memory one that is there.
    fn fused(&self, forms: [Code; 3], result: Variable, terms: [Operand; 3], width: Width) -> Op {
        let variable =
            |term: usize| if let Operand::Anywhere(variable, _) = terms[term] { Some(variable) } else { None };
        let is_held = |term: usize| variable(term).and_then(|it| self.find(it)).is_some();
        let merit =
            |&term: &usize| variable(term).map(|it| if is_held(term) { 2 * u8::from(self.dies(it)) } else { 1 });
        let victim = (0..3).max_by_key(merit).expect("there are three terms");
        let [a, b] = if victim == 2 { [0, 1] } else { [1 - victim, 2] };
        let (held, other) =
            if variable(a).is_some() && (is_held(a) || variable(b).is_none() || !is_held(b)) { (a, b) } else { (b, a) };
        let code = forms[if victim == 2 { 2 } else { usize::from(other == 2) }];
        let held = Operand::Held(variable(held).expect("only one term is in memory"), width);
        Op {
            code,
            operands: [Operand::Result(result, width), held, terms[other]][..].into(),
            overwrites: variable(victim),
            role: Role::Pure,
        }
    }

    /// A register for a result that starts as the copy of another variable.
    fn overwritten(&mut self, old: Variable, result: Variable) -> Place {
        if let Some(place) = self.find(old).filter(|_| self.dies(old)) {
            return self.read(place);
        }
        let (from, place) = (self.location(old), self.vacate(result));
        self.transfer(self.class(old), from, moves::Location::Register(place));
        place
    }

    fn argument(&mut self, operand: Operand) -> Argument {
        match operand {
            Operand::Anywhere(variable, _)
                if self.find(variable).is_none() && !matches!(self.origin(variable), Origin::Word(_)) =>
            {
                Argument::Memory(self.memory(variable, 0))
            }
            Operand::Held(variable, width) | Operand::Anywhere(variable, width) => {
                let place = self.load(variable);
                self.register(place, width)
            }
            Operand::Stored(variable, offset) => Argument::Memory(self.memory(variable, offset.into())),
            Operand::Memory(Memory { base, index, displacement }) => {
                let base = base.map_or(Register::RSP, |base| Register::RAX + self.load(base) as u32);
                let (index, scale) =
                    index.map_or((Register::None, 1), |(it, scale)| (Register::RAX + self.load(it) as u32, scale));
                Argument::Memory(MemoryOperand::with_base_index_scale_displ_size(
                    base,
                    index,
                    scale.into(),
                    displacement.into(),
                    1,
                ))
            }
            Operand::Fixed(register) => Argument::Register(register),
            Operand::Result(..) => Argument::Register(Register::None),
            Operand::Masked => Argument::Masked,
            Operand::Byte(byte) => Argument::Byte(byte),
            Operand::Number(number, width) => Argument::Number(number, width == Width::Long),
        }
    }

    /// The register of a variable, which stays there for this step.
    fn load(&mut self, variable: Variable) -> Place {
        if let Some(place) = self.find(variable) {
            return self.read(place);
        }
        let (from, place) = (self.location(variable), self.vacate(variable));
        self.transfer(self.class(variable), from, moves::Location::Register(place));
        (self.holders[place], self.next_reads[place]) = (Some(variable), self.now);
        self.pinned |= 1 << place;
        place
    }

    /// An empty register for a variable.
    fn vacate(&mut self, variable: Variable) -> Place {
        let place = self.free(variable).unwrap_or_else(|| {
            // One that is in memory already saves a store, and a constant is often read from there for nothing.
            let distance = |&place: &Place| {
                let is_clean = self.holders[place].is_some_and(|it| self.homes[it.position()].store.is_none());
                u64::from(self.next_reads[place].saturating_sub(self.now) + 1) * if is_clean { 4 } else { 1 }
            };
            self.candidates(variable).max_by_key(distance).expect("no step needs every register")
        });
        self.evict(place);
        self.listing.used |= 1 << place;
        place
    }

    fn free(&self, variable: Variable) -> Option<Place> {
        let free = self.candidates(variable).filter(|&place| self.holders[place].is_none());
        let hinted = free.clone().find(|&place| Some(place) == self.homes[variable.position()].hint);
        let is_kept = self.class(variable) == Class::General && self.lives.outlives_call(variable, self.now);
        hinted.or_else(|| if is_kept { free.clone().next_back() } else { free.clone().next() })
    }

    fn candidates(&self, variable: Variable) -> impl DoubleEndedIterator<Item = Place> + Clone + use<> {
        let taken = self.pinned | self.locked;
        self.places(self.class(variable)).iter().copied().filter(move |place| taken >> place & 1 == 0)
    }

    fn evict(&mut self, place: Place) {
        if let Some(variable) = self.holders[place].take() {
            self.spill(variable);
        }
    }

    /// Has a variable stored where it was written.
    fn spill(&mut self, variable: Variable) {
        if let Some((item, place)) = self.homes[variable.position()].store.take() {
            let slot = self.slot(variable);
            self.listing.items[item].0 = Item::Instruction(self.store(place, frame(slot)));
        }
    }

    /// Notes that a register has just been given a new variable, and leaves room to store it.
    fn define(&mut self, variable: Variable, place: Place) {
        self.offer_store(variable, place);
        self.hold(variable, place);
    }

    fn offer_store(&mut self, variable: Variable, place: Place) {
        self.homes[variable.position()].store = Some((self.listing.items.len(), place));
        self.listing.push(Item::Nothing);
    }

    /// Keeps a variable in a register if it is read again.
    fn hold(&mut self, variable: Variable, place: Place) {
        let next = self.lives.next_read(variable, self.now);
        (self.holders[place], self.next_reads[place]) = (next.map(|_| variable), next.unwrap_or(0));
    }

    /// The memory that holds a variable.
    fn memory(&mut self, variable: Variable, offset: usize) -> MemoryOperand {
        if let Origin::Constant(number) = self.origin(variable) {
            return moves::constant(number * self.function.vector_bytes + offset);
        }
        self.spill(variable);
        frame(self.slot(variable) + offset)
    }

    /// The offset in the frame of a variable's place, which nothing else needs from its birth to its death.
    fn slot(&mut self, variable: Variable) -> usize {
        let (home, birth) = (&mut self.homes[variable.position()], self.lives.births[variable.position()]);
        let slot = *home.slot.get_or_insert_with(|| {
            let slot = self.slots.iter().position(|&until| until < birth).unwrap_or(self.slots.len());
            self.slots.resize(self.slots.len().max(slot + 1), 0);
            self.slots[slot] = self.lives.death(variable).max(home.lease).max(self.now);
            slot
        });
        self.slot_offset(slot)
    }

    /// After the arguments, the frame has two places for [`moves`].
    fn slot_offset(&self, slot: usize) -> usize {
        let Function { argument_bytes, vector_bytes, .. } = self.function;
        argument_bytes.next_multiple_of(vector_bytes) + (2 + slot) * vector_bytes
    }

    fn find(&self, variable: Variable) -> Option<Place> {
        self.holders.iter().position(|&holder| holder == Some(variable))
    }

    fn dies(&self, variable: Variable) -> bool {
        self.lives.death(variable) <= self.now
    }

    fn origin(&self, variable: Variable) -> Origin {
        self.function.variables[variable.position()]
    }

    fn class(&self, variable: Variable) -> Class {
        self.origin(variable).class()
    }

    fn emit(&mut self, instruction: Instruction) {
        self.listing.push(Item::Instruction(instruction));
    }

    fn has_avx512(&self) -> bool {
        self.function.vector_bytes == ZMM_BYTES
    }

    fn places(&self, class: Class) -> &'static [Place] {
        if class == Class::General { &GENERAL } else { &VECTOR[..if self.has_avx512() { 32 } else { 16 }] }
    }

    fn instruction(&self, code: Code, arguments: &[Argument]) -> Instruction {
        instruction(if self.has_avx512() { evex::form(code) } else { code }, arguments)
    }

    fn register(&self, place: Place, width: Width) -> Argument {
        let first = match width {
            Width::Byte if place < 4 => Register::AL,
            // The four high bytes come in between.
            Width::Byte => Register::AH,
            Width::Short => Register::AX,
            Width::Int => Register::EAX,
            Width::Long => Register::RAX,
            Width::Half if self.has_avx512() => Register::YMM0,
            Width::Whole if self.has_avx512() => Register::ZMM0,
            Width::Low | Width::Half => Register::XMM0,
            Width::Whole => Register::YMM0,
        };
        Argument::Register(first + place.checked_sub(FIRST_VECTOR).unwrap_or(place) as u32)
    }
}

fn frame(offset: usize) -> MemoryOperand {
    MemoryOperand::with_base_displ(Register::RSP, offset as i64)
}
