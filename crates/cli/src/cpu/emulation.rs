//! Which missing features `keelblas run` can make up for: by the rescue library, or by qemu.

use super::{Cpu, Feature};
use crate::rescue;

/// Whether the rescue library emulates an instruction with these needs. It must supply them all:
/// it knows `aesenc`, but not the form that also needs AVX.
pub fn is_rescued(cpu: &Cpu, needs: &[String]) -> bool {
    needs.iter().all(|need| cpu.arch.feature(need).is_some_and(rescue::supplies))
}

/// The starts of the names of features that qemu 7.2 does not emulate.
const BEYOND_QEMU: &str = "AVX-512 AVX-VNNI AVX-IFMA AMX FMA4 XOP TBM GFNI RTM WAITPKG SERIALIZE \
                           MOVDIR";
/// Those that only later versions emulate.
const IN_RECENT_QEMU: &[&str] = &["SHA", "RDPID", "VPCLMULQDQ", "MOPS (ARMv8.8)", "SME2 (ARMv9.2)"];

pub fn is_beyond_qemu(feature: &Feature) -> bool {
    BEYOND_QEMU.split_whitespace().any(|start| feature.name.starts_with(start))
}

/// The last remedy for these features, or why it is none.
pub fn last_remedy(features: &[&Feature]) -> Result<String, String> {
    if let Some(Feature { name, .. }) = features.iter().find(|feature| is_beyond_qemu(feature)) {
        return Err(format!("`keelblas run --emulate` cannot help: qemu does not emulate {name}."));
    }
    let is_recent = features.iter().any(|feature| IN_RECENT_QEMU.contains(&feature.name));
    let qemu = if is_recent { "qemu (if yours is recent enough)" } else { "qemu" };
    Ok(format!(
        "As a last resort, run the whole program under {qemu}, which is slow, often by ten times \
         or more: keelblas run --emulate -- PROGRAM ARGS"
    ))
}
