//! Lets programs that were built with a sanitizer run under the preload.

use std::path::Path;
use std::process::Command;

use super::setting;
use crate::files;

pub fn is_runtime(library: &Path) -> bool {
    let name = files::name(library);
    ["libasan", "libhwasan", "liblsan", "libtsan", "libclang_rt."]
        .iter()
        .any(|stem| name.starts_with(stem))
}

/// AddressSanitizer's shared runtime refuses to start behind a preload. Preloading it too would
/// force it on every process of the run, so its check is switched off instead. The recorder has the
/// same option as a default, which a program's own `__asan_default_options` would hide.
pub fn arrange(command: &mut Command) {
    let mut options = setting("ASAN_OPTIONS").unwrap_or_default();
    if !options.is_empty() {
        options.push(":");
    }
    options.push("verify_asan_link_order=0");
    command.env("ASAN_OPTIONS", options);
}
