//! What a call says of dynamic sizes that do not fit.

use hlolift::{Backend, Options, Program, TensorView};

/// The messages of native code, of the interpreter, and of the same program with its sizes written in.
fn refusals(op: &str, arguments: &[&[usize]]) -> [String; 3] {
    let text = |spell: fn(&usize) -> String| {
        let parameter = |(number, sizes): (usize, &&[usize])| {
            let sizes: Vec<_> = sizes.iter().map(spell).collect();
            format!("p{number} = f32[{}] parameter({number})\n", sizes.join(","))
        };
        format!("main {{ {} z = {op} }}", arguments.iter().enumerate().map(parameter).collect::<String>())
    };
    let zeros = [0_f32; 64];
    let views: Vec<_> =
        arguments.iter().map(|it| TensorView::new(it, &zeros[..it.iter().product()]).unwrap()).collect();
    let [native, interpreted] = [Backend::Jit, Backend::Interpreter].map(|backend| {
        let executable = Program::parse(&text(|_| "?".into())).unwrap().compile(&Options::new().backend(backend));
        executable.unwrap().run(&views).unwrap_err().to_string()
    });
    [native, interpreted, Program::parse(&text(usize::to_string)).unwrap_err().to_string()]
}

#[track_caller]
fn assert_all_say(op: &str, arguments: &[&[usize]], words: &str) {
    for message in refusals(op, arguments) {
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_op_that_is_lowered_is_refused_in_the_words_for_static_sizes() {
    assert_all_say(
        "tile-grad(p0, p1), reps={2}",
        &[&[5], &[2]],
        "tile-grad needs dy, like the result of tile, to be f32[4], not f32[5]",
    );
    assert_all_say(
        "broadcast-grad(p0, p1)",
        &[&[2, 5], &[3]],
        "broadcast-grad cannot sum f32[2,5] back to f32[3], which does not broadcast to it",
    );
    assert_all_say(
        "meshgrid-grad(p0, p0, p1, p1)",
        &[&[2, 5], &[2]],
        "meshgrid-grad needs each dy, like the grids, to be f32[2,2], not f32[2,5]",
    );
    assert_all_say("add(p0, p1)", &[&[2, 5], &[3]], "add cannot broadcast f32[2,5] with f32[3]");
    for op in ["convolution-input-grad", "convolution-kernel-grad"] {
        assert_all_say(
            &format!("{op}(p0, p1, p2), window={{size=2 stride=2 pad=same}}, dim_labels=bf0_oi0->bf0"),
            &[&[1, 1, 5], &[1, 1, 2], &[1, 1, 2]],
            &format!("{op} needs dy, like the convolution's result, to be f32[1,1,3], not f32[1,1,2]"),
        );
    }
}

#[test]
fn any_other_op_is_named_with_both_sizes() {
    let dot = "dot(p0, p1), lhs_contracting_dims={0}, rhs_contracting_dims={0}";
    for (op, opcode) in [(dot, "dot"), ("concatenate(p0, p1), dimensions={1}", "concatenate")] {
        for message in refusals(op, &[&[7, 2], &[9, 2]]) {
            let cause = message.split_once("`z`: ").unwrap().1.lines().next().unwrap();
            assert!([opcode, "7", "9"].iter().all(|word| cause.contains(word)), "{message}");
        }
    }
}
