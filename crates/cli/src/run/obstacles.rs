//! Programs into which the loader will not preload.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::cpu::Arch;
use crate::elf::{self, Elf};

/// Why a preload cannot work for this program, or for this script's interpreter.
pub fn find(program: &Path) -> Option<String> {
    let data = elf::map(program).ok();
    let script = data.as_deref().and_then(|data| data.strip_prefix(b"#!"));
    let interpreter =
        script.and_then(|s| s.trim_ascii_start().split(u8::is_ascii_whitespace).next());
    let program = interpreter.map_or(program, |path| Path::new(OsStr::from_bytes(path)));
    Some(format!("{} {}, so a preload cannot reach it", program.display(), obstacle(program)?))
}

fn obstacle(program: &Path) -> Option<String> {
    if program.metadata().ok()?.permissions().mode() & (libc::S_ISUID | libc::S_ISGID) != 0 {
        return Some("is setuid or setgid".into());
    }
    if has_capabilities(program) {
        return Some("has file capabilities".into());
    }
    let data = elf::map(program).ok()?;
    match Elf::parse(&data) {
        Ok(elf) if elf.is_static() => Some("is statically linked".into()),
        Ok(elf) if elf.arch != Arch::HOST => Some(format!("is built for {}", elf.arch)),
        Err(_) if data.starts_with(b"\x7fELF\x01") => Some("is a 32-bit program".into()),
        _ => None,
    }
}

fn has_capabilities(program: &Path) -> bool {
    CString::new(program.as_os_str().as_bytes()).is_ok_and(|path| {
        let name = c"security.capability";
        // SAFETY: two C strings, and a size of zero asks only for the attribute's length.
        unsafe { libc::getxattr(path.as_ptr(), name.as_ptr(), std::ptr::null_mut(), 0) > 0 }
    })
}
