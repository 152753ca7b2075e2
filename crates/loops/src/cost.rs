//! The cost model: every number that trades one strategy against another. None of them decides whether a result is right.
//!
//! An *operation* is one lane of plain arithmetic, or one load or store. An *instruction* is one of the machine's.
//! The values were found by timing the programs of `docs/performance.md` on x86-64 with AVX2, on each side of a value.

use hlolift_ir::{BinaryOp, ElementType, Op, UnaryOp};

use hlolift_runtime::abi::Math;

use crate::Target;
use crate::plan::math_of;

// What only the call decides.

/// The size of a dynamic axis.
pub(crate) const TYPICAL_SIZE: usize = 256;
/// The trips of a `while`.
pub(crate) const TYPICAL_TRIPS: f64 = 100.0;
/// The iterations of a loop of the IR, which mostly takes a vector at a time.
pub const TYPICAL_ITERATIONS: f64 = 64.0;

// Operations.

/// A load or a store that vectors make one lane at a time, for each element.
pub(crate) const BY_LANE: f64 = 2.0;
/// The instructions that sort out the lanes of such a vector, or of one whose places are a short stride apart.
pub(crate) const SHUFFLE: f64 = 3.0;
/// Combining the lanes of an inner loop, for each index of the outer one.
pub(crate) const GATHERING: f64 = 6.0;
/// A call of the runtime for one complex number.
pub(crate) const COMPLEX_CALL: f64 = 20.0;
/// The formula of a complex quotient or exponential.
pub(crate) const COMPLEX_FORMULA: f64 = 48.0;
/// One element of the updates of a scatter.
pub(crate) const SCATTER: f64 = 6.0;
/// The most operations for which scalar code computes an index or an update of a scatter as it goes.
pub(crate) const SCATTERED_FORMULA: f64 = 1.0;
/// An iteration until some numbers converge, for each of them.
pub(crate) const ITERATION: f64 = 40.0;
/// Code that is not looked into, such as a reducer with a loop in it.
pub(crate) const OPAQUE: f64 = 1e3;

/// An elementwise op on operands of the given type.
pub(crate) fn operation(op: &Op, element: ElementType) -> f64 {
    let cost = match op {
        Op::Binary(BinaryOp::Divide | BinaryOp::Remainder) if element.is_integer() => 12.0,
        Op::Binary(BinaryOp::Divide) | Op::Unary(UnaryOp::Sqrt | UnaryOp::Rsqrt) => 4.0,
        _ if math_of(op).is_some() => 8.0,
        _ => 1.0,
    };
    match element {
        _ if element.is_float() && element.bits() < 32 && *op != Op::Convert => cost + 5.0,
        ElementType::C64 | ElementType::C128 => cost * 4.0,
        _ => cost,
    }
}

/// What the kernel of a function adds to that, in line.
pub(crate) fn expansion(function: Math) -> f64 {
    match function {
        Math::Pow | Math::Lgamma | Math::Digamma | Math::Cbrt => 56.0,
        Math::Sin | Math::Cos | Math::Erf | Math::Atan2 => 32.0,
        _ => 16.0,
    }
}

/// The registers that a kernel takes beside those of its operands.
pub(crate) const MATH_REGISTERS: usize = 2;

/// Whether the functions of an array with so many elements repay going in line, in code that runs `frequency` times.
pub(crate) fn expands_math(elements: f64, frequency: f64) -> bool {
    elements >= 4.0 && elements * frequency >= 32.0
}

/// The longest step between lanes for which all that lies between them is loaded.
pub(crate) const SHORT_STRIDE: i64 = 4;
/// The same for lanes of one or two bytes, which cost more to load one by one.
pub(crate) const SMALL_STRIDE: i64 = 8;

/// A load or a store in a vector loop, for each element, if its places are `stride` apart, each in a group of places.
pub(crate) fn access(stride: Option<i64>, group: i64, is_store: bool, lanes: f64) -> f64 {
    match (stride, is_store) {
        (Some(0), false) => 0.5 / lanes,
        (Some(1), _) => 1.0 / lanes,
        (Some(-1), false) => 2.0 / lanes,
        (Some(stride), _) if stride == group => 4.0 / lanes,
        (Some(stride @ 2..=SHORT_STRIDE), false) => 1.5 * stride as f64 / lanes,
        _ => BY_LANE,
    }
}

// Fusion.

/// The most operations that are worth repeating to save a store.
pub(crate) const CHEAP: f64 = 5.0;
/// The most terms of a fold that is fused into its users.
pub(crate) const SHORT_FOLD: f64 = 32.0;
/// The most elements of an array that is moved through registers.
pub(crate) const SMALL: i64 = 16;
/// The most elements of an update that is finished before it is written.
pub(crate) const FUSED_UPDATE: f64 = 64.0;
/// The elements from which it pays not to copy an array after each trip of a loop.
pub(crate) const COSTLY_COPY: f64 = 256.0;
/// The most elements of a row that is computed whole, with lanes across the rows; and the fewest rows for that.
pub(crate) const SHORT_ROWS: (i64, f64) = (16, 16.0);
/// The most operations of such a row.
pub(crate) const LARGEST_ROW: f64 = 1024.0;
/// The most taps of a window that is written whole, by vectors.
pub(crate) const FEW_TAPS: i64 = 16;

// From where a call of the runtime is faster than a loop in line.

/// The multiplications of a matrix product.
pub(crate) const LIBRARY_PRODUCT: f64 = 1024.0;
/// The most elements that the smaller factor of a product in line has, however large the other is.
pub(crate) const THIN_PRODUCT: f64 = 16.0;
/// How often a product of bytes must use each element, on average, to repay packing them.
pub(crate) const BYTE_REUSE: f64 = 4.0;
/// The multiplications of a convolution.
pub(crate) const LIBRARY_CONVOLUTION: f64 = 4096.0;

