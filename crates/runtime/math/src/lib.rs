//! Scalar and wide math functions for code compiled by hlolift.
