//! The limits of the readers, beside those of the graph.

use hlolift_ir::{Error, Result};

/// How deeply regions may nest, the module's own included.
pub const REGION_DEPTH: usize = 128;

/// How deeply attributes and types may nest. Locations may nest to any depth.
pub const ATTRIBUTE_DEPTH: usize = 96;

/// The most attributes and types that one may hold, with a part that is used twice counted twice. Without this, a
/// few bytes that each refer twice to the last would take for ever to print or compare.
pub const ATTRIBUTE_PARTS: usize = 1 << 22;

/// The most attributes that one op may have.
pub const OPERATION_ATTRIBUTES: usize = 256;

/// The longest name of a dialect, an op or an attribute.
pub const NAME_BYTES: usize = 1024;

#[cold]
pub fn regions_too_deep() -> Error {
    Error::limit(format!("regions nest deeper than the limit of {REGION_DEPTH}"))
}

pub fn check_attribute_count(count: usize) -> Result<()> {
    match count {
        ..=OPERATION_ATTRIBUTES => Ok(()),
        _ => Err(Error::limit(format!("an op with {count} attributes is over the limit of {OPERATION_ATTRIBUTES}"))),
    }
}

/// How large an attribute or a type is, or a list of them.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    height: u32,
    parts: u32,
}

/// Holds attributes and types to their limits while they are read, the parts that they share included.
#[derive(Default)]
pub struct Nesting {
    depth: u32,
    /// Of the parts so far of the innermost attribute or type that is being read.
    extent: Extent,
}

impl Nesting {
    /// Begins an attribute or a type, and gives what [`Nesting::leave`] needs.
    pub fn enter(&mut self) -> Result<Extent> {
        self.check(Extent { height: 1, parts: 0 })?;
        self.depth += 1;
        Ok(std::mem::take(&mut self.extent))
    }

    /// Ends an attribute or a type, and gives its extent.
    pub fn leave(&mut self, outer: Extent) -> Result<Extent> {
        let Extent { height, parts } = std::mem::replace(&mut self.extent, outer);
        let extent = Extent { height: height + 1, parts: parts + 1 };
        self.depth -= 1;
        self.include(extent).map(|()| extent)
    }

    /// Counts an attribute or a type that was read before.
    #[inline]
    pub fn include(&mut self, part: Extent) -> Result<()> {
        if self.depth == 0 {
            return Ok(());
        }
        self.extent = Extent { height: self.extent.height.max(part.height), parts: self.extent.parts + part.parts };
        self.check(self.extent)
    }

    fn check(&self, Extent { height, parts }: Extent) -> Result<()> {
        if (self.depth + height) as usize > ATTRIBUTE_DEPTH {
            return Err(Error::limit(format!("attributes or types nest deeper than the limit of {ATTRIBUTE_DEPTH}")));
        }
        if parts as usize > ATTRIBUTE_PARTS {
            return Err(Error::limit(format!("an attribute or type is over the limit of {ATTRIBUTE_PARTS} parts")));
        }
        Ok(())
    }
}
