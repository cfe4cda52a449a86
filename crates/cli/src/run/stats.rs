//! `--stats`: the files into which the library counts, shared by every process of the run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::FromRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::files;

/// A slot is a key (zero if free), a name of 24 bytes, the calls and the nanoseconds.
const SLOT: usize = 48;
const BYTES: usize = 512 * SLOT;

const NO_CALLS: &str = "keelblas: no BLAS call was caught. The program may have made none; or it \
    calls a BLAS that is linked into it or opened by name, uses kernels of its own (as torch does \
    with oneDNN), or clears LD_PRELOAD for its children. `keelblas doctor PROGRAM` tells more.\n";

/// The library maps a sealed memfd, but must lock, read and write a plain file for every call.
/// The plain file is for processes that cannot reach the memfd.
pub struct Counts {
    sealed: Option<File>,
    plain: PathBuf,
}

impl Counts {
    pub fn arrange(command: &mut Command, directory: &Path) -> Result<Self> {
        let plain = directory.join("stats");
        fs::write(&plain, [0; BYTES])
            .with_context(|| format!("cannot write {}", plain.display()))?;
        let (sealed, path) = sealed_file().unzip();
        command.env("KEELBLAS_STATS_FILE", path.as_ref().unwrap_or(&plain));
        command.env("KEELBLAS_STATS_FALLBACK", &plain);
        Ok(Self { sealed, plain })
    }

    pub fn table(&self) -> Result<String> {
        let mut slots = Vec::new();
        if let Some(mut sealed) = self.sealed.as_ref() {
            sealed.read_to_end(&mut slots)?;
        }
        match fs::read(&self.plain) {
            Ok(more) => slots.extend(more),
            // A program that empties its temporary directory leaves the memfd's counts intact.
            Err(_) if self.sealed.is_some() => {}
            Err(error) => return Err(error.into()),
        }
        Ok(table(&slots))
    }
}

/// A memfd of fixed size, and its path. The descriptor stays in this process, so it does not
/// matter which descriptors the program and its children close.
fn sealed_file() -> Option<(File, PathBuf)> {
    let (name, flags) = (c"keelblas-stats", libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING);
    // SAFETY: the name is a C string. glibc has had a wrapper only since 2.27.
    let descriptor = unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), flags) } as i32;
    // SAFETY: the descriptor is new, and has no other owner.
    let file = (descriptor >= 0).then(|| unsafe { File::from_raw_fd(descriptor) })?;
    file.set_len(BYTES as u64).ok()?;
    let seals = libc::F_SEAL_SHRINK | libc::F_SEAL_GROW | libc::F_SEAL_SEAL;
    // SAFETY: no pointers.
    if unsafe { libc::fcntl(descriptor, libc::F_ADD_SEALS, seals) } != 0 {
        return None;
    }
    // Not `getpid`: /proc may be that of an outer PID namespace.
    let path = fs::canonicalize("/proc/self").ok()?.join(format!("fd/{descriptor}"));
    File::options().write(true).open(&path).is_ok().then_some((file, path))
}

fn table(slots: &[u8]) -> String {
    let mut totals = BTreeMap::<String, (u128, u128)>::new();
    for slot in slots.as_chunks::<SLOT>().0 {
        let word = |index: usize| u128::from(u64::from_ne_bytes(slot.as_chunks().0[index]));
        if word(0) != 0 && word(4) != 0 {
            let name =
                files::printable(String::from_utf8_lossy(&slot[8..32]).trim_end_matches('\0'));
            let (calls, nanoseconds) = totals.entry(name).or_default();
            *calls += word(4);
            *nanoseconds += word(5);
        }
    }
    if totals.is_empty() {
        return NO_CALLS.into();
    }
    let mut rows: Vec<_> = totals.into_iter().collect();
    rows.sort_by_key(|&(_, (_, nanoseconds))| Reverse(nanoseconds));
    let mut table =
        format!("{:<24}{:>12}{:>14}{:>14}\n", "routine", "calls", "total ms", "us per call");
    for (name, (calls, nanoseconds)) in rows {
        let (total, each) = (nanoseconds as f64 / 1e6, nanoseconds as f64 / 1e3 / calls as f64);
        table += &format!("{name:<24}{calls:>12}{total:>14.3}{each:>14.2}\n");
    }
    table
}
