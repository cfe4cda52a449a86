//! This processor's own account of itself, as records of a report.

use crate::report::Record;

/// The first of the extended leaves.
pub const EXTENDED: u32 = 0x8000_0000;
/// The bit of leaf 1 that says that `xgetbv` works.
pub const OSXSAVE: u32 = 1 << 27;

/// eax to edx, unless the processor has no such leaf.
#[cfg(target_arch = "x86_64")]
#[allow(unused_unsafe)] // `__cpuid_count` is safe in newer Rust.
pub fn cpuid(leaf: u32, subleaf: u32) -> Option<[u32; 4]> {
    use core::arch::x86_64::__cpuid_count;
    // SAFETY: every x86-64 processor has `cpuid`.
    let (last, it) =
        unsafe { (__cpuid_count(leaf & !0xffff, 0).eax, __cpuid_count(leaf, subleaf)) };
    (leaf <= last).then_some([it.eax, it.ebx, it.ecx, it.edx])
}

#[cfg(target_arch = "x86_64")]
pub fn describe(mut visit: impl FnMut(Record<'static>)) {
    let mut has_xgetbv = false;
    // Three leaves of feature bits, then the extended features and the processor's name.
    let extended = (1..=4).map(|leaf| (EXTENDED + leaf, 0));
    for (leaf, subleaf) in [(1, 0), (7, 0), (7, 1)].into_iter().chain(extended) {
        if let Some(words) = cpuid(leaf, subleaf) {
            has_xgetbv |= leaf == 1 && words[2] & OSXSAVE != 0;
            visit(Record::Cpuid(leaf.into(), subleaf.into(), words.map(u64::from)));
        }
    }
    // SAFETY: the processor says that it works.
    visit(Record::Xcr0(if has_xgetbv { unsafe { core::arch::x86_64::_xgetbv(0) } } else { 0 }));
}

#[cfg(target_arch = "aarch64")]
pub fn describe(mut visit: impl FnMut(Record<'static>)) {
    // SAFETY: only reads the auxiliary vector.
    let words = [libc::AT_HWCAP, libc::AT_HWCAP2].map(|key| unsafe { libc::getauxval(key) });
    visit(Record::Hwcap(words));
    if words[0] & libc::HWCAP_CPUID != 0 {
        let midr;
        // SAFETY: HWCAP_CPUID says that the kernel emulates this read.
        unsafe { core::arch::asm!("mrs {}, midr_el1", out(reg) midr, options(nomem, nostack)) };
        visit(Record::Midr(midr));
    }
}
