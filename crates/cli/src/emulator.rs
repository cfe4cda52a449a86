//! `--emulate`: the whole program under qemu-user, on the most capable processor that it models.

mod restart;
mod tracer;

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cpu::Arch;
use crate::obstacles;
use crate::{elf, files, note};

const PROCESSOR: [&str; 2] = ["-cpu", "max"];

pub struct Emulator(PathBuf);

impl Emulator {
    pub fn find() -> Result<Self> {
        let name = format!("qemu-{}", Arch::HOST);
        let found =
            ["", "-static"].iter().find_map(|end| files::which(format!("{name}{end}").as_ref()));
        let qemu = found.with_context(|| {
            format!(
                "--emulate needs {name}, which is not on PATH. Install it with `sudo apt install \
                 qemu-user`, `sudo dnf install qemu-user` or `sudo pacman -S qemu-user`."
            )
        })?;
        if Arch::HOST == Arch::X86_64 && version(&qemu).is_some_and(|version| version < (7, 2)) {
            note("warning: this qemu is older than 7.2, so it has no AVX or AVX2");
        }
        Ok(Self(qemu))
    }

    /// qemu, with the preload for its guest alone: in qemu itself it would take qemu's signals.
    pub fn command(&self, preload: &OsStr) -> Result<Command> {
        ensure!(
            !preload.as_bytes().contains(&b','),
            "qemu cannot pass on an LD_PRELOAD that has a comma"
        );
        let (mut command, mut setting) = (Command::new(&self.0), OsString::from("LD_PRELOAD="));
        setting.push(preload);
        command.env_remove("LD_PRELOAD").args(PROCESSOR).arg("-E").arg(setting);
        // The `exec` of a script that wraps qemu would be emulated in its turn, without end.
        if restart::kind_of(&self.0).is_some() {
            tracer::follow(&mut command, &self.0.canonicalize()?)
                .context("cannot start a tracer")?;
        } else {
            note("warning: this qemu is a script, so what the program starts is not emulated");
        }
        Ok(command)
    }
}

fn version(qemu: &Path) -> Option<(u32, u32)> {
    let said = String::from_utf8(Command::new(qemu).arg("--version").output().ok()?.stdout).ok()?;
    let mut numbers = said.split_once("version ")?.1.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// qemu's arguments for a program. It neither searches PATH nor reads `#!` lines, and where nothing
/// may be traced, what the program starts is not emulated. So `#!/usr/bin/env` has to be followed
/// here as well.
pub fn arguments(words: &[OsString]) -> io::Result<Vec<OsString>> {
    let mut words = words.to_vec();
    // As many interpreters as the kernel allows.
    for _ in 0..5 {
        let file =
            files::which(words[0].as_ref()).ok_or(io::Error::from_raw_os_error(libc::ENOENT))?;
        file.metadata()?;
        if !files::is_executable(&file) {
            return Err(io::Error::from_raw_os_error(libc::EACCES));
        }
        let Some((interpreter, argument)) = obstacles::interpreter(&file) else {
            if !elf::map(&file).is_ok_and(|data| data.starts_with(b"\x7fELF")) {
                return Err(io::Error::from_raw_os_error(libc::ENOEXEC));
            }
            let start = ["-0".into(), words[0].clone(), "--".into(), file.into()];
            return Ok(start.into_iter().chain(words.drain(1..)).collect());
        };
        let is_name = |word: &OsString| !word.as_bytes().iter().any(|byte| b"= ".contains(byte));
        let is_env = interpreter.ends_with("env") && argument.as_ref().is_some_and(is_name);
        let start = (!is_env).then(|| interpreter.into()).into_iter().chain(argument);
        words.splice(..1, start.chain([file.into()]));
    }
    Err(io::Error::new(ErrorKind::InvalidInput, "too many levels of interpreters"))
}
