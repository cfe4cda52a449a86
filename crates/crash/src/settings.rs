//! The setting that the recorder and the command must read alike. The command includes this file.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// `KEELBLAS_CRASH_DIR`, unless it is unset or blank.
pub fn crash_directory() -> Option<OsString> {
    let value = std::env::var_os("KEELBLAS_CRASH_DIR")?;
    Some(tidy(&value).to_owned()).filter(|directory| !directory.is_empty())
}

/// Drops the blanks, carriage returns and quotes that env files leave around a value.
pub fn tidy(value: &OsStr) -> &OsStr {
    let is_kept = |byte: &u8| !matches!(byte, b'\t'..=b'\r' | b' ' | b'"' | b'\'');
    let bytes = value.as_bytes();
    let start = bytes.iter().position(is_kept).unwrap_or(0);
    let end = bytes.iter().rposition(is_kept).map_or(0, |last| last + 1);
    OsStr::from_bytes(&bytes[start..end])
}
