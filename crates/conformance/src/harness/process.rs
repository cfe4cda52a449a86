//! Runs jobs in child processes, so that a crash or a hang fails one job and names its call.

use super::guarded::Guarded;
use std::cell::RefCell;
use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// No call takes this long, even under emulation.
const HANG_SECONDS: u32 = 120;
/// A child's status on success. It is not 0, with which Netlib's error handler ends a process.
const PASSED: i32 = 40;
/// Its status when it has reported failures itself.
const REPORTED: i32 = 41;

thread_local! {
    static BOARD: RefCell<Option<Guarded>> = const { RefCell::new(None) };
}

/// What a child is doing, kept where its parent can read it.
#[derive(Clone, Copy)]
pub enum Note {
    Call,
    Repeat,
}

impl Note {
    const LEN: usize = 2048;

    fn line(self, board: &mut Guarded) -> &mut [u8] {
        &mut board.bytes()[self as usize * Self::LEN..][..Self::LEN]
    }

    pub fn write(self, text: &str) {
        BOARD.with_borrow_mut(|board| {
            let Some(board) = board else { return };
            let len = text.len().min(Self::LEN - 1);
            self.line(board)[..len].copy_from_slice(&text.as_bytes()[..len]);
            self.line(board)[len] = 0;
        });
        // SAFETY: the alarm only ends this process.
        unsafe { libc::alarm(HANG_SECONDS) };
    }

    /// Prints a failure, with the call that this child made last.
    pub fn report(problem: &str) {
        BOARD.with_borrow_mut(|board| board.as_mut().map(|board| report(board, problem)));
    }
}

fn report(board: &mut Guarded, problem: &str) {
    let [call, repeat] = [Note::Call, Note::Repeat].map(|note| {
        let text = note.line(board).split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(text).into_owned()
    });
    // One write, because other children are printing too.
    let text = format!("FAIL {call}\n     {problem}\n     repeat: {repeat}\n");
    print!("{text}");
}

/// Runs each job in a child, one for each processor at a time, and returns how many failed.
/// The caller must not have started a thread.
pub fn run_isolated<T>(jobs: &[T], passes: impl Fn(&T) -> bool) -> usize {
    let width = std::thread::available_parallelism().map_or(1, usize::from);
    let mut waiting = jobs.iter();
    let mut running = HashMap::new();
    let mut failed = 0;
    loop {
        while running.len() < width
            && let Some(job) = waiting.next()
        {
            let board = Guarded::new(2 * Note::LEN, libc::MAP_SHARED);
            // SAFETY: there is one thread, so the child inherits no held lock.
            let child = unsafe { libc::fork() };
            assert!(child >= 0, "cannot fork: {}", std::io::Error::last_os_error());
            if child == 0 {
                keep_freed_memory();
                BOARD.set(Some(board));
                let status = if passes(job) { PASSED } else { REPORTED };
                std::process::exit(status);
            }
            running.insert(child, board);
        }
        if running.is_empty() {
            return failed;
        }
        let mut status = 0;
        // SAFETY: `status` is writable.
        let child = unsafe { libc::wait(&mut status) };
        let Some(mut board) = running.remove(&child) else { continue };
        let status = ExitStatus::from_raw(status);
        failed += usize::from(status.code() != Some(PASSED));
        if !matches!(status.code(), Some(PASSED | REPORTED)) {
            report(&mut board, &format!("the process ended with {status}"));
        }
    }
}

/// Faulting in fresh pages for every matrix would cost more than the model does.
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
}
