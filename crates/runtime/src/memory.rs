//! Aligned memory whose allocation may fail.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

const ALIGNMENT: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Uninitialised bytes, at an address that is never null.
#[derive(Debug)]
pub struct Block {
    data: NonNull<u8>,
    bytes: usize,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Empty,
    Heap(Layout),
    #[cfg(unix)]
    Mapping(*mut libc::c_void, usize),
}

// SAFETY: a block owns its memory, and only hands out a raw pointer to it.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Default for Block {
    fn default() -> Self {
        Self { data: NonNull::new(ptr::without_provenance_mut(ALIGNMENT)).unwrap(), bytes: 0, source: Source::Empty }
    }
}

impl Block {
    /// Allocates `bytes` aligned to 64, on as many huge pages as they fill, if the system has those.
    pub fn new(bytes: usize) -> Option<Self> {
        Self::on_pages(bytes, true)
    }

    /// Like [`Block::new`]. Without huge pages it asks for nothing but the bytes.
    pub(crate) fn on_pages(bytes: usize, may_be_huge: bool) -> Option<Self> {
        if bytes == 0 {
            return Some(Self::default());
        }
        let huge = cfg!(target_os = "linux") && may_be_huge && bytes >= HUGE_PAGE;
        let layout = Layout::from_size_align(bytes, if huge { HUGE_PAGE } else { ALIGNMENT }).ok()?;
        // SAFETY: the size is not zero.
        let data = NonNull::new(unsafe { alloc::alloc(layout) })?;
        #[cfg(target_os = "linux")]
        if huge {
            // SAFETY: the range is ours and the advice keeps its contents. A refusal only costs speed.
            unsafe { libc::madvise(data.as_ptr().cast(), bytes - bytes % HUGE_PAGE, libc::MADV_HUGEPAGE) };
        }
        Some(Self { data, bytes, source: Source::Heap(layout) })
    }

    /// For tests: allocates `bytes` filled with ones (NaN as floats), between two pages that fault when touched.
    ///
    /// The end lies as near the second page as `alignment` allows, which is a power of two up to 64. Only Unix
    /// has the guard pages.
    pub fn guarded(bytes: usize, alignment: usize) -> Option<Self> {
        assert!(alignment.is_power_of_two() && alignment <= ALIGNMENT);
        #[cfg(unix)]
        let block = Self::between_guards(bytes, alignment)?;
        #[cfg(not(unix))]
        let block = Self::new(bytes)?;
        // SAFETY: the block is that long.
        unsafe { block.data.write_bytes(0xff, bytes) };
        Some(block)
    }

    #[cfg(unix)]
    fn between_guards(bytes: usize, alignment: usize) -> Option<Self> {
        // SAFETY: the query has no precondition.
        let page = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?;
        let usable = bytes.checked_next_multiple_of(page)?;
        let length = usable.checked_add(2 * page)?;
        // SAFETY: a new private mapping aliases nothing, and every offset below lies inside it.
        unsafe {
            let base = libc::mmap(ptr::null_mut(), length, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0);
            if base == libc::MAP_FAILED {
                return None;
            }
            let data = NonNull::new_unchecked(base.cast::<u8>().add(page + usable - bytes.next_multiple_of(alignment)));
            let block = Self { data, bytes, source: Source::Mapping(base, length) };
            // qemu refuses to protect no bytes.
            (usable == 0 || libc::mprotect(base.byte_add(page), usable, libc::PROT_READ | libc::PROT_WRITE) == 0)
                .then_some(block)
        }
    }

    /// The first byte.
    #[inline]
    pub fn data(&self) -> *mut u8 {
        self.data.as_ptr()
    }

    /// The length.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.source {
            Source::Empty => {}
            // SAFETY: `new` allocated it with this layout.
            Source::Heap(layout) => unsafe { alloc::dealloc(self.data(), layout) },
            #[cfg(unix)]
            // SAFETY: `between_guards` mapped this range.
            Source::Mapping(base, length) => _ = unsafe { libc::munmap(base, length) },
        }
    }
}
