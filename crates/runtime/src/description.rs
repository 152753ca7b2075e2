//! What an object file says about its program, so that a host without the compiler can check and make a call.
//!
//! It is one block of words with no pointer in it, which is read where the linker has put it.

use std::marker::PhantomData;

/// The release that wrote a description. No other can call its program.
pub const VERSION: [u8; 32] = {
    let (mut padded, version) = ([0; 32], env!("CARGO_PKG_VERSION").as_bytes());
    padded.split_at_mut(version.len()).0.copy_from_slice(version);
    padded
};

/// The bytes at the start of the memory that a host lends, for the runtime itself, its tables and a message.
pub const LENT_OVERHEAD: usize = 32 << 10;

/// The start of the block.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    /// [`VERSION`].
    pub version: [u8; 32],
    /// The [`Cpu`](crate::Cpu) level that the code needs, counted from the lowest.
    pub cpu: usize,
    /// 1 if a call takes subnormal numbers as zero, and otherwise 0.
    pub flushes_subnormals: usize,
    /// The length of the arena.
    pub arena_bytes: usize,
    /// The program's [`Demand::by_threads`](crate::demand::Demand::by_threads), at any level that can run it.
    pub demand: Table<usize>,
    /// Its [`Demand::loans`](crate::demand::Demand::loans).
    pub loans: Table<usize>,
    /// 1 if dynamic sizes add nothing to that, and otherwise 0.
    pub is_planned: usize,
    /// The most bytes that an argument may span, with empty axes counted as 1.
    pub most_bytes: usize,
    /// The number of plans that it keeps.
    pub plans: usize,
    /// The dynamic sizes that a call gives.
    pub sizes: Table<Size>,
    /// The flattened arguments.
    pub arguments: Table<Argument>,
    /// The number of flattened results.
    pub results: usize,
    /// The message of each check, in which each `{}` stands for one of its values.
    pub failures: Table<Text>,
    /// The message for reaching each call of the host.
    pub host_calls: Table<Text>,
}

/// A size that is known only at the call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Size {
    /// What messages call it.
    pub name: Text,
    /// The most that it may be.
    pub bound: i64,
}

/// An array that the program takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Argument {
    /// The size of an element.
    pub element_bytes: usize,
    /// For each axis its size, or the complement of a position in [`Description::sizes`]. Empty if all are static.
    pub axes: Table<i64>,
}

/// Some items further on in the block.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Table<T> {
    offset: usize,
    count: usize,
    items: PhantomData<T>,
}

/// UTF-8.
pub type Text = Table<u8>;

impl<T> Table<T> {
    /// The items.
    ///
    /// # Safety
    /// `block` is what [`Writer::finish`] gave, aligned to 8 and never changed, and this table is part of it.
    #[inline]
    pub unsafe fn within<'a>(self, block: *const Description) -> &'a [T] {
        // SAFETY: the writer put that many items there.
        unsafe { std::slice::from_raw_parts(block.byte_add(self.offset).cast(), self.count) }
    }
}

/// What a block can hold.
///
/// # Safety
/// The type has no padding, and no alignment above 8.
pub unsafe trait Item: Copy {}

macro_rules! items {
    ($($item:ty),*) => {
        // SAFETY: each is a byte, a word, or a struct of whole words.
        $(unsafe impl Item for $item {})*
    };
}

items!(u8, i64, usize, Text, Size, Argument, Description);

/// Builds a block from its leaves up.
#[derive(Default)]
pub struct Writer {
    tables: Vec<u8>,
}

impl Writer {
    /// Adds some items.
    pub fn table<T: Item>(&mut self, items: &[T]) -> Table<T> {
        self.tables.resize(self.tables.len().next_multiple_of(8), 0);
        let offset = size_of::<Description>() + self.tables.len();
        self.tables.extend(bytes(items));
        Table { offset, count: items.len(), items: PhantomData }
    }

    /// The whole block.
    pub fn finish(self, description: Description) -> Vec<u8> {
        [bytes(&[description]), &self.tables].concat()
    }
}

fn bytes<T: Item>(items: &[T]) -> &[u8] {
    // SAFETY: an item has no padding.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}
