//! Lines and columns from offsets, without a copy of the text, which may be mostly constants.

use std::io::BufRead;

/// Where the lines of a text start, and where its characters do not.
pub(crate) struct Lines {
    /// The offset after each line break.
    starts: Vec<u32>,
    /// The offset of each byte of a character but its first.
    continuations: Vec<u32>,
}

impl Lines {
    /// The limit on a file's size keeps offsets within 32 bits.
    pub fn of(text: &[u8]) -> Self {
        let (mut starts, mut rest) = (Vec::new(), text);
        while let Ok(1..) = rest.skip_until(b'\n') {
            let end = text.len() - rest.len();
            starts.extend((text[end - 1] == b'\n').then_some(end as u32));
        }
        let continuations = match text.is_ascii() {
            true => Vec::new(),
            false => (0..).zip(text).filter(|&(_, byte)| byte & 0xc0 == 0x80).map(|(offset, _)| offset).collect(),
        };
        Self { starts, continuations }
    }

    /// The start of the character at an offset.
    pub fn boundary(&self, mut offset: u32) -> u32 {
        while offset > 0 && self.continuations.binary_search(&offset).is_ok() {
            offset -= 1;
        }
        offset
    }

    /// The line and the column of the character that starts at an offset, each from 1.
    pub fn position(&self, offset: u32) -> (usize, usize) {
        let line = self.starts.partition_point(|&start| start <= offset);
        let start = self.starts[..line].last().copied().unwrap_or(0);
        let skipped = |end: u32| self.continuations.partition_point(|&byte| byte < end);
        (line + 1, (offset - start) as usize - (skipped(offset) - skipped(start)) + 1)
    }
}
