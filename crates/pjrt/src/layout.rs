//! Layouts. Those of buffers and programs are all row-major; the caller's own memory may have any.

use std::ffi::c_int;
use std::fmt;

use itertools::Itertools;

use crate::abi::{Given, Header, Serialized};
use crate::buffer::Form;
use crate::error::{Error, Result};
use crate::strided::{self, Strides};

/// A pointer to a `PJRT_Layouts_MemoryLayout`. The rank says all, so the pointer is the rank plus 1 and leads nowhere.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct RowMajor(usize);

impl RowMajor {
    pub fn of(sizes: &[usize]) -> Self {
        Self(sizes.len() + 1)
    }

    pub fn serialize(self) -> Serialized {
        self.to_string().into_bytes().into()
    }
}

impl fmt::Display for RowMajor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", (0..self.0 - 1).rev().format(","))
    }
}

/// `PJRT_Buffer_MemoryLayout`.
#[repr(C)]
pub struct Layout {
    headers: [Header; 2],
    /// The axes from the fastest, or the strides.
    numbers: Given<isize>,
    tiles: [usize; 2],
    tile_count: usize,
    kind: c_int,
}

impl Layout {
    const STRIDES: c_int = 1;

    /// The strides of an array in a layout. Without one it is row-major.
    pub fn strides(layout: Option<&Self>, form: &Form) -> Result<Strides> {
        let (bytes, sizes) = (form.element_bytes(), &form.sizes);
        let Some(Self { numbers, tile_count, kind, .. }) = layout else { return Ok(strided::row_major(bytes, sizes)) };
        let order = || numbers.iter().map(|&axis| axis as usize);
        match *kind {
            Self::STRIDES if numbers.len() == sizes.len() => Ok(Strides::from_slice(numbers)),
            Self::STRIDES => Err(Error::invalid("a layout needs a stride for each axis")),
            _ if *tile_count > 0 => Err(Error::unsupported("a tiled layout")),
            _ if order().sorted().eq(0..sizes.len()) => Ok(strided::dense(bytes, sizes, order())),
            _ => Err(Error::invalid("a layout must name each axis once")),
        }
    }

    /// Refuses any layout for a buffer but the one that it will have.
    pub fn require_row_major(layout: Option<&Self>, form: &Form) -> Result {
        match strided::agree(&form.sizes, &Self::strides(layout, form)?, &Self::strides(None, form)?) {
            true => Ok(()),
            false => Err(Error::unsupported("a layout that is not row-major")),
        }
    }
}
