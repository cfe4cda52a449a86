//! Turns a site that traps often into a jump to a translation of the code around it, or else to a
//! stub, which calls the emulator without a signal.
//!
//! Code is never changed while a processor may be fetching it: a patched copy of the page is
//! swapped in.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

use keelblas_os::environment::{Setting, switch};

use crate::arch::stub::{JUMP, STACK_ALIGNMENT, jump, saves_all};
use crate::arch::translation;
use crate::page::{self, Page};
use crate::stub::Stub;
use crate::thread;
use crate::trap::{Code, Trap};

/// About as many traps as cost what one rewriting does.
const HOT: i64 = 256;
const X86_NOP: u8 = 0x90;

struct Site {
    /// A hash of the address and the instruction, since another library may be loaded there.
    key: AtomicU64,
    /// Since it was last rewritten. It traps again if its library is loaded again.
    traps: AtomicI64,
}

static SITES: [Site; 1 << 14] =
    [const { Site { key: AtomicU64::new(0), traps: AtomicI64::new(0) } }; _];

/// Found out at the first need, which may be in a constructor that runs before ours.
pub fn is_on() -> bool {
    static SETTING: Setting = Setting::new(c"KEELBLAS_RESCUE_REWRITE", "0 or 1, or off or on");
    static IS_KNOWN: AtomicBool = AtomicBool::new(false);
    static IS_ON: AtomicBool = AtomicBool::new(false);
    if !IS_KNOWN.load(Relaxed) {
        IS_ON.store(SETTING.get(switch) != Some(false) && saves_all(), Relaxed);
        IS_KNOWN.store(true, Relaxed);
    }
    IS_ON.load(Relaxed)
}

/// The site's key, and the places that it may have.
fn places(pc: usize, code: Code) -> (u64, impl Iterator<Item = &'static Site>) {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let key =
        code.as_slice().iter().fold(mix(0, pc as u64), |hash, &byte| mix(hash, byte.into())) | 1;
    let first = (key >> 40) as usize;
    (key, (first..first + 8).map(|index| &SITES[index % SITES.len()]))
}

fn listed(pc: usize, code: Code) -> Option<&'static Site> {
    let (key, mut places) = places(pc, code);
    places.find(|site| site.key.load(Relaxed) == key)
}

/// A new one displaces the coldest, since most of a large program's run only a few times. A race
/// can only spoil a count.
fn site(pc: usize, code: Code) -> Option<&'static Site> {
    listed(pc, code).or_else(|| {
        let (key, places) = places(pc, code);
        let site = places.min_by_key(|site| site.traps.load(Relaxed).unsigned_abs())?;
        site.traps.store(0, Relaxed);
        site.key.store(key, Relaxed);
        Some(site)
    })
}

/// Says whether the site has now been rewritten.
pub fn count_trap(trap: &Trap, code: Code, sp: usize) -> bool {
    let hot = if translation::applies(trap) { translation::threshold() } else { HOT };
    if is_on()
        && (code.len >= JUMP || translation::applies(trap))
        && let Some(site) = site(trap.pc, code)
        && site.traps.fetch_add(1, Relaxed) >= hot
        && sp.is_multiple_of(STACK_ALIGNMENT)
        && thread::with(|thread| thread.has_room(sp))
    {
        let in_turn = || {
            (site.traps.load(Relaxed) > hot).then_some(())?;
            let outcome = rewrite(trap, code);
            // A site that cannot be rewritten is not tried again.
            site.traps.store(outcome.map_or(i64::MIN, |()| 0), Relaxed);
            outcome
        };
        return page::in_turn(in_turn).flatten().is_some();
    }
    false
}

#[inline(never)]
fn rewrite(trap: &Trap, code: Code) -> Option<()> {
    if translation::applies(trap) {
        // The rest of a loop is as hot as this site, and needs no translation of its own.
        let cool = |pc, code| _ = listed(pc, code).inspect(|it| _ = it.traps.fetch_min(0, Relaxed));
        // SAFETY: it is our turn.
        return unsafe { translation::translate(trap, cool) };
    }
    (!translation::is_in_jump(trap.pc)).then_some(())?;
    let within = Some(trap.pc % page::size()).filter(|within| within + code.len <= page::size())?;
    let copy = Page::copy_of(trap.pc - within)?;
    let stub = Stub::serving(trap, code)?;
    // SAFETY: the site lies within the copy, and the jump has the effect of its instruction.
    unsafe {
        // What is left of a longer instruction must still decode, for the search for sites.
        copy.start().add(within).write_bytes(X86_NOP, code.len);
        copy.start().add(within).cast::<[u8; JUMP]>().write(jump(trap.pc, stub.start()));
        copy.replace(trap.pc - within)
    }
}
