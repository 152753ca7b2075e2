//! What programs become.

use hlolift_grammar::read;
use hlolift_ir::Op;
use insta::assert_snapshot;

use crate::imported;

#[test]
fn a_loop_carries_what_it_captures_but_small_constants() {
    assert_snapshot!(imported(
        r#"func.func @main(%x: tensor<3xf32> loc("x"), %n: tensor<i32>) -> tensor<3xf32> {
          %one = stablehlo.constant dense<1> : tensor<i32>
          %twos = stablehlo.constant dense<2.0> : tensor<3xf32>
          %end:2 = stablehlo.while(%i = %one, %y = %x) : tensor<i32>, tensor<3xf32>
          cond {
            %more = stablehlo.compare LT, %i, %n, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
            stablehlo.return %more : tensor<i1>
          } do {
            %next = stablehlo.add %i, %one : tensor<i32>
            %z = stablehlo.multiply %y, %twos : tensor<3xf32> loc("jit(f)/while/body/mul")
            stablehlo.return %next, %z : tensor<i32>, tensor<3xf32>
          }
          return %end#1 : tensor<3xf32>
        }"#
    ), @r#"
    body {
      while = (s32[], f32[3], s32[]) parameter(0)
      while.1 = s32[] get-tuple-element(while), index=0
      while.2 = f32[3] get-tuple-element(while), index=1
      while.3 = s32[] get-tuple-element(while), index=2
      constant = s32[] constant(1)
      constant.1 = f32[] constant(2)
      constant.2 = f32[3] broadcast(constant.1), dimensions={}
      add = s32[] add(while.1, constant)
      mul = f32[3] multiply(while.2, constant.2)
      ROOT result = (s32[], f32[3], s32[]) tuple(add, mul, while.3)
    }

    condition {
      while = (s32[], f32[3], s32[]) parameter(0)
      while.1 = s32[] get-tuple-element(while), index=0
      while.2 = f32[3] get-tuple-element(while), index=1
      while.3 = s32[] get-tuple-element(while), index=2
      constant = s32[] constant(1)
      constant.1 = f32[] constant(2)
      constant.2 = f32[3] broadcast(constant.1), dimensions={}
      ROOT compare = pred[] compare(while.1, while.3), direction=LT
    }

    ENTRY main {
      x = f32[3] parameter(0)
      arg1 = s32[] parameter(1)
      constant = s32[] constant(1)
      constant.1 = f32[] constant(2)
      constant.2 = f32[3] broadcast(constant.1), dimensions={}
      while = (s32[], f32[3], s32[]) tuple(constant, x, arg1)
      while.1 = (s32[], f32[3], s32[]) while(while), condition=condition, body=body
      while.2 = s32[] get-tuple-element(while.1), index=0
      ROOT while.3 = f32[3] get-tuple-element(while.1), index=1
    }
    "#);
}

#[test]
fn a_branch_takes_what_it_captures_and_a_known_one_is_the_only_one_read() {
    assert_snapshot!(imported(
        r#"func.func @main(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
          %far = stablehlo.constant dense<-7> : tensor<i32>
          %y = "stablehlo.if"(%p) ({
            stablehlo.return %x : tensor<f32>
          }, {
            %z = "stablehlo.case"(%far) ({
              %unread = "gpu.kernel"(%x) : (tensor<f32>) -> tensor<f32>
              stablehlo.return %unread : tensor<f32>
            }, {
              %sine = stablehlo.sine %x : tensor<f32>
              stablehlo.return %sine : tensor<f32>
            }) : (tensor<i32>) -> tensor<f32>
            stablehlo.return %z : tensor<f32>
          }) : (tensor<i1>) -> tensor<f32>
          return %y : tensor<f32>
        }"#
    ), @r#"
    branch {
      if = (f32[]) parameter(0)
      if.1 = f32[] get-tuple-element(if), index=0
      constant = s32[] constant(-7)
      ROOT sine = f32[] sine(if.1)
    }

    branch.1 {
      if = (f32[]) parameter(0)
      ROOT if.1 = f32[] get-tuple-element(if), index=0
    }

    ENTRY main {
      arg0 = pred[] parameter(0)
      arg1 = f32[] parameter(1)
      constant = s32[] constant(-7)
      if = (f32[]) tuple(arg1)
      if.1 = (f32[]) tuple(arg1)
      ROOT if.2 = f32[] conditional(arg0, if, if.1), true_computation=branch.1, false_computation=branch
    }
    "#);
}

