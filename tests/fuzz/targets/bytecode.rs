//! Any MLIR bytecode is refused, or imported as a graph.
#![no_main]

mod import;
mod numbers;

use hlolift_grammar::mlir::Form;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus { import::check(bytes, Form::Bytecode) });

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    numbers::mutate(data, size, max_size, seed)
});
