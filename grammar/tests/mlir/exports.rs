//! What the oldest and the newest JAX serialise.

use hlolift_grammar::mlir::{AbstractValue, Export, Form, read};
use hlolift_ir::ErrorKind;

use crate::file;

const VERSIONS: [&str; 2] = ["0.10.2", "0.12.2"];

fn array(element: &'static str, sizes: &[&'static str]) -> AbstractValue<'static> {
    AbstractValue { element, sizes: sizes.into() }
}

#[test]
fn symbolic_sizes_and_several_platforms() {
    let expected = Export {
        name: "symbolic",
        inputs: vec![array("f32", &["b", "3"]), array("ui8", &["b + 1"])],
        outputs: vec![array("f32", &["b", "3"]), array("bool", &["2*b + 2"])],
        kept: vec![0, 1],
        platforms: vec!["cuda", "cpu"],
        ordered_effects: vec![],
        runs_on_any_platform: false,
        devices: 1,
        calling_convention: 10,
    };
    for version in VERSIONS {
        let bytes = file(&format!("saved/symbolic-{version}.jaxexport"));
        let file = read(&bytes).unwrap();
        assert_eq!((file.form, file.export.as_ref()), (Form::Export, Some(&expected)));
        let mut operations = file.module.operations().iter().flat_map(|function| &function.regions[0].operations);
        let sine = &file.module[operations.find(|operation| &*operation.name == "stablehlo.sine").unwrap().location];
        assert_eq!((sine.name.as_deref(), sine.file.as_deref()), (Some("jit(symbolic)/sin"), Some("save.py")));
    }
}

#[test]
fn a_dropped_argument_and_a_token() {
    let expected = Export {
        name: "fixed",
        inputs: vec![array("bf16", &[]), array("i32", &["2"])],
        outputs: vec![array("i32", &["2"])],
        kept: vec![1],
        platforms: vec!["cpu"],
        ordered_effects: vec!["<class '__main__.Tick'>"],
        runs_on_any_platform: true,
        devices: 1,
        calling_convention: 10,
    };
    for version in VERSIONS {
        let bytes = file(&format!("saved/fixed-{version}.jaxexport"));
        let file = read(&bytes).unwrap();
        assert_eq!(file.export.as_ref(), Some(&expected));
        let arguments = file.module.operations()[0].regions[0].arguments.iter();
        let types: Vec<_> = arguments.map(|argument| file.module[argument].to_string()).collect();
        assert_eq!(types, ["!stablehlo.token", "tensor<2xi32>"]);
    }
}

#[test]
fn an_export_that_is_cut_short_says_so() {
    let bytes = file("saved/fixed-0.12.2.jaxexport");
    let error = read(&bytes[..bytes.len() / 2]).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Invalid);
    assert!(error.message.starts_with("this `jax.export` is damaged or cut short"), "{error}");
}
