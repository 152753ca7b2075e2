//! Writes programs statement by statement, and runs them between guard pages.

use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;

use hlolift_codegen::{Options, jit};
use hlolift_loops::{
    Address, Binary, BlockId, BufferId, Carried, Counter, FunctionId, Home, Kind, Loop, Node, Program, Statement,
    Storage, Type, Value,
};
use hlolift_runtime::abi::Slot;
use hlolift_runtime::{Block, Cpu, Host, HostError, Invocation, Settings, Stop, Workspace};
use itertools::Itertools;

pub const LANES: [u8; 6] = [1, 2, 4, 8, 16, 32];

/// The sizes that every argument reports.
pub const SIZES: [i64; 2] = [3, 5];

pub struct Writer {
    pub program: Program,
    /// Where statements go.
    pub block: BlockId,
    /// The lowest level that has its operations.
    pub least: Cpu,
}

impl Writer {
    pub fn new() -> Self {
        let mut program = Program::default();
        let block = program.add_block();
        program.add_function("main", block);
        Self { program, block, least: Cpu::Portable }
    }

    pub fn push(&mut self, statement: Statement) {
        self.program[self.block].push(statement);
    }

    pub fn ty(&self, value: Value) -> Type {
        self.program[value].ty
    }

    pub fn value(&mut self, node: Node, ty: impl Into<Type>) -> Value {
        let is_bound = node == Node::Bound;
        let value = self.program.add_value(node, ty.into());
        if !is_bound && !self.program.is_immediate(value) {
            self.push(Statement::Let(value));
        }
        value
    }

    pub fn word(&mut self, word: i64) -> Value {
        self.value(Node::Constant(word), Kind::I64)
    }

    /// A constant in every lane.
    pub fn constant(&mut self, bits: i64, ty: Type) -> Value {
        let scalar = self.value(Node::Constant(bits), ty.kind);
        if ty.lanes == 1 { scalar } else { self.value(Node::Splat(scalar), ty) }
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.value(Node::Binary(op, a, b), self.ty(a))
    }

    /// The start of a new buffer that never moves.
    pub fn buffer(&mut self, home: Home) -> Address {
        let buffer = self.program.add_buffer(home, Some(0));
        self.start(buffer)
    }

    pub fn start(&mut self, buffer: BufferId) -> Address {
        Address { buffer, pointer: self.value(Node::Base(buffer), Kind::I64), displacement: 0 }
    }

    /// The address `index` times `stride` bytes after another.
    pub fn offset(&mut self, address: Address, index: Value, stride: i64) -> Address {
        let stride = self.word(stride);
        let bytes = self.binary(Binary::Multiply, index, stride);
        Address { pointer: self.binary(Binary::Add, address.pointer, bytes), ..address }
    }

    pub fn load(&mut self, address: Address, storage: Storage, lanes: u8) -> Value {
        self.value(Node::Load { address, storage, version: (0, self.block) }, Type { kind: storage.kind(), lanes })
    }

    pub fn store(&mut self, address: Address, value: Value) {
        self.push(Statement::Store { address, storage: Storage::Plain(self.ty(value).kind), value });
    }

    /// A new block with the statements of `fill`.
    pub fn nested<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> (BlockId, R) {
        let block = self.program.add_block();
        let outer = std::mem::replace(&mut self.block, block);
        let result = fill(self);
        self.block = outer;
        (block, result)
    }

    /// A loop whose `step` takes the number of the iteration and the state, and gives the next state.
    pub fn repeat(
        &mut self,
        count: Option<Value>,
        initial: &[Value],
        step: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let variable = self.value(Node::Bound, Kind::I64);
        let [current, results] =
            [(); 2].map(|()| initial.iter().map(|&it| self.value(Node::Bound, self.ty(it))).collect_vec());
        let (body, next) = self.nested(|code| step(code, variable, &current));
        let carried = itertools::izip!(initial, current, next, &results)
            .map(|(&initial, current, next, &result)| Carried { initial, current, next, result })
            .collect();
        let may_be_empty = |count: Value| !matches!(self.program[count].node, Node::Constant(1..));
        let counter = count.map(|count| Counter { variable, count, may_be_empty: may_be_empty(count) });
        self.push(Statement::Loop(Box::new(Loop { name: "loop".into(), counter, carried, body })));
        results
    }

    /// Gives a value a place in the arena.
    pub fn share(&mut self, value: Value) {
        self.program.cells.insert(value, self.program.arena_bytes);
        self.program.arena_bytes += 16 * usize::from(self.ty(value).lanes);
    }

    /// A function with the statements of `fill`.
    pub fn function<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> (FunctionId, R) {
        let (body, result) = self.nested(fill);
        (self.program.add_function("part", body), result)
    }

