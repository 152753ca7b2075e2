//! Gives each temporary a place in the arena, in its task's scratch memory or in a slot of the workspace.

use std::collections::BTreeMap;

use hlolift_ir::{Error, Result};

use super::heap::{self, Request};
use super::timeline::Timeline;
use crate::{Buffer, BufferId, FunctionId, Home, Program, Statement};

/// Buffers start at cache lines.
const ALIGNMENT: usize = 64;

/// The most static memory that a program may plan for. What is added to it later cannot overflow.
const PLANNED_BYTES: usize = 1 << (usize::BITS - 2);

/// Memory that buffers take turns in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pool {
    Arena,
    Scratch(FunctionId),
    Slots,
}

pub(super) fn buffers(program: &mut Program) -> Result<()> {
    let timeline = Timeline::of(program);
    let owner = |buffer| timeline.region(timeline.events(buffer)[0].block).function;
    let mut pools = BTreeMap::<Pool, (Vec<BufferId>, Vec<Request>)>::new();
    for buffer in program.buffers() {
        let Some(lifetime) = timeline.lifetime(buffer) else { continue };
        let (pool, size) = match (program[buffer].home, program[buffer].bytes) {
            (Home::Arena, Some(bytes)) => (Pool::Arena, bytes.next_multiple_of(ALIGNMENT)),
            (Home::Scratch, Some(bytes)) => (Pool::Scratch(owner(buffer)), bytes.next_multiple_of(ALIGNMENT)),
            (Home::Slot(_), _) => (Pool::Slots, 1),
            _ => continue,
        };
        let (buffers, requests) = pools.entry(pool).or_default();
        buffers.push(buffer);
        requests.push(Request { lifetime, size });
    }
    for (pool, (buffers, requests)) in pools {
        let (offsets, size) = heap::pack(&requests)
            .filter(|&(_, size)| size <= PLANNED_BYTES)
            .ok_or_else(|| Error::limit("the program's arrays take more memory than can be addressed"))?;
        for (buffer, offset) in buffers.into_iter().zip(offsets) {
            match pool {
                Pool::Slots => program[buffer].home = Home::Slot(offset),
                _ => program[buffer].offset = offset,
            }
        }
        match pool {
            Pool::Arena => program.arena_bytes = size,
            Pool::Scratch(function) => program[function].scratch_bytes = size,
            Pool::Slots => program.slots = size,
        }
    }
    for buffer in program.buffers().filter(|&buffer| !timeline.events(buffer).is_empty()) {
        program[buffer].offset = match program[buffer] {
            Buffer { bytes: None, .. } => program.grow_arena(size_of::<i64>()),
            Buffer { home: Home::DynamicScratch, .. } => program[owner(buffer)].scratch_bytes,
            _ => continue,
        };
    }
    remove_static_definitions(program);
    Ok(())
}

/// They only marked the start of a lifetime.
fn remove_static_definitions(program: &mut Program) {
    let Program { blocks, buffers, .. } = program;
    for block in blocks {
        block
            .retain(|it| !matches!(it, Statement::Define { buffer, .. } if buffers[buffer.position()].bytes.is_some()));
    }
}
