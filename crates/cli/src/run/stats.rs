//! `--stats`: the file into which the library counts, shared by every process of the run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::files;

/// A slot is a key (zero if free), a name of 24 bytes, the calls and the nanoseconds.
const SLOT: usize = 48;
const SLOTS: usize = 512;

const NO_CALLS: &str = "keelblas: no BLAS call was caught. The program may have made none; or it \
    calls a BLAS that is linked into it or opened by name, uses kernels of its own (as torch does \
    with oneDNN), or clears LD_PRELOAD for its children. `keelblas doctor PROGRAM` tells more.\n";

pub fn arrange(command: &mut Command, directory: &Path) -> Result<PathBuf> {
    let file = directory.join("stats");
    fs::write(&file, [0; SLOT * SLOTS])
        .with_context(|| format!("cannot write {}", file.display()))?;
    command.env("KEELBLAS_STATS_FILE", &file);
    Ok(file)
}

pub fn table(file: &Path) -> Result<String> {
    let mut totals = BTreeMap::<String, (u128, u128)>::new();
    for slot in fs::read(file)?.as_chunks::<SLOT>().0 {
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
        return Ok(NO_CALLS.into());
    }
    let mut rows: Vec<_> = totals.into_iter().collect();
    rows.sort_by_key(|&(_, (_, nanoseconds))| Reverse(nanoseconds));
    let mut table =
        format!("{:<24}{:>12}{:>14}{:>14}\n", "routine", "calls", "total ms", "us per call");
    for (name, (calls, nanoseconds)) in rows {
        let (total, each) = (nanoseconds as f64 / 1e6, nanoseconds as f64 / 1e3 / calls as f64);
        table += &format!("{name:<24}{calls:>12}{total:>14.3}{each:>14.2}\n");
    }
    Ok(table)
}
