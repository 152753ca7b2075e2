//! The structured attributes of ops.
#![expect(missing_docs, reason = "the variants and fields are HLO's own names")]

use std::sync::Arc;

use crate::{Axes, ComputationId};

/// The relation that `compare` tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Direction {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Direction {
    /// The relation that holds once the operands change places.
    #[must_use]
    pub const fn swapped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            symmetric => symmetric,
        }
    }
}

/// One axis of a `slice`: `[start:limit:stride]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SliceAxis {
    pub start: usize,
    pub limit: usize,
    pub stride: usize,
}

/// One axis of a `pad`: `low_high_interior`. Negative edges crop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PadAxis {
    pub low: i64,
    pub high: i64,
    pub interior: usize,
}

/// How a `gather` or a `scatter` pairs its indices and windows with the operand. The two mirror each
/// other; each field gives the attribute of `gather`, then that of `scatter`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Indexing {
    /// `offset_dims`, `update_window_dims`.
    pub window_dims: Axes,
    /// `collapsed_slice_dims`, `inserted_window_dims`.
    pub collapsed_dims: Axes,
    /// `start_index_map`, `scatter_dims_to_operand_dims`.
    pub index_map: Axes,
    /// `operand_batching_dims`, `input_batching_dims`.
    pub operand_batching_dims: Axes,
    /// `start_indices_batching_dims`, `scatter_indices_batching_dims`.
    pub indices_batching_dims: Axes,
    pub index_vector_dim: usize,
}

/// The attributes of `gather`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gather {
    pub dimensions: Indexing,
    pub slice_sizes: Axes,
}

/// A sliding window.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub axes: Arc<[WindowAxis]>,
    pub padding: Padding,
}

/// One axis of a [`Window`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowAxis {
    pub size: usize,
    pub stride: usize,
    /// The padding before; 0 unless the window's padding is [`Padding::Explicit`].
    pub low: i64,
    /// The padding after; 0 unless the window's padding is [`Padding::Explicit`].
    pub high: i64,
    /// `lhs_dilate`.
    pub base_dilation: usize,
    /// `rhs_dilate`.
    pub window_dilation: usize,
    /// `rhs_reversal`.
    pub reversed: bool,
}

/// Where a window's padding comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Padding {
    Explicit,
    Same,
    Valid,
}

/// The attributes of `dot`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DotDimensions {
    pub lhs_batch: Axes,
    pub lhs_contracting: Axes,
    pub rhs_batch: Axes,
    pub rhs_contracting: Axes,
}

/// The attributes of `ragged-dot`. Its third operand cuts one axis of the first into consecutive groups.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RaggedDot {
    pub dot: DotDimensions,
    /// The axis that is cut. If it is contracted, each group has a sum of its own, along a new first axis of the result.
    /// If it is a batch axis, the groups change nothing.
    pub lhs_ragged: usize,
    /// If the ragged axis is neither, the axis along which each group has a second factor of its own.
    pub rhs_group: Option<usize>,
}

impl RaggedDot {
    /// Whether the ragged axis is contracted.
    pub fn is_contracting(&self) -> bool {
        self.dot.lhs_contracting.contains(&self.lhs_ragged)
    }

    /// The axes of the first operand along which the groups differ, if their sizes are an array of this rank: the
    /// batch axes, and those of the ragged axis's kind that come before it.
    pub fn outer_axes(&self, rank_of_sizes: usize) -> Axes {
        let DotDimensions { lhs_batch, lhs_contracting, .. } = &self.dot;
        let free = (0..=self.lhs_ragged).filter(|axis| !lhs_batch.contains(axis) && !lhs_contracting.contains(axis));
        let kind: Axes = if self.is_contracting() { lhs_contracting.clone() } else { free.collect() };
        let axes = lhs_batch.iter().copied().chain(kind).take_while(|&axis| axis != self.lhs_ragged);
        axes.filter(|_| rank_of_sizes > 1).collect()
    }
}

/// The attributes of `convolution`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    /// One axis for each spatial axis.
    pub window: Window,
    pub input: ImageAxes,
    pub kernel: KernelAxes,
    pub output: ImageAxes,
    pub feature_group_count: usize,
    pub batch_group_count: usize,
}

/// The roles of the axes of a convolution's input or output: `b01f`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageAxes {
    pub batch: usize,
    pub feature: usize,
    pub spatial: Axes,
}

