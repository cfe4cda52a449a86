//! Carrying the floating-point environment to the workers, and their exception flags back.

pub use arch::{adopt, control, flags, raise};

#[cfg(target_arch = "x86_64")]
mod arch {
    use core::arch::asm;

    const FLAGS: u32 = 0x3f;
    const MASKS: u32 = 0x1f80;

    fn get() -> u32 {
        let mut csr = 0;
        // SAFETY: it writes only `csr`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut csr, options(nostack, preserves_flags)) };
        csr
    }

    fn set(csr: u32) {
        // SAFETY: every bit came from this register or is a defined one.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &csr, options(nostack)) };
    }

    /// This thread's rounding and flush-to-zero modes, with every trap off.
    pub fn control() -> u32 {
        get() & !FLAGS | MASKS
    }

    /// Takes on another thread's modes, and clears the flags.
    pub fn adopt(control: u32) {
        set(control);
    }

    pub fn flags() -> u32 {
        get() & FLAGS
    }

    pub fn raise(flags: u32) {
        if flags & !get() != 0 {
            set(get() | flags);
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use core::arch::asm;

    const TRAPS: u32 = 0x9f00;

    /// This thread's rounding and flush-to-zero modes, with every trap off.
    pub fn control() -> u32 {
        let fpcr: u64;
        // SAFETY: it only reads.
        unsafe { asm!("mrs {}, fpcr", out(reg) fpcr, options(nostack, preserves_flags)) };
        fpcr as u32 & !TRAPS
    }

    /// Takes on another thread's modes, and clears the flags.
    pub fn adopt(control: u32) {
        // SAFETY: every bit came from this register.
        unsafe {
            asm!("msr fpcr, {}", "msr fpsr, xzr", in(reg) u64::from(control), options(nostack))
        };
    }

    pub fn flags() -> u32 {
        let fpsr: u64;
        // SAFETY: it only reads.
        unsafe { asm!("mrs {}, fpsr", out(reg) fpsr, options(nostack, preserves_flags)) };
        fpsr as u32
    }

    pub fn raise(raised: u32) {
        // SAFETY: every bit came from this register.
        unsafe { asm!("msr fpsr, {}", in(reg) u64::from(flags() | raised), options(nostack)) };
    }
}
