//! Claiming one of a row of slots, without ever waiting.

use super::sync::*;

const TAKEN: usize = 1;

/// A slot, held until dropped. The slot's word is its last holder's tag, plus `TAKEN`.
pub struct Claim<'a> {
    word: &'a AtomicUsize,
    tag: usize,
    pub index: usize,
}

/// Claims a free slot: if it can, the one last held under `tag`, whose memory is in our cache.
pub fn claim(slots: &[AtomicUsize], tag: usize) -> Option<Claim<'_>> {
    let tag = tag & !TAKEN;
    let try_each = |wanted: &dyn Fn(usize) -> bool| {
        slots.iter().position(|word| {
            let seen = word.load(Relaxed);
            wanted(seen) && word.compare_exchange(seen, tag | TAKEN, Acquire, Relaxed).is_ok()
        })
    };
    let index = try_each(&|seen| seen == tag).or_else(|| try_each(&|seen| seen & TAKEN == 0))?;
    Some(Claim { word: &slots[index], tag, index })
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.word.store(self.tag, Release);
    }
}

/// For a forked child, in which no holder lives on.
pub fn release_all(slots: &[AtomicUsize]) {
    slots.iter().for_each(|word| word.store(0, Relaxed));
}
