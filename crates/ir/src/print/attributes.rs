//! The `, key=value` pairs that follow an instruction's operands.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::{Printer, braces, custom_call};
use crate::{
    Collective, ComputationId, Convolution, DotDimensions, ElementType, GridIndexing, Indexing, Instruction, Op,
    PadAxis, Padding, SliceAxis, TriangularSolve, Window, WindowAxis,
};

/// Writes `, key=value` for each pair, but for those whose `if` is false.
macro_rules! attributes {
    ($f:ident, $($key:tt = $value:expr $(, if $condition:expr)?);* $(;)?) => {{
        $(if true $(&& $condition)? {
            write!($f, ", {}={}", $key, $value)?;
        })*
        Ok(())
    }};
}

impl Printer<'_> {
    pub(super) fn attributes(&self, f: &mut Formatter<'_>, instruction: &Instruction) -> fmt::Result {
        let name = |id: &ComputationId| self.computations.of(*id);
        let first_operand = || self.computation[*instruction.operands.first()?].shape.as_array();
        match &instruction.op {
            Op::Iota { dimension } | Op::DynamicIota { dimension } => attributes!(f, "iota_dimension" = dimension),
            Op::Unary(_) => custom_call::target_for(&instruction.op).map_or(Ok(()), |target| {
                attributes!(f, "custom_call_target" = format_args!("\"{target}\""); "api_version" = "API_VERSION_TYPED_FFI")
            }),
            Op::Compare { direction, total_order } => {
                attributes!(f, "direction" = direction; "type" = "TOTALORDER", if *total_order)
            }
            Op::ReducePrecision { exponent_bits, mantissa_bits } => {
                attributes!(f, "exponent_bits" = exponent_bits; "mantissa_bits" = mantissa_bits)
            }
            Op::Map { to_apply } => {
                let rank = first_operand().map_or(0, |array| array.rank());
                attributes!(f, "dimensions" = braces(0..rank); "to_apply" = name(to_apply))
            }

            Op::Broadcast { dimensions }
            | Op::DynamicBroadcast { dimensions }
            | Op::Transpose { permutation: dimensions }
            | Op::Reverse { dimensions } => attributes!(f, "dimensions" = braces(dimensions)),
            Op::Concatenate { dimension } | Op::GetDimensionSize { dimension } | Op::SetDimensionSize { dimension } => {
                attributes!(f, "dimensions" = braces([dimension]))
            }
            Op::Slice(axes) => write!(f, ", slice={{{}}}", axes.iter().format(", ")),
            Op::Pad(axes) => attributes!(f, "padding" = padding(axes), if !axes.is_empty()),
            Op::DynamicSlice { sizes } => attributes!(f, "dynamic_slice_sizes" = braces(sizes)),
            Op::Gather(gather) => {
                indexing(f, &gather.dimensions, GATHER_KEYS)?;
                attributes!(f, "slice_sizes" = braces(&gather.slice_sizes))
            }
            Op::Scatter { dimensions, to_apply } => {
                indexing(f, dimensions, SCATTER_KEYS)?;
                attributes!(f, "to_apply" = name(to_apply))
            }
            Op::Tile { reps } | Op::TileGrad { reps } => attributes!(f, "reps" = braces(reps)),
            Op::Meshgrid(indexing) | Op::MeshgridGrad(indexing) => {
                attributes!(f, "indexing" = indexing, if *indexing != GridIndexing::Ij)
            }

            Op::Reduce { dimensions, to_apply } => {
                attributes!(f, "dimensions" = braces(dimensions); "to_apply" = name(to_apply))
            }
            Op::ReduceWindow { window, to_apply } => attributes!(f, "window" = window; "to_apply" = name(to_apply)),
            Op::SelectAndScatter { window, select, scatter } => {
                attributes!(f, "window" = window; "select" = name(select); "scatter" = name(scatter))
            }
            Op::DynamicReduceWindow { base_dilations, window_dilations, to_apply } => attributes!(f,
                "base_dilations" = braces(&**base_dilations), if base_dilations.iter().any(|&n| n != 1);
                "window_dilations" = braces(&**window_dilations), if window_dilations.iter().any(|&n| n != 1);
                "to_apply" = name(to_apply);
            ),
            Op::DynamicSelectAndScatter { select, scatter } => {
                attributes!(f, "select" = name(select); "scatter" = name(scatter))
            }
            Op::Sort { dimension, is_stable, to_apply } => attributes!(f,
                "dimensions" = braces([dimension]);
                "is_stable" = true, if *is_stable;
                "to_apply" = name(to_apply);
            ),
            Op::TopK { k, largest } => attributes!(f, "k" = k; "largest" = largest),
            Op::Scan { dimension, num_carries, is_reverse, to_apply } => attributes!(f,
                "dimensions" = braces([dimension]);
                "num_carries" = num_carries;
                "is_reverse" = true, if *is_reverse;
                "to_apply" = name(to_apply);
            ),

            Op::Dot(dimensions) | Op::ScaledDot(dimensions) => dot(f, dimensions),
            Op::RaggedDot(ragged) => {
                dot(f, &ragged.dot)?;
                attributes!(f,
                    "lhs_ragged_dims" = braces([ragged.lhs_ragged]);
                    "rhs_group_dims" = braces(ragged.rhs_group), if ragged.rhs_group.is_some();
                )
            }
            Op::Convolution(attributes)
            | Op::DynamicConvolution(attributes)
            | Op::ConvolutionInputGrad(attributes)
            | Op::ConvolutionKernelGrad(attributes) => convolution(f, attributes),
            Op::Fft { kind, length } => attributes!(f, "fft_type" = kind; "fft_length" = braces(length)),
            Op::Cholesky { lower } => attributes!(f, "lower" = true, if *lower),
            Op::TriangularSolve(TriangularSolve { left_side, lower, unit_diagonal, transpose_a }) => attributes!(f,
                "left_side" = true, if *left_side;
                "lower" = true, if *lower;
                "unit_diagonal" = true, if *unit_diagonal;
                "transpose_a" = transpose_a;
            ),
            Op::BatchNorm { epsilon, feature_index, .. } => {
                attributes!(f, "epsilon" = f32::from_bits(epsilon.0); "feature_index" = feature_index)
            }
            Op::RngBitGenerator(algorithm) => attributes!(f, "algorithm" = algorithm),
            Op::RngGetAndUpdateState { delta } => attributes!(f, "delta" = delta),
            Op::CustomCall(call) => {
                let operands = instruction.operands.iter().map(|&id| &self.computation[id].shape);
                custom_call::attributes(f, call, operands, &instruction.shape)
            }

            Op::GetTupleElement(index) => attributes!(f, "index" = index),
            Op::Call(to_apply) => attributes!(f, "to_apply" = name(to_apply)),
            Op::While { condition, body } => attributes!(f, "condition" = name(condition); "body" = name(body)),
            Op::Conditional(branches) => match (first_operand().map(|selector| selector.element), &branches[..]) {
                (Some(ElementType::Pred), [on_true, on_false]) => {
                    attributes!(f, "true_computation" = name(on_true); "false_computation" = name(on_false))
                }
                _ => write!(f, ", branch_computations={{{}}}", branches.iter().map(name).format(", ")),
            },
            Op::Collective(collective) => self.collective(f, collective),

            Op::Parameter(_)
            | Op::Constant(_)
            | Op::Binary(_)
            | Op::Select
            | Op::Clamp
            | Op::Fma
            | Op::Convert
            | Op::StochasticConvert
            | Op::BitcastConvert
            | Op::Reshape
            | Op::DynamicUpdateSlice
            | Op::Copy
            | Op::Bitcast { .. }
            | Op::Tuple
            | Op::OptBarrier
            | Op::AfterAll
            | Op::AddDependency
            | Op::DynamicReshape
            | Op::RealDynamicSlice
            | Op::DynamicPad
            | Op::BroadcastGrad => Ok(()),
        }
    }

    fn collective(&self, f: &mut Formatter<'_>, collective: &Collective) -> fmt::Result {
        let (dimension, to_apply) = match *collective {
            Collective::ReplicaId | Collective::PartitionId => return Ok(()),
            Collective::Permute { to_self } => {
                return attributes!(f, "source_target_pairs" = if to_self { "{{0,0}}" } else { "{}" });
            }
            Collective::AllReduce { to_apply } => (None, Some(to_apply)),
            Collective::ReduceScatter { dimension, to_apply } => (Some(dimension), Some(to_apply)),
            Collective::AllGather { dimension } => (Some(dimension), None),
            Collective::AllToAll { dimension } => (dimension, None),
            Collective::Broadcast => (None, None),
        };
        attributes!(f, "replica_groups" = "{{0}}"; "dimensions" = braces(dimension), if dimension.is_some())?;
        to_apply.map_or(Ok(()), |id| attributes!(f, "to_apply" = self.computations.of(id)))
    }
}

