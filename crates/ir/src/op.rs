//! The operations. Each variant holds the attributes that decide its result, and nothing else.

use std::sync::Arc;

use crate::attributes::*;
use crate::{Axes, ComputationId, Literal};

/// An elementwise operation of one operand. It prints and parses as its opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are HLO's own names")]
pub enum UnaryOp {
    Abs,
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atanh,
    Cbrt,
    Ceil,
    Cosh,
    Cosine,
    CountLeadingZeros,
    /// The derivative of [`Self::Lgamma`]. XLA has it only as a custom call.
    Digamma,
    Erf,
    Exp2,
    Exponential,
    ExponentialMinusOne,
    Floor,
    Imag,
    IsFinite,
    /// The logarithm of the gamma function's magnitude. XLA has it only as a custom call.
    Lgamma,
    Log,
    Log2,
    LogPlusOne,
    Logistic,
    Negate,
    Not,
    Popcnt,
    Real,
    RoundNearestAfz,
    RoundNearestEven,
    Rsqrt,
    Sign,
    Sine,
    Sinh,
    Sqrt,
    Tan,
    Tanh,
}

/// An elementwise operation of two operands. It prints and parses as its opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are HLO's own names")]
pub enum BinaryOp {
    Add,
    And,
    Atan2,
    Complex,
    Divide,
    Maximum,
    Minimum,
    /// The high half of the product of integers.
    Mulhi,
    Multiply,
    Or,
    Power,
    Remainder,
    ShiftLeft,
    ShiftRightArithmetic,
    ShiftRightLogical,
    Subtract,
    Xor,
}

/// What an instruction computes. Operands are in XLA's order.
///
/// What only the result shape says (the sizes of a `reshape`, the type of a `convert`) is not
/// repeated here. [`Op::is_core`] tells the ops that are left once the passes have run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants and fields are HLO's own names")]
pub enum Op {
    // Sources.
    Parameter(usize),
    Constant(Literal),
    Iota {
        dimension: usize,
    },

    // Elementwise.
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare {
        direction: Direction,
        total_order: bool,
    },
    Select,
    Clamp,
    /// `a * b + c`, rounded once.
    Fma,
    Convert,
    /// A float to an integer. It rounds away from zero where the second operand, as a fraction of its type's range,
    /// is less than the float's fraction.
    StochasticConvert,
    BitcastConvert,
    ReducePrecision {
        exponent_bits: u32,
        mantissa_bits: u32,
    },
    Map {
        to_apply: ComputationId,
    },

    // Movement.
    Broadcast {
        dimensions: Axes,
    },
    Reshape,
    Transpose {
        permutation: Axes,
    },
    Reverse {
        dimensions: Axes,
    },
    Slice(Arc<[SliceAxis]>),
    Pad(Arc<[PadAxis]>),
    Concatenate {
        dimension: usize,
    },
    DynamicSlice {
        sizes: Axes,
    },
    DynamicUpdateSlice,
    Gather(Arc<Gather>),
    Scatter {
        dimensions: Arc<Indexing>,
        to_apply: ComputationId,
    },
    Copy,
    /// The same bytes under another shape. Each layout lists axes from minor to major.
    Bitcast {
        operand_layout: Arc<[usize]>,
        result_layout: Arc<[usize]>,
    },

    // Reductions and windows.
    Reduce {
        dimensions: Axes,
        to_apply: ComputationId,
    },
    ReduceWindow {
        window: Window,
        to_apply: ComputationId,
    },
    SelectAndScatter {
        window: Window,
        select: ComputationId,
        scatter: ComputationId,
    },
    Sort {
        dimension: usize,
        is_stable: bool,
        to_apply: ComputationId,
    },
    TopK {
        k: usize,
        largest: bool,
    },
    Scan {
        dimension: usize,
        num_carries: usize,
        is_reverse: bool,
        to_apply: ComputationId,
    },

    // Linear algebra and other library work.
    Dot(Arc<DotDimensions>),
    RaggedDot(Arc<RaggedDot>),
    /// A `dot` of its first two operands, once each block of them is multiplied by an element of the other two.
    ScaledDot(Arc<DotDimensions>),
    Convolution(Arc<Convolution>),
    Fft {
        kind: FftKind,
        length: Axes,
    },
    Cholesky {
        lower: bool,
    },
    TriangularSolve(TriangularSolve),
    BatchNorm {
        kind: BatchNormKind,
        epsilon: Epsilon,
        feature_index: usize,
    },
    RngBitGenerator(RngAlgorithm),
    /// Gives a counter of the process, as its low and high words, and adds to it.
    RngGetAndUpdateState {
        delta: u64,
    },
    CustomCall(Arc<CustomCall>),

    // Structure and control flow.
    Tuple,
    GetTupleElement(usize),
    /// `call`, and `fusion`, which means the same.
    Call(ComputationId),
    While {
        condition: ComputationId,
        body: ComputationId,
    },
    /// With a `pred` selector, branch 0 is the true one.
    Conditional(Arc<[ComputationId]>),
    OptBarrier,
    AfterAll,
    AddDependency,
    Collective(Collective),

    // Dynamic sizes.
    GetDimensionSize {
        dimension: usize,
    },
    SetDimensionSize {
        dimension: usize,
    },
    DynamicReshape,
    DynamicBroadcast {
        dimensions: Axes,
    },
    DynamicIota {
        dimension: usize,
    },
    RealDynamicSlice,
    DynamicPad,
    /// The window's own padding is zero; the third operand gives it.
    DynamicConvolution(Arc<Convolution>),
    DynamicReduceWindow {
        base_dilations: Arc<[usize]>,
        window_dilations: Arc<[usize]>,
        to_apply: ComputationId,
    },
    DynamicSelectAndScatter {
        select: ComputationId,
        scatter: ComputationId,
    },

    // Tiles, grids and gradients.
    Tile {
        reps: Axes,
    },
    TileGrad {
        reps: Axes,
    },
    Meshgrid(GridIndexing),
    MeshgridGrad(GridIndexing),
    BroadcastGrad,
    ConvolutionInputGrad(Arc<Convolution>),
    ConvolutionKernelGrad(Arc<Convolution>),
}

impl Op {
    /// Whether the back end lowers this op itself. The passes rewrite every other op as core ops.
    ///
    /// In a lowered module, moreover, no window has `pad=same` or `pad=valid`, and the operands of an
    /// elementwise op have the result's sizes, except that any of them may be a scalar.
    pub fn is_core(&self) -> bool {
        !matches!(
            self,
            Self::Map { .. }
                | Self::Copy
                | Self::Bitcast { .. }
                | Self::Scan { .. }
                | Self::RaggedDot(_)
                | Self::ScaledDot(_)
                | Self::BatchNorm { .. }
                | Self::RngBitGenerator(_)
                | Self::Call(_)
                | Self::OptBarrier
                | Self::AddDependency
                | Self::Collective(_)
                | Self::Tile { .. }
                | Self::TileGrad { .. }
                | Self::Meshgrid(_)
                | Self::MeshgridGrad(_)
                | Self::BroadcastGrad
                | Self::ConvolutionInputGrad(_)
                | Self::ConvolutionKernelGrad(_)
        )
    }
}
