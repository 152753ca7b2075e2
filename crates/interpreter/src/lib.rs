//! The reference interpreter of hlolift.
