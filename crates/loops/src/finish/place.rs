//! Gives each temporary a place in the arena, in its task's scratch memory or in a slot of the workspace.

use std::collections::BTreeMap;
use std::ops::Range;

use hlolift_ir::{Error, Result};
use itertools::Itertools;

use super::heap::{self, Request};
use super::timeline::{Time, Timeline};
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

/// The temporaries of each pool, with what each needs of it.
fn pools(program: &Program, timeline: &Timeline) -> BTreeMap<Pool, (Vec<BufferId>, Vec<Request>)> {
    let mut pools = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for buffer in program.buffers() {
        let Some(lifetime) = timeline.lifetime(buffer) else { continue };
        let (pool, size) = match (program[buffer].home, program[buffer].bytes) {
            (Home::Arena, Some(bytes)) => (Pool::Arena, bytes.next_multiple_of(ALIGNMENT)),
            (Home::Scratch, Some(bytes)) => (Pool::Scratch(timeline.owner(buffer)), bytes.next_multiple_of(ALIGNMENT)),
            (Home::Slot(_), _) => (Pool::Slots, 1),
            _ => continue,
        };
        let (buffers, requests) = pools.entry(pool).or_default();
        buffers.push(buffer);
        requests.push(Request { lifetime, size });
    }
    pools
}

/// Whether each temporary lies inside its pool, and apart from those that live at the same time.
pub(crate) fn are_buffers_apart(program: &Program) -> bool {
    pools(program, &Timeline::of(program)).into_iter().all(|(pool, (buffers, requests))| {
        let room = match pool {
            Pool::Arena => program.arena_bytes,
            Pool::Scratch(function) => program[function].scratch_bytes,
            Pool::Slots => program.slots,
        };
        let mut live = Vec::<(Time, Range<usize>)>::new();
        let is_apart = |(buffer, Request { lifetime, size }): (BufferId, Request)| {
            let start = if let Home::Slot(slot) = program[buffer].home { slot } else { program[buffer].offset };
            live.retain(|(end, _)| *end >= lifetime.start);
            let is_free = live.iter().all(|(_, taken)| taken.start.max(start) >= taken.end.min(start + size));
            live.push((lifetime.end, start..start + size));
            is_free && start + size <= room
        };
        buffers.into_iter().zip(requests).sorted_by_key(|(_, request)| request.lifetime.start).all(is_apart)
    })
}

pub(super) fn buffers(program: &mut Program) -> Result<()> {
    let timeline = Timeline::of(program);
    for (pool, (buffers, requests)) in pools(program, &timeline) {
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
            Buffer { home: Home::DynamicScratch, .. } => program[timeline.owner(buffer)].scratch_bytes,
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
