//! The contract between generated code and the runtime.
//!
//! Generated code calls a [`Routine`] by its symbol. Except for math, a routine is
//! `extern "C" fn(context: *const Context, arguments: *const A) -> Status`, where `A` is the struct
//! that the routine names. Those structs are made of 64-bit words, so that generated code fills them
//! without knowing about padding. Strides count elements. Data is aligned only for its element type.
#![expect(missing_docs, reason = "the fields are named after the mathematics")]

use std::sync::atomic::AtomicBool;

/// How generated code or a routine ended: one of the constants in [`status`], or `status::FAILED + i`
/// for entry `i` of the program's table of failures.
pub type Status = u32;

/// The values of a [`Status`].
pub mod status {
    use super::Status;

    pub const OK: Status = 0;
    pub const CANCELLED: Status = 1;
    /// An allocation failed or passed the host's cap, or a result did not fit the host's buffer.
    pub const OUT_OF_MEMORY: Status = 2;
    /// A function of the host returned an error.
    pub const HOST_ERROR: Status = 3;
    pub const FAILED: Status = 4;
}

/// A compiled program. `arena` is aligned to 64 bytes and as long as the program asks.
pub type Entry = unsafe extern "C" fn(context: *const Context, arena: *mut u8) -> Status;

/// One task of a [`Parallel`] loop. `scratch` is aligned to 64 bytes, and private to the running thread.
pub type Task = unsafe extern "C" fn(context: *const Context, arena: *mut u8, task: i64, scratch: *mut u8);

/// A row-major array that crosses the boundary.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Slot {
    /// Generated code reads this for arguments and static results, and gets a dynamic result's
    /// memory from [`Routine::ReserveResult`].
    pub data: *mut u8,
    /// One size for each axis. Generated code reads those of dynamic arguments (which the host has
    /// checked against bounds and names), and writes all those of a dynamic result.
    pub sizes: *mut i64,
}

/// The part of a call's state that generated code reads. The runtime keeps the rest behind it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Context {
    /// The flattened arguments. They are never written, and may overlap each other.
    pub arguments: *const Slot,
    /// The flattened results. They overlap nothing.
    pub results: *const Slot,
    /// Never null. Loops poll it, and return [`status::CANCELLED`] once it is set.
    pub cancelled: *const AtomicBool,
    /// Room for [`FAILURE_VALUES`] numbers, which a failed check fills for its message.
    pub failure: *mut i64,
}

/// The most numbers that the message of a failed check can hold.
pub const FAILURE_VALUES: usize = 32;

/// The element type of a call that takes more than one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Number {
    F32,
    F64,
    C64,
    C128,
}

/// A function of real numbers. `Atan2`, `Hypot`, `Pow` and `Rem` take two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Math {
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan2,
    Atanh,
    Cbrt,
    Cos,
    Cosh,
    Digamma,
    Erf,
    Exp,
    Exp2,
    Expm1,
    Hypot,
    Lgamma,
    Log,
    Log1p,
    Log2,
    Logistic,
    Pow,
    /// C's `fmod`.
    Rem,
    Rsqrt,
    Sin,
    Sinh,
    Tan,
    Tanh,
}

/// A function of complex numbers. `Atan2`, `Div` and `Pow` take two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum ComplexMath {
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan2,
    Atanh,
    Cbrt,
    Cos,
    Cosh,
    Div,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log1p,
    Log2,
    Logistic,
    Pow,
    Rsqrt,
    Sign,
    Sin,
    Sinh,
    Sqrt,
    Tan,
    Tanh,
}

/// The LAPACK routines, which take [`Matrices`]. Flags are listed from bit 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Lapack {
    Getrf,
    /// Flags: lower. The other triangle is copied from the operand.
    Potrf,
    /// HLO's `cholesky`: `a` to its factor, with zeros in the other triangle, or NaN if there is none. Flags: lower.
    Cholesky,
    /// Flags: left side, lower, unit diagonal, transpose, conjugate.
    Trsm,
    Geqrf,
    Orgqr,
    /// Flags: left, transpose.
    Ormqr,
    /// Flags: lower, vectors.
    Syevd,
    /// Flags: vectors.
    Gesdd,
    /// Flags: left, right.
    Geev,
    Gtsv,
    GtsvPerturbed,
    Geqp3,
    Gehrd,
    /// Flags: lower.
    Sytrd,
    /// Flags: vectors.
    Gees,
}

