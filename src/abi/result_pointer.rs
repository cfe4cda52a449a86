//! Two conventions for one name.
//!
//! gfortran returns `cdotu_` and its kin in registers. Code built against MKL passes a pointer
//! for the result before the other arguments. The arguments cannot tell them apart, but the
//! caller can: it expects whatever the definition that we displaced does, so we ask that.

use super::argument::C64;
use crate::host::loader::{Address, Scope};
use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Exports `$name_` for both conventions, given its gfortran form.
macro_rules! either_convention {
    ($name:ident, $by_value:expr) => {
        /// The arguments stay in their registers, and the return address goes where a float would.
        #[unsafe(naked)]
        #[unsafe(export_name = concat!(stringify!($name), "_"))]
        unsafe extern "C" fn symbol() {
            core::arch::naked_asm!("movq xmm0, qword ptr [rsp]", "jmp {}", sym dispatch);
        }

        type Word = *mut u8;

        unsafe extern "C-unwind" fn dispatch(a: Word, b: Word, c: Word, d: Word, e: Word, f: Word, caller: f64) -> T {
            let name = concat!(stringify!($name), "_\0");
            if !$crate::abi::result_pointer::is_passed_by(caller.to_bits() as usize, name) {
                return $by_value(a.cast(), b.cast(), c.cast(), d.cast(), e.cast());
            }
            let result = $by_value(b.cast(), c.cast(), d.cast(), e.cast(), f.cast());
            a.cast::<T>().write(result);
            result
        }
    };
}
pub(super) use either_convention;

/// Whether the code at `caller` passes a result pointer to the function `name`, which ends in NUL.
#[inline]
pub fn is_passed_by(caller: usize, name: &str) -> bool {
    // Each entry is a page of code, whose library decides, with the answer in its lowest bit.
    static KNOWN: [[AtomicUsize; 4]; 64] = [const { [const { AtomicUsize::new(0) }; 4] }; 64];
    let page = caller & !0xfff;
    let ways = &KNOWN[(caller >> 12) % KNOWN.len()];
    if let Some(entry) = ways.iter().map(|way| way.load(Relaxed)).find(|entry| entry & !1 == page) {
        return entry & 1 == 1;
    }
    let passed = displaced(caller, name).is_some_and(writes_through_first_argument);
    ways.iter()
        .find(|way| way.load(Relaxed) == 0)
        .unwrap_or(&ways[0])
        .store(page | usize::from(passed), Relaxed);
    passed
}

/// The definition that the caller was linked against, unless that is ours.
#[cold]
fn displaced(caller: usize, name: &str) -> Option<Address> {
    let name = CStr::from_bytes_with_nul(name.as_bytes()).ok()?;
    match Scope::around(Address::new(caller as *mut _)?) {
        Some(library) if library.first(name).is_some() => library.symbol(name),
        _ => Scope::NEXT.symbol(name),
    }
}

/// Calls `dot` so that either convention sees n = 0, and looks whether a result arrives.
fn writes_through_first_argument(dot: Address) -> bool {
    type Dot = unsafe extern "C" fn(*mut [u32; 4], &C64, &C64, &C64, &C64, &C64);
    // A zero for n, followed by a mark that even a single-precision result overwrites.
    let (mut first, zero) = ([0, u32::MAX, 0, 0], C64::default());
    // SAFETY: in either convention every argument points to zeros, and nothing is summed.
    unsafe {
        core::mem::transmute::<Address, Dot>(dot)(&mut first, &zero, &zero, &zero, &zero, &zero)
    };
    first[1] != u32::MAX
}
