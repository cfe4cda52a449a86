//! Programs that cannot be started, or into which the loader will not preload.

use std::ffi::{CString, OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::cpu::Arch;
use crate::elf::{self, Elf};
use crate::{files, note};

/// A script's `#!` line, as the kernel reads it: the interpreter, and at most one argument.
pub fn interpreter(script: &Path) -> Option<(PathBuf, Option<OsString>)> {
    let data = elf::map(script).ok()?;
    let line = data.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    let mut words = line.trim_ascii_start().splitn(2, |byte| b" \t".contains(byte));
    let path = OsStr::from_bytes(words.next()?).into();
    let argument = words.next().map(<[u8]>::trim_ascii).filter(|word| !word.is_empty());
    Some((path, argument.map(|word| OsStr::from_bytes(word).into())))
}

/// The interpreter that a script's name calls for.
pub fn usual_interpreter(script: &Path) -> Option<&'static str> {
    match script.extension()?.to_str()? {
        "py" => Some("python3"),
        "sh" => Some("sh"),
        "R" | "r" => Some("Rscript"),
        "jl" => Some("julia"),
        _ => None,
    }
}

/// Words as a shell would have to be given them.
pub fn quoted(words: &[impl AsRef<OsStr>]) -> String {
    let quote =
        |word: &OsStr| shlex::try_quote(&word.to_string_lossy()).unwrap_or_default().into_owned();
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Says why `keelblas SUBCOMMAND` could not start the program, and gives a shell's status for that.
pub fn cannot_run(subcommand: &str, words: &[OsString], error: &io::Error) -> ExitCode {
    let reason =
        hint(&format!("keelblas {subcommand} --"), words).unwrap_or_else(|| error.to_string());
    note(format_args!("cannot run {}: {reason}", words[0].display()));
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}

/// `NAME=VALUE`, with the value quoted for a shell.
fn assignment(word: &OsStr) -> Option<String> {
    let (name, value) = word.to_str()?.split_once('=')?;
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| format!("{name}={}", quoted(&[value])))
}

/// What to do about words that only a shell would understand.
fn shell_hint(start: &str, words: &[OsString]) -> Option<String> {
    let settings: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
    match (&words[settings.len()..], words) {
        (_, [line]) if line.as_bytes().contains(&b' ') => {
            Some(format!("a whole command line needs a shell: {start} sh -c {}", quoted(&[line])))
        }
        _ if settings.is_empty() => None,
        (rest, _) => {
            let rest = if rest.is_empty() { "PROGRAM".into() } else { quoted(rest) };
            Some(format!("variables go first: {} {start} {rest}", settings.join(" ")))
        }
    }
}

/// What to do about a program that could not be started. `start` begins the command to suggest.
fn hint(start: &str, words: &[OsString]) -> Option<String> {
    let given = Path::new(&words[0]);
    let file = files::which(given).unwrap_or(given.to_owned());
    if !file.is_file() {
        return shell_hint(start, words);
    }
    let (named, usual) = (interpreter(&file).map(|(path, _)| path), usual_interpreter(&file));
    let (name, more) = (quoted(&[given]), if words.len() > 1 { " ..." } else { "" });
    let is_executable = files::is_executable(&file);
    Some(match (named, usual) {
        (Some(path), _) if is_executable && !path.exists() => {
            format!("its first line names the interpreter {path:?}, which does not exist")
        }
        _ if is_executable && files::which(given).is_none() => {
            format!("it is not on PATH. Try: {start} ./{name}{more}")
        }
        (_, Some(usual)) => {
            format!("it is a script, so name its interpreter: {start} {usual} {name}{more}")
        }
        _ if !is_executable => "it is not executable. Name its interpreter, or use chmod +x".into(),
        _ => return None,
    })
}

/// Warns if a preload cannot work for this program, or for this script's interpreter.
pub fn warn(words: &[OsString]) {
    let Some(program) = files::which(words[0].as_ref()) else { return };
    let program = interpreter(&program).map_or(program, |(path, _)| path);
    if let Some(obstacle) = obstacle(&program) {
        note(format_args!(
            "warning: {} {obstacle}, so a preload cannot reach it",
            program.display()
        ));
    }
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

pub fn has_capabilities(program: &Path) -> bool {
    CString::new(program.as_os_str().as_bytes()).is_ok_and(|path| {
        let name = c"security.capability";
        // SAFETY: two C strings, and a size of zero asks only for the attribute's length.
        unsafe { libc::getxattr(path.as_ptr(), name.as_ptr(), std::ptr::null_mut(), 0) > 0 }
    })
}
