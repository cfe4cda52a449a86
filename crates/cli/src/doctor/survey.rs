//! What one ELF file holds of a BLAS, and what it asks of the processor.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use memchr::memmem;

use crate::blas::Holding;
use crate::blas::kept::IF_F2C;
use crate::cpu::{Arch, Cpu, Feature, refusal};
use crate::elf::{self, Elf};
use crate::instruction::Census;
use crate::{blas, files};

pub struct Survey {
    /// The BLAS that it is, or has linked into it.
    pub blas: Option<&'static str>,
    /// Whether that BLAS lies among other code, which can call it with no help from the loader.
    pub is_linked_in: bool,
    /// Routines that it calls through the loader, under names that keelblas exports.
    pub caught: BTreeSet<String>,
    /// Routines that it calls through the loader, under other names.
    pub missed: BTreeSet<String>,
    /// Routines that it defines and never looks up: its own calls of these stay inside it.
    pub bound: BTreeSet<String>,
    /// Routines that it exports and keelblas passes on to it, each with the reason.
    pub kept: BTreeMap<String, &'static str>,
    /// All the routines that it exports.
    pub offered: BTreeSet<String>,
    /// How many of its instructions need each feature that the CPU lacks.
    pub risks: BTreeMap<&'static str, u64>,
    /// Whether it shows a way of choosing its code by the CPU, which would make the risks harmless.
    pub chooses_code: bool,
    /// Whether it is part of glibc, which tests for every feature that it uses.
    pub is_c_library: bool,
    /// The features that it insists on and the CPU lacks.
    pub unmet: Vec<Feature>,
    pub arch: Arch,
    /// What puts the whole file out of reach.
    pub obstacle: Option<String>,
}

/// What a library asks for in order to learn the CPU's features. Not `__getauxval`, which the
/// compiler's outline atomics bring into nearly every Arm library.
const CPU_TESTS: &[&str] =
    &["getauxval", "__cpu_model", "__x86_get_cpu_feature_leaf", "_rtld_global_ro", "cpuinfo_isa"];
/// A library named for an extension, like libmkl_avx512.so, is one of a set that another picks
/// from.
const CHOSEN_BY_NAME: &[&str] = &["avx", "_sse4", "_sve"];

/// Messages that show a BLAS in a library that has been stripped of its names.
const MESSAGES: &[(&str, &str)] =
    &[("MKL", "MKL FATAL ERROR: "), (blas::OPENBLAS, "OpenBLAS blas_thread_init: ")];

/// There is none of keelblas's own files, whatever they are called.
pub fn survey(path: &Path, cpu: &Cpu) -> Result<Option<Survey>> {
    let data = elf::map(path)?;
    let elf = Elf::parse(&data)?;
    let holding = Holding::of(&elf, path);
    let is_keelblas =
        holding == Holding::Blas && elf.exports().any(|name| name == "keelblas_version");
    if is_keelblas || files::is_ours(path) {
        return Ok(None);
    }
    let looked_up = elf.looked_up();
    let calls = |wanted: fn(&str) -> bool| {
        looked_up.iter().filter(|name| wanted(name)).map(|&name| name.to_owned()).collect()
    };
    let defined = blas::defined_in(&elf);
    let name = files::name(path);

    let mut census = Census::default();
    elf.code().filter(|_| elf.arch == cpu.arch).for_each(|code| census.add(elf.arch, code));
    let lacking = census.counts.into_iter().filter(|&(feature, _)| cpu.lacks(feature));
    let blas = vendor(&elf, path, holding, &data);
    Ok(Some(Survey {
        blas,
        is_linked_in: blas.is_some() && holding != Holding::Blas,
        caught: calls(blas::is_replaced),
        missed: calls(blas::is_foreign_spelling),
        bound: defined.difference(&looked_up).map(|&name| name.to_owned()).collect(),
        kept: blas::kept::kept_by(&elf, &looked_up, &data),
        offered: elf.exports().filter(|name| blas::is_replaced(name)).map(str::to_owned).collect(),
        risks: lacking.map(|(feature, count)| (feature.name(), count)).collect(),
        chooses_code: census.runs_cpuid
            || CPU_TESTS.iter().any(|symbol| looked_up.contains(symbol))
            || CHOSEN_BY_NAME.iter().any(|part| name.to_lowercase().contains(part)),
        is_c_library: ["libc.", "libc-", "libm.", "libm-", "libmvec", "ld-"]
            .iter()
            .any(|start| name.starts_with(start)),
        unmet: if elf.arch == cpu.arch { refusal::unmet(&elf, cpu) } else { Vec::new() },
        arch: elf.arch,
        obstacle: if elf.arch != cpu.arch {
            Some(format!("built for {}, so its instructions were not checked", elf.arch))
        } else {
            elf.is_static().then(|| "statically linked, so a preload cannot reach it".into())
        },
    }))
}

/// Leaves as kept only what some file calls, and as caught only what may be served.
pub fn reconcile(surveys: &mut [(PathBuf, Survey)]) {
    let all = || surveys.iter().map(|(_, survey)| survey);
    let called: BTreeSet<_> = all().flat_map(|survey| survey.caught.clone()).collect();
    let keeps =
        |survey: &Survey, name: &String| survey.kept.get(name).is_some_and(|&why| why != IF_F2C);
    let is_kept_by_all = |name: &&String| {
        let mut definers = all().filter(|survey| survey.offered.contains(*name)).peekable();
        definers.peek().is_some() && definers.all(|survey| keeps(survey, name))
    };
    let never_served: BTreeSet<_> = called.iter().filter(is_kept_by_all).collect();
    for (_, survey) in surveys {
        survey.kept.retain(|name, _| called.contains(name));
        let mut caught = std::mem::take(&mut survey.caught);
        caught.retain(|name| !never_served.contains(name) && !keeps(survey, name));
        survey.caught = caught;
    }
}

/// Its exports say whether it holds a BLAS. Names say only whose.
fn vendor(elf: &Elf, path: &Path, holding: Holding, data: &[u8]) -> Option<&'static str> {
    let by_message = || {
        let found = MESSAGES.iter().find(|(_, text)| memmem::find(data, text.as_bytes()).is_some());
        found.map(|&(name, _)| name)
    };
    match holding {
        Holding::Lapack | Holding::Renamed => None,
        Holding::Nothing => by_message(),
        Holding::Blas | Holding::Part | Holding::Private => {
            let by_file = blas::vendor_of_file(&files::name(path));
            (by_file.filter(|&name| name != blas::UNNAMED))
                .or_else(|| elf.functions().find_map(blas::vendor_of_function))
                .or_else(by_message)
                .or(Some(blas::UNNAMED))
        }
    }
}
