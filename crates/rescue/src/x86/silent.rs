//! LZCNT and TZCNT, which never trap: a processor without them runs them as BSR and BSF.
//!
//! So before a library's code first runs, the prefix of each LZCNT is replaced by a mark that does
//! trap. Compilers also write TZCNT on purpose in generic code, as a BSF that needs nothing. That
//! is marked only in a library which shows that it was built for a newer processor.

use std::arch::asm;
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use keelblas_emulate::LONGEST;
use keelblas_os::memory::PAGE;
use keelblas_protocol::features::Feature;
use keelblas_runtime::weak_address;
use rustix::mm::{self, MprotectFlags};

use super::features;
use super::sites::{Found, byte, find, has_lacking_vex, is_prefix};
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
fn try_processor() {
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

fn lacks_lzcnt() -> bool {
    LACKS_LZCNT.load(Relaxed)
}

fn lacks_tzcnt() -> bool {
    LACKS_TZCNT.load(Relaxed)
}

/// Overwrites read-only code.
///
/// # Safety
/// The bytes must lie on one page, and the code be right both before and after each.
unsafe fn overwrite<const N: usize>(address: usize, bytes: [u8; N]) -> bool {
    let (page, usual) =
        ((address - address % PAGE) as _, MprotectFlags::READ | MprotectFlags::EXEC);
    // SAFETY: the caller's promise. The page stays executable, so a refusal changes nothing.
    unsafe {
        let is_open = mm::mprotect(page, PAGE, usual | MprotectFlags::WRITE).is_ok();
        if is_open {
            (address as *mut [u8; N]).write_volatile(bytes);
            _ = mm::mprotect(page, PAGE, usual);
        }
        is_open
    }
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
fn prepare(image: Image) {
    let lzcnts = if lacks_lzcnt() { find(image, LZCNT, true).map(mark).count() } else { 0 };
    // A library with a few parts for any processor still has fewer BSRs than LZCNTs.
    let bsrs = || find(image, LZCNT, false).filter(|found| matches!(found, Found::Site(..)));
    let is_mostly_new = || lzcnts > 0 && bsrs().nth(lzcnts - 1).is_none();
    // A TZCNT may run before the first instruction that traps.
    let will_trap =
        || !features::has(Feature::Popcnt) && has(image, POPCNT, true) || has_lacking_vex(image);
    let is_new = || may_mean_tzcnt(image) && has(image, TZCNT, true) && will_trap();
    if lacks_tzcnt() && (is_mostly_new() || is_new()) {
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

/// The start of the loader's `r_debug`.
#[repr(C)]
struct Debug {
    version: c_int,
    objects: *const c_void,
    /// An empty function for a debugger's breakpoint, which is called at each change of the list.
    breakpoint: usize,
    /// Zero once the new libraries are mapped, which is before their constructors run.
    state: c_int,
}

fn debug() -> Option<&'static Debug> {
    // SAFETY: that is the symbol's type, and only the thread that holds the loader's lock changes
    // it.
    unsafe { (weak_address!("_r_debug") as *const Debug).as_ref() }
}

/// Makes that empty function jump to ours, if the padding after it leaves room.
pub fn watch_loader() {
    try_processor();
    let Some(&Debug { breakpoint, .. }) = debug().filter(|_| lacks_lzcnt() || lacks_tzcnt()) else {
        return;
    };
    if breakpoint == 0 || !breakpoint.is_multiple_of(16) {
        return;
    }
    // SAFETY: it is the loader's code, and nothing else is running yet.
    unsafe {
        let padding = match std::slice::from_raw_parts(breakpoint as *const u8, 16) {
            [0xc3, rest @ ..] | [0xf3, 0xc3, rest @ ..] => rest,
            [0xf3, 0x0f, 0x1e, 0xfa, 0xc3, rest @ ..] => rest,
            _ => return,
        };
        let is_of_nop = |&byte| {
            matches!(byte, 0 | 0x0f | 0x1f | 0x2e | 0x40 | 0x44 | 0x66 | 0x80 | 0x84 | 0x90 | 0xcc)
        };
        if padding.iter().all(is_of_nop) {
            // mov rax, on_change; jmp rax
            let [a, b, c, d, e, f, g, h] = (on_change as *const () as usize).to_le_bytes();
            overwrite(breakpoint, [0x48, 0xb8, a, b, c, d, e, f, g, h, 0xff, 0xe0]);
        }
    }
}

extern "C" fn on_change() {
    /// How many libraries the list had. New ones come last.
    static LISTED: AtomicUsize = AtomicUsize::new(0);

    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        count: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a library that it holds meanwhile, and our count.
        unsafe {
            let (info, count) = (&*info, &mut *count.cast::<usize>());
            // glibc asks the processor before each of its many.
            let is_glibc = CStr::from_ptr(info.dlpi_name).to_bytes().ends_with(b"/libc.so.6");
            let image = Image::listed(info);
            let is_ours = image.segment_around(on_change as *const () as usize).is_some();
            if *count >= LISTED.load(Relaxed) && !is_glibc && !is_ours {
                prepare(image);
            }
            *count += 1;
        }
        0
    }

    if debug().is_some_and(|debug| debug.state == 0) {
        let mut count = 0usize;
        // SAFETY: `visit` reads the count as the `usize` that it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut count).cast()) };
        LISTED.store(count, Relaxed);
    }
}
