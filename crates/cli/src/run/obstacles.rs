//! Programs that cannot be started, or into which the loader will not preload.

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::cpu::Arch;
use crate::elf::{self, Elf};
use crate::files;

/// A script's `#!` line, as the kernel reads it: the interpreter, and at most one argument.
pub fn interpreter(script: &Path) -> Option<(PathBuf, Option<OsString>)> {
    let data = elf::map(script).ok()?;
    let line = data.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    let mut words = line.trim_ascii_start().splitn(2, |byte| b" \t".contains(byte));
    let path = OsStr::from_bytes(words.next()?).into();
    let argument = words.next().map(<[u8]>::trim_ascii).filter(|word| !word.is_empty());
    Some((path, argument.map(|word| OsStr::from_bytes(word).into())))
}

/// What to do about a program that could not be started although there is such a file.
pub fn hint(words: &[OsString]) -> Option<String> {
    let given = Path::new(&words[0]);
    let file = files::which(given).unwrap_or(given.to_owned());
    file.is_file().then_some(())?;
    let named = interpreter(&file).map(|(path, _)| path);
    let usual = match file.extension().and_then(OsStr::to_str) {
        Some("py") => Some("python3"),
        Some("sh") => Some("sh"),
        Some("R" | "r") => Some("Rscript"),
        Some("jl") => Some("julia"),
        _ => None,
    };
    let (name, more) = (given.display(), if words.len() > 1 { " ..." } else { "" });
    let is_executable = files::is_executable(&file);
    Some(match (named, usual) {
        (Some(path), _) if is_executable && !path.exists() => {
            format!("its first line names the interpreter {path:?}, which does not exist")
        }
        _ if is_executable && files::which(given).is_none() => {
            format!("it is not on PATH. Try: keelblas run -- ./{name}{more}")
        }
        (_, Some(usual)) => {
            format!("it is a script, so name its interpreter: keelblas run -- {usual} {name}{more}")
        }
        _ if !is_executable => "it is not executable. Name its interpreter, or use chmod +x".into(),
        _ => return None,
    })
}

/// Why a preload cannot work for this program, or for this script's interpreter.
pub fn find(program: &Path) -> Option<String> {
    let interpreter = interpreter(program);
    let program = interpreter.as_ref().map_or(program, |(path, _)| path);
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
