//! Origins, profiles, and the values inside a call.

use crate::Folder;

/// Takes the logarithm of a number that falls by 1 in each trip. The NaNs of the square root are thrown away.
const COUNTDOWN: &str = r#"
more { state = (s32[], f32[2], f32[2]) parameter(0)  i = get-tuple-element(state), index=0  end = s32[] constant(5)
  ROOT go = compare(i, end), direction=LT }
step {
  state = (s32[], f32[2], f32[2]) parameter(0)
  i = get-tuple-element(state), index=0
  x = get-tuple-element(state), index=1
  total = get-tuple-element(state), index=2
  one = f32[] constant(1)
  minus = negate(one)
  root = sqrt(minus)
  never = compare(one, minus), direction=LT
  fall = select(never, root, one)
  y = subtract(x, fall)
  term = log(y), metadata={op_name="jit(f)/while/body/log" source_file="my \"model\".py" source_line=12}
  sum = add(total, term)
  unit = s32[] constant(1)
  j = add(i, unit)
  ROOT next = tuple(j, y, sum)
}
ENTRY main {
  start = f32[2] parameter(0)
  zero = s32[] constant(0)
  first = tuple(zero, start, start)
  last = while(first), condition=more, body=step
  ROOT result = get-tuple-element(last), index=2
}"#;

fn folder() -> Folder {
    Folder::new().with("countdown.hlo", COUNTDOWN)
}

#[test]
fn the_first_nan_that_reaches_a_result_is_found() {
    // The sign of a NaN differs between processors.
    let report = folder().failure(1, "run countdown.hlo --arg '{9, 2.5}' --find-nan").replace("-nan at", "nan at");
    insta::assert_snapshot!(report, @r#"
    error: `log` makes f32[] nan at [1] of f32[2]
             in `jit(f)/while/body/log` at my \"model\".py:12
             in trip 2 of `last` at countdown.hlo:25
             operand 0 there: f32[] -0.5
    "#);
    let clean = "run countdown.hlo --arg '{9, 8}'";
    assert_eq!(folder().output(&format!("{clean} --find-nan")), folder().output(clean));
}

#[test]
fn a_value_is_watched_by_either_name() {
    let watch = |name| folder().output(&format!("run countdown.hlo --arg '{{6, 7}}' --watch {name}"));
    insta::assert_snapshot!(watch("term"), @r#"
    `jit(f)/while/body/log` at my \"model\".py:12
      in trip 0 of `last` at countdown.hlo:25
      f32[2] {1.609438, 1.7917595}
    `jit(f)/while/body/log` at my \"model\".py:12
      in trip 1 of `last` at countdown.hlo:25
      f32[2] {1.3862944, 1.609438}
    `jit(f)/while/body/log` at my \"model\".py:12
      in trip 2 of `last` at countdown.hlo:25
      f32[2] {1.0986123, 1.3862944}
    `jit(f)/while/body/log` at my \"model\".py:12
      in trip 3 of `last` at countdown.hlo:25
      f32[2] {0.6931472, 1.0986123}
    `jit(f)/while/body/log` at my \"model\".py:12
      in trip 4 of `last` at countdown.hlo:25
      f32[2] {0, 0.6931472}
    f32[2] {10.787493, 13.579252}
    "#);
    assert_eq!(watch("body/log"), watch("term"));
    assert!(folder().failure(1, "run countdown.hlo --arg '{6, 7}' --watch ody/log").contains("\"ody/log\""));
}

#[test]
fn origins_last_through_the_passes_and_parse_back() {
    let once = folder().output("opt countdown.hlo");
    let metadata = r#"metadata={op_name="jit(f)/while/body/log" source_file="my \"model\".py" source_line=12}"#;
    assert!(once.lines().any(|line| line.contains(" log(") && line.ends_with(metadata)), "{once}");
    assert!(folder().with("once.hlo", once).output("opt once.hlo").contains(metadata));
    assert!(folder().output("opt scale.hlo --origins").contains(r#"source_file="scale.hlo" source_line=4"#));
}

#[test]
fn a_profile_has_lines_and_a_trace() {
    let folder = folder();
    let report =
        folder.output("bench scale.hlo --random 0 --size rows=50000 --seconds 0.01 --profile --json --trace t.json");
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert!(report["lines"].as_array().unwrap().iter().any(|row| row["line"] == "scale.hlo:4"), "{report}");
    let trace: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.0.path().join("t.json")).unwrap()).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == report["kernels"][0]["name"]));
}