/// Everything that generated code can call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// `extern "C" fn(x: T[, y: T]) -> T`, for `f32` or `f64`. With `fma` it may use AVX2 and FMA on x86-64.
    Scalar { function: Math, number: Number, fma: bool },
    /// `extern "C" fn(a: T, b: T, c: T) -> T`, for `f32` or `f64`: `a * b + c`, rounded once.
    Fma(Number),
    /// `extern "C" fn(values: *mut f64)`: reads one or two `(re, im)` pairs, and writes the result over the first.
    Complex(ComplexMath),
    /// Takes [`Parallel`].
    Parallel,
    /// Takes [`Reserve`], for a slot of the workspace.
    Reserve,
    /// Takes [`Reserve`], for a result.
    ReserveResult,
    /// `extern "C" fn(to: *mut u8, from: *const u8, bytes: i64)`, between disjoint ranges.
    Copy,
    /// `extern "C" fn(state: *mut u8, delta: i64)`: writes a counter of the process as two words, and adds to it.
    RandomState,
    /// `extern "C" fn(kernel: i64, elements: i64)`: says that a kernel runs from here on, and how many elements it starts on.
    Mark,
    /// Takes [`Product`]; `f32` or `f64`.
    Product(Number),
    /// Takes [`Product`], of 8-bit integers to `i32`.
    ByteProduct { are_signed: [bool; 2] },
    /// Takes [`Convolution`]; `f32` or `f64`.
    Convolution(Number),
    /// Takes [`Order`], with `u32` keys.
    Order32,
    /// Takes [`Order`], with `u64` keys.
    Order64,
    /// Takes [`Fft`]; the number is the complex type.
    Fft(Number),
    /// Takes [`Matrices`].
    Lapack(Lapack, Number),
    /// Takes [`HostCall`].
    Host,
}

/// Runs `task` for each number below `tasks`, in any order and on any threads.
///
/// If a routine fails inside a task, the task may go on, and the loop returns that routine's status.
#[repr(C)]
pub struct Parallel {
    pub task: Task,
    pub arena: *mut u8,
    pub tasks: i64,
    pub scratch_bytes: i64,
}

/// Finds memory for a buffer of dynamic size. Within a call, a slot of the workspace that is large enough keeps its
/// address and its contents; one that grows loses both.
#[repr(C)]
pub struct Reserve {
    pub slot: i64,
    pub bytes: i64,
    /// Set by the routine.
    pub data: *mut u8,
}

/// A strided matrix, or a batch of them. A stride may be 0 or negative in an operand.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Strided {
    pub data: *mut u8,
    pub batch_stride: i64,
    pub row_stride: i64,
    pub column_stride: i64,
}

/// `out[b] = lhs[b] * rhs[b]`, of `[rows, depth]` and `[depth, columns]`. Any size may be 0.
///
/// The column stride of `out` is 1. Inside a [`Task`] it runs on the calling thread.
#[repr(C)]
pub struct Product {
    pub batch: i64,
    pub rows: i64,
    pub columns: i64,
    pub depth: i64,
    pub out: Strided,
    pub lhs: Strided,
    pub rhs: Strided,
}

/// HLO's `convolution` of up to three spatial axes; unused axes come first and have sizes of 1.
///
/// Features and batches are totals over all groups. A reversed window has a negative kernel stride.
#[repr(C)]
pub struct Convolution {
    pub input: *const u8,
    pub kernel: *const u8,
    pub output: *mut u8,
    pub input_batch: i64,
    pub input_features: i64,
    pub output_features: i64,
    pub feature_groups: i64,
    pub batch_groups: i64,
    pub input_batch_stride: i64,
    pub input_feature_stride: i64,
    pub kernel_input_stride: i64,
    pub kernel_output_stride: i64,
    pub output_batch_stride: i64,
    pub output_feature_stride: i64,
    pub axes: [ConvolutionAxis; 3],
}

/// One spatial axis of a [`Convolution`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ConvolutionAxis {
    pub input_size: i64,
    pub kernel_size: i64,
    pub output_size: i64,
    pub input_stride: i64,
    pub kernel_stride: i64,
    pub output_stride: i64,
    pub window_stride: i64,
    /// The padding before, which may be negative.
    pub padding: i64,
    pub base_dilation: i64,
    pub window_dilation: i64,
}

/// For each row of `count` unsigned keys, writes the positions of the `keep` smallest, in ascending
/// order of key and then of position. Both arrays are dense; the keys may be overwritten.
#[repr(C)]
pub struct Order {
    pub rows: i64,
    pub count: i64,
    pub keep: i64,
    pub keys: *mut u8,
    pub positions: *mut i32,
}

/// HLO's `fft` over the last `rank` axes of dense arrays.
#[repr(C)]
pub struct Fft {
    pub input: *const u8,
    pub output: *mut u8,
    pub batch: i64,
    pub inverse: i64,
    /// Whether the input of a forward transform, or the output of an inverse one, is real.
    pub real: i64,
    pub rank: i64,
    /// The first `rank` are the `fft_length`.
    pub lengths: [i64; 3],
}

/// A batch of dense row-major matrices; a vector is one column, and a scalar one row of one column.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matrix {
    pub data: *mut u8,
    pub rows: i64,
    pub columns: i64,
}

/// The operands of a LAPACK call and then its results, in JAX's order. Operands are not written.
#[repr(C)]
pub struct Matrices {
    pub batch: i64,
    pub flags: i64,
    /// As many as the routine has; the rest are not initialised, and must not be read.
    pub arrays: [std::mem::MaybeUninit<Matrix>; 9],
}

/// Calls entry `index` of the program's table of host calls, whose shapes are static.
#[repr(C)]
pub struct HostCall {
    pub index: i64,
    /// Followed in memory by the data of each flattened operand, and then of each flattened result.
    pub arrays: [*mut u8; 0],
}
