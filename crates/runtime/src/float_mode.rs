//! The processor's floating-point controls, which each thread has for itself.

/// How a thread rounds, and whether it flushes subnormal numbers to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(register::Bits);

impl FloatMode {
    /// The mode of the running thread.
    #[inline]
    pub fn current() -> Self {
        Self(register::read() & register::CONTROLS)
    }

    /// The same mode, but with subnormal operands and results taken as zero.
    pub fn flushing_subnormals(self) -> Self {
        Self(self.0 | register::FLUSH)
    }

    /// Runs `body`, flushing subnormal numbers if asked to, and otherwise in the thread's own mode.
    #[inline]
    pub fn flushing_if<R>(flush: bool, body: impl FnOnce() -> R) -> R {
        if flush { Self::current().flushing_subnormals().during(body) } else { body() }
    }

    /// Runs `body` in this mode, and then gives the thread its own again.
    #[inline]
    pub fn during<R>(self, body: impl FnOnce() -> R) -> R {
        struct Restore(register::Bits);

        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                register::write(self.0);
            }
        }

        let before = register::read();
        // Writing the register stalls the processor, and most threads have the mode already.
        let _restore = (before & register::CONTROLS != self.0).then(|| {
            register::write(before & !register::CONTROLS | self.0);
            Restore(before)
        });
        apart(body)
    }
}

/// Runs `body`, and says whether this thread's arithmetic read a subnormal number or underflowed meanwhile.
pub fn watch_subnormals<R>(body: impl FnOnce() -> R) -> (R, bool) {
    let before = register::read_status();
    register::write_status(before & !register::TINY);
    let result = apart(body);
    let after = register::read_status();
    register::write_status(after | before & register::TINY);
    (result, after & register::TINY != 0)
}

/// The compiler may move arithmetic past an access to the registers, but not out of a call.
#[inline(never)]
fn apart<R>(body: impl FnOnce() -> R) -> R {
    std::hint::black_box(std::hint::black_box(body)())
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub use self::{read as read_status, write as write_status};

    pub type Bits = u32;
    /// The six lowest bits record exceptions.
    pub const CONTROLS: Bits = 0xffc0;
    /// Flush-to-zero, and denormals-are-zero.
    pub const FLUSH: Bits = 1 << 15 | 1 << 6;
    /// The exceptions of an underflow, and of a subnormal operand.
    pub const TINY: Bits = 1 << 4 | 1 << 1;

    #[inline]
    pub fn read() -> Bits {
        let mut bits: Bits = 0;
        // SAFETY: the instruction writes those four bytes.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub fn write(bits: Bits) {
        // SAFETY: no reserved bit is set, and what runs in another mode only computes other numbers.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) }
    }
}

/// FPCR, and FPSR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Bits = u64;
    /// Exceptions are recorded in another register.
    pub const CONTROLS: Bits = Bits::MAX;
    /// FZ, which covers operands and results.
    pub const FLUSH: Bits = 1 << 24;
    /// IDC and UFC: the exceptions of a subnormal operand, which only a flush raises, and of an underflow.
    pub const TINY: Bits = 1 << 7 | 1 << 3;

    #[inline]
    pub fn read() -> Bits {
        let bits;
        // SAFETY: any thread may read the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nomem, nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub fn write(bits: Bits) {
        // SAFETY: no reserved bit is set, and what runs in another mode only computes other numbers.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) }
    }

    pub fn read_status() -> Bits {
        let bits;
        // SAFETY: any thread may read the register.
        unsafe { asm!("mrs {}, fpsr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    pub fn write_status(bits: Bits) {
        // SAFETY: no reserved bit is set, and the register only keeps a record.
        unsafe { asm!("msr fpsr, {}", in(reg) bits, options(nostack)) }
    }
}

/// No code is generated for any other processor.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub use self::{read as read_status, write as write_status};

    pub type Bits = u32;
    pub const CONTROLS: Bits = 0;
    pub const FLUSH: Bits = 0;
    pub const TINY: Bits = 0;

    pub fn read() -> Bits {
        0
    }

    pub fn write(_: Bits) {}
}
