//! LZCNT and TZCNT, which never trap: a processor without them runs them as BSR and BSF.
//!
//! So before a library's code first runs, the prefix of each LZCNT is replaced by a mark that does
//! trap. Compilers also write TZCNT on purpose in generic code, as a BSF that needs nothing. That
//! is marked only in a library which shows that it was built for a newer processor.

use std::arch::asm;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use keelblas_emulate::LONGEST;
use keelblas_protocol::features::Feature;

use super::loader::overwrite;
use super::sites::{Found, byte, find, has_lacking_vex, is_prefix};
use super::{census, features};
use crate::image::Image;
use crate::page;
use crate::trap::Code;

pub const REP: u8 = 0xf3;
/// No opcode of x86-64.
pub const MARK: u8 = 0x06;

// The bytes after `0F`.
const LZCNT: u8 = 0xbd;
const TZCNT: u8 = 0xbc;
const POPCNT: u8 = 0xb8;
const CPUID: u8 = 0xa2;

/// The start of an instruction, with any mark taken out.
pub fn original_start(mut code: Code) -> Code {
    let prefixes = code.bytes.iter_mut().take_while(|byte| is_prefix(**byte));
    prefixes.filter(|byte| **byte == MARK).for_each(|byte| *byte = REP);
    code
}

/// The instruction that was there, if this one has our mark.
pub fn original(bytes: &[u8]) -> Option<Code> {
    let (prefixes, rest) = bytes.split_at(bytes.iter().position(|&byte| !is_prefix(byte))?);
    (prefixes.contains(&MARK) && matches!(rest, [0x0f, LZCNT | TZCNT, ..])).then(|| {
        let mut code = Code { bytes: [0; LONGEST], len: bytes.len() };
        code.bytes[..bytes.len()].copy_from_slice(bytes);
        original_start(code)
    })
}

static LACKS_LZCNT: AtomicBool = AtomicBool::new(false);
static LACKS_TZCNT: AtomicBool = AtomicBool::new(false);

/// A virtual machine may hide them and still run them, so they are tried.
pub fn try_processor() {
    let (leading, trailing): (u32, u32);
    // SAFETY: every processor runs them, one way or the other.
    unsafe {
        asm!(
            "lzcnt {0:e}, {0:e}; tzcnt {1:e}, {1:e}",
            inout(reg) 1 => leading, inout(reg) 0 => trailing, options(nomem, nostack),
        );
    }
    LACKS_LZCNT.store(leading != 31, Relaxed);
    LACKS_TZCNT.store(trailing != 32, Relaxed);
}

pub fn is_needed() -> bool {
    lacks_lzcnt() || lacks_tzcnt()
}

fn lacks_lzcnt() -> bool {
    LACKS_LZCNT.load(Relaxed)
}

fn lacks_tzcnt() -> bool {
    LACKS_TZCNT.load(Relaxed)
}

/// Says whether it now traps.
fn mark(found: Found) -> bool {
    // SAFETY: it is the prefix of an instruction that the emulator knows by its mark.
    unsafe {
        match found {
            Found::Site(prefix, _) if byte(prefix) == MARK => true,
            Found::Site(prefix, true) => {
                (prefix as *mut u8).write_volatile(MARK);
                true
            }
            Found::Site(prefix, false) => overwrite(prefix, [MARK]),
            Found::Doubt => false,
        }
    }
}

fn has(image: Image, opcode: u8, with_rep: bool) -> bool {
    find(image, opcode, with_rep).any(|found| matches!(found, Found::Site(..)))
}

/// Code for a processor with TZCNT has no BSR, since every such processor has LZCNT too.
fn may_mean_tzcnt(image: Image) -> bool {
    lacks_tzcnt() && !has(image, LZCNT, false) && !has(image, CPUID, false)
}

/// Gives the last of them, if all now trap.
fn mark_tzcnt(image: Image) -> Option<usize> {
    find(image, TZCNT, true).try_fold(NONE_TO_MARK, |_, found| match found {
        Found::Site(prefix, _) => mark(found).then_some(prefix),
        Found::Doubt => None,
    })
}

/// Failures are left for the [`Audit`], since this code may never run.
pub fn prepare(image: Image) {
    let lzcnts = if lacks_lzcnt() { find(image, LZCNT, true).map(mark).count() } else { 0 };
    // A library with a few parts for any processor still has fewer BSRs than LZCNTs.
    let bsrs = || find(image, LZCNT, false).filter(|found| matches!(found, Found::Site(..)));
    let is_mostly_new = || lzcnts > 0 && bsrs().nth(lzcnts - 1).is_none();
    // A TZCNT may run before the first instruction that traps.
    let will_trap =
        || !features::has(Feature::Popcnt) && has(image, POPCNT, true) || has_lacking_vex(image);
    let is_new = || may_mean_tzcnt(image) && has(image, TZCNT, true) && will_trap();
    // The first count is the quicker.
    let is_all_new =
        || [Feature::Avx, Feature::Bmi2].into_iter().all(|it| census::is_built_for(image, it));
    if lacks_tzcnt() && (is_mostly_new() || is_new() || is_all_new()) {
        mark_tzcnt(image);
    }
}

/// Whether a library has passed, at its first trap. Without us that would have ended the program,
/// and it still must if a wrong count may have come before or may follow.
pub struct Audit {
    /// A TZCNT that we marked, which tells if the library has been loaded afresh.
    witness: AtomicUsize,
}

const NOT_MARKED: usize = 0;
const NONE_TO_MARK: usize = 1;

impl Audit {
    pub fn is_needed() -> bool {
        lacks_tzcnt()
    }

    /// Generated code has no image, and its compiler has asked the processor.
    pub fn of(image: Option<Image>) -> Option<Self> {
        let audit = Self { witness: AtomicUsize::new(NOT_MARKED) };
        let Some(image) = image else { return Some(audit) };
        let is_marked = |found| matches!(found, Found::Site(prefix, _) if byte(prefix) == MARK);
        let is_sound = (!lacks_lzcnt() || find(image, LZCNT, true).all(is_marked))
            && (!may_mean_tzcnt(image) || audit.amend(image));
        is_sound.then_some(audit)
    }

    /// An instruction that came with TZCNT shows its library to be built for a processor that has
    /// that too, whatever else the library holds.
    pub fn allows(&self, image: Option<Image>, feature: Feature) -> bool {
        use Feature::*;
        let is_due = match self.witness.load(Relaxed) {
            NOT_MARKED => {
                matches!(feature, Lzcnt | Bmi1 | Bmi2 | Avx2 | Fma | Adx) && lacks_tzcnt()
            }
            NONE_TO_MARK => false,
            prefix => byte(prefix) == REP,
        };
        image.filter(|_| is_due).is_none_or(|image| self.amend(image))
    }

    fn amend(&self, image: Image) -> bool {
        // Another thread may be swapping in a copy of a page. It soon will have, and waits for
        // nothing.
        let last = loop {
            match page::in_turn(|| mark_tzcnt(image)) {
                Some(last) => break last,
                None => std::thread::yield_now(),
            }
        };
        last.inspect(|&last| self.witness.store(last, Relaxed)).is_some()
    }
}
