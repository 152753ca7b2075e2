//! VHLO, the versioned copy of StableHLO that bytecode holds, to today's StableHLO.
//!
//! A new version of an op has only ever added attributes whose default is the old meaning, or dropped one that had
//! none. So an op is upgraded by leaving out each attribute that has its default, and grouping the rest again.

use hlolift_ir::limits::RANK;
use hlolift_ir::{Error, Result};

use crate::mlir::Attribute;
use crate::mlir::attribute::Entry;

/// The last version that the table below describes.
pub const NEWEST: (u32, u32, u32) = (1, 27, 4);

/// VHLO has no optional attribute, and saves the type `none` for one that has no default.
pub const ABSENT: Attribute = Attribute::Opaque("vhlo");

const CONV: &str = "input_batch_dimension input_feature_dimension input_spatial_dimensions \
    kernel_input_feature_dimension kernel_output_feature_dimension kernel_spatial_dimensions \
    output_batch_dimension output_feature_dimension output_spatial_dimensions";
const CONV_OPTIONS: &str =
    "window_strides lhs_dilation rhs_dilation window_reversal feature_group_count batch_group_count precision_config";
const DOT: &str =
    "lhs_batching_dimensions rhs_batching_dimensions lhs_contracting_dimensions rhs_contracting_dimensions";
const ALGORITHM: &str = "lhs_precision_type rhs_precision_type accumulation_type lhs_component_count \
    rhs_component_count num_primitive_operations allow_imprecise_accumulation";
const GATHER: &str = "offset_dims collapsed_slice_dims start_index_map index_vector_dim";
const GATHER_BATCHES: &str = "operand_batching_dims start_indices_batching_dims";
const SCATTER: &str = "update_window_dims inserted_window_dims scatter_dims_to_operand_dims index_vector_dim";
const SCATTER_BATCHES: &str = "input_batching_dims scatter_indices_batching_dims";
const CUSTOM_CALL: &str = "call_target_name has_side_effect backend_config api_version called_computations \
    operand_layouts result_layouts output_operand_aliases";
const GROUPS: &str = "replica_groups channel_id";

/// The ops that have only had a version without attributes.
const PLAIN: &str = "abs add after_all and async_done async_start atan2 bitcast_convert case ceil clamp complex \
    convert count_leading_zeros create_token divide dynamic_pad dynamic_reshape dynamic_update_slice floor fma if imag \
    is_finite maximum minimum multiply negate not optimization_barrier or partition_id popcnt power real \
    real_dynamic_slice remainder replica_id reshape return round_nearest_afz round_nearest_even select shift_left \
    shift_right_arithmetic shift_right_logical sign subtract tuple uniform_dequantize uniform_quantize while xor";

/// The ops whose second version added `result_accuracy`.
const APPROXIMATE: &str =
    "cbrt cosine exponential exponential_minus_one log log_plus_one logistic rsqrt sine sqrt tan tanh";

