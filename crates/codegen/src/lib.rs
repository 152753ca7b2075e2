//! The Cranelift back end of hlolift.
