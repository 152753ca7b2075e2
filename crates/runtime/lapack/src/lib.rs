//! LAPACK routines for code compiled by hlolift.
