//! The processor's own account of itself, as lines of a report. The command shares this file.

use std::fmt::{Result, Write};

#[cfg(target_arch = "x86_64")]
#[allow(unused_unsafe)] // `__cpuid_count` is safe in newer Rust.
pub fn describe(out: &mut impl Write) -> Result {
    use std::arch::x86_64::{__cpuid_count, _xgetbv, CpuidResult};
    const EXTENDED: u32 = 0x8000_0000;
    const OSXSAVE: u32 = 1 << 27;

    // SAFETY: every x86-64 processor has `cpuid`.
    let cpuid = |leaf, subleaf| unsafe { __cpuid_count(leaf, subleaf) };
    writeln!(out, "arch x86_64")?;
    // Three leaves of feature bits, then the extended features and the processor's name.
    let extended = (1..=4).map(|leaf| (EXTENDED + leaf, 0));
    for (leaf, subleaf) in [(1, 0), (7, 0), (7, 1)].into_iter().chain(extended) {
        if leaf <= cpuid(leaf & EXTENDED, 0).eax {
            let CpuidResult { eax, ebx, ecx, edx } = cpuid(leaf, subleaf);
            writeln!(out, "cpuid {leaf:#x} {subleaf:#x} {eax:#x} {ebx:#x} {ecx:#x} {edx:#x}")?;
        }
    }
    // SAFETY: OSXSAVE says that `xgetbv` works.
    let xcr0 = if cpuid(1, 0).ecx & OSXSAVE != 0 { unsafe { _xgetbv(0) } } else { 0 };
    writeln!(out, "xcr0 {xcr0:#x}")
}

#[cfg(target_arch = "aarch64")]
pub fn describe(out: &mut impl Write) -> Result {
    // SAFETY: only reads the auxiliary vector.
    let [hwcap, hwcap2] = [libc::AT_HWCAP, libc::AT_HWCAP2].map(|k| unsafe { libc::getauxval(k) });
    writeln!(out, "arch aarch64\nhwcap {hwcap:#x} {hwcap2:#x}")?;
    if hwcap & libc::HWCAP_CPUID != 0 {
        let midr: u64;
        // SAFETY: HWCAP_CPUID says that the kernel emulates this read.
        unsafe { std::arch::asm!("mrs {}, midr_el1", out(reg) midr, options(nomem, nostack)) };
        writeln!(out, "midr {midr:#x}")?;
    }
    Ok(())
}
