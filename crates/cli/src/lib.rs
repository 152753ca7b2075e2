//! The hlolift command.
