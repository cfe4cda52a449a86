//! Points the library at `keelblas run --stats`'s plain file, if its memfd is out of reach.
//!
//! The memfd is named by a path under /proc, which a process cannot follow from another PID or
//! user namespace. Only that process can find this out, and the recorder is loaded into each.

use std::{env, fs};

pub fn fall_back() {
    const FILE: &str = "KEELBLAS_STATS_FILE";
    let (Some(file), Some(plain)) = (env::var_os(FILE), env::var_os("KEELBLAS_STATS_FALLBACK"))
    else {
        return;
    };
    // In another PID namespace the path may name some other process's file.
    let size = |path| fs::metadata(path).map(|file| file.len()).ok();
    if file.as_encoded_bytes().starts_with(b"/proc/") && size(&file) != size(&plain) {
        // SAFETY: this runs at load, before `main`. Replacing a variable stores one pointer and
        // frees nothing, so even a thread that an earlier constructor started may be reading.
        unsafe { env::set_var(FILE, plain) };
    }
}
