//! What is kept for each thread.
//!
//! It is in static thread-local storage, which a stub can reach without a call. Rust's kind may
//! allocate on first use.

use std::cell::Cell;
use std::ops::Range;

use keelblas_os::maps;
use rustix::process::{Resource, getrlimit};

/// It starts as zeros.
#[repr(C)]
pub struct Thread {
    /// The stack pointers at which a stub has room for the emulator. A coroutine's promise none.
    roomy_from: Cell<usize>,
    roomy_to: Cell<usize>,
    times_asked: Cell<u32>,
    /// Whether the host takes SIGILL to be blocked, because its handler is running.
    pub holds_sigill: Cell<bool>,
    pub owes_sigill: Cell<bool>,
    #[cfg(target_arch = "x86_64")]
    pub scratch: Cell<keelblas_emulate::translate::Scratch>,
    #[cfg(target_arch = "x86_64")]
    pub strays: crate::arch::strays::Watch,
}

std::arch::global_asm!(
    ".pushsection .tbss, \"awT\", %nobits",
    ".balign 16",
    ".globl keelblas_thread",
    ".hidden keelblas_thread",
    "keelblas_thread: .zero {}",
    ".popsection",
    const size_of::<Thread>(),
);

pub fn with<R>(visit: impl FnOnce(&Thread) -> R) -> R {
    let thread: *const Thread;
    // SAFETY: this is each architecture's way to the variable, which lives as long as the thread.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "mov {0}, fs:0; add {0}, [rip + keelblas_thread@GOTTPOFF]",
            out(reg) thread, options(nostack, readonly),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "adrp {0}, :gottprel:keelblas_thread; ldr {0}, [{0}, :gottprel_lo12:keelblas_thread]",
            "mrs {1}, tpidr_el0; add {0}, {0}, {1}",
            out(reg) thread, out(reg) _, options(nostack, readonly),
        );
        visit(&*thread)
    }
}

/// From any thread's descriptor to its scratch.
#[cfg(target_arch = "x86_64")]
pub fn scratch_offset() -> Option<i32> {
    // SAFETY: it has no preconditions, and gives the base of fs.
    let descriptor = unsafe { libc::pthread_self() } as isize;
    with(|thread| (thread.scratch.as_ptr().addr() as isize - descriptor).try_into().ok())
}

/// What the emulator may take of a stack, generously.
const ROOM: usize = 8 << 10;

impl Thread {
    /// Whether a stub could run with this stack pointer. Until one could, it is now and then looked
    /// up.
    pub fn has_room(&self, sp: usize) -> bool {
        if self.roomy_to.get() == 0 {
            self.times_asked.update(|times| times.wrapping_add(1));
            if let Some(stack) =
                self.times_asked.get().is_power_of_two().then(|| own_stack(sp)).flatten()
            {
                self.roomy_from.set(stack.start + ROOM);
                self.roomy_to.set(stack.end);
            }
        }
        (self.roomy_from.get()..self.roomy_to.get()).contains(&sp)
    }

    /// A coroutine's stack may be a local array. The frames below it still have room.
    pub fn note_coroutine(&self, stack: usize) {
        self.has_room((&raw const stack).addr());
        if (self.roomy_from.get()..self.roomy_to.get()).contains(&stack) {
            self.roomy_to.set(stack);
        }
    }
}

/// The stack that the kernel or libc gave this thread, if `sp` is in it.
#[inline(never)]
fn own_stack(sp: usize) -> Option<Range<usize>> {
    // SAFETY: it has no preconditions. glibc keeps a thread's descriptor at the top of its stack.
    let descriptor = unsafe { libc::pthread_self() } as usize;
    let (mut stack, mut guard_end) = (None, 0);
    maps::for_each(&mut [0; 512], |map| {
        let Range { start, end } = map.addresses;
        if map.addresses.contains(&sp) && map.path == c"[stack]" {
            let limit = getrlimit(Resource::Stack).current.unwrap_or(u64::MAX).min(8 << 20);
            stack = Some(start.min(end - limit as usize)..end);
        // Without a guard it may be a piece of the heap, like a coroutine's.
        } else if start == guard_end && (start..descriptor).contains(&sp) && descriptor < end {
            stack = Some(start..descriptor);
        }
        guard_end = if map.permissions.starts_with(b"---") { end } else { 0 };
    });
    stack
}
