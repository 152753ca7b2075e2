// Ops of each kind that VHLO 0.9.0 had. No attribute is written with its default value.
module @oldest attributes {mhlo.num_partitions = 1 : i32, my.note = "a \22quoted\22 word\0A\FF"} {
  func.func public @main(%x: tensor<2x3xf32> {jax.buffer_donor = true} loc("x"), %i: tensor<i32>)
      -> (tensor<2x3xf32> {jax.result_info = "result"}) {
    %0 = stablehlo.sine %x : tensor<2x3xf32> loc(#sine)
    %1 = call @elementwise(%0) : (tensor<2x3xf32>) -> tensor<2x3xf32> loc(fused["a.py":1:2, "b.py":3:4])
    return %1 : tensor<2x3xf32> loc(unknown)
  }

  func.func private @elementwise(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %0 = stablehlo.add %x, %x : tensor<2x3xf32>
    %1 = stablehlo.exponential %0 : tensor<2x3xf32>
    %2 = stablehlo.compare LT, %0, %1, TOTALORDER : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
    %3 = stablehlo.compare NE, %0, %1 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
    %4 = stablehlo.select %2, %0, %1 : tensor<2x3xi1>, tensor<2x3xf32>
    %5 = stablehlo.complex %4, %x : tensor<2x3xcomplex<f32>>
    %6 = stablehlo.abs %5 : (tensor<2x3xcomplex<f32>>) -> tensor<2x3xf32>
    %7 = stablehlo.reduce_precision %6, format = e5m10 : tensor<2x3xf32>
    %8 = stablehlo.clamp %0, %7, %1 : tensor<2x3xf32>
    %9 = stablehlo.convert %3 : (tensor<2x3xi1>) -> tensor<2x3xui16>
    return %8 : tensor<2x3xf32>
  }

  func.func private @constants() {
    %0 = stablehlo.constant dense<[[1.5, -0.0], [0x7F800000, 1.0e-45]]> : tensor<2x2xf32>
    %1 = stablehlo.constant dense<0.1> : tensor<1000000x1000000xbf16>
    %2 = stablehlo.constant dense<[true, false, true]> : tensor<3xi1>
    %3 = stablehlo.constant dense<[true, true, false, false, false, false, false, false, true]> : tensor<9xi1>
    %4 = stablehlo.constant dense<true> : tensor<20xi1>
    %5 = stablehlo.constant dense<false> : tensor<5xi1>
    %6 = stablehlo.constant dense<[-8, 7, -1]> : tensor<3xi4>
    %7 = stablehlo.constant dense<[18446744073709551615, 1]> : tensor<2xui64>
    %8 = stablehlo.constant dense<[(1.0, -2.0), (0.3, 4.0)]> : tensor<2xcomplex<f64>>
    %9 = stablehlo.constant dense<"0x0100FFFF0080"> : tensor<3xi16>
    %10 = stablehlo.constant dense<> : tensor<2x0xf16>
    %11 = stablehlo.constant dense<[0.3, 448.0, -0.001]> : tensor<3xf8E4M3FN>
    %12 = stablehlo.constant dense<[0.3, 65504.0, 6.0e-8]> : tensor<3xf16>
    return
  }

  func.func private @movement(%x: tensor<4x6xf32>, %s: tensor<f32>, %i: tensor<i32>, %n: tensor<3x1xi32>) {
    %0 = stablehlo.broadcast_in_dim %s, dims = [] : (tensor<f32>) -> tensor<4x6xf32>
    %1 = stablehlo.broadcast %x, sizes = [2] : (tensor<4x6xf32>) -> tensor<2x4x6xf32>
    %2 = stablehlo.transpose %1, dims = [2, 0, 1] : (tensor<2x4x6xf32>) -> tensor<6x2x4xf32>
    %3 = stablehlo.slice %x [1:3, 0:6:2] : (tensor<4x6xf32>) -> tensor<2x3xf32>
    %4 = stablehlo.pad %x, %s, low = [-1, 0], high = [2, 0], interior = [0, 1] : (tensor<4x6xf32>, tensor<f32>) -> tensor<5x11xf32>
    %5 = stablehlo.concatenate %x, %0, dim = 1 : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x12xf32>
    %6 = stablehlo.reverse %x, dims = [1] : tensor<4x6xf32>
    %7 = stablehlo.dynamic_slice %x, %i, %i, sizes = [2, 3] : (tensor<4x6xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
    %8 = stablehlo.dynamic_update_slice %x, %7, %i, %i : (tensor<4x6xf32>, tensor<2x3xf32>, tensor<i32>, tensor<i32>) -> tensor<4x6xf32>
    %9 = stablehlo.iota dim = 1 : tensor<2x3xi32>
    %10 = "stablehlo.gather"(%x, %n) <{
      dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,
      slice_sizes = array<i64: 1, 6>, indices_are_sorted = true
    }> : (tensor<4x6xf32>, tensor<3x1xi32>) -> tensor<3x6xf32>
    %11 = "stablehlo.scatter"(%x, %n, %10) ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      stablehlo.return %new : tensor<f32>
    }) {
      scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>,
      unique_indices = true
    } : (tensor<4x6xf32>, tensor<3x1xi32>, tensor<3x6xf32>) -> tensor<4x6xf32>
    return
  }

  func.func private @sizes(%x: tensor<?x3xf32>, %fixed: tensor<8xf32>, %shape: tensor<2xi32>, %n: tensor<i32>) {
    %0 = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
    %1 = stablehlo.set_dimension_size %fixed, %n, dim = 0 : (tensor<8xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<8>>
    %2 = stablehlo.dynamic_iota %shape, dim = 1 : (tensor<2xi32>) -> tensor<?x?xi32>
    %3 = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [0, 1] {known_nonexpanding_dimensions = array<i64: 1>}
      : (tensor<?x3xf32>, tensor<2xi32>) -> tensor<?x3xf32>
    %4 = stablehlo.dynamic_reshape %x, %shape : (tensor<?x3xf32>, tensor<2xi32>) -> tensor<3x?xf32>
    %5 = stablehlo.real_dynamic_slice %x, %shape, %shape, %shape : (tensor<?x3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
    return
  }

  func.func private @linear(%a: tensor<2x4x4xf32>, %m: tensor<4x4xf32>, %image: tensor<1x8x7x2xf32>, %kernel: tensor<4x1x3x2xf32>, %state: tensor<2xui64>) {
    %0 = stablehlo.dot_general %a, %a, batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [HIGHEST, DEFAULT]
      : (tensor<2x4x4xf32>, tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
    %1 = stablehlo.dot %m, %m : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %2 = stablehlo.convolution(%image, %kernel) dim_numbers = [b, 0, 1, f]x[o, i, 1, 0]->[f, b, 0, 1],
      window = {stride = [2, 1], pad = [[1, 1], [0, -1]], rhs_dilate = [1, 2], reverse = [true, false]}
      {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<1x8x7x2xf32>, tensor<4x1x3x2xf32>) -> tensor<4x1x5x2xf32>
    %3 = stablehlo.cholesky %m, lower = true : tensor<4x4xf32>
    %4 = "stablehlo.triangular_solve"(%3, %m) {left_side = true, lower = false, unit_diagonal = false, transpose_a = #stablehlo<transpose ADJOINT>}
      : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    %5 = stablehlo.fft %m, type = RFFT, length = [4] : (tensor<4x4xf32>) -> tensor<4x3xcomplex<f32>>
    %next, %bits = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
    %6 = stablehlo.einsum %m, %m, config = "ab,bc->ac" : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
    return
  }

  func.func private @regions(%x: tensor<4xf32>, %k: tensor<4xi32>, %s: tensor<f32>, %i: tensor<i32>) {
    %0 = stablehlo.reduce(%x init: %s) applies stablehlo.maximum across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
    %1:2 = stablehlo.reduce(%x init: %s), (%k init: %i) across dimensions = [0]
      : (tensor<4xf32>, tensor<4xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
     reducer(%a: tensor<f32>, %b: tensor<f32>) (%c: tensor<i32>, %d: tensor<i32>) {
      %difference = stablehlo.subtract %c, %d : tensor<i32>
      stablehlo.return %b, %difference : tensor<f32>, tensor<i32>
    }
    %2:2 = stablehlo.while(%count = %1#1, %total = %0) : tensor<i32>, tensor<f32> attributes {note = 1.0e-3 : f32}
     cond {
      %more = stablehlo.compare LT, %count, %i, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %picked = "stablehlo.case"(%count) ({
        stablehlo.return %total : tensor<f32>
      }, {
        %negated = stablehlo.negate %s : tensor<f32>
        stablehlo.return %negated : tensor<f32>
      }) : (tensor<i32>) -> tensor<f32>
      stablehlo.return %count, %picked : tensor<i32>, tensor<f32>
    }
    %3 = "stablehlo.reduce_window"(%x, %2#1) <{window_dimensions = array<i64: 2>, window_dilations = array<i64: 2>, padding = dense<1> : tensor<1x2xi64>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      stablehlo.return %a : tensor<f32>
    }) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %4 = "stablehlo.sort"(%x) <{dimension = 0 : i64, is_stable = true}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %less = stablehlo.compare LT, %a, %b, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %less : tensor<i1>
    }) : (tensor<4xf32>) -> tensor<4xf32>
    %5 = "stablehlo.all_reduce"(%x) <{replica_groups = dense<[[0]]> : tensor<1x1xi64>, use_global_device_ids,
        channel_handle = #stablehlo.channel_handle<handle = 3, type = 0>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      stablehlo.return %a : tensor<f32>
    }) : (tensor<4xf32>) -> tensor<4xf32>
    return
  }

  func.func private @effects(%x: tensor<2x3xf32>, %token: !stablehlo.token) {
    %0 = stablehlo.after_all %token, %token : !stablehlo.token
    %1 = stablehlo.tuple %x, %0 : tuple<tensor<2x3xf32>, !stablehlo.token>
    %2 = stablehlo.get_tuple_element %1[1] : (tuple<tensor<2x3xf32>, !stablehlo.token>) -> !stablehlo.token
    %3:2 = stablehlo.optimization_barrier %x, %2 : tensor<2x3xf32>, !stablehlo.token
    stablehlo.optimization_barrier()
    %4 = "stablehlo.send"(%x, %2) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true}
      : (tensor<2x3xf32>, !stablehlo.token) -> !stablehlo.token
    %5 = stablehlo.custom_call @"odd name"(%x) {
      api_version = 2 : i32, backend_config = "\00\01", has_side_effect = true, called_computations = [@elementwise],
      operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[1, 0]> : tensor<2xindex>],
      output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>],
      mhlo.backend_config = {mode = 200 : ui8, offset = -3 : i8}
    } : (tensor<2x3xf32>) -> tensor<2x3xf32>
    return
  }
}

#frame = loc("model"("model.py":12:8 to :20))
#sine = loc("sin:"("jit(f)/sin"(callsite(#frame at "main"("main.py":3:0)))))
