//! What the commands read and write.

use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::process::Stdio;

use insta::assert_snapshot;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::{Folder, SCALE, success};

const ARGUMENTS: &str = "--arg 'f32[1,2] {{1, -2}}' --arg -3";
const RESULTS: &str = "f32[1,2] {{-3, 6}}\npred[1,2] {{false, true}}\n";

fn npy(shape: &str, values: &[f32]) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape}), }}\n");
    let data: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &data].concat()
}

/// A compressed archive.
fn npz(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in entries {
        archive.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
        archive.write_all(contents).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn arguments_come_from_literals_arrays_or_archives() {
    let (x, factor) = (npy("1, 2", &[1.0, -2.0]), npy("", &[-3.0]));
    let folder = Folder::new()
        .with("x.npy", &x)
        .with("numbered.npz", npz(&[("arg0", &x), ("arr_1", &factor), ("notes", b"not an array")]))
        .with("named.npz", npz(&[("factor", &factor), ("x", &x)]));
    for flags in [ARGUMENTS, "--arg x.npy --arg -3", "--inputs numbered.npz", "--inputs named.npz"] {
        assert_eq!(folder.output(&format!("run scale.hlo {flags}")), RESULTS);
    }
}

#[test]
fn a_numbered_entry_beyond_the_parameters_is_refused() {
    let (x, one) = (npy("1, 2", &[1.0, -2.0]), npy("", &[1.0]));
    let folder = Folder::new()
        .with("surplus.npz", npz(&[("arr_0", &x), ("arr_1", &one), ("arg3", &one), ("arr_2", &one)]))
        .with("late.hlo", "main { arg3 = f32[] parameter(0) }")
        .with("named.npz", npz(&[("arg3", &one), ("args", &one), ("out7", &one)]));
    assert_snapshot!(folder.failure(1, "run scale.hlo --inputs surplus.npz"), @"
    error: cannot read surplus.npz: it has the entry `arr_2`, but the program has no such argument: it takes 2
           help: JAX drops the arguments that a function does not use; export it with `jax.jit(f, keep_unused=True)`
    ");
    assert!(folder.failure(1, "run late.hlo --arg 1 --arg 2").contains("keep_unused"));
    assert_eq!(folder.output("run late.hlo --inputs named.npz"), "f32[] 1\n");
}

#[test]
fn no_output_takes_the_place_of_an_input() {
    let (x, one) = (npy("1, 2", &[1.0, -2.0]), npy("", &[1.0]));
    let archive = npz(&[("arr_0", &x), ("arr_1", &one)]);
    let folder = Folder::new().with("x.npy", &x).with("in.npz", &archive).with("f.h", SCALE);
    let path = |name| folder.0.path().join(name);
    fs::hard_link(path("scale.hlo"), path("link")).unwrap();
    for words in [
        "run scale.hlo --random 0 -o ./scale.hlo",
        "run scale.hlo --random 0 -o link",
        "run scale.hlo --inputs in.npz -o in.npz",
        "run scale.hlo --arg x.npy --arg 1 -o x.npy",
        "opt scale.hlo -o scale.hlo",
        "compile scale.hlo --emit asm -o scale.hlo",
        "compile f.h --emit obj -o f.o",
    ] {
        assert!(folder.failure(1, words).contains("would overwrite the input"), "{words}");
    }
    let piped = folder.command("run - --random 0 -o scale.hlo").stdin(File::open(path("scale.hlo")).unwrap()).output();
    assert_eq!(piped.unwrap().status.code(), Some(1));
    let kept = ["scale.hlo", "f.h", "x.npy", "in.npz"].map(|name| fs::read(path(name)).unwrap());
    assert_eq!(kept, [SCALE.into(), SCALE.into(), x, archive]);
}

/// The signal is the one for a file that grows past its limit, which comes in the middle of a write.
#[cfg(target_os = "linux")]
#[test]
fn a_signal_during_a_write_leaves_the_earlier_file_and_nothing_else() {
    use std::os::unix::process::ExitStatusExt;

    let folder = Folder::new().with("out.npz", "earlier");
    let script = "ulimit -c 0 && ulimit -f 8 && exec \"$0\" run scale.hlo --size rows=10000 --random 0 -o out.npz";
    let mut shell = std::process::Command::new("sh");
    let status = shell.args(["-c", script, env!("CARGO_BIN_EXE_hlolift")]).current_dir(&folder.0).status().unwrap();
    assert!(status.signal().is_some(), "{status}");
    assert_eq!(fs::read(folder.0.path().join("out.npz")).unwrap(), b"earlier");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn bad_archives_are_explained() {
    let folder = Folder::new()
        .with("short.npz", npz(&[("x", &npy("1, 2", &[1.0, 2.0]))]))
        .with("liar.npz", npz(&[("x", &npy("1000000000000, 2", &[1.0, 2.0]))]));
    let message = |file| folder.failure(1, &format!("run scale.hlo --inputs {file}"));
    assert_snapshot!(["short.npz", "liar.npz", "scale.hlo"].map(message).concat(), @"
    error: cannot read short.npz: argument 1 needs an entry `arg1`, `arr_1` or `factor`
    error: cannot read liar.npz: in the entry `x`: a f32[1000000000000,2] takes 8000000000000 bytes, but there are only 8
    error: cannot read scale.hlo: it is not an .npz file: invalid Zip archive: Could not find EOCD
    ");
}

#[test]
fn every_way_of_running_agrees() {
    let folder = Folder::new();
    for flags in ["--backend interpreter", "--check", "--cpu portable --threads 1", "--size rows=1", "--timeout 100"] {
        assert_eq!(folder.output(&format!("run scale.hlo {ARGUMENTS} {flags}")), RESULTS);
    }
}

#[test]
fn a_seed_decides_random_arguments() {
    let folder = Folder::new();
    let run = |seed: u64| folder.output(&format!("run scale.hlo --random {seed} --size rows=3"));
    assert!(run(1).starts_with("f32[3,2] {{"));
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn text_is_utf_8_or_utf_16_from_a_file_or_a_pipe() {
    let utf_16: Vec<u8> = format!("\u{feff}{SCALE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = Folder::new().with("wide.hlo", utf_16);
    let text = File::open(folder.0.path().join("wide.hlo")).unwrap();
    assert_eq!(success(folder.command(&format!("run - {ARGUMENTS}")).stdin(text).output().unwrap()), RESULTS);
    assert_eq!(folder.output(&format!("run wide.hlo {ARGUMENTS}")), RESULTS);
}

#[test]
fn results_are_saved_and_a_failure_keeps_them() {
    let folder = Folder::new();
    assert_eq!(folder.output(&format!("run scale.hlo {ARGUMENTS} --output out.npz")), "");
    folder.failure(1, "run scale.hlo --arg 'f32[] 1' --arg 1 --output out.npz");

    let mut archive = ZipArchive::new(File::open(folder.0.path().join("out.npz")).unwrap()).unwrap();
    let mut entry = |name| {
        let mut bytes = Vec::new();
        archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        bytes
    };
    let header = "{'descr': '|b1', 'fortran_order': False, 'shape': (1,2,)}";
    assert_eq!(
        entry("out1.npy"),
        [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n\x00\x01").as_bytes()].concat()
    );
    assert_eq!(entry("out0.npy")[128..], [(-3.0_f32).to_ne_bytes(), 6.0_f32.to_ne_bytes()].concat());
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn an_output_through_a_link_replaces_the_file_behind_it() {
    let folder = Folder::new().with("real.hlo", "earlier");
    std::os::unix::fs::symlink("real.hlo", folder.0.path().join("link.hlo")).unwrap();
    folder.output("opt scale.hlo -o link.hlo");
    assert_eq!(folder.output(&format!("run real.hlo {ARGUMENTS}")), RESULTS);
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let folder = Folder::new().with("long.hlo", "main { x = s32[1000000] iota(), iota_dimension=0 }");
    let mut command = folder.command("run long.hlo --output -");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 4]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8(output.stderr).unwrap()), (Some(0), String::new()));
}

#[test]
fn opt_shows_its_passes() {
    let folder = Folder::new().with("dead.hlo", "main { x = f32[] parameter(0)  y = sine(x)  z = negate(x) }");
    assert!(folder.output("opt --list-passes").lines().any(|line| line.starts_with("dce ")));
    assert!(folder.output("opt dead.hlo --passes ''").contains("sine"));
    let output = folder.command("opt dead.hlo --passes dce,dce --print-after-all").output().unwrap();
    let [steps, program] = [output.stderr, output.stdout].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!program.contains("sine"));
    assert_eq!(steps, format!("// after dce\n{program}\n// after dce: no change\n"));
}

#[test]
fn compile_writes_each_form() {
    let folder = Folder::new();
    let form = |form: &str| folder.output(&format!("compile scale.hlo --emit {form}"));
    assert_eq!(form("hlo"), folder.output("opt scale.hlo"));
    assert!(form("dot").starts_with("digraph"));
    assert!(!form("loops").is_empty());
    assert!(form("clif --cpu portable").contains("fmul"));
    assert!(form("asm").contains("mul"));
    folder.output("compile scale.hlo --emit obj -o scale.o");
    let object = fs::read(folder.0.path().join("scale.o")).unwrap();
    assert!(object.windows(11).any(|bytes| bytes == b"scale_entry"));
    assert!(fs::read_to_string(folder.0.path().join("scale.h")).unwrap().contains("scale_run("));
}

#[test]
fn bench_prints_json() {
    let text = Folder::new().output("bench scale.hlo --random 0 --seconds 0 --json --profile");
    let object: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert!(object["compile_s"].is_f64() && object["run_s"].is_f64(), "{text}");
    assert_eq!(object["phases"][0]["name"], "parse");
}
