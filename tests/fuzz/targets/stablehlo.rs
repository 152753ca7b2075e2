//! Any StableHLO text is refused, or imported as a graph.
#![no_main]

mod import;
mod words;

use std::sync::LazyLock;

use hlolift_grammar::mlir::Form;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus { import::check(bytes, Form::Text) });

/// Words that can stand for each other.
static KINDS: LazyLock<[Vec<&str>; 3]> = LazyLock::new(|| {
    let numbers = "0 0 1 1 2 3 4 5 17 -1 -2 65 65536 2147483647 2147483648 -2147483648 35184372088832 \
                   9223372036854775807 -9223372036854775808 18446744073709551615 1.0e300 0x7F";
    let types = "i1 i2 i4 i8 i32 i64 ui8 ui32 ui64 index f4E2M1FN f8E4M3FN f8E8M0FNU f16 bf16 f32 f64 complex<f32> \
                 ?xf32 0xf32 1xi32 2xi64 ?x?xi32 4294967296x2xf32";
    let ops = "stablehlo.add stablehlo.and stablehlo.complex stablehlo.power stablehlo.negate stablehlo.abs \
               stablehlo.convert stablehlo.bitcast_convert stablehlo.reshape stablehlo.dynamic_reshape stablehlo.tuple \
               stablehlo.optimization_barrier stablehlo.after_all stablehlo.return func.return chlo.erf chlo.zeta";
    [numbers, types, ops].map(|words| words.split(' ').collect())
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    words::mutate(data, size, max_size, seed, &*KINDS)
});
