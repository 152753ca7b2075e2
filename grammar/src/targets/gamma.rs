//! The gamma functions, which JAX calls where XLA has no op.

use hlolift_ir::{Op, UnaryOp};

use super::Table;

pub const TARGETS: Table = &[
    ("cpu_lgamma_ffi", |call| call.replace(Op::Unary(UnaryOp::Lgamma), call.operands)),
    ("cpu_digamma_ffi", |call| call.replace(Op::Unary(UnaryOp::Digamma), call.operands)),
];
