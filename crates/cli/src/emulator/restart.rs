//! Makes a traced process that has just loaded a program load qemu instead, to run that program.
//!
//! The kernel has by then found the file, read any `#!` line and put the arguments on the stack. So
//! qemu's own go in before those, and the first instruction becomes another `exec`.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::PROCESSOR;
use crate::obstacles::has_capabilities;

#[derive(PartialEq)]
pub enum Outcome {
    Emulated,
    /// It starts again as it is, and must not be traced then, or it would not get its privileges.
    Untraced,
}

const WORD: u64 = 8;
/// The arguments of `execve` lie this far below the stack pointer, with qemu's above them.
const CALL: u64 = 128;
const CODE: usize = 32;

/// Only its bytes are used.
#[unsafe(naked)]
extern "C" fn exec_or_exit() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        "add rsp, -{}; pop rdi; pop rsi; pop rdx; mov eax, {}; syscall",
        "mov edi, 126; mov eax, {}; syscall; .skip 6",
        const CALL, const libc::SYS_execve, const libc::SYS_exit_group,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "sub sp, sp, {}; ldp x0, x1, [sp]; ldr x2, [sp, 16]; mov x8, {}; svc 0",
        "mov x0, 126; mov x8, {}; svc 0",
        const CALL, const libc::SYS_execve, const libc::SYS_exit_group,
    );
}

struct Stack {
    memory: File,
    /// The lowest address that is in use.
    end: u64,
}

impl Stack {
    fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; _];
        self.memory.read_exact_at(&mut bytes, address).ok().map(|()| u64::from_ne_bytes(bytes))
    }

    fn put(&self, address: u64, words: &[u64]) -> Option<()> {
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        self.memory.write_all_at(&bytes, address).ok()
    }

    fn string(&mut self, text: &[u8]) -> Option<u64> {
        self.end -= text.len() as u64 + 1;
        self.memory.write_all_at(&[text, &[0]].concat(), self.end).ok().map(|()| self.end)
    }
}

/// The class, the byte order and the machine of an ELF file.
pub fn kind_of(program: &Path) -> Option<[u8; 4]> {
    let mut header = [0; 20];
    File::open(program).ok()?.read_exact_at(&mut header, 0).ok()?;
    header.starts_with(b"\x7fELF").then(|| [4, 5, 18, 19].map(|place| header[place]))
}

/// `None` if it is left as it is: qemu itself, a program of 32 bits, or one that qemu cannot open.
pub fn restart(process: libc::pid_t, qemu: &Path) -> Option<Outcome> {
    let about = |name| PathBuf::from(format!("/proc/{process}/{name}"));
    let (program, file) = (fs::read_link(about("exe")).ok()?, fs::metadata(about("exe")).ok()?);
    let identity = |path: &Path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
    // It may have changed its root, or the file may have been deleted.
    let as_it_sees = |path: &Path| identity(&about("root").join(path.strip_prefix("/").ok()?));
    let (own, of_qemu) = (Some((file.dev(), file.ino())), identity(qemu));
    let can_open = as_it_sees(&program) == own && as_it_sees(qemu) == of_qemu;
    (own != of_qemu && can_open && kind_of(&about("exe")) == kind_of(qemu)).then_some(())?;

    let call = fs::read_to_string(about("syscall")).ok()?;
    let mut numbers =
        call.split_whitespace().rev().map(|it| u64::from_str_radix(it.get(2..)?, 16).ok());
    let (pc, sp) = (numbers.next()??, numbers.next()??);
    let memory = File::options().read(true).write(true).open(about("mem")).ok()?;
    let mut stack = Stack { memory, end: sp - CALL };
    let count = stack.word(sp).filter(|&count| count > 0)?;
    let (mut arguments, mut variables) = (sp + WORD, sp + (count + 2) * WORD);
    let mut path = stack.string(program.as_os_str().as_bytes())?;

    let is_privileged =
        file.mode() & (libc::S_ISUID | libc::S_ISGID) != 0 || has_capabilities(&program);
    if !is_privileged {
        let environment = fs::read(about("environ")).ok()?;
        let mut all = (0..).zip(environment.split(|&byte| byte == 0));
        let preload = all.find(|(_, variable)| variable.starts_with(b"LD_PRELOAD="));
        // qemu would split it there.
        preload.is_none_or(|(_, variable)| !variable.contains(&b',')).then_some(())?;
        let mut first = vec![stack.string(qemu.as_os_str().as_bytes())?];
        for word in PROCESSOR {
            first.push(stack.string(word.as_bytes())?);
        }
        if let Some((index, _)) = preload {
            first.extend([stack.string(b"-E")?, stack.word(variables + index * WORD)?]);
            // The first variable takes its place, so that it is for qemu's guest alone.
            stack.put(variables + index * WORD, &[stack.word(variables)?])?;
            variables += WORD;
        }
        first.extend([stack.string(b"-0")?, stack.word(arguments)?, stack.string(b"--")?, path]);
        (path, arguments) = (first[0], arguments - (first.len() as u64 - 1) * WORD);
        stack.put(arguments, &first)?;
    }
    stack.put(sp - CALL, &[path, arguments, variables])?;
    // SAFETY: it is our own code, of at least that length.
    let code = unsafe { (exec_or_exit as *const [u8; CODE]).read() };
    stack.memory.write_all_at(&code, pc).ok()?;
    Some(if is_privileged { Outcome::Untraced } else { Outcome::Emulated })
}
