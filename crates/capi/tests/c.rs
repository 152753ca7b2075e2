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
    let mut compiler = Command::new("cc");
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
fn misuse_of_the_shared_library_is_explained() {
    insta::assert_snapshot!(link_and_run("tests/misuse.c", &format!("{DLL_PREFIX}hlolift_c{DLL_SUFFIX}"), &[]), @"");
}