/// The most operations of a factor or a solve that goes in line to keep LAPACK out of an object.
pub(crate) const LINKED_PROBLEM: f64 = 4096.0;

/// Whether a factor or a solve of so many operations repays going in line, for a batch in code that runs `frequency` times.
pub(crate) fn is_small_problem(operations: f64, batch: f64, frequency: f64) -> bool {
    operations <= if batch >= 256.0 { 512.0 } else { 128.0 } && batch * frequency >= 32.0
}

// Tiles.

/// The most elements that a stage may force a tile to have, by joining a group.
pub(crate) const LARGEST_TILE: f64 = 131072.0;
/// The rows that a reduction down columns reads side by side.
pub(crate) const STREAMS: i64 = 8;
/// The most bytes of scratch memory that a tile of dynamic size takes as static memory.
pub(crate) const STATIC_SCRATCH: i64 = 1 << 16;

impl Target {
    /// The elements from which an array no longer stays in the cache as it is.
    pub(crate) fn large_array(&self) -> f64 {
        (self.cache_bytes / size_of::<f32>()) as f64
    }

    /// The bytes of one array's tile: a few of them fit the cache.
    pub(crate) fn tile_bytes(&self) -> usize {
        self.cache_bytes / 4
    }

    /// The elements of a cache line. As many rows of a transpose use up the lines that one of them touches.
    pub(crate) fn line_elements(&self) -> i64 {
        (self.line_bytes / size_of::<f32>()) as i64
    }

    /// The elements from which a row spans several cache lines.
    pub(crate) fn long_row(&self) -> f64 {
        4.0 * self.line_elements() as f64
    }

    /// The most tasks that a loop is cut into.
    pub(crate) fn most_tasks(&self) -> i64 {
        self.cores * TASKS_PER_CORE
    }

    /// The registers that are left beside those for constants.
    pub(crate) fn free_registers(&self) -> f64 {
        f64::from(self.registers - 2)
    }
}

// Threads.

/// The operations that make a task.
pub(crate) const TASK_WORK: f64 = 40_000.0;
/// Tasks come in multiples of this, which threads share evenly. Work for fewer stays on one thread.
pub(crate) const FEWEST_TASKS: i64 = 8;
/// The most tasks for each core. With several, one that is slow or late holds up the others less.
pub(crate) const TASKS_PER_CORE: i64 = 4;
/// The most sets of partial results that a reduction keeps, and the fewest terms that each should have.
pub(crate) const MOST_PARTIALS: i64 = 16;
/// The most trips in all of a loop that does not look for a cancellation.
pub(crate) const BRIEF: f64 = 4096.0;

// Copies of a body.

/// The indices below which a static nest is unrolled without a look at its body.
pub(crate) const TINY: f64 = 4.0;
/// The share of its cost that a choice must be below to displace a simpler one.
pub(crate) const MARGIN: f64 = 0.95;
/// The most operations that unrolling gives the inside of a loop.
pub(crate) const LARGEST_UNROLLED_BODY: f64 = 128.0;
/// The most copies of its body that a level inside a loop is unrolled to.
pub(crate) const MOST_COPIES: f64 = 16.0;
/// The most registers that a vector spans.
pub(crate) const MOST_INTERLEAVED: f64 = 4.0;
/// The most places at which a static level is split.
pub(crate) const MOST_SPLITS: usize = 8;
/// The most operations that splitting the borders of a nest may make.
pub(crate) const LARGEST_SPLIT_NEST: f64 = 1024.0;
/// The most operations of a body that is copied for the sake of a few indices at the end of a level.
pub(crate) const HEAVY: f64 = 48.0;
/// The fewest indices, and the most operations of the body, for which rows share the loads of a transpose.
pub(crate) const TRANSPOSING: (f64, f64) = (1024.0, 64.0);

/// The operations that unrolled code is worth if it runs `frequency` times, in a computation of so many instructions.
pub(crate) fn unrolling_budget(frequency: f64, instructions: usize) -> f64 {
    let worth: f64 = match frequency {
        ..8.0 => 24.0,
        ..512.0 => 96.0,
        _ => 600.0,
    };
    worth.min((40_000.0 / instructions as f64).max(24.0))
}

/// The operations that an interleaved body is worth if it runs `frequency` times.
pub(crate) fn interleaving_budget(frequency: f64) -> f64 {
    match frequency {
        ..2048.0 => 96.0,
        ..32768.0 => 400.0,
        _ => 1200.0,
    }
}

// Functions, in instructions.

/// A call, without its arguments.
pub(crate) const CALL: usize = 6;
/// The largest loop that becomes one hot function.
pub(crate) const HOT_SIZE: usize = 4000;
/// A loop is hot if it runs each of its instructions this often, on average.
pub(crate) const HOT_REPEATS: f64 = 8.0;
/// The largest hot program that stays whole.
pub(crate) const WHOLE_SIZE: usize = 300;
/// The pieces of a long block.
pub(crate) const PIECE_SIZE: usize = 2000;
/// A smaller piece than this stays where it is.
pub(crate) const LEAST_PIECE_SIZE: usize = 200;

/// The fewest operations that a profile times apart inside a loop. Reading the clock takes as long as some hundreds.
pub(crate) const LEAST_KERNEL: f64 = 2000.0;

// Code generation.

/// The instructions of cold code that repay starting a thread to compile them.
pub const INSTRUCTIONS_PER_THREAD: usize = 600;
/// How many times as long an instruction of hot code takes to compile.
pub const HOT_COMPILE_TIME: usize = 3;
/// The most bytes that are copied in line.
pub const INLINE_COPY_BYTES: i64 = 256;
