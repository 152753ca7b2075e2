//! Offsets for things with known lifetimes, such that those alive at once do not overlap.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::timeline::Span;

/// A need for `size` units of memory during `lifetime`.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub lifetime: Span,
    pub size: usize,
}

/// The offset of each request, and the size of the whole; `None` if that overflows.
pub(super) fn pack(requests: &[Request]) -> Option<(Vec<usize>, usize)> {
    let sized = || requests.iter().enumerate().filter(|(_, request)| request.size > 0);
    let mut ends = sized().sorted_by_key(|(_, request)| request.lifetime.end).peekable();
    let (mut heap, mut offsets) = (Heap::default(), vec![0; requests.len()]);
    for (position, request) in sized().sorted_by_key(|(_, request)| request.lifetime.start) {
        while let Some((ended, request)) = ends.next_if(|(_, other)| other.lifetime.end < request.lifetime.start) {
            heap.free(offsets[ended], request.size);
        }
        offsets[position] = heap.allocate(request.size)?;
    }
    Some((offsets, heap.peak))
}

/// A best-fit allocator.
#[derive(Default)]
struct Heap {
    /// The size of each gap below `top`, by its offset. No two are adjacent.
    gaps: BTreeMap<usize, usize>,
    /// The same gaps, as size and offset.
    by_size: BTreeSet<(usize, usize)>,
    top: usize,
    peak: usize,
}

impl Heap {
    fn allocate(&mut self, size: usize) -> Option<usize> {
        if let Some(&(room, offset)) = self.by_size.range((size, 0)..).next() {
            self.take_gap(offset);
            if room > size {
                self.add_gap(offset + size, room - size);
            }
            return Some(offset);
        }
        let offset = self.top;
        self.top = offset.checked_add(size)?;
        self.peak = self.peak.max(self.top);
        Some(offset)
    }

    fn free(&mut self, mut offset: usize, mut size: usize) {
        size += self.take_gap(offset + size);
        if let Some((&before, &room)) = self.gaps.range(..offset).next_back()
            && before + room == offset
        {
            (offset, size) = (before, size + self.take_gap(before));
        }
        if offset + size == self.top {
            self.top = offset;
        } else {
            self.add_gap(offset, size);
        }
    }

    fn add_gap(&mut self, offset: usize, size: usize) {
        self.gaps.insert(offset, size);
        self.by_size.insert((size, offset));
    }

    /// Removes the gap at an offset, and returns its size: 0 if there is none.
    fn take_gap(&mut self, offset: usize) -> usize {
        self.gaps.remove(&offset).inspect(|&size| _ = self.by_size.remove(&(size, offset))).unwrap_or(0)
    }
}
