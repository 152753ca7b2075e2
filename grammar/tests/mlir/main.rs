//! The readers of StableHLO, from each form to the generic one. `save.py` has MLIR write the files in `saved/`.

mod assembler;
mod damage;
mod errors;
mod exports;
mod forms;
mod limits;
mod listing;

use std::path::Path;

use hlolift_grammar::mlir::read;

fn file(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mlir").join(name)).unwrap()
}

fn listed(bytes: &[u8]) -> String {
    listing::listing(&read(bytes).unwrap_or_else(|error| panic!("{error:?}")).module)
}
