//! Any bytes, as an `.npy` file, an `.npz` file or a literal, are refused or give an array that survives saving.
#![no_main]

#[path = "../../../crates/cli/src/numpy.rs"]
mod numpy;

use std::io::Cursor;

use hlolift::{ElementType, Tensor, TensorView};
use hlolift_grammar::parse_literal;
use libfuzzer_sys::fuzz_target;

use crate::numpy::Archive;

fuzz_target!(|bytes: &[u8]| {
    let entry = |bytes: &[u8], expected| {
        Archive::new(Cursor::new(bytes)).and_then(|mut archive| archive.read("arg0", expected)).ok()?
    };
    let literal = str::from_utf8(bytes).ok().and_then(|text| parse_literal(text).ok());
    let literal = literal.map(|literal| Tensor::from(TensorView::from(&literal)));
    // This is the type that opaque bytes are taken to have.
    let expected = [ElementType::Bf16, ElementType::F8e5m2][bytes.len() % 2];
    for array in [numpy::read_array(bytes, expected).ok(), entry(bytes, expected), literal].into_iter().flatten() {
        let mut saved = Vec::new();
        numpy::write_archive(&mut saved, [("arg0".to_owned(), &array)].into_iter()).unwrap();
        assert!(Archive::new(Cursor::new(&saved)).unwrap().names().eq(["arg0"]));
        let again = entry(&saved, array.element()).expect("a saved array can be read");
        assert_eq!((again.element(), again.sizes(), again.bytes()), (array.element(), array.sizes(), array.bytes()));
    }
});
