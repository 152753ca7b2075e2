//! The code of recent programs. JAX compiles a function again whenever its Python object is new, as a closure in a
//! loop is, and the programs then differ only in their names and their locations.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Mutex};

use hlolift::{Options, Profiler, Program, ir};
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

/// While there is one, programs are compiled with it and not kept.
static PROFILER: Mutex<Option<Profiler>> = Mutex::new(None);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Graph(Graph),
    /// A file, and a description of its options.
    File(Box<[u8]>, String),
}

/// All that decides what a program does. The same text always gets the same ids.
#[derive(PartialEq, Eq, Hash)]
struct Graph {
    instructions: Vec<(ir::InstructionId, ir::Op, ir::Operands, ir::Shape)>,
    computations: Vec<(ir::ComputationId, usize, ir::InstructionId)>,
    entry: ir::ComputationId,
    recipe: Recipe,
}

impl Graph {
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
    let key = Graph::new(program.module(), recipe.clone());
    cached(key.bytes(), || Key::Graph(key), |options| Compiled::of_jax(program.clone(), &recipe, options))
}

/// Compiles a file, unless the same bytes have been compiled lately. `configure` sets the options that `settings` describes.
pub fn compile_file(
    file: &[u8],
    settings: String,
    configure: impl FnOnce(Options) -> Options,
) -> hlolift::Result<Arc<Compiled>> {
    // A byte of a file makes a few of graph and of code.
    cached(
        file.len().saturating_mul(4),
        || Key::File(file.into(), settings),
        |options| Compiled::new(Program::from_bytes(file)?, &configure(options)),
    )
}

fn cached<E>(
    bytes: usize,
    key: impl FnOnce() -> Key,
    compile: impl FnOnce(Options) -> Result<Compiled, E>,
) -> Result<Arc<Compiled>, E> {
    let profiler = lock(&PROFILER).clone();
    if profiler.is_some() || bytes > MOST_BYTES_EACH {
        return compile(profiler.iter().fold(Options::new(), Options::profiler)).map(Arc::new);
    }
    let key = key();
    {
        let mut entries = lock(&ENTRIES);
        if let Some((position, _, (compiled, _))) = entries.get_full(&key) {
            let (compiled, last) = (compiled.clone(), entries.len() - 1);
            entries.move_index(position, last);
            return Ok(compiled);
        }
    }
    let compiled = Arc::new(compile(Options::new())?);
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

/// Has every program from now on compiled for one profile, and says whether none was being taken.
pub fn start_profile() -> bool {
    let mut profiler = lock(&PROFILER);
    profiler.is_none() && profiler.replace(Profiler::new()).is_none()
}

/// Ends that, and gives what it has gathered.
pub fn stop_profile() -> Option<Profiler> {
    lock(&PROFILER).take()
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