    /// Runs the program in every way, and returns its one result, which must be the same each time.
    #[track_caller]
    pub fn run(&mut self, arguments: &[&[u8]], result_bytes: usize) -> Vec<u8> {
        let outcomes = self.outcomes(arguments, result_bytes, false).into_iter().map(|(_, outcome)| outcome.unwrap());
        outcomes.into_iter().all_equal_value().expect("every way gives the same result")
    }

    /// What the program gives on each level, with its leaf functions cold and then hot.
    pub fn outcomes(&mut self, arguments: &[&[u8]], result_bytes: usize, cancel: bool) -> Vec<(Cpu, Outcome)> {
        let least = self.least;
        let ways = Cpu::available()
            .filter(|&cpu| cpu == Cpu::Portable && least == cpu || cpu >= least && target(cpu).is_wide())
            .cartesian_product([false, true]);
        let run = |(cpu, is_hot)| {
            self.program.target = target(cpu);
            let functions = self.program.functions();
            let is_whole = functions.len() == 1;
            functions.for_each(|id| self.program[id].is_hot = is_hot && (is_whole || id != FunctionId::ENTRY));
            (cpu, execute(&self.program, cpu, arguments, result_bytes, cancel))
        };
        ways.map(run).collect()
    }
}

fn target(cpu: Cpu) -> hlolift_loops::Target {
    let mut options = Options::default();
    options.cpu = cpu;
    options.target()
}

pub type Outcome = Result<Vec<u8>, Stop>;

/// Lends the one result. Its host function adds the words of two arrays into a third.
struct Caller(Block);

impl Host for Caller {
    fn reserve_result(&mut self, _: usize, bytes: usize, _: usize) -> Option<NonNull<u8>> {
        NonNull::new(self.0.data()).filter(|_| bytes <= self.0.bytes())
    }

    unsafe fn call(&mut self, index: usize, arrays: *const *mut u8) -> Result<(), HostError> {
        if index != 0 {
            return Err("no such function".into());
        }
        // SAFETY: the tests pass three arrays of a word to this function.
        unsafe {
            let [a, b, sum] = arrays.cast::<[*mut i64; 3]>().read();
            *sum = *a + *b;
        }
        Ok(())
    }
}

/// The result starts as ones, and its sizes follow it if the program has set any.
fn execute(program: &Program, cpu: Cpu, arguments: &[&[u8]], result_bytes: usize, cancel: bool) -> Outcome {
    let mut options = Options::default();
    (options.cpu, options.verify, options.threads) = (cpu, true, 2);
    let code = jit(program, &options).unwrap_or_else(|error| panic!("{error} on {cpu}"));
    let guarded = |bytes| Block::guarded(bytes, 1).unwrap();
    let blocks = arguments.iter().map(|bytes| guarded(bytes.len())).collect_vec();
    let (mut host, mut result_sizes) = (Caller(guarded(result_bytes)), [-1_i64; 2]);
    let slots = blocks.iter().map(|block| Slot { data: block.data(), sizes: SIZES.as_ptr().cast_mut() }).collect_vec();
    let mut settings = Settings::default();
    (settings.cpu, settings.threads, settings.guard_pages) = (cpu, 2, true);
    // SAFETY: each block is as long as its bytes, and each test passes what its program reads and writes.
    unsafe {
        blocks.iter().zip(arguments).for_each(|(block, bytes)| block.data().copy_from(bytes.as_ptr(), bytes.len()));
        Workspace::new(settings).run(Invocation {
            entry: code.entry(),
            arena_bytes: program.arena_bytes,
            most_threads: 2,
            arguments: &slots,
            results: &[Slot { data: host.0.data(), sizes: result_sizes.as_mut_ptr() }],
            cancelled: Some(&AtomicBool::new(cancel)),
            host: &mut host,
        })?;
        let sizes = result_sizes.iter().filter(|&&size| size >= 0).flat_map(|size| size.to_ne_bytes());
        Ok(std::slice::from_raw_parts(host.0.data(), result_bytes).iter().copied().chain(sizes).collect())
    }
}

/// Lanes as they lie in memory.
pub fn encode(lanes: &[i64], storage: Storage) -> Vec<u8> {
    lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(storage.bytes() as usize)).collect()
}

/// The bits of the lanes in memory, with their signs extended.
pub fn decode(bytes: &[u8], storage: Storage) -> Vec<i64> {
    let lane = |bytes: &[u8]| {
        let (top, rest) = bytes.split_last().unwrap();
        rest.iter().rev().fold(i64::from(*top as i8), |bits, &byte| bits << 8 | i64::from(byte))
    };
    bytes.chunks(storage.bytes() as usize).map(lane).collect()
}

pub const WORDS: Storage = Storage::Plain(Kind::I64);
