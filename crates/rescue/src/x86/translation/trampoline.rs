//! Jumps that go on to a translation, for a site whose own jump can reach only a few addresses.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use keelblas_os::memory::PAGE;

use crate::directory::Directory;
use crate::page::Page;

const SIZE: usize = size_of::<Trampoline>();

/// What one jump needs, a page after its code.
#[repr(C)]
pub struct Trampoline {
    target: AtomicUsize,
    /// Zero while it is free.
    site: AtomicUsize,
}

/// A page of code that never changes, and one of data.
#[repr(C)]
struct Pool {
    code: [[u8; SIZE]; PAGE / SIZE],
    data: [Trampoline; PAGE / SIZE],
}

static POOLS: Directory<Pool, 1024> = Directory::new();

impl Pool {
    fn new(start: usize) -> Option<&'static Self> {
        /// jmp [rip + PAGE - 6]
        const CODE: [u8; SIZE] = (((PAGE - 6) << 16 | 0x25ff) as u128).to_le_bytes();
        /// More than the main stack grows to.
        const STACK: usize = 1 << 28;
        // SAFETY: it has no preconditions, and gives an address at the top of that stack.
        let stack = unsafe { libc::getauxval(libc::AT_RANDOM) } as usize;
        (!POOLS.is_full() && start.abs_diff(stack) > STACK).then_some(())?;
        let pages = Page::at(start, size_of::<Self>())?;
        let pool = pages.start().cast::<Self>();
        // SAFETY: the pages are new, writable and zeros, and are then kept for good.
        unsafe {
            (*pool).code.fill(CODE);
            pages.make_start_executable(PAGE)?;
            std::mem::forget(pages);
            POOLS.insert(start..start + PAGE, &*pool).map(|()| &*pool)
        }
    }

    fn free_in(&'static self, window: &Range<usize>) -> Option<&'static Trampoline> {
        let is_free = |it: &&Trampoline| window.contains(&it.start()) && it.site() == 0;
        let start = self.code.as_ptr().addr();
        (start < window.end && window.start < start + PAGE)
            .then(|| self.data.iter().find(is_free))?
    }
}

impl Trampoline {
    /// One that is not in use, and starts at one of these addresses. It must be our turn.
    pub fn free_in(window: Range<usize>) -> Option<&'static Self> {
        let first = window.start - window.start % PAGE;
        // The first page may have too few of them, and others may have been taken.
        let hints = (first..window.end).step_by((window.len() / 4).next_multiple_of(PAGE)).rev();
        POOLS.all().chain(hints.filter_map(Pool::new)).find_map(|pool| pool.free_in(&window))
    }

    /// The one in use that starts there.
    pub fn at(pc: usize) -> Option<&'static Self> {
        Some(&POOLS.get(pc)?.data[pc % PAGE / SIZE]).filter(|it| it.start() == pc && it.site() != 0)
    }

    pub fn start(&self) -> usize {
        (&raw const *self).addr() - PAGE
    }

    pub fn site(&self) -> usize {
        self.site.load(SeqCst)
    }

    pub fn target(&self) -> usize {
        self.target.load(SeqCst)
    }

    pub fn set(&self, site: usize, target: usize) {
        self.target.store(target, SeqCst);
        self.site.store(site, SeqCst);
    }
}