#[test]
fn a_reducer_may_be_wider_than_its_operand() {
    assert_snapshot!(imported(
        r#"func.func @main(%x: tensor<4xi8>, %zero: tensor<i8>) -> tensor<i32> {
          %sum = "stablehlo.reduce"(%x, %zero) ({
          ^bb0(%a: tensor<i32>, %b: tensor<i32>):
            %c = stablehlo.add %a, %b : tensor<i32>
            stablehlo.return %c : tensor<i32>
          }) {dimensions = array<i64: 0>} : (tensor<4xi8>, tensor<i8>) -> tensor<i32>
          return %sum : tensor<i32>
        }"#
    ), @r#"
    reducer {
      argument = s32[] parameter(0)
      argument.1 = s32[] parameter(1)
      ROOT add = s32[] add(argument, argument.1)
    }

    ENTRY main {
      arg0 = s8[4] parameter(0)
      arg1 = s8[] parameter(1)
      reduce = s32[4] convert(arg0)
      reduce.1 = s32[] convert(arg1)
      ROOT reduce.2 = s32[] reduce(reduce, reduce.1), dimensions={0}, to_apply=reducer
    }
    "#);
}

#[test]
fn composites_and_shardings() {
    assert_snapshot!(imported(
        r#"module @jit_f attributes {mhlo.num_partitions = 1 : i32} {
          sdy.mesh @mesh = <["x"=1]>
          func.func public @main(%x: tensor<4xf32> {mhlo.sharding = "{replicated}"}) -> (tensor<2xf32>, tensor<2xi32>) {
            %a = sdy.sharding_constraint %x <@mesh, [{"x"}]> : tensor<4xf32>
            %b = stablehlo.composite "chlo.erf" %a {decomposition = @unread, version = 1 : i32} : (tensor<4xf32>) -> tensor<4xf32>
            %c = stablehlo.composite "my.flip" %b {decomposition = @flip} : (tensor<4xf32>) -> tensor<4xf32>
            %d:2 = stablehlo.custom_call @mhlo.topk(%c) {mhlo.attributes = {k = 2 : i64, largest = false}}
              : (tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>)
            return %d#0, %d#1 : tensor<2xf32>, tensor<2xi32>
          }
          func.func private @flip(%x: tensor<4xf32>) -> tensor<4xf32> {
            %y = stablehlo.reverse %x, dims = [0] : tensor<4xf32>
            return %y : tensor<4xf32>
          }
        }"#
    ), @r#"
    flip {
      argument = f32[4] parameter(0)
      ROOT reverse = f32[4] reverse(argument), dimensions={0}
    }

    ENTRY main {
      arg0 = f32[4] parameter(0)
      composite = f32[4] erf(arg0)
      composite.1 = f32[4] call(composite), to_apply=flip
      custom_call = (f32[2], s32[2]) topk(composite.1), k=2, largest=false
      custom_call.1 = f32[2] get-tuple-element(custom_call), index=0
      custom_call.2 = s32[2] get-tuple-element(custom_call), index=1
      ROOT result = (f32[2], s32[2]) tuple(custom_call.1, custom_call.2)
    }
    "#);
}

#[test]
fn custom_calls_have_the_meaning_that_they_have_in_hlo() {
    assert_snapshot!(imported(
        r#"func.func @main(%token: !stablehlo.token, %a: tensor<2x2xf32>) -> !stablehlo.token {
          %b:2 = stablehlo.custom_call @lapack_spotrf_ffi(%a) {
            mhlo.backend_config = {uplo = 76 : ui8},
            operand_layouts = [dense<[0, 1]> : tensor<2xindex>],
            result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>]
          } : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<i32>)
          %next = stablehlo.custom_call @"say\22"(%token, %b#0) {
            api_version = 4 : i32, backend_config = {level = 0.5 : f32, text = "a\22}\0A"}, has_side_effect = true
          } : (!stablehlo.token, tensor<2x2xf32>) -> !stablehlo.token
          return %next : !stablehlo.token
        }"#
    ), @r#"
    ENTRY main {
      order = token[] parameter(0)
      arg0 = f32[2,2] parameter(1)
      custom_call = (f32[2,2]{0,1}, s32[]) custom-call(arg0), custom_call_target="lapack_spotrf_ffi", operand_layout_constraints={f32[2,2]{0,1}}, api_version=API_VERSION_TYPED_FFI, backend_config={uplo = 76 : ui8}
      custom_call.1 = f32[2,2] get-tuple-element(custom_call), index=0
      custom_call.2 = s32[] get-tuple-element(custom_call), index=1
      ROOT custom_call.3 = token[] custom-call(order, custom_call.1), custom_call_target="say\"", custom_call_has_side_effect=true, api_version=API_VERSION_TYPED_FFI, backend_config={level = 0.5, text = "a\"}\012"}
    }
    "#);
}

