//! Every form of a program is read as the same module.

use hlolift_grammar::mlir::{Attribute, Dense, Form, Location, Module, Operation, read};

use crate::{file, listed};

const OLDEST: [&str; 9] = [
    "programs/oldest.mlir",
    "saved/oldest.mlir",
    "saved/oldest-0.9.0.mlirbc",
    "saved/oldest-0.10.0.mlirbc",
    "saved/oldest-0.12.0.mlirbc",
    "saved/oldest-0.14.0.mlirbc",
    "saved/oldest-0.15.0.mlirbc",
    "saved/oldest-1.12.0.mlirbc",
    "saved/oldest-1.27.4.mlirbc",
];
const NEWEST: [&str; 3] = ["programs/newest.mlir", "saved/newest.mlir", "saved/newest-1.27.4.mlirbc"];

fn body<'m, 't>(module: &'m Module<'t>, name: &str) -> &'m [Operation<'t>] {
    let is_named =
        |function: &&Operation| function.attributes.get("sym_name").and_then(Attribute::string) == Some(name);
    &module.operations().iter().find(is_named).unwrap().regions[0].operations
}

fn value<'m, 't>(constant: &'m Operation<'t>) -> &'m Dense<'t> {
    let Some(Attribute::Dense(dense)) = constant.attributes.get("value") else { panic!("{constant:?}") };
    dense
}

#[test]
fn pretty_text_generic_text_and_each_version_of_bytecode_agree() {
    for forms in [&OLDEST[..], &NEWEST] {
        let expected = listed(&file(forms[0]));
        for name in &forms[1..] {
            let actual = listed(&file(name));
            itertools::zip_eq(actual.lines(), expected.lines()).for_each(|(a, b)| assert_eq!(a, b, "{name}"));
        }
    }
}

#[test]
fn what_vhlo_flattens_is_grouped_and_its_defaults_are_left_out() {
    let listing = listed(&file("saved/oldest-1.27.4.mlirbc"));
    let line = |op: &str| listing.lines().find_map(|line| line.split_once(op)?.1.split_once(')')).unwrap().1.trim();
    assert_eq!(line("stablehlo.exponential("), "");
    assert_eq!(
        line("stablehlo.dot_general("),
        "dot_dimension_numbers=dot<lhs_batching_dimensions=[0] lhs_contracting_dimensions=[2] \
         rhs_batching_dimensions=[0] rhs_contracting_dimensions=[1]> precision_config=[HIGHEST, DEFAULT]"
    );
    assert_eq!(
        line("stablehlo.gather("),
        "dimension_numbers=gather<collapsed_slice_dims=[0] index_vector_dim=1 offset_dims=[1] start_index_map=[0]> \
         indices_are_sorted=true slice_sizes=[1, 6]"
    );
    assert_eq!(line("stablehlo.send("), "channel_handle=channel_handle<handle=1 type=2> is_host_transfer=true");
}

#[test]
fn a_location_is_the_outermost_name_and_the_innermost_frame() {
    let at = |name: Option<&'static str>, file: &'static str, line, column| Location {
        name: name.map(Into::into),
        file: Some(file.into()),
        line,
        column,
    };
    for name in OLDEST {
        let bytes = file(name);
        let module = read(&bytes).unwrap().module;
        let [sine, call, end] = body(&module, "main") else { panic!("{name}") };
        assert_eq!(module[sine.location], at(Some("jit(f)/sin"), "model.py", 12, 8), "{name}");
        assert_eq!(module[call.location], at(None, "a.py", 1, 2), "{name}");
        assert_eq!(module[end.location], Location::default(), "{name}");
        assert_eq!(module.location_of(sine.operands[0]).name.as_deref(), Some("x"), "{name}");
    }
}

#[test]
fn splats_stay_splats_and_bytecode_lends_its_constants() {
    for name in OLDEST {
        let bytes = file(name);
        let module = read(&bytes).unwrap().module;
        let [matrix, splat, ..] = body(&module, "constants") else { panic!("{name}") };
        assert!(value(splat).is_splat() && !value(matrix).is_splat(), "{name}");
        assert_eq!((value(splat).count(), value(splat).bytes()), (1_000_000_000_000, &[0xcd, 0x3d][..]), "{name}");
        assert_eq!(bytes.as_ptr_range().contains(&value(matrix).bytes().as_ptr()), name.ends_with("bc"), "{name}");
    }
}

#[test]
fn text_may_be_saved_in_any_way() {
    let text = String::from_utf8(file("programs/oldest.mlir")).unwrap();
    let one_line = text.split_once('\n').unwrap().1.replace('\n', " ");
    let commented = text.replace('\n', " // <[{(\"\n");
    for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n")), one_line, commented] {
        assert_eq!(Form::of(saved.as_bytes()), Some(Form::Text));
        assert_eq!(listed(saved.as_bytes()), listed(text.as_bytes()));
    }
}

#[test]
fn older_spellings_mean_the_same() {
    let function = |op: &str| listed(format!("func.func @f(%x: tensor<4xf32>) {{ %y = {op} return }}").as_bytes());
    assert_eq!(
        function(
            r#""stablehlo.reverse"(%x) {dimensions = dense<0> : tensor<1xi64>} : (tensor<4xf32>) -> tensor<4xf32>"#
        ),
        function("stablehlo.reverse %x, dims = [0] : tensor<4xf32>"),
    );
    assert_eq!(
        function("stablehlo.abs %x : (tensor<4xf32>) -> tensor<?xf32, #stablehlo.type_extensions<bounds = [4]>>"),
        function("stablehlo.abs %x : (tensor<4xf32>) -> tensor<?xf32, #stablehlo.bounds<4>>"),
    );
    assert_eq!(
        function(r#"stablehlo.constant dense<"0x0501"> : tensor<9xi1>"#),
        function(
            r#"stablehlo.constant() <{value = dense<"0x010001000000000001"> : tensor<9xi1>}> : () -> tensor<9xi1>"#
        ),
    );
}

#[test]
fn forms_are_told_apart_by_their_content() {
    let mlir = [
        "module {}",
        "module @m {",
        "module attributes {a.b} {",
        "// a comment\nmodule {\n  func.func @main() {",
        "module { module {",
        "func.func private @f(",
        "sdy.mesh @m = <[]>",
        "#loc = loc(unknown)",
        "!t = tensor<f32>",
        "\"builtin.module\"() ({",
    ];
    mlir.into_iter().for_each(|text| assert_eq!(Form::of(text.as_bytes()), Some(Form::Text), "{text}"));
    let hlo = [
        "",
        "HloModule module",
        "ENTRY main.1 {",
        "module { x.1 = f32[] parameter(0) }",
        "module { ROOT module = f32[] parameter(0) }",
        "module { module = f32[] parameter(0) }",
        "module { attributes = f32[] parameter(0) }",
        "module (x: f32[]) -> f32[] {",
        "func.func { x = f32[] parameter(0) }",
        "%module {",
    ];
    for text in hlo {
        assert_eq!(Form::of(text.as_bytes()), None, "{text}");
        let wide: Vec<u8> = text.repeat(20).chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
        assert_eq!(Form::of(&wide), None, "{text}");
    }
    assert_eq!(Form::of(&file("saved/oldest-0.9.0.mlirbc")), Some(Form::Bytecode));
    assert_eq!(Form::of(&file("saved/fixed-0.10.2.jaxexport")[..200]), Some(Form::Export));
}
