//! An alternate signal stack for every thread, without which a stack overflow leaves no report.
//!
//! A sanitizer that is linked into the program learns of a thread only after [`begin_thread`], and
//! its `malloc`, `mmap` and `sigaltstack` may crash until then. Hence the bare system calls.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use libc::{pthread_attr_t, pthread_key_t, pthread_t, stack_t, syscall};

use crate::sys::{Next, is_defined};

/// Roomy, because the host's `SA_ONSTACK` handlers will use it too. Untouched pages cost nothing.
const SIZE: usize = 256 << 10;
/// A whole number of pages at every page size.
const GUARD: usize = 64 << 10;

/// Holds each thread's mapping, to free it when the thread ends.
static MAPPING: OnceLock<pthread_key_t> = OnceLock::new();

pub fn start() {
    // A leak checker must see each thread's own argument, or it reports what that points to as lost.
    if is_defined(c"__lsan_do_leak_check") {
        return;
    }
    let mut key = 0;
    // SAFETY: `release` takes what `provide` stores under the key.
    if unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0 {
        MAPPING.get_or_init(|| key);
    }
    if let Some(mapping) = reserve() {
        // SAFETY: the mapping is new.
        unsafe { install(mapping) };
    }
}

/// Maps a guard and a stack. Short of memory, the thread goes without.
fn reserve() -> Option<*mut c_void> {
    MAPPING.get()?;
    let [flags, none, writable] = [
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK,
        libc::PROT_NONE,
        libc::PROT_READ | libc::PROT_WRITE,
    ]
    .map(i64::from);
    // SAFETY: only the new mapping is changed.
    unsafe {
        let mapping = syscall(libc::SYS_mmap, 0usize, GUARD + SIZE, none, flags, -1i64, 0usize)
            as *mut c_void;
        if mapping == libc::MAP_FAILED {
            return None;
        }
        if syscall(libc::SYS_mprotect, mapping.byte_add(GUARD), SIZE, writable) != 0 {
            release(mapping);
            return None;
        }
        Some(mapping)
    }
}

fn current() -> stack_t {
    // SAFETY: a query into a valid value.
    unsafe {
        let mut stack: stack_t = zeroed();
        syscall(libc::SYS_sigaltstack, null::<stack_t>(), &mut stack);
        stack
    }
}

/// The stack must stay mapped until it is replaced.
unsafe fn set(stack: &stack_t) -> bool {
    // SAFETY: the caller vouches for the stack.
    unsafe { syscall(libc::SYS_sigaltstack, stack, null_mut::<stack_t>()) == 0 }
}

/// Takes over a mapping from `reserve`, and makes it this thread's stack unless it has one.
unsafe fn install(mapping: *mut c_void) {
    // SAFETY: the stack lies within the mapping, which lives until `release`.
    unsafe {
        let stack = stack_t { ss_sp: mapping.byte_add(GUARD), ss_flags: 0, ss_size: SIZE };
        let is_installed = current().ss_flags & libc::SS_DISABLE != 0
            && set(&stack)
            && MAPPING.get().is_some_and(|&key| libc::pthread_setspecific(key, mapping) == 0);
        if !is_installed {
            release(mapping);
        }
    }
}

unsafe extern "C" fn release(mapping: *mut c_void) {
    let off = stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: SIZE };
    // SAFETY: the mapping is from `reserve`, and goes only once the kernel has let go of it.
    unsafe {
        if current().ss_sp != mapping.byte_add(GUARD) || set(&off) {
            syscall(libc::SYS_munmap, mapping, GUARD + SIZE);
        }
    }
}

/// `pthread_exit` and cancellation unwind through a thread's routine.
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
/// Reaches the new thread at the bottom of its signal stack.
type Start = (Routine, *mut c_void);

unsafe extern "C-unwind" fn begin_thread(mapping: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` below reserved and filled the mapping for this thread alone.
    unsafe {
        let (routine, argument) = mapping.byte_add(GUARD).cast::<Start>().read();
        install(mapping);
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
        let Some(mapping) = reserve() else { return create(thread, attributes, routine, argument) };
        mapping.byte_add(GUARD).cast::<Start>().write((routine, argument));
        let status = create(thread, attributes, begin_thread, mapping);
        if status == 0 {
            return 0;
        }
        release(mapping);
        // Our mapping may have taken the address space that the thread's own stack needed.
        if status == libc::EAGAIN { create(thread, attributes, routine, argument) } else { status }
    }
}
