//! Async-signal-safe pieces over libc.

use std::ffi::{CStr, c_int, c_void};
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub fn thread_id() -> c_int {
    // SAFETY: takes no arguments. glibc 2.17 has no wrapper for it.
    unsafe { libc::syscall(libc::SYS_gettid) as c_int }
}

/// Opens `path`; a file that this creates is its owner's alone.
pub fn open(path: &CStr, flags: c_int) -> Option<File> {
    // SAFETY: the path is a C string, and the new descriptor has no other owner.
    unsafe {
        let fd = libc::open(path.as_ptr(), flags | libc::O_CLOEXEC, 0o600);
        (fd >= 0).then(|| File::from_raw_fd(fd))
    }
}

/// Copies from an address that may be bad. Going through a pipe turns the fault into an error.
pub fn peek(address: usize, into: &mut [u8]) -> Option<()> {
    let mut ends = [0; 2];
    // SAFETY: the descriptors are new, and the kernel checks `address`.
    let (mut reader, written) = unsafe {
        if libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC | libc::O_NONBLOCK) != 0 {
            return None;
        }
        let [reader, writer] = ends.map(|fd| File::from_raw_fd(fd));
        (reader, libc::write(writer.as_raw_fd(), address as *const c_void, into.len()))
    };
    (written == into.len() as isize).then(|| reader.read_exact(into).ok())?
}

/// Whether anything that is loaded exports `name`. Not for a handler, since `dlsym` may allocate.
pub fn is_defined(name: &CStr) -> bool {
    // SAFETY: the name is a C string. `dlerror` clears a failure that is not the host's.
    unsafe {
        let found = !libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()).is_null();
        libc::dlerror();
        found
    }
}

/// The definition that one of our exports hides.
pub struct Next(&'static CStr, AtomicPtr<c_void>);

impl Next {
    pub const fn new(name: &'static CStr) -> Self {
        Self(name, AtomicPtr::new(std::ptr::null_mut()))
    }

    /// Looked up on first use, since another library's constructor may run before ours.
    pub fn address(&self) -> *mut c_void {
        if self.1.load(Relaxed).is_null() {
            // SAFETY: the name is a C string.
            self.1.store(unsafe { libc::dlsym(libc::RTLD_NEXT, self.0.as_ptr()) }, Relaxed);
        }
        self.1.load(Relaxed)
    }
}

/// A C string of fewer than `N` bytes, built in place.
pub struct Text<const N: usize> {
    bytes: [u8; N],
    len: usize,
}

impl<const N: usize> Text<N> {
    pub const fn new() -> Self {
        Self { bytes: [0; N], len: 0 }
    }

    pub fn push(&mut self, more: &[u8]) -> fmt::Result {
        let room = self.bytes[..N - 1].get_mut(self.len..self.len + more.len());
        room.ok_or(fmt::Error)?.copy_from_slice(more);
        self.len += more.len();
        Ok(())
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

impl<const N: usize> fmt::Write for Text<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes())
    }
}
