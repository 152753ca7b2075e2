//! Compiles objects, links them into C programs against this library alone, and runs those.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use hlolift::{Cpu, ErrorKind, Options, Program};

/// The archive that Cargo built for this test, and left beside it.
fn library() -> PathBuf {
    let beside = fs::read_dir(std::env::current_exe().unwrap().parent().unwrap()).unwrap().map(|it| it.unwrap().path());
    let archives = beside.filter(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libhlolift_rt") && name.ends_with(".a")
    });
    archives.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).expect("Cargo builds the archive")
}

/// What a C program prints, and the size of its executable. It can include `NAME.h` for each named program.
fn link_and_run(programs: &[(&str, Program)], cpu: Cpu, host: &str) -> (String, u64) {
    link_and_run_with(programs, &Options::new().cpu(cpu), host)
}

fn link_and_run_with(programs: &[(&str, Program)], options: &Options, host: &str) -> (String, u64) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    compiler.current_dir(&folder).args(["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "host.c"]);
    fs::write(path("host.c"), host).unwrap();
    if host.contains("__wrap_malloc") {
        compiler.arg("-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign");
    }
    for (name, program) in programs {
        let object = program.clone().object(name, options).unwrap();
        fs::write(path(&format!("{name}.h")), object.header).unwrap();
        fs::write(path(&format!("{name}.o")), object.bytes).unwrap();
        compiler.arg(format!("{name}.o"));
    }
    compiler.arg(library()).args([
        "-lm",
        "-lpthread",
        "-ldl",
        "-Wl,--gc-sections,--fatal-warnings",
        "-s",
        "-o",
        "host",
    ]);
    let [_, output] = [compiler, Command::new(path("host"))].map(|mut command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        output
    });
    (String::from_utf8(output.stdout).unwrap(), path("host").metadata().unwrap().len())
}

fn parse(text: &str) -> Program {
    Program::parse(text).unwrap()
}

