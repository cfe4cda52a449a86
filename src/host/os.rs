//! What we ask of Linux, without allocating.
//!
//! Calls that libc makes cancellation points go through `syscall`: a cancelled thread must not
//! unwind from the middle of a job.

use core::ffi::CStr;
use core::fmt::{self, Write};
use core::ptr::{NonNull, null, null_mut};

/// Text in a fixed buffer, cut short if it must be.
pub struct Text<const N: usize> {
    bytes: [u8; N],
    len: usize,
}

impl<const N: usize> Text<N> {
    pub fn of(parts: fmt::Arguments) -> Self {
        let mut text = Self::from_bytes(&[]);
        let _ = text.write_fmt(parts);
        text
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut text = Self { bytes: [0; N], len: 0 };
        text.push(bytes);
        text
    }

    /// The last byte stays NUL.
    pub fn push(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(N - 1 - self.len)];
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

impl<const N: usize> Write for Text<N> {
    fn write_str(&mut self, s: &str) -> fmt::Result {
        self.push(s.as_bytes());
        Ok(())
    }
}

/// Writes one line to stderr, in one piece.
pub fn say(line: fmt::Arguments) {
    let mut text = Text::<400>::of(line);
    text.bytes[text.len] = b'\n';
    // SAFETY: the bytes are ours.
    unsafe {
        libc::syscall(libc::SYS_write, libc::STDERR_FILENO, text.bytes.as_ptr(), text.len + 1)
    };
}

/// An environment variable, unless it is unset or empty. Use it at once: `setenv` may move it.
pub fn variable(name: &CStr) -> Option<&'static CStr> {
    // SAFETY: `getenv` returns null or a C string.
    let value = unsafe { CStr::from_ptr(NonNull::new(libc::getenv(name.as_ptr()))?.as_ptr()) };
    (!value.is_empty()).then_some(value)
}

struct File(libc::c_long);

impl File {
    fn open(path: &CStr, access: libc::c_int) -> Option<Self> {
        let flags = access | libc::O_CLOEXEC | libc::O_NONBLOCK;
        // SAFETY: the path is a C string.
        let fd = unsafe { libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags) };
        (fd >= 0).then(|| Self(fd))
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { libc::syscall(libc::SYS_close, self.0) };
    }
}

/// As much of a small text file as fits in `buffer`, trimmed.
pub fn read<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a str> {
    let file = File::open(path, libc::O_RDONLY)?;
    // SAFETY: the buffer is ours.
    let len = unsafe { libc::syscall(libc::SYS_read, file.0, buffer.as_mut_ptr(), buffer.len()) };
    Some(str::from_utf8(&buffer[..usize::try_from(len).ok()?]).ok()?.trim())
}

/// Fresh zeroed pages.
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    map_with(bytes, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1)
}

/// A file of exactly `bytes`, shared with other processes.
pub fn map_file(path: &CStr, bytes: usize) -> Option<NonNull<u8>> {
    let file = File::open(path, libc::O_RDWR)?;
    // SAFETY: the descriptor is ours.
    let size = unsafe { libc::lseek(file.0 as _, 0, libc::SEEK_END) };
    if size == bytes as libc::off_t { map_with(bytes, libc::MAP_SHARED, file.0 as _) } else { None }
}

fn map_with(bytes: usize, flags: libc::c_int, fd: libc::c_int) -> Option<NonNull<u8>> {
    // SAFETY: the kernel picks an unused address.
    let start =
        unsafe { libc::mmap(null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, fd, 0) };
    if start == libc::MAP_FAILED { None } else { NonNull::new(start.cast()) }
}

/// # Safety
/// The pages must come from `map`, and nothing may use them again.
pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start.as_ptr().cast(), bytes) };
}

/// Nanoseconds on the monotonic clock.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the structure is ours.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// One turn of waiting for another thread: it spins at first, and now and then gives up the
/// processor in case the other needs it. At last it sleeps, which even a real-time thread must.
pub fn pause(turn: usize) {
    const SPINS: usize = 128;
    const YIELDS: usize = 100;
    if turn > SPINS * YIELDS {
        let nap = libc::timespec { tv_sec: 0, tv_nsec: 50_000 };
        // SAFETY: the structure is ours.
        unsafe { libc::syscall(libc::SYS_nanosleep, &nap, null::<libc::timespec>()) };
    } else if turn % SPINS == SPINS - 1 {
        std::thread::yield_now();
    } else {
        core::hint::spin_loop();
    }
}

#[cfg(feature = "planted-panic")]
pub fn thread_id() -> libc::pid_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t }
}

/// The processors that the calling thread may run on.
pub fn affinity() -> usize {
    let mut mask = [0u64; 128];
    // SAFETY: the mask is ours.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    mask.iter().map(|word| word.count_ones() as usize).sum::<usize>().max(1)
}
