//! Tests of the real and the complex functions.

mod accuracy;
mod complex;
mod double;
mod paths;
mod reference;
