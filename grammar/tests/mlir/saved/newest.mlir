#loc3 = loc("-":8:19)
#loc7 = loc("-":11:129)
#loc18 = loc("-":24:27)
#loc21 = loc("-":28:31)
#loc22 = loc("-":28:44)
#loc23 = loc("-":28:65)
#loc24 = loc("-":28:91)
#loc25 = loc("-":28:120)
#loc31 = loc("-":42:30)
#loc32 = loc("-":42:43)
"builtin.module"() <{sym_name = "newest"}> ({
  "sdy.mesh"() <{mesh = #sdy.mesh<["x"=1, "y"=2]>, sym_name = "mesh"}> : () -> () loc(#loc1)
  "func.func"() <{arg_attrs = [{sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}]>}], function_type = (tensor<2x4xf32>) -> tensor<2x4xf32>, sym_name = "main"}> ({
  ^bb0(%arg8: tensor<2x4xf32> loc("-":8:19)):
    %11 = "sdy.sharding_constraint"(%arg8) <{sharding = #sdy.sharding<@mesh, [{"x", ?}, {}]>}> : (tensor<2x4xf32>) -> tensor<2x4xf32> loc(#loc4)
    "sdy.sharding_group"(%11) <{group_id = 7 : i64}> : (tensor<2x4xf32>) -> () loc(#loc5)
    %12 = "sdy.manual_computation"(%11) <{in_shardings = #sdy.sharding_per_value<[<@mesh, [{"x"}, {}]>]>, manual_axes = #sdy<manual_axes{"x"}>, out_shardings = #sdy.sharding_per_value<[<@mesh, [{"x"}, {}]>]>}> ({
    ^bb0(%arg9: tensor<2x4xf32> loc("-":11:129)):
      %19 = "stablehlo.fma"(%arg9, %arg9, %arg9) : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32> loc(#loc8)
      "sdy.return"(%19) : (tensor<2x4xf32>) -> () loc(#loc9)
    }) : (tensor<2x4xf32>) -> tensor<2x4xf32> loc(#loc6)
    %13:2 = "chlo.top_k"(%12) <{k = 2 : i64}> : (tensor<2x4xf32>) -> (tensor<2x2xf32>, tensor<2x2xi32>) loc(#loc10)
    %14 = "chlo.next_after"(%12, %arg8) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32> loc(#loc11)
    %15 = "stablehlo.tan"(%14) <{result_accuracy = #stablehlo.result_accuracy<ulps = 2, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>}> : (tensor<2x4xf32>) -> tensor<2x4xf32> loc(#loc12)
    %16 = "stablehlo.exp2"(%15) : (tensor<2x4xf32>) -> tensor<2x4xf32> loc(#loc13)
    %17 = "stablehlo.composite"(%16) <{composite_attributes = {name = "x", tolerance = 2.500000e-01 : f64}, decomposition = @same, name = "my.op", version = 2 : i32}> : (tensor<2x4xf32>) -> tensor<2x4xf32> loc(#loc14)
    %18 = "stablehlo.custom_call"(%17) <{api_version = 4 : i32, backend_config = {name = "x", tolerance = 2.500000e-01 : f64}, call_target_name = "typed"}> : (tensor<2x4xf32>) -> tensor<2x4xf32> loc(#loc15)
    "func.return"(%18) : (tensor<2x4xf32>) -> () loc(#loc16)
  }) : () -> () loc(#loc2)
  "func.func"() <{function_type = (tensor<2x4xf32>) -> tensor<2x4xf32>, sym_name = "same", sym_visibility = "private"}> ({
  ^bb0(%arg7: tensor<2x4xf32> loc("-":24:27)):
    "func.return"(%arg7) : (tensor<2x4xf32>) -> () loc(#loc19)
  }) : () -> () loc(#loc17)
  "func.func"() <{function_type = (tensor<2x4xf32>, tensor<4x3xf32>, tensor<2x2xf32>, tensor<2x4x3xf32>, tensor<2xi32>) -> (), sym_name = "products", sym_visibility = "private"}> ({
  ^bb0(%arg2: tensor<2x4xf32> loc("-":28:31), %arg3: tensor<4x3xf32> loc("-":28:44), %arg4: tensor<2x2xf32> loc("-":28:65), %arg5: tensor<2x4x3xf32> loc("-":28:91), %arg6: tensor<2xi32> loc("-":28:120)):
    %8 = "stablehlo.dot_general"(%arg2, %arg3) <{algorithm = #stablehlo.dot_algorithm<lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false>, dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}> : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32> loc(#loc26)
    %9 = "stablehlo.dot_general"(%arg2, %arg3, %arg4) <{block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, strides = [1, 2], steps = [1, 1]>>, dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}> : (tensor<2x4xf32>, tensor<4x3xf32>, tensor<2x2xf32>) -> tensor<2x3xf32> loc(#loc27)
    %10 = "chlo.ragged_dot"(%arg2, %arg5, %arg6) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<2x4xf32>, tensor<2x4x3xf32>, tensor<2xi32>) -> tensor<2x3xf32> loc(#loc28)
    "func.return"() : () -> () loc(#loc29)
  }) : () -> () loc(#loc20)
  "func.func"() <{function_type = (tensor<2x4xf32>, tensor<2x1xi32>) -> (), sym_name = "batches", sym_visibility = "private"}> ({
  ^bb0(%arg0: tensor<2x4xf32> loc("-":42:30), %arg1: tensor<2x1xi32> loc("-":42:43)):
    %7 = "stablehlo.gather"(%arg0, %arg1) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (tensor<2x4xf32>, tensor<2x1xi32>) -> tensor<2xf32> loc(#loc33)
    "func.return"() : () -> () loc(#loc34)
  }) : () -> () loc(#loc30)
  "func.func"() <{function_type = () -> (), sym_name = "constants", sym_visibility = "private"}> ({
    %0 = "stablehlo.constant"() <{value = dense<[-2, 1]> : tensor<2xi2>}> : () -> tensor<2xi2> loc(#loc36)
    %1 = "stablehlo.constant"() <{value = dense<[5.000000e-01, -4.000000e+00]> : tensor<2xf4E2M1FN>}> : () -> tensor<2xf4E2M1FN> loc(#loc37)
    %2 = "stablehlo.constant"() <{value = dense<[2.500000e-01, 1.024000e+03]> : tensor<2xf8E8M0FNU>}> : () -> tensor<2xf8E8M0FNU> loc(#loc38)
    %3 = "stablehlo.constant"() <{value = dense<[2.968750e-01, -1.550000e+01]> : tensor<2xf8E3M4>}> : () -> tensor<2xf8E3M4> loc(#loc39)
    %4 = "stablehlo.constant"() <{value = dense<[3.125000e-01, 0.000000e+00]> : tensor<2xf8E5M2FNUZ>}> : () -> tensor<2xf8E5M2FNUZ> loc(#loc40)
    %5 = "chlo.constant"() <{value = dense<[3.125000e-01, -2.000000e+01]> : tensor<2xf8E4M3B11FNUZ>}> : () -> tensor<2xf8E4M3B11FNUZ> loc(#loc41)
    %6 = "chlo.constant"() <{value = dense_resource<weights> : tensor<2xf32>}> : () -> tensor<2xf32> loc(#loc42)
    "func.return"() : () -> () loc(#loc43)
  }) : () -> () loc(#loc35)
}) : () -> () loc(#loc)
#loc = loc("-":5:1)
#loc1 = loc("-":6:3)
#loc2 = loc("-":8:3)
#loc4 = loc("-":9:10)
#loc5 = loc("-":10:5)
#loc6 = loc("-":11:10)
#loc8 = loc("-":12:14)
#loc9 = loc("-":13:7)
#loc10 = loc("-":15:25)
#loc11 = loc("-":16:10)
#loc12 = loc("-":17:10)
#loc13 = loc("-":18:10)
#loc14 = loc("-":19:10)
#loc15 = loc("-":20:10)
#loc16 = loc("-":21:5)
#loc17 = loc("-":24:3)
#loc19 = loc("-":25:5)
#loc20 = loc("-":28:3)
#loc26 = loc("-":29:10)
#loc27 = loc("-":33:10)
#loc28 = loc("-":36:10)
#loc29 = loc("-":39:5)
#loc30 = loc("-":42:3)
#loc33 = loc("-":43:10)
#loc34 = loc("-":46:5)
#loc35 = loc("-":49:3)
#loc36 = loc("-":50:10)
#loc37 = loc("-":51:10)
#loc38 = loc("-":52:10)
#loc39 = loc("-":53:10)
#loc40 = loc("-":54:10)
#loc41 = loc("-":55:10)
#loc42 = loc("-":56:10)
#loc43 = loc("-":57:5)

{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F00000040"
    }
  }
#-}
