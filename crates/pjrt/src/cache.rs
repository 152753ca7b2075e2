//! The code of recent programs. JAX compiles a function again whenever its Python object is new, as a closure in a
//! loop is, and the programs then differ only in their names and their locations.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Mutex};

use hlolift::{Program, ir};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::compiled::{CompileError, Compiled, Recipe};
use crate::lock;

const MOST_PROGRAMS: usize = 1024;
/// What the programs may keep alive together, in graphs, constants and scratch memory.
const MOST_BYTES: usize = 64 << 20;
/// A larger program would push out many others, each of which costs as much to compile.
const MOST_BYTES_EACH: usize = MOST_BYTES / 8;
/// About what an instruction takes here, and as machine code.
const INSTRUCTION_BYTES: usize = 256;

/// From the least recently used, with the bytes that each keeps alive.
type Entries = IndexMap<Key, (Arc<Compiled>, usize), FxBuildHasher>;

static ENTRIES: LazyLock<Mutex<Entries>> = LazyLock::new(Mutex::default);

/// All that decides what a program does. The same text always gets the same ids.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    instructions: Vec<(ir::InstructionId, ir::Op, ir::Operands, ir::Shape)>,
    computations: Vec<(ir::ComputationId, usize, ir::InstructionId)>,
    entry: ir::ComputationId,
    recipe: Recipe,
}

impl Key {
    fn new(module: &ir::Module, recipe: Recipe) -> Self {
        let instructions = module.iter().flat_map(|(_, computation)| computation.iter());
        Self {
            instructions: instructions
                .map(|(id, it)| (id, it.op.clone(), it.operands.clone(), it.shape.clone()))
                .collect(),
            computations: module.iter().map(|(id, it)| (id, it.order().len(), it.root())).collect(),
            entry: module.entry(),
            recipe,
        }
    }

    fn bytes(&self) -> usize {
        let constant = |op: &ir::Op| if let ir::Op::Constant(literal) = op { literal.bytes().len() } else { 0 };
        self.instructions.iter().map(|(_, op, ..)| INSTRUCTION_BYTES + constant(op)).sum()
    }
}

/// Compiles a program, unless one that does the same has been compiled lately.
pub fn compile(program: &Program, recipe: Recipe) -> Result<Arc<Compiled>, CompileError> {
    let key = Key::new(program.module(), recipe);
    let bytes = key.bytes();
    if bytes <= MOST_BYTES_EACH {
        let mut entries = lock(&ENTRIES);
        if let Some((position, _, (compiled, _))) = entries.get_full(&key) {
            let (compiled, last) = (compiled.clone(), entries.len() - 1);
            entries.move_index(position, last);
            return Ok(compiled);
        }
    }
    let compiled = Arc::new(Compiled::new(program.clone(), &key.recipe)?);
    let bytes = bytes + compiled.executable.scratch_bytes();
    if bytes <= MOST_BYTES_EACH {
        let mut entries = lock(&ENTRIES);
        entries.insert(key, (compiled.clone(), bytes));
        let mut total: usize = entries.values().map(|(_, bytes)| bytes).sum();
        let mut evicted = Vec::new();
        while (entries.len() > MOST_PROGRAMS || total > MOST_BYTES)
            && let Some((_, (oldest, bytes))) = entries.shift_remove_index(0)
        {
            total -= bytes;
            evicted.push(oldest);
        }
        // Freeing the code takes system calls, for which no other thread should wait.
        drop(entries);
    }
    Ok(compiled)
}

/// Lets go of all the code that no executable uses.
pub fn clear_cache() {
    let entries = std::mem::take(&mut *lock(&ENTRIES));
    drop(entries);
}

/// How many programs' code is kept.
pub fn cache_size() -> usize {
    lock(&ENTRIES).len()
}

/// A number that differs between programs, as good as always.
pub(crate) fn fingerprint(bytes: &[u8]) -> u64 {
    FxBuildHasher.hash_one(bytes)
}
