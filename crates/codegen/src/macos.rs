//! Memory for code on macOS, as Apple's "Porting just-in-time compilers to Apple silicon" asks for it.
//!
//! Under the hardened runtime a process may make one mapping with `MAP_JIT`, and no other that it can both write and run.
//! So all programs share one. On Apple silicon each thread either writes that or runs it, and switches for itself.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{io, ptr};

use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider};
use cranelift_module::ModuleResult;
use range_alloc::RangeAllocator;

/// The addresses for the code of all programs together. A page takes memory only once it is written.
const MAPPING_BYTES: usize = 4 << 30;
/// The page of Apple silicon, which is four of an Intel processor's.
const PAGE_BYTES: usize = 16 << 10;

unsafe extern "C" {
    fn sys_icache_invalidate(start: *mut c_void, length: usize);
}

/// The addresses of the mapping that no program has.
fn free_addresses() -> io::Result<MutexGuard<'static, RangeAllocator<usize>>> {
    static FREE: LazyLock<io::Result<Mutex<RangeAllocator<usize>>>> = LazyLock::new(|| {
        let protection = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
        // SAFETY: a new private mapping aliases nothing.
        match unsafe { libc::mmap(ptr::null_mut(), MAPPING_BYTES, protection, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Mutex::new(RangeAllocator::new(start.expose_provenance()..start.addr() + MAPPING_BYTES))),
        }
    });
    let refusal = |cause| format!("{cause}; a hardened program needs the entitlement com.apple.security.cs.allow-jit");
    let free = FREE.as_ref().map_err(|cause| io::Error::new(io::ErrorKind::PermissionDenied, refusal(cause)))?;
    Ok(free.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Lets this thread write the mapping, or else run it.
fn allow_writing(may_write: bool) {
    if cfg!(target_arch = "aarch64") {
        // SAFETY: the switch is the thread's own, and it runs no generated code while it links some.
        unsafe { libc::pthread_jit_write_protect_np((!may_write).into()) }
    }
}

/// The pages of one program. The thread that asks for them can write code until they are finalised or freed.
#[derive(Default)]
pub(crate) struct Pages(Vec<Range<usize>>);

impl JITMemoryProvider for Pages {
    fn allocate(&mut self, bytes: usize, _: u64, kind: JITMemoryKind) -> io::Result<*mut u8> {
        assert!(matches!(kind, JITMemoryKind::Executable), "a program's constants stay where they are");
        let pages = free_addresses()?.allocate_range(bytes.max(1).next_multiple_of(PAGE_BYTES));
        let pages = self.0.push_mut(pages.map_err(|_| io::ErrorKind::OutOfMemory)?);
        allow_writing(true);
        Ok(ptr::with_exposed_provenance_mut(pages.start))
    }

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        allow_writing(false);
        for pages in &self.0 {
            // SAFETY: the pages are mapped.
            unsafe { sys_icache_invalidate(ptr::with_exposed_provenance_mut(pages.start), pages.len()) }
        }
        Ok(())
    }

    unsafe fn free_memory(&mut self) {
        for pages in self.0.drain(..) {
            allow_writing(false);
            // SAFETY: the caller vouches that the code is not run again. A refusal only keeps the memory.
            unsafe { libc::madvise(ptr::with_exposed_provenance_mut(pages.start), pages.len(), libc::MADV_FREE) };
            free_addresses().expect("the pages came from it").free_range(pages);
        }
    }
}
