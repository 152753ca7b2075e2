//! The graph passes of hlolift.
