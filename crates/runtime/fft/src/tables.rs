//! The memory of a plan. A plan is built twice: once to count its bytes, and once to fill them.

use std::slice;

/// Each table starts a cache line.
const ALIGNMENT: usize = 64;

/// Hands out the tables of a plan, which last as long as it does, whatever their lifetime says.
pub(crate) struct Tables {
    bytes: usize,
    room: Option<Room>,
}

/// Where a plan is made.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub memory: *mut u8,
    /// The buffers of a line, which its transform will have too.
    pub buffers: *mut u8,
    /// Likewise, the work memory of any columns.
    pub work: *mut u8,
}

impl Tables {
    /// Tables that are counted and left empty, after a header.
    pub fn counting(header_bytes: usize) -> Self {
        Self { bytes: header_bytes, room: None }
    }

    /// # Safety
    /// The memory is aligned to 64, and has as many bytes as the same requests were counted to take. The machine has
    /// the level of the plan that is made.
    pub unsafe fn filling(header_bytes: usize, room: Room) -> Self {
        Self { bytes: header_bytes, room: Some(room) }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// A table of `length` entries.
    pub fn of<E>(&mut self, length: usize, mut entry: impl FnMut(usize) -> E) -> &'static [E] {
        // SAFETY: each entry is written, in bounds.
        unsafe { self.filled(length, |table: *mut E, _| (0..length).for_each(|at| table.add(at).write(entry(at)))) }
    }

    /// A table whose entries ask for tables themselves.
    pub fn nested<E, I>(
        &mut self,
        items: impl Iterator<Item = I> + Clone,
        mut entry: impl FnMut(&mut Self, I) -> E,
    ) -> &'static [E] {
        let length = items.clone().count();
        let table = self.reserve::<E>(length);
        for (at, item) in items.enumerate() {
            let entry = entry(self, item);
            if let Some(table) = table {
                // SAFETY: the entry is in bounds.
                unsafe { table.add(at).write(entry) }
            }
        }
        // SAFETY: each entry is written.
        table.map_or(&[], |table| unsafe { slice::from_raw_parts(table, length) })
    }

    /// # Safety
    /// `fill` writes `length` entries.
    pub unsafe fn filled<E>(&mut self, length: usize, fill: impl FnOnce(*mut E, Room)) -> &'static [E] {
        let Some((table, room)) = self.reserve(length).zip(self.room) else { return &[] };
        fill(table, room);
        // SAFETY: the caller vouches for the entries.
        unsafe { slice::from_raw_parts(table, length) }
    }

    fn reserve<E>(&mut self, length: usize) -> Option<*mut E> {
        let start = self.bytes.next_multiple_of(ALIGNMENT);
        self.bytes = start + length * size_of::<E>();
        self.room.map(|room| room.memory.wrapping_add(start).cast())
    }
}
