//! Any bytes, as an `.npy` file, an `.npz` file or a literal, are refused or give an array that survives saving.
#![no_main]

#[path = "../../../crates/cli/src/numpy.rs"]
mod numpy;

use std::io::Cursor;

use hlolift::{Tensor, TensorView};
use hlolift_grammar::parse_literal;
use libfuzzer_sys::fuzz_target;

use crate::numpy::Archive;

fuzz_target!(|bytes: &[u8]| {
    let entry = |bytes: &[u8]| Archive::new(Cursor::new(bytes)).and_then(|mut archive| archive.read("arg0")).ok()?;
    let literal = str::from_utf8(bytes).ok().and_then(|text| parse_literal(text).ok());
    let literal = literal.map(|literal| Tensor::from(TensorView::from(&literal)));
    for array in [numpy::read_array(bytes).ok(), entry(bytes), literal].into_iter().flatten() {
        let mut saved = Vec::new();
        numpy::write_archive(&mut saved, [("arg0".to_owned(), &array)].into_iter()).unwrap();
        let again = entry(&saved).expect("a saved array can be read");
        assert_eq!((again.element(), again.sizes(), again.bytes()), (array.element(), array.sizes(), array.bytes()));
    }
});
