//! Libraries that compare the CPU with their build as they load, and refuse to start.

use keelblas_protocol::refusals::{KNOWN, message_around, named_in, with_older};
use keelblas_protocol::rescue::FILE;
use memchr::memmem;

use super::{Arch, Cpu, Feature};
use crate::elf::Elf;

/// The features that a file insists on and this CPU lacks, if its message is a known one.
pub fn unmet(elf: &Elf, cpu: &Cpu) -> Vec<Feature> {
    let constants = elf.constants();
    // This command has the same words, in order to find them.
    if memmem::find(constants, FILE.name.to_bytes()).is_some() {
        return Vec::new();
    }
    let required = KNOWN.iter().flat_map(|&(words, least)| {
        let messages = memmem::find_iter(constants, words).map(|at| message_around(constants, at));
        messages.flat_map(move |it| (named_in(it) | named_in(least.as_bytes())).iter())
    });
    let required = with_older(required.collect());
    cpu.lacking().filter(|&feature| required.has(feature)).collect()
}

/// Whether the rescue library can tell a library that they are there.
pub fn can_be_told(unmet: &[Feature]) -> bool {
    unmet.iter().all(|feature| feature.arch() == Arch::X86_64 && feature.is_emulated())
}

pub fn names(features: &[Feature]) -> String {
    features.iter().map(|feature| feature.name()).collect::<Vec<_>>().join(", ")
}
