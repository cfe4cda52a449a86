//! Two conventions for one name.
//!
//! gfortran returns `cdotu_` and its kin in registers. Code built against MKL passes a pointer
//! for the result before the other arguments. The arguments cannot tell them apart, but the
//! caller can: it expects whatever the definition that we displaced does, so we ask that.

use super::argument::C64;
use crate::host::loader::{self, Object, Survey};
use crate::host::neighbours::{Caller, OpenBlas};
use crate::host::os;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Exports a name for both conventions, given its gfortran form.
macro_rules! either_convention {
    ($symbol:expr, $by_value:expr) => {
        const _: () = {
            type Word = *mut u8;

            unsafe extern "C-unwind" fn dispatch(
                caller: Caller,
                a: Word,
                b: Word,
                c: Word,
                d: Word,
                e: Word,
                f: Word,
            ) -> T {
                if !$crate::abi::result_pointer::is_passed_by(caller, $symbol) {
                    return $by_value(caller, a.cast(), b.cast(), c.cast(), d.cast(), e.cast());
                }
                let result = $by_value(caller, b.cast(), c.cast(), d.cast(), e.cast(), f.cast());
                a.cast::<T>().write(result);
                result
            }
            export!($symbol, dispatch);
        };
    };
}
pub(super) use either_convention;

/// A hash of the call's address and of the code that leads up to it. That code has laid out the
/// arguments, so a library that takes the address later matches only if it lays them out alike.
#[inline(always)]
fn call_site(caller: Caller) -> u64 {
    const WORDS: usize = 4;
    // Only the caller's own page is certain to be mapped.
    let start = (caller.address() + 1 - 8 * WORDS).max(caller.address() & !0xfff);
    // SAFETY: these bytes are on that page.
    let code =
        unsafe { core::ptr::with_exposed_provenance::<[u64; WORDS]>(start).read_unaligned() };
    let mix =
        |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    code.into_iter().fold(caller.address() as u64, mix)
}

/// Whether the caller passes a result pointer to the function `name`.
#[inline]
pub fn is_passed_by(caller: Caller, name: &str) -> bool {
    // Each entry is a call site, with the answer in its lowest bit.
    static KNOWN: [[AtomicU64; 8]; 128] = [const { [const { AtomicU64::new(0) }; 8] }; 128];
    let site = call_site(caller) & !1;
    let ways = &KNOWN[(site >> 1) as usize % KNOWN.len()];
    if let Some(entry) = ways.iter().map(|way| way.load(Relaxed)).find(|entry| entry & !1 == site) {
        return entry & 1 == 1;
    }
    let passed = work_out(caller, name);
    let free = ways.iter().find(|way| way.load(Relaxed) == 0);
    free.unwrap_or(&ways[(site >> 32) as usize % ways.len()])
        .store(site | u64::from(passed), Relaxed);
    passed
}

type Dot = unsafe extern "C" fn(*mut [u32; 8], &C64, &C64, &C64, &C64, &C64);

#[derive(Clone, Copy)]
enum Convention {
    Value,
    Pointer,
    /// This definition must be tried.
    Unknown(Dot),
}

impl Convention {
    fn of(definer: Object, name: &str) -> Self {
        // Julia's libblastrampoline passes the call on to us, or as yet to nothing.
        if definer.is_ours() || OpenBlas::find(definer).is_some() || definer.defines("lbt_forward")
        {
            return Self::Value;
        }
        // MKL's run-time library would answer a trial by loading more libraries.
        if definer.defines("MKL_Set_Interface_Layer")
            && !definer.defines("mkl_serv_get_max_threads")
        {
            let layer = os::variable(c"MKL_INTERFACE_LAYER").unwrap_or_default().to_bytes();
            let is_gnu = layer.windows(3).any(|word| word.eq_ignore_ascii_case(b"GNU"));
            return if is_gnu { Self::Value } else { Self::Pointer };
        }
        // SAFETY: see `is_pointer`.
        unsafe { definer.function(name) }.map_or(Self::Value, Self::Unknown)
    }

    /// A trial is a call in which either convention sees n = 0. We look whether a result arrives.
    fn is_pointer(self) -> bool {
        let Self::Unknown(dot) = self else { return matches!(self, Self::Pointer) };
        // Negative or zero as an n of either width, and any result overwrites the second word.
        let (mut first, zero) = ([0, u32::MAX, 0, 0, 0, 0, 0, 0], C64::default());
        // SAFETY: in either convention every other argument points to zeros, and nothing is summed.
        unsafe { dot(&mut first, &zero, &zero, &zero, &zero, &zero) };
        first[1] != u32::MAX
    }
}

/// The definitions that the caller may have meant.
fn candidates(survey: &Survey, caller: Caller, name: &str) -> [Option<Convention>; 8] {
    let mut found = [None; 8];
    if survey.object_at(caller.address()).is_some_and(|object| object.mentions(name))
        && let Some(definer) = survey.scope_at(caller.address()).definer(name)
    {
        found[0] = Some(Convention::of(definer, name));
        return found;
    }
    // After a tail call, the return address is not in the library that made it. Then any definition
    // may be the one, and ours is among them if something was linked against it.
    let is_linked = |ours| {
        survey
            .objects()
            .any(|user| user.needs().any(|needed| needed == ours) && user.mentions(name))
    };
    let definers = survey
        .objects()
        .filter(|&object| object.defines(name) && (!object.is_ours() || is_linked(object)));
    for (slot, definer) in found.iter_mut().zip(definers) {
        *slot = Some(Convention::of(definer, name));
    }
    found
}

#[cold]
fn work_out(caller: Caller, name: &str) -> bool {
    let found = loader::survey(|survey| candidates(survey, caller, name));
    let mut found = found.iter().flatten();
    found.clone().count() > 0
        && !found.clone().any(|convention| matches!(convention, Convention::Value))
        && found.all(|convention| convention.is_pointer())
}