impl Display for SliceAxis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self { start, limit, stride: 1 } => write!(f, "[{start}:{limit}]"),
            Self { start, limit, stride } => write!(f, "[{start}:{limit}:{stride}]"),
        }
    }
}

fn padding(axes: &[PadAxis]) -> impl Display {
    let has_interior = axes.iter().any(|axis| axis.interior != 0);
    axes.iter().format_with("x", move |PadAxis { low, high, interior }, f| match has_interior {
        true => f(&format_args!("{low}_{high}_{interior}")),
        false => f(&format_args!("{low}_{high}")),
    })
}

const GATHER_KEYS: [&str; 5] =
    ["offset_dims", "collapsed_slice_dims", "start_index_map", "operand_batching_dims", "start_indices_batching_dims"];

const SCATTER_KEYS: [&str; 5] = [
    "update_window_dims",
    "inserted_window_dims",
    "scatter_dims_to_operand_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
];

fn indexing(f: &mut Formatter<'_>, indexing: &Indexing, keys: [&str; 5]) -> fmt::Result {
    let [window, collapsed, index_map, operand_batching, indices_batching] = keys;
    attributes!(f,
        window = braces(&indexing.window_dims);
        collapsed = braces(&indexing.collapsed_dims);
        index_map = braces(&indexing.index_map);
        operand_batching = braces(&indexing.operand_batching_dims), if !indexing.operand_batching_dims.is_empty();
        indices_batching = braces(&indexing.indices_batching_dims), if !indexing.indices_batching_dims.is_empty();
        "index_vector_dim" = indexing.index_vector_dim;
    )
}

