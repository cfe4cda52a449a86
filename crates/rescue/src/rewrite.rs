//! Turns a site that traps often into a jump to a translation of the code around it, or else to a
//! stub, which calls the emulator without a signal.
//!
//! Code is never changed while a processor may be fetching it: a patched copy of the page is
//! swapped in.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr, AtomicU64};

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
    stub: AtomicPtr<Stub>,
}

static SITES: [Site; 1 << 14] = [const {
    Site { key: AtomicU64::new(0), traps: AtomicI64::new(0), stub: AtomicPtr::new(null_mut()) }
}; _];
static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn start() {
    static SETTING: Setting = Setting::new(c"KEELBLAS_RESCUE_REWRITE", "0 or 1, or off or on");
    IS_ON.store(SETTING.get(switch) != Some(false) && saves_all(), Relaxed);
}

fn site(pc: usize, code: Code) -> Option<&'static Site> {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let key =
        code.as_slice().iter().fold(mix(0, pc as u64), |hash, &byte| mix(hash, byte.into())) | 1;
    let claim = |site: &&Site| {
        site.key.compare_exchange(0, key, Relaxed, Relaxed).err().is_none_or(|other| other == key)
    };
    let first = (key >> 40) as usize;
    (first..first + 16).map(|index| &SITES[index % SITES.len()]).find(claim)
}

/// Says whether the site has now been rewritten.
pub fn count_trap(trap: &Trap, code: Code, sp: usize) -> bool {
    if IS_ON.load(Relaxed)
        && (code.len >= JUMP || translation::applies(trap))
        && let Some(site) = site(trap.pc, code)
        && site.traps.fetch_add(1, Relaxed) >= HOT
        && sp.is_multiple_of(STACK_ALIGNMENT)
        && thread::with(|thread| thread.has_room(sp))
    {
        let in_turn = || {
            (site.traps.load(Relaxed) > HOT).then_some(())?;
            let outcome = rewrite(site, trap, code);
            // A site that cannot be rewritten is not tried again.
            site.traps.store(outcome.map_or(i64::MIN, |()| 0), Relaxed);
            outcome
        };
        return page::in_turn(in_turn).flatten().is_some();
    }
    false
}

#[inline(never)]
fn rewrite(site: &Site, trap: &Trap, code: Code) -> Option<()> {
    if translation::applies(trap) {
        // The rest of a loop is as hot as this site, and needs no translation of its own.
        let cool = |pc, code| _ = self::site(pc, code).inspect(|it| it.traps.store(0, Relaxed));
        // SAFETY: it is our turn.
        return unsafe { translation::translate(trap, cool) };
    }
    let within = Some(trap.pc % page::size()).filter(|within| within + code.len <= page::size())?;
    let copy = Page::copy_of(trap.pc - within)?;
    // SAFETY: null, or a finished stub that is never unmapped.
    let earlier = unsafe { site.stub.load(Acquire).as_ref() };
    let stub = earlier.filter(|stub| stub.serves(trap)).or_else(|| Stub::new(trap))?;
    site.stub.store((&raw const *stub).cast_mut(), Release);
    // SAFETY: the site lies within the copy, and the jump has the effect of its instruction.
    unsafe {
        // What is left of a longer instruction must still decode, for the search for sites.
        copy.start().add(within).write_bytes(X86_NOP, code.len);
        copy.start().add(within).cast::<[u8; JUMP]>().write(jump(trap.pc, stub.start()));
        copy.replace(trap.pc - within)
    }
}
