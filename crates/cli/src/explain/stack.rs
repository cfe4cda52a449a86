//! Gives names to a report's frames, from the libraries on this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};

use crate::blas::Holding;
use crate::cpu::{Feature, numpy, refusal};
use crate::elf::{self, Elf};
use crate::report::{Mapping, Report};
use crate::{blas, files};

/// What a library's file showed.
pub struct Contents {
    pub holding: Holding,
    /// The names that it asks the loader for.
    pub looked_up: BTreeSet<String>,
    /// The routines that keelblas passes on to it, each with the reason.
    pub kept: BTreeMap<String, &'static str>,
    /// For NumPy's core module: the features that it insists on and the CPU lacks.
    pub unmet_by_numpy: Vec<Feature>,
}

#[derive(Default)]
pub struct Frame {
    /// The file's name; empty for code that is in no file.
    pub library: String,
    /// Its address within the library (or offset, if that was not read); otherwise in memory.
    pub address: u64,
    /// Demangled; empty if unknown.
    pub function: String,
    pub offset_in_function: u64,
    /// Every symbol of the function: `dgemm_` may also be `DGEMM`.
    pub symbols: Vec<String>,
    pub is_exported: bool,
    /// `None` if the library was not read.
    pub contents: Option<Rc<Contents>>,
}

impl Frame {
    pub fn holding(&self) -> Option<Holding> {
        self.contents.as_ref().map(|contents| contents.holding)
    }

    pub fn looks_up(&self, symbol: &str) -> bool {
        self.contents.as_ref().is_some_and(|contents| contents.looked_up.contains(symbol))
    }

    pub fn calls_blas(&self) -> bool {
        let mut names = self.contents.iter().flat_map(|contents| &contents.looked_up);
        names.any(|name| blas::is_replaced(name))
    }

    /// Judged by the library's exports. Its name counts only if it could not be read.
    pub fn is_in_blas(&self) -> bool {
        !self.is_ours()
            && match self.holding() {
                Some(Holding::Blas) => true,
                Some(Holding::Part | Holding::Private) => blas::is_internal(&self.function),
                Some(Holding::Nothing | Holding::Lapack | Holding::Renamed) => false,
                None => blas::vendor_of_file(&self.library).is_some(),
            }
    }

    pub fn is_loader(&self) -> bool {
        self.library.starts_with("ld-")
    }

    /// In the C library or its companions, which fail only for what their callers did.
    pub fn is_runtime(&self) -> bool {
        let stem = self.library.split(['.', '-']).next().unwrap_or_default();
        self.is_loader()
            || ["libc", "libm", "libpthread", "libdl", "libgcc_s", "libstdc++", "[vdso]"]
                .contains(&stem)
    }

    pub fn is_ours(&self) -> bool {
        self.library.starts_with(files::LIBRARY) || self.function.contains("keelblas::")
    }

    /// In the recorder or the rescue library, which stand between a program and its threads.
    pub fn is_recorder(&self) -> bool {
        self.library.starts_with("libkeelblas_")
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { library, address, function, offset_in_function: offset, .. } = self;
        match (library.as_str(), function.as_str()) {
            ("", _) => write!(out, "{address:#x}, in no known file"),
            (_, "") => write!(out, "{library}+{address:#x}"),
            _ => write!(out, "{function:.120}+{offset:#x} ({library}+{address:#x})"),
        }
    }
}

/// The frames, and what kept any of them from getting a name.
pub fn resolve(report: &Report, root: Option<&Path>) -> (Vec<Frame>, BTreeSet<String>) {
    let mut frames: Vec<_> =
        report.frames.iter().map(|&address| Frame { address, ..Frame::default() }).collect();
    let mut troubles = BTreeSet::new();
    for map in &report.maps {
        let mut inside: Vec<_> = (frames.iter_mut().enumerate())
            .filter(|(_, frame)| frame.library.is_empty() && map.addresses.contains(&frame.address))
            .collect();
        let path = map.path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
        let path = path.map_or(map.path.as_path(), Path::new);
        for (_, frame) in &mut inside {
            frame.library = files::name(path);
            frame.address = (frame.address - map.addresses.start).wrapping_add(map.offset);
        }
        // Not so `[vdso]` and `[heap]`.
        if inside.is_empty() || !path.is_absolute() {
            continue;
        }
        let mut errors = Vec::new();
        let named = candidates(path, root).any(|path| {
            let outcome = name_frames(&path, map, report, &mut inside);
            outcome.map_err(|error| errors.push(format!("{}: {error}", path.display()))).is_ok()
        });
        if !named {
            troubles.insert(errors.into_iter().next().unwrap_or_else(|| {
                format!("{} is missing here (--root says where a copy is)", path.display())
            }));
        }
    }
    (frames, troubles)
}

fn candidates(path: &Path, root: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let relative = [path.strip_prefix("/").ok(), path.file_name().map(Path::new)];
    let copies = relative.into_iter().filter_map(move |relative| Some(root?.join(relative?)));
    copies.chain([path.to_owned()]).filter(|path| path.exists())
}

fn name_frames(
    path: &Path,
    map: &Mapping,
    report: &Report,
    frames: &mut [(usize, &mut Frame)],
) -> Result<()> {
    let data = elf::map(path)?;
    let elf = Elf::parse(&data)?;
    let is_same = if map.build_id.is_empty() {
        let code = frames.first().filter(|(depth, _)| *depth == 0);
        let code = code.and_then(|(_, frame)| data.get(frame.address as usize..));
        map.file_size == data.len() as u64
            && code.is_none_or(|code| code.starts_with(&report.instruction))
    } else {
        elf.build_id() == Some(&map.build_id)
    };
    ensure!(
        is_same && elf.arch == report.cpu.arch,
        "changed since the crash, so not used for names"
    );

    let is_numpy = numpy::is_core(&files::name(path));
    let contents = Rc::new(Contents {
        holding: Holding::of(&elf, path),
        kept: blas::kept::kept_by(&elf, &elf.looked_up(), &data),
        looked_up: elf.looked_up().into_iter().map(str::to_owned).collect(),
        unmet_by_numpy: if is_numpy { refusal::unmet(&elf, &report.cpu) } else { Vec::new() },
    });
    let exports: BTreeSet<_> = elf.exports().collect();
    for (depth, frame) in frames {
        frame.contents = Some(Rc::clone(&contents));
        frame.address = elf.address_of(frame.address).unwrap_or(frame.address);
        // The call or trap before this address may be the function's last instruction.
        let is_past = *depth > 0 || report.is_past_instruction();
        let within = frame.address.saturating_sub(u64::from(is_past));
        let aliases = elf.aliases_at(within);
        frame.is_exported = aliases.iter().any(|(name, _)| exports.contains(name));
        frame.symbols = aliases.iter().map(|&(name, _)| name.to_owned()).collect();
        if let Some(&(name, start)) = aliases.first() {
            frame.function = demangle(name);
            frame.offset_in_function = frame.address - start;
        }
    }
    Ok(())
}

fn demangle(name: &str) -> String {
    /// Back references let a short symbol stand for an enormous name.
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            (self.0.len() < 1000).then(|| self.0.push_str(text)).ok_or(fmt::Error)
        }
    }

    let mut out = Bounded(String::new());
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        _ = fmt::write(&mut out, format_args!("{rust:#}"));
    } else if name.starts_with("_Z")
        && let Ok(symbol) = cpp_demangle::Symbol::new(name)
    {
        let brief = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        _ = symbol.structured_demangle(&mut out, &brief);
    }
    if out.0.is_empty() { name.to_owned() } else { out.0 }
}
