//! A compiler from XLA's HLO text to native CPU code.