/// The roles of the axes of a convolution's kernel: `01io`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KernelAxes {
    pub input_feature: usize,
    pub output_feature: usize,
    pub spatial: Axes,
}

/// The `fft_type` of an `fft`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
pub enum FftKind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}

/// The attributes of `triangular-solve`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TriangularSolve {
    pub left_side: bool,
    pub lower: bool,
    pub unit_diagonal: bool,
    pub transpose_a: Transposition,
}

/// How a matrix is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Transposition {
    NoTranspose,
    Transpose,
    Adjoint,
}

/// Which of the three `batch-norm-*` ops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BatchNormKind {
    Training,
    Inference,
    Grad,
}

/// The `epsilon` of a batch norm: the bits of an `f32`, so that ops can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Epsilon(pub u32);

/// The `algorithm` of `rng-bit-generator`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum RngAlgorithm {
    #[strum(serialize = "rng_default")]
    Default,
    #[strum(serialize = "rng_three_fry")]
    ThreeFry,
    #[strum(serialize = "rng_philox")]
    Philox,
}

/// An op that talks to other replicas, of which there are none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Collective {
    AllReduce {
        to_apply: ComputationId,
    },
    ReduceScatter {
        dimension: usize,
        to_apply: ComputationId,
    },
    AllGather {
        dimension: usize,
    },
    AllToAll {
        dimension: Option<usize>,
    },
    /// `source_target_pairs` is `{{0,0}}`, or empty, which gives zeros.
    Permute {
        to_self: bool,
    },
    Broadcast,
    ReplicaId,
    PartitionId,
}

/// The attributes of `custom-call`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CustomCall {
    /// The `custom_call_target` as written.
    pub name: Arc<str>,
    /// What that name and the configuration mean.
    pub target: Target,
    /// The `backend_config` as written, quotes or braces included; empty if there is none.
    pub config: Arc<str>,
    pub has_side_effect: bool,
}

impl CustomCall {
    /// A call with the given attributes.
    pub fn new(name: Arc<str>, target: Target, config: Arc<str>, has_side_effect: bool) -> Self {
        Self { name, target, config, has_side_effect }
    }
}

/// What a `custom-call` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// A sharding annotation. The passes remove it.
    Identity,
    /// A callback into the Python process that exported the program: an error if it is reached.
    PythonCallback,
    Lapack(Lapack),
    /// Refuses the call unless its first operand is true. The others are integers for its message.
    Assertion,
    /// An array of its operand's shape, whose elements may be anything. No result may depend on one of them.
    Scratch,
    /// A function that the host must register.
    Host,
}

/// A LAPACK routine as JAX calls it. Operands and results are logical arrays whose leading axes are a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lapack {
    /// `a` to `(lu, pivots, info)`.
    Getrf,
    /// `a` to `(factor, info)`.
    Potrf { lower: bool },
    /// `(a, b)` to `x`.
    Trsm(TriangularSolve),
    /// `a` to `(reflectors, tau)`.
    Geqrf,
    /// `(reflectors, tau)` to `q`; `ungqr` too.
    Orgqr,
    /// `(reflectors, tau, c)` to a product with `q`; `unmqr` too.
    Ormqr { left: bool, transpose: bool },
    /// `a` to `(vectors, values, info)`; `heevd` too.
    Syevd { lower: bool, vectors: bool },
    /// `a` to `(a, s, u, vt, info)`. The vectors are square if `full`. `gesvd` too.
    Gesdd { vectors: bool, full: bool },
    /// Real `a` to `(re, im, left, right, info)`; complex `a` to `(values, left, right, info)`.
    Geev { left: bool, right: bool },
    /// `(lower, diagonal, upper, b)` to `(lower, diagonal, upper, x, info)`.
    Gtsv,
    /// `(lower, diagonal, upper, b)` to `x`, even if the matrix is singular.
    GtsvPerturbed,
    /// `(a, leading)` to `(reflectors, order, tau)`.
    Geqp3,
    /// `a` to `(reflectors, tau, info)`, over all the rows.
    Gehrd,
    /// `a` to `(reflectors, diagonal, subdiagonal, tau, info)`; `hetrd` too.
    Sytrd { lower: bool },
    /// Real `a` to `(t, z, re, im, selected, info)`; complex `a` to `(t, z, values, selected, info)`. None is selected.
    Gees { vectors: bool },
}

/// The `indexing` of a `meshgrid`: `xy` swaps the first two axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum GridIndexing {
    Ij,
    Xy,
}
