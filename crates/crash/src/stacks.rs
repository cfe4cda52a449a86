//! An alternate signal stack for every thread, without which a stack overflow leaves no report.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use libc::{pthread_attr_t, pthread_key_t, pthread_t, stack_t};

use crate::sys::Next;

/// Roomy, because the host's `SA_ONSTACK` handlers will use it too. Untouched pages cost nothing.
const SIZE: usize = 256 << 10;
/// A whole number of pages at every page size.
const GUARD: usize = 64 << 10;

/// Holds each thread's mapping, to free it when the thread ends.
static MAPPING: OnceLock<pthread_key_t> = OnceLock::new();

pub fn start() {
    let mut key = 0;
    // SAFETY: `release` takes what `provide` stores under the key.
    if unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0 {
        MAPPING.get_or_init(|| key);
    }
    provide();
}

fn current() -> stack_t {
    // SAFETY: a query into a valid value.
    unsafe {
        let mut stack = zeroed();
        libc::sigaltstack(null(), &mut stack);
        stack
    }
}

/// Gives this thread a stack unless it has one. Short of memory, the thread goes without.
fn provide() {
    let Some(&key) = MAPPING.get() else { return };
    if current().ss_flags & libc::SS_DISABLE == 0 {
        return;
    }
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
    // SAFETY: the stack lies within a new mapping, which lives until `release`.
    unsafe {
        let mapping = libc::mmap(null_mut(), GUARD + SIZE, libc::PROT_NONE, flags, -1, 0);
        if mapping == libc::MAP_FAILED {
            return;
        }
        let stack = stack_t { ss_sp: mapping.byte_add(GUARD), ss_flags: 0, ss_size: SIZE };
        if libc::mprotect(stack.ss_sp, SIZE, libc::PROT_READ | libc::PROT_WRITE) != 0
            || libc::sigaltstack(&stack, null_mut()) != 0
            || libc::pthread_setspecific(key, mapping) != 0
        {
            release(mapping);
        }
    }
}

unsafe extern "C" fn release(mapping: *mut c_void) {
    let off = stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: SIZE };
    // SAFETY: the mapping is from `provide`, and goes only once the kernel has let go of it.
    unsafe {
        if current().ss_sp != mapping.byte_add(GUARD) || libc::sigaltstack(&off, null_mut()) == 0 {
            libc::munmap(mapping, GUARD + SIZE);
        }
    }
}

/// `pthread_exit` and cancellation unwind through a thread's routine.
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Start = (Routine, *mut c_void);

unsafe extern "C-unwind" fn begin_thread(start: *mut c_void) -> *mut c_void {
    provide();
    // SAFETY: `pthread_create` below allocated and filled it for this thread alone.
    unsafe {
        let (routine, argument) = start.cast::<Start>().read();
        libc::free(start);
        routine(argument)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    type Create =
        unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;
    static NEXT: Next = Next::new(c"pthread_create");
    // SAFETY: libc defines it with this type, and the caller's arguments reach it or the routine.
    unsafe {
        let Some(create) = transmute::<*mut c_void, Option<Create>>(NEXT.address()) else {
            return libc::EAGAIN;
        };
        let start = libc::malloc(size_of::<Start>());
        if start.is_null() {
            return create(thread, attributes, routine, argument);
        }
        start.cast::<Start>().write((routine, argument));
        let status = create(thread, attributes, begin_thread, start);
        if status != 0 {
            libc::free(start);
        }
        status
    }
}