#[test]
fn sizes_get_the_names_of_an_export() {
    assert_snapshot!(imported(
        r#"func.func public @main(%x: tensor<?x2xf32>, %y: tensor<?x?xf32>) -> tensor<?xf32> {
          %b = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x2xf32>) -> tensor<i32>
          %other = stablehlo.get_dimension_size %y, dim = 1 : (tensor<?x?xf32>) -> tensor<i32>
          %same = stablehlo.compare EQ, %other, %b, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.custom_call @shape_assertion(%same, %b) {error_message = "'b' = {0}", has_side_effect = true}
            : (tensor<i1>, tensor<i32>) -> ()
          %flat = call @wrapped(%b, %x) : (tensor<i32>, tensor<?x2xf32>) -> tensor<?xf32>
          return %flat : tensor<?xf32>
        }
        func.func private @wrapped(%b: tensor<i32> {jax.global_constant = "b"}, %x: tensor<?x2xf32>) -> tensor<?xf32> {
          %count = stablehlo.add %b, %b : tensor<i32>
          %sizes = stablehlo.reshape %count : (tensor<i32>) -> tensor<1xi32>
          %flat = stablehlo.dynamic_reshape %x, %sizes : (tensor<?x2xf32>, tensor<1xi32>) -> tensor<?xf32>
          return %flat : tensor<?xf32>
        }"#
    ), @r#"
    wrapped {
      argument = s32[] parameter(0)
      argument.1 = f32[?,2] parameter(1)
      add = s32[] add(argument, argument)
      reshape = s32[1] reshape(add)
      ROOT dynamic_reshape = f32[?] dynamic-reshape(argument.1, add)
    }

    ENTRY main {
      arg0 = f32[b,2] parameter(0)
      arg1 = f32[?,b] parameter(1)
      get_dimension_size = s32[] get-dimension-size(arg0), dimensions={0}
      get_dimension_size.1 = s32[] get-dimension-size(arg1), dimensions={1}
      compare = pred[] compare(get_dimension_size.1, get_dimension_size), direction=EQ
      custom_call = () custom-call(compare, get_dimension_size), custom_call_target="shape_assertion", custom_call_has_side_effect=true, backend_config="'b' = {0}"
      ROOT call = f32[?] call(get_dimension_size, arg0), to_apply=wrapped
    }
    "#);
}

#[test]
fn donated_arguments_are_reported() {
    let text = "func.func @main(%a: tensor<f32>, %b: tensor<f32> {tf.aliasing_output = 0 : i32},
        %c: tensor<f32> {jax.buffer_donor = true}) -> tensor<f32> { return %a : tensor<f32> }";
    let donations = read(text.as_bytes()).unwrap().donations;
    assert_eq!(Vec::from_iter(donations.iter().map(|it| (it.parameter, it.result))), [(1, Some(0)), (2, None)]);
}

#[test]
fn a_constant_is_stored_once_and_a_splat_as_one_value() {
    let text = r#"func.func @main() -> tensor<2xi8> {
          %a = stablehlo.constant dense_resource<weights> : tensor<2xi8>
          %b = stablehlo.constant dense_resource<weights> : tensor<2xi8>
          %huge = stablehlo.constant dense<1.0> : tensor<1000000x1000000xf32>
          return %b : tensor<2xi8>
        }
        {-# dialect_resources: { builtin: { weights: "0x010000000102" } } #-}"#;
    let module = read(text.as_bytes()).unwrap().module;
    let constants = module[module.entry()].iter().filter_map(|(_, instruction)| match &instruction.op {
        Op::Constant(literal) => Some(literal.bytes()),
        _ => None,
    });
    let [a, b, splat] = Vec::from_iter(constants)[..] else { panic!("{module}") };
    assert!(std::ptr::eq(a, b) && a == [1, 2] && splat.len() == 4);
}
