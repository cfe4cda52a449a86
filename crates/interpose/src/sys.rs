//! Async-signal-safe pieces over libc.

use std::ffi::{CStr, c_int, c_void};
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::actions::Sigaction;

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

/// Not for a handler, since `dlsym` may allocate.
fn look_up(scope: *mut c_void, name: &CStr) -> *mut c_void {
    // SAFETY: the name is a C string. `dlerror` clears a failure that is not the host's.
    unsafe {
        let address = libc::dlsym(scope, name.as_ptr());
        if address.is_null() {
            libc::dlerror();
        }
        address
    }
}

/// Whether anything that is loaded exports `name`. Not for a handler.
pub fn is_defined(name: &CStr) -> bool {
    !look_up(libc::RTLD_DEFAULT, name).is_null()
}

/// The definition that one of our exports hides.
pub struct Next {
    name: &'static CStr,
    anywhere: bool,
    address: AtomicPtr<c_void>,
}

impl Next {
    const UNSOUGHT: *mut c_void = std::ptr::dangling_mut();

    pub const fn new(name: &'static CStr) -> Self {
        Self { name, anywhere: false, address: AtomicPtr::new(Self::UNSOUGHT) }
    }

    /// A definition in any library, whether it was loaded before this one or after.
    pub const fn anywhere(name: &'static CStr) -> Self {
        Self { anywhere: true, ..Self::new(name) }
    }

    /// Null if there is none. Looked up on first use, since another library's constructor may run
    /// before ours.
    pub fn address(&self) -> *mut c_void {
        if self.address.load(Relaxed) == Self::UNSOUGHT {
            let scope = if self.anywhere { libc::RTLD_DEFAULT } else { libc::RTLD_NEXT };
            self.address.store(look_up(scope, self.name), Relaxed);
        }
        self.address.load(Relaxed)
    }

    /// # Safety
    /// The definition must have the type of `sigaction`.
    pub unsafe fn sigaction(&self) -> Option<Sigaction> {
        // SAFETY: the caller vouches for the type.
        unsafe { std::mem::transmute::<*mut c_void, Option<Sigaction>>(self.address()) }
    }
}

/// A C string of fewer than `N` bytes, built in place.
pub struct Text<const N: usize> {
    bytes: [u8; N],
    len: usize,
}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Self { bytes: [0; N], len: 0 }
    }
}

impl<const N: usize> Text<N> {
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
