//! Matrix products and convolutions for code compiled by hlolift.
