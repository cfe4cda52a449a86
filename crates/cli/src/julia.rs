//! Julia, which calls its BLAS through libblastrampoline's table and so past any preload.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::files;

pub const TRAMPOLINE: &str = "libblastrampoline.so";

/// `julia`, `julia-1.10` and the like.
pub fn is_julia(program: &Path) -> bool {
    let name = files::name(program);
    let is_version = |text: &str| text.chars().all(|c| c.is_ascii_digit() || ".-".contains(c));
    name.strip_prefix("julia").is_some_and(is_version)
}

/// The same command, which first points the table at keelblas.
pub fn forwarding(words: &[OsString], scratch: &Path) -> Result<Vec<OsString>> {
    let script = scratch.join("keelblas.jl");
    fs::write(&script, include_str!("julia.jl"))?;
    let mut option = OsString::from("--load=");
    option.push(script);
    // juliaup takes a channel, such as +1.10, only as the first argument.
    let has_channel = words.get(1).is_some_and(|word| word.as_encoded_bytes().starts_with(b"+"));
    let (before, after) = words.split_at(1 + usize::from(has_channel));
    Ok([before, &[option], after].concat())
}

/// The libraries that Julia opens by name, and so does not list among its needs.
pub fn libraries(program: &Path) -> Vec<PathBuf> {
    let Ok(program) = program.canonicalize() else { return Vec::new() };
    let folders = ["../lib/julia", "../lib"].map(|folder| program.with_file_name(folder));
    let entries = folders.into_iter().flat_map(fs::read_dir).flatten().flatten();
    let is_blas =
        |name: &str| name.starts_with(TRAMPOLINE) || name.starts_with("libopenblas64_.so");
    entries.map(|entry| entry.path()).filter(|path| is_blas(&files::name(path))).collect()
}