fn dot(f: &mut Formatter<'_>, dot: &DotDimensions) -> fmt::Result {
    attributes!(f,
        "lhs_batch_dims" = braces(&dot.lhs_batch), if !dot.lhs_batch.is_empty();
        "lhs_contracting_dims" = braces(&dot.lhs_contracting);
        "rhs_batch_dims" = braces(&dot.rhs_batch), if !dot.rhs_batch.is_empty();
        "rhs_contracting_dims" = braces(&dot.rhs_contracting);
    )
}

fn convolution(f: &mut Formatter<'_>, convolution: &Convolution) -> fmt::Result {
    let Convolution { window, input, kernel, output, feature_group_count, batch_group_count } = convolution;
    let input = labels([(input.batch, 'b'), (input.feature, 'f')], &input.spatial);
    let kernel = labels([(kernel.input_feature, 'i'), (kernel.output_feature, 'o')], &kernel.spatial);
    let output = labels([(output.batch, 'b'), (output.feature, 'f')], &output.spatial);
    attributes!(f,
        "window" = window, if !window.axes.is_empty();
        "dim_labels" = format_args!("{input}_{kernel}->{output}");
        "feature_group_count" = feature_group_count, if *feature_group_count != 1;
        "batch_group_count" = batch_group_count, if *batch_group_count != 1;
    )
}

/// `b01f`: each axis's letter or spatial number.
fn labels(letters: [(usize, char); 2], spatial: &[usize]) -> String {
    spatial.iter().copied().zip('0'..).chain(letters).sorted().map(|(_, label)| label).collect()
}

impl Display for Window {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Each field is printed if it differs, on any axis, from what leaving it out means.
        let field = |key: &str, default: &str, value: fn(&WindowAxis) -> String| {
            let values = self.axes.iter().map(value).collect_vec();
            values.iter().any(|value| value != default).then(|| format!("{key}={}", values.join("x")))
        };
        let fields = [
            field("size", "", |axis| axis.size.to_string()),
            field("stride", "1", |axis| axis.stride.to_string()),
            match self.padding {
                Padding::Explicit => field("pad", "0_0", |axis| format!("{}_{}", axis.low, axis.high)),
                Padding::Same => Some("pad=same".into()),
                Padding::Valid => Some("pad=valid".into()),
            },
            field("lhs_dilate", "1", |axis| axis.base_dilation.to_string()),
            field("rhs_dilate", "1", |axis| axis.window_dilation.to_string()),
            field("rhs_reversal", "0", |axis| u8::from(axis.reversed).to_string()),
        ];
        write!(f, "{{{}}}", fields.iter().flatten().format(" "))
    }
}