/// The attributes of one version of an op.
fn attributes(op: &str, version: u32) -> Option<&'static [&'static str]> {
    let is_among = |ops| has_word(ops, op);
    Some(match (op, version) {
        ("all_gather", 1 | 2) => &[GROUPS, "all_gather_dim use_global_device_ids"],
        ("all_reduce", 1 | 2) => &[GROUPS, "use_global_device_ids"],
        ("all_to_all", 1 | 2) => &[GROUPS, "split_dimension concat_dimension split_count"],
        ("batch_norm_grad" | "batch_norm_inference" | "batch_norm_training", 1) => &["epsilon feature_index"],
        ("broadcast", 1) => &["broadcast_sizes"],
        ("broadcast_in_dim", 1) => &["broadcast_dimensions"],
        ("call", 1) => &["callee"],
        ("cholesky", 1) => &["lower"],
        ("collective_broadcast", 1) => &[GROUPS],
        ("collective_broadcast", 2) => &[GROUPS, "has_dynamic_root"],
        ("collective_permute", 1) => &["source_target_pairs channel_id"],
        ("collective_reduce", 1) => &[GROUPS, "use_global_device_ids has_dynamic_root"],
        ("compare", 1) => &["comparison_direction compare_type"],
        ("composite", 1 | 2) => &["name composite_attributes decomposition version"],
        ("concatenate" | "get_dimension_size" | "set_dimension_size", 1) => &["dimension"],
        ("constant", 1) => &["value"],
        ("convolution" | "dynamic_conv", 1) => &[CONV, CONV_OPTIONS, "padding"],
        ("cross-replica-sum", 1) => &["replica_groups"],
        ("custom_call", 1) => &[CUSTOM_CALL],
        ("custom_call", 2) => &[CUSTOM_CALL, "result_tilings"],
        ("dot", 1) => &["precision_config"],
        ("dot_general", 1) => &[DOT, "precision_config"],
        ("dot_general", 2) => &[DOT, ALGORITHM, "precision_config"],
        ("dot_general", 3) => &[DOT, ALGORITHM, "precision_config block_scaling_config sparsity_config"],
        ("dynamic_broadcast_in_dim", 1) => {
            &["broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions"]
        }
        ("dynamic_conv", 2) => &[CONV, CONV_OPTIONS],
        ("dynamic_gather", 1) => &[GATHER, "indices_are_sorted"],
        ("dynamic_gather", 2) => &[GATHER, GATHER_BATCHES, "indices_are_sorted"],
        ("dynamic_iota" | "iota", 1) => &["iota_dimension"],
        ("dynamic_slice", 1) => &["slice_sizes"],
        ("einsum" | "unary_einsum", 1) => &["einsum_config"],
        ("exp2" | "log2", 1) => &["result_accuracy"],
        ("fft", 1) => &["fft_type fft_length"],
        ("func", 1) => &["sym_name function_type sym_visibility arg_attrs res_attrs"],
        ("gather", 1) => &[GATHER, "slice_sizes indices_are_sorted"],
        ("gather", 2) => &[GATHER, GATHER_BATCHES, "slice_sizes indices_are_sorted"],
        ("get_tuple_element", 1) => &["index"],
        ("infeed", 1) => &["infeed_config layout"],
        ("map" | "reduce" | "reverse", 1) => &["dimensions"],
        ("outfeed", 1) => &["outfeed_config"],
        ("pad", 1) => &["edge_padding_low edge_padding_high interior_padding"],
        ("recv" | "send", 1) => &["channel_id channel_type is_host_transfer"],
        ("recv" | "send", 2) => &["channel_id channel_type is_host_transfer source_target_pairs"],
        ("reduce_precision", 1) => &["exponent_bits mantissa_bits"],
        ("reduce_scatter", 1) => &[GROUPS, "scatter_dimension use_global_device_ids"],
        ("reduce_window", 1) => &["window_dimensions window_strides base_dilations window_dilations padding"],
        ("rng", 1) => &["rng_distribution"],
        ("rng_bit_generator", 1) => &["rng_algorithm"],
        ("scatter", 1) => &[SCATTER, "indices_are_sorted unique_indices"],
        ("scatter", 2) => &[SCATTER, SCATTER_BATCHES, "indices_are_sorted unique_indices"],
        ("select_and_scatter", 1) => &["window_dimensions window_strides padding"],
        ("slice", 1) => &["start_indices limit_indices strides"],
        ("sort", 1) => &["dimension is_stable"],
        ("torch_index_select", 1) => &["dim batch_dims"],
        ("transpose", 1) => &["permutation"],
        ("triangular_solve", 1) => &["left_side lower unit_diagonal transpose_a"],
        (_, 1) if is_among(PLAIN) || is_among(APPROXIMATE) => &[],
        (_, 2) if is_among(APPROXIMATE) => &["result_accuracy"],
        _ => return None,
    })
}

/// Today's name for an op such as `gather_v2`, and the names of its properties in the order in which they are saved.
pub fn describe(versioned: &str) -> Result<(String, Vec<&'static str>)> {
    let known =
        versioned.rsplit_once("_v").and_then(|(op, version)| Some((op, attributes(op, version.parse().ok()?)?)));
    let (op, groups) =
        known.ok_or_else(|| Error::unsupported(format!("the op `vhlo.{versioned}` is not supported")))?;
    let mut names = Vec::from_iter(groups.iter().flat_map(|group| group.split(' ')));
    names.sort_unstable();
    Ok((format!("{}.{op}", if matches!(op, "func" | "call") { "func" } else { "stablehlo" }), names))
}