#[test]
fn the_kalman_filter_of_the_manual_links_into_under_a_megabyte() {
    let example = |name| fs::read_to_string(format!("{}/../../../docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let programs = [("kalman", parse(&example("examples/kalman.hlo")))];
    let (printed, bytes) = link_and_run(&programs, Cpu::Portable, &example("examples/track.c"));
    assert_eq!(printed, "position 5.910 and velocity 0.962 after 6 readings\n");
    assert!(example("ahead-of-time.md").contains(&printed));
    assert!(bytes < 1_000_000, "it takes {bytes} bytes");
}

#[test]
fn several_objects_share_a_runtime_and_refuse_bad_calls() {
    let layer = "
        sum { a = f32[] parameter(0)  b = f32[] parameter(1)  s = add(a, b) }
        ENTRY main {
          x = f32[batch,64] parameter(0)
          quarter = f32[] constant(0.25)
          w = f32[64,64] broadcast(quarter), dimensions={}
          y = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
          z = log(y)
          zero = f32[] constant(0)
          ROOT sums = reduce(z, zero), dimensions={1}, to_apply=sum
        }";
    let lookup = "ENTRY main {
          i = s32[<=4] parameter(0)
          j = s32[?] parameter(1)
          places = add(i, j)
          table = s16[6] constant({2, 3, 5, 7, 11, 13})
          ROOT found = gather(table, places), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0},
            index_vector_dim=1, slice_sizes={1}
        }";
    let endless = "
        finite { x = f32[] parameter(0)  ROOT go = is-finite(x) }
        step { x = f32[] parameter(0)  ROOT y = sine(x) }
        ENTRY main { x = f32[] parameter(0)  ROOT y = while(x), condition=finite, body=step }";
    let programs = [("layer", parse(layer)), ("lookup", parse(lookup)), ("endless", parse(endless))];
    let (printed, _) = link_and_run(&programs, Cpu::detect(), include_str!("several.c"));
    insta::assert_snapshot!(printed, @"
    0: ok
    5000 sums from 177.4 to 722.5
    0: ok
    0 sums
    2: result 0 takes 12 bytes, but its output has 8
    1: the size `batch` must be from 0 to 2147483647, but it is -1
    0: ok
    2 11 5 13
    1: axis 0 of argument 0 must be from 0 to 4, but it is 5
    1: <text>:4:11: `places`: add cannot broadcast s32[3] with s32[2]
    3: the call was cancelled
    0: ok
    ");
}

#[test]
fn the_memory_of_the_header_is_enough_and_a_null_runtime_is_refused() {
    let spectra = "ENTRY main { x = f32[64,1009] parameter(0)  y = fft(x), fft_type=RFFT, fft_length={1009} }";
    let host = r#"#include <stdio.h>
        #include "spectra.h"
        static float x[64 * 1009] = {3}, y[64 * 1010];
        int main(void) {
            hlolift_rt *none = NULL, *small = hlolift_rt_new(1, 1000), *enough = hlolift_rt_new(4, spectra_MEMORY_BYTES);
            hlolift_rt *all[] = {none, small, enough};
            hlolift_rt_cancel(none);
            printf("%u\n", (unsigned)spectra_MEMORY_BYTES);
            for (int i = 0; i < 3; i++) {
                hlolift_rt_status status = spectra_run(all[i], x, y);
                printf("%d %.1f %s\n", status, y[2], hlolift_rt_error(all[i]));
            }
        }"#;
    let (printed, _) = link_and_run(&[("spectra", parse(spectra))], Cpu::Portable, host);
    let (bytes, rest) = printed.split_once('\n').unwrap();
    let refusal = format!("2 0.0 out of memory: the call needs {bytes} bytes, but the limit is 1000");
    assert_eq!(
        Vec::from_iter(rest.lines()),
        ["1 0.0 the runtime is null; hlolift_rt_new makes one", &refusal, "0 3.0 "]
    );
}

#[test]
fn calls_in_the_memory_of_the_host_allocate_nothing() {
    let mixed = "
        less { a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=LT }
        ENTRY main {
          mass.1 = f32[96,96] parameter(0)
          square = dot(mass.1, mass.1), lhs_contracting_dims={1}, rhs_contracting_dims={0}
          factor = cholesky(square), lower=true
          sorted = sort(factor), dimensions={1}, to_apply=less
          ROOT spectra = fft(sorted), fft_type=RFFT, fft_length={96}
        }";
    let halving = "
        large { x = f32[] parameter(0)  one = f32[] constant(1)  ROOT go = compare(x, one), direction=GT }
        step { x = f32[] parameter(0)  half = f32[] constant(0.5)  ROOT y = multiply(x, half) }
        ENTRY main { x = f32[] parameter(0)  ROOT y = while(x), condition=large, body=step }";
    let host = r#"#include <stdio.h>
        #include "mixed.h"
        #include "halving.h"
        static unsigned char memory[mixed_STATIC_BYTES] __attribute__((aligned(HLOLIFT_RT_ALIGNMENT)));
        static float mass[mixed_in_mass_DIM0][mixed_in_mass_DIM1], spectra[96 * 49 * 2];
        int main(void) {
            printf("%d %d\n", !hlolift_rt_init(memory + 1, 10000), !hlolift_rt_init(memory, 8));
            hlolift_rt *rt = hlolift_rt_init(memory, sizeof memory);
            for (int i = 0; i < 96; i++) mass[i][i] = 3;
            for (int call = 0; call < 2; call++) {
                hlolift_rt_status status = mixed_run(rt, mass[0], spectra);
                printf("%d %.1f %d\n", status, spectra[0], hlolift_rt_memory_used(rt) > sizeof mass);
            }
            float x = 1e30f, y = 0;
            for (int clears = 0; clears < 2; clears++) {
                hlolift_rt_cancel(rt);
                if (clears) hlolift_rt_clear_cancel(rt);
                printf("%d\n", halving_run(rt, &x, &y));
            }
            rt = hlolift_rt_init(memory, sizeof mass);
            printf("%d\n", mixed_run(rt, mass[0], spectra));
            hlolift_rt_free(rt);
        }"#;
    let programs = [("mixed", parse(mixed)), ("halving", parse(halving))];
    let (printed, _) = link_and_run(&programs, Cpu::detect(), &[include_str!("no_heap.c"), host].concat());
    assert_eq!(printed, "1 1\n0 3.0 1\n0 3.0 1\n3\n0\n2\n");
}

#[test]
fn subnormals_are_flushed_if_asked_and_only_in_the_call() {
    let programs = [("square", parse("ENTRY main { x = f32[] parameter(0)  y = multiply(x, x) }"))];
    let host = r#"#include <stdio.h>
        #include "square.h"
        int main(void) {
            float x = 1e-19f, y = -1;
            square_run(hlolift_rt_new(1, 0), &x, &y);
            volatile float own = x;
            printf("%g %g", y, own * own);
        }"#;
    for (flush, printed) in [(false, "1e-38 1e-38"), (true, "0 1e-38")] {
        assert_eq!(link_and_run_with(&programs, &Options::new().flush_subnormals(flush), host).0, printed);
    }
}

#[test]
fn names_stay_text() {
    use hlolift::ir::{Builder, Module, Origin};

    let mut module = Module::new("*/ #error");
    let mut builder = Builder::new(&mut module, "main");
    builder.set_origin(Origin { name: "*/\n#error é ??/\n/*".into(), span: None });
    let x = builder.parameter(0, hlolift::ArrayShape::scalar(hlolift::ElementType::Pred)).unwrap();
    let main = builder.finish(x).unwrap();
    let main = module.add(main);
    module.set_entry(main);
    let program = Program::from_module(module).unwrap();

    let host = r#"#include <stdio.h>
        #include "int.h"
        int main(void) {
            bool x = true, y = false;
            hlolift_rt_status status = int_run(hlolift_rt_new(1, 0), &x, &y);
            printf("%d %d", status, y);
        }"#;
    assert_eq!(link_and_run(&[("int", program.clone())], Cpu::Portable, host).0, "0 1");
    for name in ["", "2d", "a-b", "f(); int g"] {
        assert_eq!(program.clone().object(name, &Options::new()).unwrap_err().kind(), ErrorKind::Invalid);
    }
}

#[test]
fn a_function_of_the_host_is_refused() {
    let program = parse(r#"ENTRY main { ROOT x = f32[] custom-call(), custom_call_target="now" }"#);
    let error = program.object("clock", &Options::new().custom_call("now", |_| Ok(()))).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Unsupported, "unknown custom-call target `now`"));
}

