//! Finds the code that we have written from an address within it.
//!
//! Every signal asks, so it is a hash table of pages. It only grows, and takes no lock.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use keelblas_os::memory::PAGE;

pub struct Directory<T, const PAGES: usize> {
    used: AtomicUsize,
    /// Half of them stay free, so that a search soon ends.
    slots: [[(AtomicUsize, AtomicPtr<T>); 2]; PAGES],
}

impl<T: 'static, const PAGES: usize> Directory<T, PAGES> {
    pub const fn new() -> Self {
        let slots = [const { [const { (AtomicUsize::new(0), AtomicPtr::new(null_mut())) }; 2] }; _];
        Self { used: AtomicUsize::new(0), slots }
    }

    /// The page's slot, or else the free one that it would take.
    fn slot(&self, page: usize) -> Option<&(AtomicUsize, AtomicPtr<T>)> {
        let (slots, hash) = (self.slots.as_flattened(), page.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut probes = (0..slots.len()).map(|i| &slots[((hash >> 32) + i) % slots.len()]);
        probes.find(|(key, _)| [0, page].contains(&key.load(Acquire)))
    }

    /// How many pages it lists.
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.used() == 0
    }

    pub fn is_full(&self) -> bool {
        self.used() >= PAGES
    }

    /// Lists what owns the pages of these addresses. It must be our [turn](crate::page::in_turn).
    pub fn insert(&self, addresses: Range<usize>, owner: &'static T) -> Option<()> {
        for page in addresses.start / PAGE..addresses.end.div_ceil(PAGE) {
            let (key, value) = self.slot(page)?;
            self.used.fetch_add(1, Relaxed);
            value.store((&raw const *owner).cast_mut(), Release);
            key.store(page, Release);
        }
        Some(())
    }

    pub fn all(&self) -> impl Iterator<Item = &'static T> {
        self.slots.as_flattened().iter().filter_map(|(key, _)| self.get(key.load(Acquire) * PAGE))
    }

    /// What owns the page of this address.
    pub fn get(&self, address: usize) -> Option<&'static T> {
        let page = address / PAGE;
        let slot = (!self.is_empty() && page != 0).then(|| self.slot(page)).flatten();
        let (_, value) = slot.filter(|(key, _)| key.load(Acquire) == page)?;
        // SAFETY: a key is stored only after its owner, which lives for good.
        unsafe { value.load(Acquire).as_ref() }
    }
}
