//! The upper halves of the 256-bit registers.
//!
//! A processor with AVX has them, and the kernel keeps them in a signal's frame. On any other they
//! are a variable of each thread, and it is for us to keep them from a signal's handler. A call
//! need not preserve them, so `longjmp` and coroutines need nothing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libc::ucontext_t;

use super::features;
use crate::thread;

pub type Upper = [u128; 16];

pub static ARE_REAL: AtomicBool = AtomicBool::new(false);

/// Their bit among the parts of the processor's state.
const PART: u8 = 4;
/// Where `xsave` says which parts are not all zeros, and where it puts this one.
const PARTS: usize = 512;
const PLACE: usize = 576;

/// A virtual machine may hide AVX and still have its registers, so it is the kernel's setting that
/// counts.
pub fn note_processor() {
    ARE_REAL.store(features::xcr0() as u8 & PART != 0, Relaxed);
}

pub fn are_ours() -> bool {
    !ARE_REAL.load(Relaxed)
}

pub fn ours() -> Upper {
    thread::with(|thread| thread.scratch.get().upper)
}

pub fn set_ours(upper: Upper) {
    // SAFETY: a handler that interrupts this puts back what it finds, and nothing holds a
    // reference.
    thread::with(|thread| unsafe { (*thread.scratch.as_ptr()).upper = upper });
}

/// The context has floating-point registers.
pub fn load(context: &ucontext_t) -> Upper {
    if are_ours() {
        return ours();
    }
    let area = context.uc_mcontext.fpregs.cast::<u8>();
    // SAFETY: with AVX, the frame goes on as `xsave` writes it.
    unsafe {
        let is_saved = area.add(PARTS).read() & PART != 0;
        if is_saved { area.add(PLACE).cast::<Upper>().read_unaligned() } else { [0; _] }
    }
}

/// Halves that the processor knows to be zeros stay so, since it runs older code more slowly
/// otherwise.
pub fn store(upper: &Upper, context: &mut ucontext_t) {
    if are_ours() {
        return set_ours(*upper);
    }
    let area = context.uc_mcontext.fpregs.cast::<u8>();
    // SAFETY: as in `load`.
    unsafe {
        area.add(PLACE).cast::<Upper>().write_unaligned(*upper);
        *area.add(PARTS) = *area.add(PARTS) & !PART | if *upper == [0; _] { 0 } else { PART };
    }
}

/// Does for our halves what the kernel does for real ones: the handler starts with zeros, and what
/// it interrupted gets its own back.
///
/// The rest of the scratch is kept too, for a handler below this one that has yet to read it.
pub fn around_handler(handler: &mut dyn FnMut()) {
    if !features::lacks_vex() {
        return handler();
    }
    let interrupted = thread::with(|thread| thread.scratch.take());
    handler();
    thread::with(|thread| thread.scratch.set(interrupted));
}