#[test]
fn an_object_is_in_the_format_of_its_target() {
    use object::{Architecture, BinaryFormat, Object, ObjectSymbol};

    let text =
        "ENTRY main { x = f32[512,512] parameter(0)  p = dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
        y = sine(p)  f = fft(y), fft_type=RFFT, fft_length={512} }";
    let architectures = [("x86_64", Architecture::X86_64), ("aarch64", Architecture::Aarch64)];
    for (system, format, prefix) in [("linux-gnu", BinaryFormat::Elf, ""), ("apple-darwin", BinaryFormat::MachO, "_")] {
        for ((name, architecture), cpu) in
            architectures.into_iter().flat_map(|it| [(it, Cpu::Portable), (it, Cpu::Avx512)])
        {
            let options = Options::new().target(format!("{name}-{system}").parse().unwrap(), cpu);
            let bytes = parse(text).object("f", &options).unwrap().bytes;
            let file = object::File::parse(&*bytes).unwrap();
            assert_eq!((file.format(), file.architecture()), (format, architecture));
            let symbol = |name: &str| file.symbol_by_name(&format!("{prefix}{name}")).unwrap();
            assert!(symbol("f_entry").is_definition() && symbol("hlolift_product_f32").is_undefined());
            assert_eq!(parse(text).compile(&options).unwrap_err().kind(), ErrorKind::Unsupported);
        }
    }
    for name in ["", "armv7-unknown-linux-gnueabihf", "aarch64_be-unknown-linux-gnu", "x86_64-pc-windows-msvc"] {
        assert!(name.parse::<hlolift::Platform>().unwrap_err().message.contains("x86_64 or aarch64"));
    }
}
