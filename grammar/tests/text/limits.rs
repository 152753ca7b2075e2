//! Long and deep programs, on a small stack.

use hlolift_grammar::parse;
use hlolift_ir::{ErrorKind, limits};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inside, &close.repeat(depth)].concat()
}

#[test]
fn a_long_chain_parses_prints_and_drops() {
    on_small_stack(|| {
        let chain: String = (0..30_000).map(|link| format!("x{} = f32[] abs(x{link})\n", link + 1)).collect();
        let comments = "// a comment\n".repeat(30_000);
        let module = parse(&format!("main {{ x0 = f32[] parameter(0) {comments} {chain} }}")).unwrap();
        assert!(module.to_string().ends_with("ROOT x30000 = f32[] abs(x29999)\n}\n"));
    });
}

#[test]
fn nesting_is_limited() {
    on_small_stack(|| {
        let tuple = |depth| format!("main {{ x = {} parameter(0)  y = copy(x) }}", nest("(", "f32[]", ")", depth));
        let call = |depth| format!("main {{ x = f32[] parameter(0)  y = {} }}", nest("abs(", "x", ")", depth));
        let rank =
            |rank| format!("main {{ x = f32[{}] constant({}) }}", vec!["1"; rank].join(","), nest("{", "1", "}", rank));
        let programs: [fn(usize) -> String; 3] = [tuple, call, rank];
        for (program, limit) in programs.into_iter().zip([limits::TUPLE_DEPTH, limits::TUPLE_DEPTH, limits::RANK]) {
            crate::printed(&program(limit));
            assert_eq!(parse(&program(100_000)).unwrap_err().kind, ErrorKind::Limit);
        }
        let annotation = format!("main {{ x = f32[] parameter(0), metadata={} }}", nest("{", "", "}", 100_000));
        assert!(parse(&annotation).is_ok());
    });
}
