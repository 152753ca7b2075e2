//! Fourier transforms for code compiled by hlolift.
