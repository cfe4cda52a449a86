//! On aarch64 every missing instruction traps or is a harmless hint, so there is nothing to search
//! for.

use keelblas_protocol::features::Feature;

use crate::image::Image;
use crate::trap::Code;

pub fn original(_: &[u8]) -> Option<Code> {
    None
}

pub struct Audit;

impl Audit {
    pub fn is_needed() -> bool {
        false
    }

    pub fn of(_: Option<Image>) -> Option<Self> {
        Some(Self)
    }

    pub fn allows(&self, _: Option<Image>, _: Feature) -> bool {
        true
    }
}
