//! The loop IR of hlolift, and the lowering of graphs to it.
