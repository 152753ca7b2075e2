//! Targets that say where a value lives, which on one device leaves nothing to do.

use hlolift_ir::{InstructionId, Op, Result, Target};

use super::{Call, Table};

pub const TARGETS: Table = &[
    ("Sharding", identity),
    ("SPMDFullToShardShape", identity),
    ("SPMDShardToFullShape", identity),
    ("xla.sdy.FuncResultSharding", identity),
    ("xla.sdy.PropagationBarrier", identity),
    ("xla.sdy.ShardingGroup", |call| call.replace(Op::Tuple, &[])),
    ("LayoutConstraint", identity),
    ("annotate_device_placement", identity),
    ("MoveToHost", identity),
    ("MoveToDevice", identity),
    // Only a pass may promise that no result depends on its elements.
    ("hlolift.scratch", identity),
];

fn identity(call: &mut Call) -> Result<InstructionId> {
    call.keep(Target::Identity)
}
