//! The arguments and results of an executable, and their shards.
//!
//! A program of several devices runs once, on whole arrays. So an argument is put together from its shards, and a
//! result is cut into them.

use std::sync::Arc;

use hlolift::ir::{self, Axes, Sharding};

use crate::buffer::Form;
use crate::client::MEMORY_KINDS;
use crate::element::Type;
use crate::error::{Error, Result};
use crate::layout::RowMajor;
use crate::proto::Writer;
use crate::storage::Storage;
use crate::strided;

/// An argument or a result.
pub struct Port {
    pub whole: Form,
    /// What each device has.
    pub shard: Form,
    pub sharding: Sharding,
    /// Its place in [`MEMORY_KINDS`].
    pub memory_kind: usize,
    /// Whether the caller gives the argument up.
    pub is_donated: bool,
}

impl Port {
    pub fn new(shape: &ir::Shape, placement: Option<&ir::Port>, devices: usize) -> Result<Self> {
        let whole = match shape {
            ir::Shape::Token => Form::new(Type::TOKEN, &[])?,
            _ => {
                let array = shape.as_array().and_then(|array| Some((array.element, array.sizes()?)));
                let (element, sizes) = array.ok_or_else(|| Error::unsupported(format_args!("a buffer of {shape}")))?;
                Form::new(Type::of(element)?, &sizes)?
            }
        };
        let ir::Port { sharding, memory_kind, layout, .. } = placement.cloned().unwrap_or_default();
        let row_major = RowMajor::of(&whole.sizes).to_string();
        if let Some(layout) = layout.filter(|it| !["default", "auto", &row_major].contains(&&**it)) {
            return Err(Error::unsupported(format_args!("the layout {layout}, which is not row-major,")));
        }
        let sharding = sharding.unwrap_or_else(|| Sharding::replicated(whole.sizes.len(), devices));
        let sizes = sharding.shard_sizes(&whole.sizes).filter(|_| sharding.devices().len() == devices);
        let sizes = sizes
            .ok_or_else(|| Error::unsupported(format_args!("sharding {shape} unevenly over {devices} devices")))?;
        let kind = memory_kind.as_deref().unwrap_or(MEMORY_KINDS[0]);
        let memory_kind = MEMORY_KINDS.iter().position(|&known| known == kind);
        let memory_kind = memory_kind.ok_or_else(|| Error::unsupported(format_args!("the memory kind `{kind}`")))?;
        Ok(Self { shard: Form { sizes, ..whole.clone() }, whole, sharding, memory_kind, is_donated: false })
    }

    pub fn is_token(&self) -> bool {
        self.whole.element.is_none()
    }

    /// Whether each device has all of it.
    pub fn is_whole(&self) -> bool {
        self.shard.sizes == self.whole.sizes
    }

    /// Puts the array together. `shard` gives the storage that a device has, in the form of a shard.
    pub fn join(&self, shard: impl Fn(usize) -> Result<Arc<Storage>>) -> Result<Arc<Storage>> {
        if self.is_whole() {
            return shard(0);
        }
        let mut whole = Storage::new(self.whole.bytes())?;
        let (wide, narrow) = self.strides();
        for (origin, devices) in self.sharding.tiles(&self.shard.sizes).filter(|_| self.whole.bytes() > 0) {
            let (from, to) = (shard(devices[0])?, &mut whole.bytes_mut()[offset(&origin, &wide)..]);
            assert_eq!(from.bytes().len(), self.shard.bytes());
            // SAFETY: the shard has its sizes, and they fit into the whole from a tile's origin.
            unsafe { self.copy_tile((to.as_mut_ptr(), &wide), (from.bytes().as_ptr(), &narrow)) };
        }
        Ok(whole.into())
    }

    /// Cuts the array up, and hands each device its part. Devices that have the same part share it.
    pub fn split(&self, whole: Storage, mut deliver: impl FnMut(usize, Arc<Storage>)) -> Result {
        if self.is_whole() {
            let whole = Arc::new(whole);
            self.sharding.devices().iter().for_each(|&device| deliver(device, whole.clone()));
            return Ok(());
        }
        assert_eq!(whole.bytes().len(), self.whole.bytes());
        let (wide, narrow) = self.strides();
        for (origin, devices) in self.sharding.tiles(&self.shard.sizes) {
            let mut shard = Storage::new(self.shard.bytes())?;
            if let Some(from) = whole.bytes().get(offset(&origin, &wide)..) {
                // SAFETY: as in `join`.
                unsafe { self.copy_tile((shard.bytes_mut().as_mut_ptr(), &narrow), (from.as_ptr(), &wide)) };
            }
            let shard = Arc::new(shard);
            devices.iter().for_each(|&device| deliver(device, shard.clone()));
        }
        Ok(())
    }

    /// Its sharding as an `OpSharding`, whose default is to be replicated.
    pub fn serialized_sharding(&self) -> Vec<u8> {
        const KIND: u64 = 1;
        const TILED: usize = 3;
        const TILE_COUNTS: u64 = 3;
        const DEVICES: u64 = 4;
        const LAST_AXIS_IS_REPLICAS: u64 = 6;
        let (counts, replicas) = (self.sharding.counts(), self.sharding.replicas());
        if replicas == self.sharding.devices().len() {
            return Vec::new();
        }
        let counts = counts.iter().copied().chain((replicas > 1).then_some(replicas));
        let tiled = Writer::default().number(KIND, TILED).numbers(TILE_COUNTS, counts);
        tiled
            .numbers(DEVICES, self.sharding.devices().iter().copied())
            .number(LAST_AXIS_IS_REPLICAS, (replicas > 1).into())
            .0
    }

    fn strides(&self) -> (strided::Strides, strided::Strides) {
        [&self.whole, &self.shard].map(|form| strided::row_major(form.element_bytes(), &form.sizes)).into()
    }

    /// # Safety
    /// Both arrays have room for the sizes of a shard, at their strides.
    unsafe fn copy_tile(&self, to: (*mut u8, &[isize]), from: (*const u8, &[isize])) {
        // SAFETY: the caller vouches for it.
        unsafe { strided::copy(self.shard.element_bytes(), &self.shard.sizes, to, from) }
    }
}

fn offset(index: &Axes, strides: &[isize]) -> usize {
    index.iter().zip(strides).map(|(index, &stride)| index * stride as usize).sum()
}
