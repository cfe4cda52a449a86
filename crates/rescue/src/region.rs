//! The stretches of code in which something has trapped, so that /proc is read once for each.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use keelblas_os::{maps, say};
use keelblas_protocol::features::Feature;
use keelblas_protocol::rescue::Library;

use crate::arch::silent::Audit;
use crate::image::Image;
use crate::{guard, ledger};

pub struct Region {
    addresses: Range<usize>,
    offset: usize,
    /// Where its library's header is, with a hash of that. After `dlclose`, another may come there.
    header: Option<(usize, u64)>,
    pub image: Option<Image>,
    pub counts: Option<&'static Library>,
    /// `None` if nothing may be emulated here.
    audit: Option<Audit>,
}

/// Each is set by the one thread that drew its index, so nobody waits.
static REGIONS: [OnceLock<Region>; 1024] = [const { OnceLock::new() }; _];
static DRAWN: AtomicUsize = AtomicUsize::new(0);

/// Of the first bytes of a library, which hold its layout and usually its build ID.
fn hash(header: usize) -> Option<u64> {
    // SAFETY: they are on a page that has just been read.
    let words = guard::is_readable(header).then(|| unsafe { &*(header as *const [u64; 128]) })?;
    Some(words.iter().fold(0, |hash, word| hash.rotate_left(7) ^ word))
}

impl Region {
    /// `None` without /proc.
    pub fn of(pc: usize) -> Option<&'static Self> {
        let is_current = |region: &&Self| {
            region.addresses.contains(&pc)
                && region.header.is_none_or(|(header, was)| hash(header) == Some(was))
        };
        let known = REGIONS.iter().take(DRAWN.load(Relaxed)).filter_map(OnceLock::get);
        known.rev().find(is_current).or_else(|| Self::learn(pc))
    }

    #[inline(never)]
    fn learn(pc: usize) -> Option<&'static Self> {
        let place = REGIONS.get(DRAWN.fetch_add(1, Relaxed))?;
        maps::for_each(&mut [0; 1024], |map| {
            if !map.addresses.contains(&pc) {
                return;
            }
            // SAFETY: a region is used only while its code is running, and its header is unchanged.
            let image = map.header.and_then(|header| unsafe { Image::at(header) });
            // Our own patches split a segment into many mappings.
            let segment = image.and_then(|image| image.segment_around(pc));
            let (image, offset) = (image.filter(|_| segment.is_some()), map.offset);
            let (addresses, offset) = segment.unwrap_or((map.addresses.clone(), offset));
            let audit = Audit::of(image);
            if audit.is_none() {
                say(format_args!(
                    "keelblas: emulating nothing in {}: it has an LZCNT or TZCNT instruction that this \
                     CPU would run wrongly, and that could not be replaced in time",
                    map.path.to_bytes().escape_ascii(),
                ));
            }
            let header = map.header.and_then(|header| Some((header, hash(header)?)));
            let counts = ledger::library(map.path.to_bytes());
            _ = place.set(Self { addresses, offset, header, image, counts, audit });
        });
        place.get()
    }

    pub fn may_emulate(&self, feature: Feature) -> bool {
        self.audit.as_ref().is_some_and(|audit| audit.allows(self.image, feature))
    }

    #[cfg(target_arch = "x86_64")]
    pub fn addresses(&self) -> Range<usize> {
        self.addresses.clone()
    }

    pub fn offset_in_file(&self, address: usize) -> usize {
        address - self.addresses.start + self.offset
    }
}
