//! Keeps SIGILL out of every signal mask: the kernel kills a thread that traps with it blocked.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};

use keelblas_interpose::sys::Next;
use libc::{SIGILL, sigset_t};

pub const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// The kernel's 64 signals, which are all that a signal frame holds of a set.
pub fn bits(set: &sigset_t) -> u64 {
    // SAFETY: a set starts with that word.
    unsafe { (&raw const *set).cast::<u64>().read() }
}

pub fn set(bits: u64) -> sigset_t {
    // SAFETY: all zeros is the empty set, and a set starts with that word.
    unsafe {
        let mut set = zeroed::<sigset_t>();
        (&raw mut set).cast::<u64>().write(bits);
        set
    }
}

pub fn allowing(mask: &sigset_t) -> sigset_t {
    set(bits(mask) & !bit(SIGILL))
}

/// Blocks just these signals, but for SIGILL.
pub fn apply(bits: u64) {
    let bits = bits & !bit(SIGILL);
    // SAFETY: the kernel reads those eight bytes.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &bits, null_mut::<u8>(), 8)
    };
}

/// Exports functions that pass on their `mask` without SIGILL. Some are cancellation points.
macro_rules! wrappers {
    ($($name:ident $text:literal ($($before:ident: $b:ty),*; mask $(, $after:ident: $a:ty)*) $(unless $keep:expr)?;)*) => {
        $(mod $name {
            pub static NEXT: super::Next = super::Next::new($text);
        }

        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($before: $b,)* mask: *const sigset_t $(, $after: $a)*) -> c_int {
            type Real = unsafe extern "C-unwind" fn($($b,)* *const sigset_t $(, $a)*) -> c_int;
            // SAFETY: libc defines it with this type, and the mask is null or valid.
            unsafe {
                let Some(real) = transmute::<*mut c_void, Option<Real>>($name::NEXT.address()) else {
                    *libc::__errno_location() = libc::ENOSYS;
                    return -1;
                };
                let mask = mask.as_ref().map(|mask| if false $(|| $keep)? { set(bits(mask)) } else { allowing(mask) });
                real($($before,)* mask.as_ref().map_or(null(), |mask| mask) $(, $after)*)
            }
        })*

        /// A handler may be the first to call these, and must not reach `dlsym`.
        pub fn start() {
            $($name::NEXT.address();)*
        }
    };
}

type Pointer = *mut c_void;

wrappers! {
    sigprocmask c"sigprocmask" (how: c_int; mask, old: Pointer) unless how == libc::SIG_UNBLOCK;
    pthread_sigmask c"pthread_sigmask" (how: c_int; mask, old: Pointer) unless how == libc::SIG_UNBLOCK;
    pthread_attr_setsigmask_np c"pthread_attr_setsigmask_np" (attributes: Pointer; mask);
    // A handler that interrupts one of these runs with its mask.
    sigsuspend c"sigsuspend" (; mask);
    pselect c"pselect" (count: c_int, read: Pointer, write: Pointer, except: Pointer, time: Pointer; mask);
    ppoll c"ppoll" (files: Pointer, count: usize, time: Pointer; mask);
    __ppoll_chk c"__ppoll_chk" (files: Pointer, count: usize, time: Pointer; mask, size: usize);
    epoll_pwait c"epoll_pwait" (file: c_int, events: Pointer, count: c_int, time: c_int; mask);
}
