//! The command on what JAX saves.

use crate::Folder;

fn with_export(name: &str, version: &str) -> Folder {
    let saved = concat!(env!("CARGO_MANIFEST_DIR"), "/../../grammar/tests/mlir/saved");
    Folder::new().with("f", std::fs::read(format!("{saved}/{name}-{version}.jaxexport")).unwrap())
}

#[test]
fn an_export_for_two_platforms_runs_at_any_size_and_prints_as_hlo() {
    for version in ["0.10.2", "0.12.2"] {
        let folder = with_export("symbolic", version);
        let printed = folder.output("opt f");
        let folder = folder.with("f.hlo", printed);
        for file in ["f", "f.hlo"] {
            let results = folder.output(&format!("run {file} --arg 'f32[1,3] {{{{0, 0, 0}}}}' --arg 'u8[2] {{0, 7}}'"));
            assert_eq!(results, "f32[1,3] {{0, 0, 0}}\npred[4] {false, true, false, true}\n");
            let refusal =
                folder.failure(1, &format!("run {file} --arg 'f32[1,3] {{{{0, 0, 0}}}}' --arg 'u8[1] {{0}}'"));
            assert!(refusal.contains("Found inconsistency between dimension size args[1].shape[0] (= 1)"), "{refusal}");
        }
    }
}

#[test]
fn an_export_takes_the_arguments_of_its_function() {
    for version in ["0.10.2", "0.12.2"] {
        let results = with_export("fixed", version).output("run f --arg 'bf16[] 1' --arg '{3, -4}'");
        assert_eq!(results, "s32[2] {-3, 4}\n");
    }
}

#[test]
fn an_export_compiles_to_an_object() {
    let folder = with_export("symbolic", "0.12.2");
    folder.output("compile f --emit obj --output f.o");
    let header = std::fs::read_to_string(folder.0.path().join("f.h")).unwrap();
    assert!(header.contains("f32[b,3]"), "{header}");
}
