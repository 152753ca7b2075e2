//! The numbers, lists and sections that bytecode is made of.
//!
//! Reading numbers is most of the time that a file takes, so the short paths are always inlined. That is not asked of
//! a debug build, where it would only swell the frames of the recursion.

use std::fmt::Display;
use std::ops::Range;

use hlolift_ir::{Error, Result, Span};

/// Reads a part of the file from its front.
#[derive(Clone, Copy)]
pub struct Stream<'t> {
    rest: &'t [u8],
    /// The offset in the file at which `rest` ends.
    end: u32,
    /// The offset in the file of the bytecode, from which alignment counts.
    origin: u32,
}

impl<'t> Stream<'t> {
    pub fn new(file: &'t [u8], part: Range<usize>) -> Self {
        Self { origin: part.start as u32, end: part.end as u32, rest: &file[part] }
    }

    pub fn rest(&self) -> &'t [u8] {
        self.rest
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn offset(&self) -> u32 {
        self.end - self.rest.len() as u32
    }

    /// The place of what is left.
    pub fn span(&self) -> Span {
        Span { start: self.offset(), end: self.end }
    }

    /// The error for bytes that MLIR would never write.
    #[cold]
    pub fn damaged(self, cause: impl Display) -> Error {
        let offset = self.offset();
        Error::invalid(format!("this MLIR bytecode is damaged at byte {offset}: {cause}"))
            .at(Span { start: offset, end: offset })
    }

    #[cold]
    fn cut_short(self, needed: u64) -> Error {
        let message = format!("{needed} bytes are needed at byte {}, and {} are left", self.offset(), self.rest.len());
        Error::invalid(format!("this MLIR bytecode is damaged or cut short: {message}")).at(self.span())
    }

    #[cold]
    fn missing(self, what: &str, index: u64) -> Error {
        self.damaged(format_args!("there is no {what} number {index}"))
    }

    /// Takes that many bytes, as a stream of their own.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take(&mut self, length: u64) -> Result<Self> {
        if length > self.rest.len() as u64 {
            return Err(self.cut_short(length));
        }
        let taken;
        (taken, self.rest) = self.rest.split_at(length as usize);
        Ok(Self { rest: taken, end: self.offset(), origin: self.origin })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?.rest[0])
    }

    /// An unsigned number. The zeros at the low end of its first byte count the bytes that follow.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn number(&mut self) -> Result<u64> {
        let number;
        (number, self.rest) = match *self.rest {
            [low, ref rest @ ..] if low & 1 != 0 => (u64::from(low >> 1), rest),
            [low, high, ref rest @ ..] if low & 2 != 0 => (u64::from(u16::from_le_bytes([low, high]) >> 2), rest),
            _ => self.long_number()?,
        };
        Ok(number)
    }

    /// A number of any length, and what follows it. The stream comes by value, so that the caller's stays in registers.
    #[inline(never)]
    fn long_number(mut self) -> Result<(u64, &'t [u8])> {
        let first = self.byte()?;
        let more = first.trailing_zeros();
        let high = self.take(more.into())?.rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        Ok((if first == 0 { high } else { (high << 8 | u64::from(first)) >> (more + 1) }, self.rest))
    }

    /// A number with its sign in the lowest bit.
    pub fn signed(&mut self) -> Result<i64> {
        let (magnitude, is_negative) = self.flagged()?;
        Ok(if is_negative { !magnitude } else { magnitude } as i64)
    }

    /// A number with a flag in the lowest bit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn flagged(&mut self) -> Result<(u64, bool)> {
        self.number().map(|number| (number >> 1, number & 1 == 1))
    }

    /// A number that has a flag only in later versions of the format.
    #[inline]
    pub fn flagged_if(&mut self, has_flag: bool, otherwise: bool) -> Result<(u64, bool)> {
        if has_flag { self.flagged() } else { Ok((self.number()?, otherwise)) }
    }

    /// The bits of an integer or a float of that width.
    pub fn bits(&mut self, width: u32) -> Result<u64> {
        if width <= 8 { self.byte().map(u64::from) } else { self.signed().map(i64::cast_unsigned) }
    }

    /// The number of the items that follow.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn count(&mut self) -> Result<usize> {
        let count = self.number()?;
        self.fitting(count)
    }

    /// A count of items that each take at least a byte of what is left.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fitting(&self, count: u64) -> Result<usize> {
        if count <= self.rest.len() as u64 { Ok(count as usize) } else { Err(self.cut_short(count)) }
    }

    /// A position in a table of that length.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn index(&mut self, length: usize, what: &str) -> Result<usize> {
        let index = self.number()?;
        self.within(index, length, what)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn within(&self, index: u64, length: usize, what: &str) -> Result<usize> {
        match index < length as u64 {
            true => Ok(index as usize),
            false => Err(self.missing(what, index)),
        }
    }

    /// The entry of a table whose position comes next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn pick<T: Copy>(&mut self, table: &[T], what: &str) -> Result<T> {
        Ok(table[self.index(table.len(), what)?])
    }

    /// Items, after their count.
    #[inline]
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        // Lists nest, and each may claim all that is left, so a long one gets its room as it proves to need it.
        let count = self.count()?;
        let mut items = Vec::with_capacity(count.min(64));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Bytes, after their count.
    #[inline]
    pub fn blob(&mut self) -> Result<Self> {
        let length = self.number()?;
        self.take(length)
    }

    /// Passes the padding up to a multiple of `alignment`.
    pub fn align(&mut self, alignment: u64) -> Result<()> {
        if !alignment.is_power_of_two() {
            return Err(self.damaged(format_args!("an alignment of {alignment} is not a power of two")));
        }
        self.take(u64::from(self.offset() - self.origin).wrapping_neg() % alignment).map(drop)
    }

    /// The number of a section, and its contents.
    pub fn section(&mut self) -> Result<(u8, Self)> {
        const IS_ALIGNED: u8 = 0x80;
        let (id, length) = (self.byte()?, self.number()?);
        if id & IS_ALIGNED != 0 {
            let alignment = self.number()?;
            self.align(alignment)?;
        }
        Ok((id & !IS_ALIGNED, self.take(length)?))
    }

    pub fn expect_end(&self, of: &str) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(self.damaged(format_args!("{of} has bytes left over"))) }
    }
}
