//! The HLO text parser of hlolift.
