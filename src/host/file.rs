//! Files, without allocating. Every call goes through `syscall`, because libc's own wrappers are
//! cancellation points, and a cancelled thread must not unwind from the middle of a job.

use core::ffi::{CStr, c_int};

pub struct File(c_int);

impl File {
    pub fn open(path: &CStr, access: c_int) -> Option<Self> {
        let flags = access | libc::O_CLOEXEC | libc::O_NONBLOCK;
        // SAFETY: the path is a C string.
        let fd = unsafe { libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags) };
        (fd >= 0).then(|| Self(fd as c_int))
    }

    pub fn descriptor(&self) -> c_int {
        self.0
    }

    pub fn size(&self) -> Option<usize> {
        // SAFETY: the descriptor is ours.
        unsafe { libc::lseek(self.0, 0, libc::SEEK_END) }.try_into().ok()
    }

    /// As much of `buffer` as one read fills.
    pub fn read_at<'a>(&self, offset: usize, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        // SAFETY: the buffer is ours.
        let len = unsafe {
            libc::syscall(libc::SYS_pread64, self.0, buffer.as_mut_ptr(), buffer.len(), offset)
        };
        buffer.get(..usize::try_from(len).ok()?)
    }

    pub fn write_at(&self, offset: usize, bytes: &[u8]) -> Option<()> {
        // SAFETY: the bytes are ours.
        let len = unsafe {
            libc::syscall(libc::SYS_pwrite64, self.0, bytes.as_ptr(), bytes.len(), offset)
        };
        (len as usize == bytes.len()).then_some(())
    }

    /// Shows `visit` the name of each entry of a directory.
    pub fn each_name(&self, mut visit: impl FnMut(&CStr)) {
        /// Where a `linux_dirent64` has its length and its name.
        const LENGTH: usize = 16;
        const NAME: usize = 19;
        let mut buffer = [0u8; 1024];
        // SAFETY: the buffer is ours.
        while let len @ 1.. = unsafe {
            libc::syscall(libc::SYS_getdents64, self.0, buffer.as_mut_ptr(), buffer.len())
        } {
            let mut rest = &buffer[..len as usize];
            while rest.len() > NAME {
                visit(CStr::from_bytes_until_nul(&rest[NAME..]).unwrap_or_default());
                rest = &rest[u16::from_ne_bytes([rest[LENGTH], rest[LENGTH + 1]]).into()..];
            }
        }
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
    Some(str::from_utf8(File::open(path, libc::O_RDONLY)?.read_at(0, buffer)?).ok()?.trim())
}
