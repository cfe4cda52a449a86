//! What one ELF file holds of a BLAS, and what it asks of the processor.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use crate::cpu::Cpu;
use crate::elf::{self, Elf};
use crate::{blas, files, instruction};

pub struct Survey {
    /// The BLAS that it is, or has linked into it.
    pub blas: Option<&'static str>,
    /// Routines that it calls through the loader, under names that keelblas exports.
    pub caught: BTreeSet<String>,
    /// Routines that it calls through the loader, under other names.
    pub missed: BTreeSet<String>,
    /// Routines that it defines and never looks up: its own calls of these stay inside it.
    pub bound: BTreeSet<String>,
    /// How many of its instructions need each feature that the CPU lacks.
    pub risks: BTreeMap<&'static str, u64>,
    /// What puts the whole file out of reach.
    pub obstacle: Option<String>,
}

pub fn survey(path: &Path, cpu: &Cpu) -> Result<Survey> {
    let data = elf::map(path)?;
    let elf = Elf::parse(&data)?;
    let looked_up = elf.looked_up();
    let calls = |wanted: fn(&str) -> bool| {
        looked_up.iter().filter(|name| wanted(name)).map(|&name| name.to_owned()).collect()
    };
    let defined: BTreeSet<_> =
        elf.functions().filter(|name| blas::routine(name).is_some()).collect();
    let vendor = elf.functions().find_map(blas::vendor_of_function);
    let vendor = blas::vendor_of_file(&files::name(path)).into_iter().chain(vendor);

    let mut risks = BTreeMap::new();
    for code in elf.code().filter(|_| elf.arch == cpu.arch) {
        for (need, count) in instruction::census(elf.arch, code) {
            if let Some(feature) = cpu.arch.feature(&need).filter(|_| cpu.lacks(&need)) {
                *risks.entry(feature.name).or_default() += count;
            }
        }
    }
    Ok(Survey {
        blas: (vendor.min_by_key(|&name| name == blas::UNNAMED))
            .or((!defined.is_empty()).then_some(blas::UNNAMED)),
        caught: calls(|name| blas::routine(name).is_some()),
        missed: calls(blas::is_foreign_spelling),
        bound: defined.difference(&looked_up).map(|&name| name.to_owned()).collect(),
        risks,
        obstacle: if elf.arch != cpu.arch {
            Some(format!("built for {}, so its instructions were not checked", elf.arch))
        } else {
            elf.is_static().then(|| "statically linked, so a preload cannot reach it".into())
        },
    })
}
