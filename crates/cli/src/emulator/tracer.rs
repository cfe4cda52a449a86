//! A process that traces the emulated program and its descendants, to hear of each `exec`.
//!
//! qemu passes that call on to the kernel, which would run the new program on the real processor.
//! No preload could catch it in a static program. The tracer ends with the last process that it
//! traces, which may be a server that outlives `keelblas run`.

use std::ffi::{c_int, c_uint};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use libc::pid_t;

use super::restart::{Outcome, restart};
use crate::note;

/// Has `command` traced from its start. This process must have no other thread.
pub fn follow(command: &mut Command, qemu: &Path) -> io::Result<()> {
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: with no other thread, the child may do anything.
    let tracer = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {
            drop(theirs);
            _ = trace(ours, qemu);
            // SAFETY: the parent's files and buffers are the parent's to clean up.
            unsafe { libc::_exit(0) }
        }
        tracer => tracer,
    };
    let wait_for_tracer = move || {
        // SAFETY: it takes no pointer. Without Yama it fails, and is not needed.
        unsafe { libc::prctl(libc::PR_SET_PTRACER, tracer as libc::c_ulong) };
        (&theirs).write_all(&std::process::id().to_ne_bytes())?;
        (&theirs).read_exact(&mut [0])
    };
    // SAFETY: that makes only system calls.
    unsafe { command.pre_exec(wait_for_tracer) };
    Ok(())
}

fn request(request: c_uint, tracee: pid_t, data: c_int) -> io::Result<()> {
    // SAFETY: none of our requests takes a pointer.
    match unsafe { libc::ptrace(request as _, tracee, 0usize, data as usize) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn trace(mut channel: UnixStream, qemu: &Path) -> io::Result<()> {
    use libc::*;
    let mut first = [0; _];
    channel.read_exact(&mut first)?;
    let events =
        PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    if let Err(error) = request(PTRACE_SEIZE, pid_t::from_ne_bytes(first), events) {
        note(format_args!(
            "warning: the programs that this one starts will not be emulated, because it cannot be \
             traced: {error}"
        ));
    }
    _ = detach_from_terminal_and_pipes(channel.as_raw_fd());
    channel.write_all(&[0])?;
    loop {
        let mut status = 0;
        // SAFETY: it writes that one number.
        let tracee = unsafe { waitpid(-1, &mut status, __WALL) };
        if tracee < 0 {
            return Ok(());
        }
        let (next, signal) = match (status >> 16, WSTOPSIG(status)) {
            _ if !WIFSTOPPED(status) => continue,
            (0, signal) => (PTRACE_CONT, signal),
            (PTRACE_EVENT_STOP, SIGSTOP | SIGTSTP | SIGTTIN | SIGTTOU) => (PTRACE_LISTEN, 0),
            (PTRACE_EVENT_EXEC, _) if restart(tracee, qemu) == Some(Outcome::Untraced) => {
                (PTRACE_DETACH, 0)
            }
            _ => (PTRACE_CONT, 0),
        };
        // It may have been killed meanwhile.
        _ = request(next, tracee, signal);
    }
}

/// Whoever reads the program's output must not wait for us.
fn detach_from_terminal_and_pipes(kept: c_int) -> io::Result<()> {
    let names: Vec<_> =
        std::fs::read_dir("/proc/self/fd")?.flatten().map(|it| it.file_name()).collect();
    let open = names.iter().filter_map(|name| name.to_str()?.parse().ok());
    // SAFETY: this process uses none of them again, and drops nothing that owns one.
    unsafe {
        open.filter(|&file| file != kept).for_each(|file| _ = libc::close(file));
        libc::setsid();
    }
    std::env::set_current_dir("/")
}
