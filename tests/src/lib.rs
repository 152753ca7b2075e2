//! Whole-compiler tests of hlolift.
