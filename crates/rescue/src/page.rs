//! Pages of code that we make or change.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicUsize};

use keelblas_os::file::File;
use keelblas_os::{maps, memory};
use keelblas_runtime::kernel;
use rustix::mm::{self, MprotectFlags, MremapFlags};

use crate::arch::{self, stub::REACH};

pub fn size() -> usize {
    // SAFETY: it only reads a variable of the loader's.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Runs `work` unless another thread is changing code. Nobody waits for the turn, and a forked
/// child takes it from the thread that it lacks.
pub fn in_turn<R>(work: impl FnOnce() -> R) -> Option<R> {
    static HOLDER: AtomicI32 = AtomicI32::new(0);
    let process = kernel::process_id();
    (HOLDER.swap(process, SeqCst) != process).then(|| {
        let outcome = work();
        HOLDER.store(0, SeqCst);
        outcome
    })
}

/// A private, writable mapping and its length. It is unmapped unless it is kept.
pub struct Page(NonNull<u8>, usize);

impl Page {
    /// Below `address`, since above it the heap or the stack may need to grow. It must be our turn.
    pub fn within_jump_of(address: usize, bytes: usize) -> Option<Self> {
        /// The last that was mapped near each of several libraries.
        static LAST: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; _];
        let (length, step) = (bytes.next_multiple_of(size()), REACH / 64);
        let is_near = |start: usize| start != 0 && start.abs_diff(address) < REACH - step / 2;
        let last = LAST.iter().find(|last| is_near(last.load(Relaxed)) || last.load(Relaxed) == 0);
        let beside = last.and_then(|last| last.load(Relaxed).checked_sub(length));
        let further =
            (1..64).filter_map(|steps| (address - address % size()).checked_sub(steps * step));
        let map = |hint| memory::map_near(hint, length).map(|start| Self(start, length));
        let page = beside
            .into_iter()
            .chain(further)
            .filter_map(map)
            .find(|page| is_near(page.start().addr()))?;
        last.inspect(|last| last.store(page.start().addr(), Relaxed));
        Some(page)
    }

    /// At just this address, if that is free.
    #[cfg(target_arch = "x86_64")]
    pub fn at(start: usize, bytes: usize) -> Option<Self> {
        let page = memory::map_near(start, bytes).map(|start| Self(start, bytes));
        page.filter(|page| page.start().addr() == start)
    }

    /// A copy of the page at `start`, if that is a file's read-only code, which no compiler at run
    /// time will rewrite. It maps the same file, so debuggers and crash reports still name the
    /// library.
    #[inline(never)]
    pub fn copy_of(start: usize) -> Option<Self> {
        let mut copy = None;
        maps::for_each(&mut [0; 1024], |map| {
            let is_file = map.path.to_bytes().starts_with(b"/");
            // The page is being executed, although qemu may not list it so.
            let is_fixed = matches!(map.permissions, [b'r', b'-', _, b'p']);
            if map.addresses.contains(&start) && is_fixed && is_file {
                let offset = map.offset + (start - map.addresses.start);
                // Writing past the end of a file that was replaced by a shorter one would raise
                // SIGBUS.
                let file = File::open(map.path).filter(|file| file.size() > Some(offset));
                copy = file
                    .and_then(|file| file.map_private(offset, size()))
                    .map(|start| Self(start, size()));
            }
        });
        // SAFETY: the copy is new, and the original is readable.
        copy.inspect(|copy| unsafe { copy.start().copy_from_nonoverlapping(start as _, size()) })
    }

    pub fn start(&self) -> *mut u8 {
        self.0.as_ptr()
    }

    pub fn make_executable(&self) -> Option<()> {
        self.make_start_executable(self.1)
    }

    pub fn make_start_executable(&self, bytes: usize) -> Option<()> {
        let (start, bytes) = (self.start().cast(), bytes.min(self.1));
        arch::stub::flush(start, bytes);
        // SAFETY: the mapping is ours.
        unsafe { mm::mprotect(start, bytes, MprotectFlags::READ | MprotectFlags::EXEC) }.ok()
    }

    /// Takes the place of the page at `start`, at once for every thread.
    ///
    /// # Safety
    /// Its code must do what that page's does.
    pub unsafe fn replace(self, start: usize) -> Option<()> {
        self.make_executable()?;
        let (from, size) = (self.start().cast(), size());
        // SAFETY: the caller's promise.
        unsafe { mm::mremap_fixed(from, size, size, MremapFlags::MAYMOVE, start as _) }.ok()?;
        std::mem::forget(self);
        Some(())
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { memory::unmap(self.0, self.1) };
    }
}
