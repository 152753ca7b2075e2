//! `--flush-subnormals`, and what `bench` says without it.

use crate::Folder;

fn with_square() -> Folder {
    Folder::new().with("square.hlo", "main { x = f32[] parameter(0)  y = multiply(x, x) }")
}

#[test]
fn they_are_kept_unless_the_flag_is_given() {
    let folder = with_square();
    assert_eq!(folder.output("run square.hlo --arg 1e-20"), "f32[] 1e-40\n");
    assert_eq!(folder.output("run square.hlo --arg 1e-20 --flush-subnormals --check"), "f32[] 0\n");
}

#[test]
fn bench_says_when_a_program_met_them() {
    let folder = with_square();
    let bench = |flags| folder.output(&format!("bench square.hlo --seconds 0 {flags}"));
    assert!(bench("--arg 1e-20").contains("met subnormal numbers"));
    assert!(bench("--arg 1e-20 --json").contains(r#""met_subnormals":true"#));
    assert!(!bench("--arg 0.1").contains("subnormal"));
    assert!(!bench("--arg 1e-20 --flush-subnormals").contains("subnormal"));
}
