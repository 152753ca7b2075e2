// What VHLO has gained since 0.9.0, and the dialects that JAX mixes with it.
!matrix = tensor<2x4xf32>
#options = {tolerance = 0.25 : f64, name = "x"}

module @newest {
  sdy.mesh @mesh = <["x"=1, "y"=2]>

  func.func @main(%x: !matrix {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}) -> !matrix {
    %0 = sdy.sharding_constraint %x <@mesh, [{"x", ?}, {}]> : !matrix
    sdy.sharding_group %0 group_id=7 : !matrix
    %1 = sdy.manual_computation(%0) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x"} (%part: !matrix) {
      %sum = stablehlo.fma %part, %part, %part : !matrix
      sdy.return %sum : !matrix
    } : (!matrix) -> !matrix
    %values, %indices = chlo.top_k(%1, k = 2) : !matrix -> (tensor<2x2xf32>, tensor<2x2xi32>)
    %2 = chlo.next_after %1, %x : !matrix, !matrix -> !matrix
    %3 = stablehlo.tan %2 {result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>} : !matrix
    %4 = stablehlo.exp2 %3 : !matrix
    %5 = stablehlo.composite "my.op" %4 {composite_attributes = #options, decomposition = @same, version = 2 : i32} : (!matrix) -> !matrix
    %6 = stablehlo.custom_call @typed(%5) {api_version = 4 : i32, backend_config = #options} : (!matrix) -> !matrix
    return %6 : !matrix
  }

  func.func private @same(%x: !matrix) -> !matrix {
    return %x : !matrix
  }

  func.func private @products(%x: !matrix, %y: tensor<4x3xf32>, %scales: tensor<2x2xf32>, %experts: tensor<2x4x3xf32>, %groups: tensor<2xi32>) {
    %0 = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0],
      algorithm = <lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1,
        rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false>
      : (!matrix, tensor<4x3xf32>) -> tensor<2x3xf32>
    %1 = stablehlo.dot_general %x, %y, [%scales], contracting_dims = [1] x [0]
      {block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, strides = [1, 2], steps = [1, 1]>>}
      : (!matrix, tensor<4x3xf32>, tensor<2x2xf32>) -> tensor<2x3xf32>
    %2 = "chlo.ragged_dot"(%x, %experts, %groups) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
        lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}
      : (!matrix, tensor<2x4x3xf32>, tensor<2xi32>) -> tensor<2x3xf32>
    return
  }

  func.func private @batches(%x: !matrix, %n: tensor<2x1xi32>) {
    %0 = "stablehlo.gather"(%x, %n) <{slice_sizes = array<i64: 1, 1>, dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1],
        operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>}>
      : (!matrix, tensor<2x1xi32>) -> tensor<2xf32>
    return
  }

  func.func private @constants() {
    %0 = stablehlo.constant dense<[-2, 1]> : tensor<2xi2>
    %1 = stablehlo.constant dense<[0.3, -5.0]> : tensor<2xf4E2M1FN>
    %2 = stablehlo.constant dense<[0.3, 1024.0]> : tensor<2xf8E8M0FNU>
    %3 = stablehlo.constant dense<[0.3, -15.5]> : tensor<2xf8E3M4>
    %4 = stablehlo.constant dense<[0.3, -0.0]> : tensor<2xf8E5M2FNUZ>
    %5 = chlo.constant dense<[0.3, -20.0]> : tensor<2xf8E4M3B11FNUZ>
    %6 = chlo.constant dense_resource<weights> : tensor<2xf32>
    return
  }
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F00000040"
    }
  }
#-}
