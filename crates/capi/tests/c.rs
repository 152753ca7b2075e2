//! C programs, built on the header and on each of the two libraries.
#![cfg(unix)]

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What a program prints when it is linked with a library, which Cargo has put beside this test.
fn link_and_run(source: &str, library: &str, arguments: &[PathBuf]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (program, library) = (folder.path().join("program"), env::current_exe().unwrap().with_file_name(library));
    let mut compiler = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    compiler.args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-I"]).arg(path("include"));
    output(compiler.arg(path(source)).arg(library).args(["-lm", "-lpthread", "-ldl", "-o"]).arg(&program));
    output(Command::new(program).args(arguments))
}

#[test]
fn the_header_is_what_cbindgen_writes() {
    let config = cbindgen::Config::from_file(path("cbindgen.toml")).unwrap();
    let mut header = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src(path("src/lib.rs")).generate().unwrap().write(&mut header);
    if env::var_os("HLOLIFT_BLESS").is_some() {
        fs::write(path("include/hlolift.h"), &header).unwrap();
    }
    assert!(fs::read(path("include/hlolift.h")).unwrap() == header, "run this test with HLOLIFT_BLESS=1");
}

#[test]
fn the_example_runs_on_the_static_library() {
    let program = path("../../docs/examples/normalize.hlo");
    let printed = link_and_run("../../docs/examples/normalize.c", "libhlolift_c.a", &[program]);
    assert_eq!(printed, "0.25 0.75\n0.5 0.5\n0 1\n");
}

#[test]
fn a_host_is_called_back_and_donates() {
    insta::assert_snapshot!(link_and_run("tests/host.c", &format!("{DLL_PREFIX}hlolift_c{DLL_SUFFIX}"), &[]), @r"
    callback 4 with {index = 4 : ui64}
    state 2 4 6 after 2 calls
    callback 4 with {index = 4 : ui64}
    state 4 8 12 after 4 calls
    callback 4 with {index = 4 : ui64}
    10 the custom call `double` failed: enough
    squares 1e-38 and 0
    ");
}

#[test]
fn misuse_of_the_shared_library_is_explained() {
    insta::assert_snapshot!(link_and_run("tests/misuse.c", &format!("{DLL_PREFIX}hlolift_c{DLL_SUFFIX}"), &[]), @"
    1 <text>:1:36: hlolift does not support the op `sin`
    help: did you mean `sine` for `sin`?
    8 the text is not UTF-8: invalid utf-8 sequence of 1 bytes from index 0
    8 the place for the executable is NULL
    0 ok
    x: 4 bytes each, -1 2 (rank 2)
    factor: 4 bytes each, (rank 0)
    out0: 4 bytes each, -1 2 (rank 2)
    out1: 1 bytes each, (rank 0)
    8 there is no result 2
    0 ok
    2 by 2, from 10 to 40, 1
    8 the executable is NULL
    8 the list of arguments is NULL
    4 the program takes 2 arguments, but the call has 1
    5 the program gives 2 results, but the call has 1
    4 argument 0 (`x`) must be f32[rows,2], but it is s32[2,2]
    4 argument 0 has the unknown type 0
    8 the data of argument 0 is NULL
    4 argument 0 (`x`) must be f32[rows,2], but it is f32[2]
    3 the data of argument 0 is larger than any memory
    4 argument 0: the memory of an array of f32 is not aligned for its type
    5 result 0 is f32[rows,2] with 4 elements, but its output is f32[3]
    5 result 0 is f32[rows,2], but its output is u32[4]
    5 output 0 overlaps an argument or another output
    8 the name is NULL
    0 ok
    x: 4 bytes each, 7 2 (rank 2)
    factor: 4 bytes each, (rank 0)
    out0: 4 bytes each, 7 2 (rank 2)
    out1: 1 bytes each, (rank 0)
    8 there is no result 2
    0 ok
    0 ok
    truths 0 1 1
    0 ok
    7 the call was cancelled
    0 ok
    <text>:1:8: `xla_ffi_python_cpu_callback` is a Python callback, which is an error if the program reaches it
    ");
}
