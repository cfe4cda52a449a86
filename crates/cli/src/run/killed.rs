//! SIGKILL, which leaves no report, and usually means that memory ran out.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::note;

/// How many processes the kernel had killed for want of memory, when the program started.
pub struct Kills(Option<u64>);

impl Kills {
    /// Linux has had this counter since 4.13. It includes kills within control groups.
    pub fn now() -> Self {
        let text = std::fs::read_to_string("/proc/vmstat").unwrap_or_default();
        Self(text.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok()))
    }

    pub fn explain(&self, status: ExitStatus) {
        let ran_out = self.0.zip(Self::now().0).map(|(before, after)| after > before);
        // A shell passes on its child's death as a status.
        let relayed = status.code() == Some(128 + libc::SIGKILL) && ran_out == Some(true);
        if status.signal() != Some(libc::SIGKILL) && !relayed {
            return;
        }
        const ADVICE: &str =
            "Use less memory, as with a smaller batch or fewer workers, or add swap.";
        let cause = match ran_out {
            Some(true) => format!(
                "The out-of-memory killer ended a process meanwhile, most likely this one; `dmesg` \
                 says which. {ADVICE}"
            ),
            Some(false) => "The kernel's out-of-memory killer did not run, so look for a time \
                            limit, a job scheduler, systemd-oomd or earlyoom, or someone's `kill -9`."
                .into(),
            None => format!("That is often the out-of-memory killer; `dmesg` says if so. {ADVICE}"),
        };
        // SAFETY: all zeros is valid, and the kernel fills it.
        let kilobytes = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
            usage.ru_maxrss
        };
        note(format_args!(
            "the program was killed by SIGKILL, having used at most {} MiB of memory. {cause}",
            kilobytes / 1024
        ));
    }
}
