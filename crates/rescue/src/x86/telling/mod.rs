//! Tells a library that would refuse this processor that the features it requires are there.
//!
//! Its test of the processor is found by its message of [`refusal`], before its code first runs.
//! Each `cpuid` and `xgetbv` that the test's [`calls`] reach is made to trap, and gets its answer
//! here. All others see the true processor, even in the same file, so a compiler at run time writes
//! native code.

mod calls;
mod refusal;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use keelblas_protocol::features::{Feature, Features, Word};
use keelblas_protocol::processor::{self, EXTENDED, OSXSAVE};
use libc::{REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RIP, ucontext_t};

use super::loader::{Loaded, overwrite};
use super::sites::byte;
use super::{features, register, set_register};
use crate::ledger;
use crate::region::Region;

/// The byte after `0F`, and what takes its place. Those are UD2 and UD1, of the same lengths.
const CPUID: [u8; 2] = [0xa2, 0x0b];
const XGETBV: [u8; 2] = [0x01, 0xb9];

struct Site {
    /// Zero while it is free.
    pc: AtomicUsize,
    /// Zero until it is first used, which ends a search.
    told: AtomicU64,
}

/// Only the thread that holds the loader's lock changes them.
static SITES: [Site; 256] =
    [const { Site { pc: AtomicUsize::new(0), told: AtomicU64::new(0) } }; _];

/// Whether this processor lacks anything that a library could be told of.
pub fn is_needed() -> bool {
    use Feature::*;
    // Those that came earlier are lacking only where one of these is.
    features::lacks_vex() || ![Sse42, Popcnt, Aes, Pclmulqdq, Movbe].into_iter().all(features::has)
}

pub fn prepare(library: Loaded) {
    // Another library may have lain there.
    let stale =
        SITES.iter().filter(|it| library.image.segment_around(it.pc.load(Relaxed)).is_some());
    stale.for_each(|site| site.pc.store(0, Relaxed));
    refusal::for_each(library, |test, required| {
        let told = features::lacking(required);
        // Otherwise its own message is the best that the user can get.
        if !told.is_empty() && told.iter().all(Feature::is_emulated) {
            calls::for_each_question(library.image, test, |pc| _ = mark(pc, told));
        }
    });
}

fn is_marked(pc: usize) -> bool {
    SITES.iter().any(|site| site.pc.load(Relaxed) == pc)
}

fn mark(pc: usize, told: Features) -> Option<()> {
    let find = |pc| SITES.iter().find(|site| site.pc.load(Relaxed) == pc);
    let earlier = find(pc).map_or(0, |site| site.told.load(Relaxed));
    let site = find(pc).or_else(|| find(0))?;
    site.told.store(earlier | told.0 as u64, Relaxed);
    site.pc.store(pc, Release);
    let [_, mark] = [CPUID, XGETBV].into_iter().find(|[plain, _]| byte(pc + 1) == *plain)?;
    // SAFETY: the site is listed, so `answer` does its work.
    unsafe { overwrite(pc + 1, [mark]) }.then_some(())
}

/// Carries out the instruction that trapped, if it is one of those. Says whether it was.
#[inline(never)]
pub fn answer(context: &mut ucontext_t) -> bool {
    let pc = register(context, REG_RIP) as usize;
    let mut listed = SITES.iter().take_while(|site| site.told.load(Relaxed) != 0);
    let Some(site) = listed.find(|site| site.pc.load(Acquire) == pc) else { return false };
    let told = Features(site.told.load(Relaxed).into());
    let [eax, ecx] = [REG_RAX, REG_RCX].map(|index| register(context, index) as u32);
    let mut set = |index, value: u32| set_register(context, index, value.into());
    let length = match [byte(pc), byte(pc + 1)] {
        [0x0f, mark] if mark == CPUID[1] => {
            let indices = [REG_RAX, REG_RBX, REG_RCX, REG_RDX];
            indices.into_iter().zip(cpuid(eax, ecx, told)).for_each(|(to, word)| set(to, word));
            2
        }
        [0x0f, mark] if mark == XGETBV[1] => {
            let enabled = features::xcr0() | state_for(told);
            set(REG_RAX, enabled as u32);
            set(REG_RDX, (enabled >> 32) as u32);
            3
        }
        _ => return false,
    };
    set_register(context, REG_RIP, pc as u64 + length);
    Region::of(pc).inspect(|region| ledger::note_told(region, told));
    true
}

/// The bits of XCR0 that go with these features. That of the x87 is always set.
fn state_for(told: Features) -> u64 {
    told.iter().fold(1, |all, feature| all | feature.sign().xcr0)
}

fn cpuid(leaf: u32, subleaf: u32, told: Features) -> [u32; 4] {
    const XSAVE: u32 = 1 << 26;
    let mut words = processor::cpuid(leaf, subleaf).unwrap_or_default();
    for sign in told.iter().map(Feature::sign) {
        let Word::Cpuid(its_leaf, its_subleaf, word) = sign.word else { continue };
        let its_leaf = its_leaf as u32;
        if leaf == its_leaf & EXTENDED {
            words[0] = words[0].max(its_leaf);
        // Only leaf 7 has subleaves, so for the others ecx may hold anything.
        } else if leaf == its_leaf && (leaf != 7 || u64::from(subleaf) == its_subleaf) {
            words[word] |= 1 << sign.bit;
        }
    }
    if leaf == 1 && state_for(told) != 1 {
        words[2] |= XSAVE | OSXSAVE;
    }
    words
}
