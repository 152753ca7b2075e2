//! Tests that call the routines as generated code does.

mod harness;
mod order;
mod routines;
mod threads;
mod workspace;
