//! Programs past each limit, with 2 GB of address space.

use std::fs::File;
use std::process::Command;

use hlolift::ir::limits;

use crate::Folder;

fn refusal(folder: &Folder, flags: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -v 2097152 && exec \"$0\" run big.hlo {flags}")]);
    let output = command.arg(env!("CARGO_BIN_EXE_hlolift")).current_dir(&folder.0).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{message}");
    message
}

#[track_caller]
fn is_refused(text: String, flags: &str, reason: impl ToString) {
    let message = refusal(&Folder::new().with("big.hlo", text), flags);
    assert!(message.contains(&reason.to_string()), "{message}");
}

/// `count` computations, each of which is `body` with the last one for `f`.
fn levels(count: usize, body: &str) -> String {
    let level = |at| format!("f{} {{ x = f32[] parameter(0)  {} }}\n", at + 1, body.replace("=f", &format!("=f{at}")));
    "f0 { x = f32[] parameter(0)  y = sine(x) }\n".to_owned() + &(0..count).map(level).collect::<String>()
}

#[test]
fn a_file_that_is_too_long() {
    let folder = Folder::new();
    File::create(folder.0.path().join("big.hlo")).unwrap().set_len(limits::FILE_BYTES as u64 + 1).unwrap();
    assert!(refusal(&folder, "").contains(&limits::FILE_BYTES.to_string()));
}

#[test]
fn shapes_that_are_too_large() {
    let parameter = |shape: String| format!("main {{ x = {shape} parameter(0) }}");
    is_refused(parameter(format!("f32[{}]", ["1"; 65].join(","))), "", limits::RANK);
    is_refused(parameter("f32[4294967296,4294967296]".into()), "", limits::ARRAY_BYTES);
    is_refused(parameter("(".repeat(100_000) + &")".repeat(100_000)), "", limits::TUPLE_DEPTH);
    let doublings: String = (0..40).map(|at| format!("t{} = tuple(t{at}, t{at})\n", at + 1)).collect();
    is_refused(format!("main {{ t0 = f32[] parameter(0)  {doublings} }}"), "", limits::TUPLE_LEAVES);
}

#[test]
fn calls_that_are_too_deep_or_too_many() {
    is_refused(levels(10_000, "y = call(x), to_apply=f"), "", limits::CALL_DEPTH);
    is_refused(levels(60, "y = call(x), to_apply=f  z = call(y), to_apply=f"), "", limits::INLINED_INSTRUCTIONS);
}

#[test]
fn arrays_that_memory_cannot_hold() {
    let programs = [
        ("x = f32[10000000000] parameter(0)", "--random 0"),
        ("x = f32[10000000000] iota(), iota_dimension=0", ""),
        ("n = s64[2] parameter(0)  x = f32[?,?] dynamic-iota(n), iota_dimension=0", "--arg '{100000, 100000}'"),
        (
            "x = f32[] parameter(0)  y = f32[100000,100000] broadcast(x), dimensions={}
             z = cholesky(y), lower=true  w = slice(z), slice={[0:1], [0:1]}",
            "--arg 1",
        ),
    ];
    for (instructions, flags) in programs {
        for backend in ["jit", "interpreter"] {
            is_refused(format!("main {{ {instructions} }}"), &format!("{flags} --backend {backend}"), "memory");
        }
    }
}
