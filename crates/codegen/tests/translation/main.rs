//! Runs small programs of the loop IR, made by hand, on every level of this machine and with both register allocators.

mod control;
mod harness;
mod lanes;
mod loops;
mod meaning;
mod memory;
mod operations;
mod small;
mod wide;