/// Rewrites the attributes of an op, of which `own` are its properties, as today's StableHLO has them.
pub fn upgrade(name: &str, own: &[&str], entries: &mut Vec<Entry>) -> Result<()> {
    let op = name.strip_prefix("stablehlo.").unwrap_or(name);
    let has_layouts = op == "custom_call"
        && entries
            .iter()
            .any(|(key, value)| matches!(&**key, "operand_layouts" | "result_layouts") && !value.is_empty());
    entries.retain(|(key, value)| !(is_default(op, key, value, has_layouts) && own.contains(&&**key)));

    let mut group = |name: &'static str, record, fields: &[&str]| {
        let is_field = |key: &str| fields.iter().any(|fields| has_word(fields, key));
        let fields = Vec::from_iter(entries.extract_if(.., |(key, _)| is_field(key)));
        if !fields.is_empty() {
            entries.push((name.into(), Attribute::record(record, fields)?));
        }
        Ok(())
    };
    match op {
        "convolution" | "dynamic_conv" => group("dimension_numbers", "conv", &[CONV]),
        "dot_general" => {
            group("dot_dimension_numbers", "dot", &[DOT]).and(group("algorithm", "dot_algorithm", &[ALGORITHM]))
        }
        "gather" | "dynamic_gather" => group("dimension_numbers", "gather", &[GATHER, GATHER_BATCHES]),
        "scatter" => group("scatter_dimension_numbers", "scatter", &[SCATTER, SCATTER_BATCHES]),
        _ if own.contains(&"channel_id") => upgrade_collective(entries),
        _ => Ok(()),
    }
}

fn has_word(words: &str, word: &str) -> bool {
    words.as_bytes().split(|&byte| byte == b' ').any(|other| other == word.as_bytes())
}

fn upgrade_collective(entries: &mut Vec<Entry>) -> Result<()> {
    let mut take = |name| entries.extract_if(.., |(key, _)| &**key == name).next().map(|(_, value)| value);
    // Only `send` and `recv` have a type, and they always have a channel.
    match (take("channel_id"), take("channel_type")) {
        (None | Some(Attribute::Integer(0)), None) => {}
        (handle, kind) => {
            let fields = [("handle", handle), ("type", kind)];
            let fields = fields.map(|(name, value)| (name.into(), value.unwrap_or(Attribute::Integer(0))));
            entries.push(("channel_handle".into(), Attribute::record("channel_handle", fields.into())?));
        }
    }
    for (key, value) in entries {
        if matches!(&**key, "use_global_device_ids" | "has_dynamic_root") && *value == Attribute::Boolean(true) {
            *value = Attribute::Unit;
        }
    }
    Ok(())
}

fn is_default(op: &str, key: &str, value: &Attribute, has_layouts: bool) -> bool {
    let is_all = |number| match value {
        Attribute::Dense(dense) if dense.count() <= 2 * RANK => {
            dense.integers().is_some_and(|list| list.iter().all(|&item| item == number))
        }
        _ => false,
    };
    match key {
        _ if *value == ABSENT => true,
        // The operand of that name has always been what counts.
        "padding" if op == "dynamic_conv" => true,
        "padding" | "window_reversal" => is_all(0),
        "window_strides" | "lhs_dilation" | "rhs_dilation" | "base_dilations" | "window_dilations" => is_all(1),
        "has_side_effect"
        | "indices_are_sorted"
        | "unique_indices"
        | "is_stable"
        | "is_host_transfer"
        | "use_global_device_ids"
        | "has_dynamic_root" => *value == Attribute::Boolean(false),
        "lower" => op == "cholesky" && *value == Attribute::Boolean(false),
        "dimension" => op == "sort" && *value == Attribute::Integer(-1),
        "version" => *value == Attribute::Integer(0),
        "api_version" => *value == Attribute::Integer(1),
        "compare_type" => *value == Attribute::Case("NOTYPE"),
        "precision_config" => {
            matches!(value, Attribute::Array(items) if items.len() <= 2 && items.iter().all(|item| *item == Attribute::Case("DEFAULT")))
        }
        "result_accuracy" => {
            matches!(value, Attribute::Record(_, fields) if matches!(fields.entries(), [(_, Attribute::Case("DEFAULT"))]))
        }
        "operand_layouts" | "result_layouts" => !has_layouts,
        "source_target_pairs" => op != "collective_permute" && value.is_empty(),
        "sym_visibility"
        | "arg_attrs"
        | "res_attrs"
        | "composite_attributes"
        | "backend_config"
        | "called_computations"
        | "output_operand_aliases"
        | "result_tilings"
        | "known_expanding_dimensions"
        | "known_nonexpanding_dimensions"
        | "infeed_config"
        | "outfeed_config"
        | "layout" => value.is_empty(),
        _ => false,
    }
}
