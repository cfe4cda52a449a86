//! The summary of what the rescue library emulated.

use std::ffi::{OsStr, OsString, c_int};
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use keelblas_protocol::features::{Feature, Features};
use keelblas_protocol::rescue::{Counts, FILE, Library};

use crate::cpu::refusal;
use crate::elf::{self, Elf};
use crate::{files, memfd, note};

/// Below this many seconds, no remedy is worth the user's time.
const NEGLIGIBLE: f64 = 0.01;
/// An instruction at a rewritten site costs about this fraction of a trap.
const JUMP_OVER_TRAP: f64 = 0.03;

/// Part of the library's name, part of the function's, and how to avoid the emulation.
const REMEDIES: &[(&str, &str, &str)] = &[
    ("libtorch", "mkldnn", WITHOUT_MKLDNN),
    ("libtorch", "dnnl", WITHOUT_MKLDNN),
    ("openblas", "", "set OPENBLAS_CORETYPE=PRESCOTT (on Arm, ARMV8)"),
    ("_multiarray_umath", "", "install an older NumPy, or build it on this machine"),
    ("polars", "", "run pip install 'polars[rtcompat]' (on x86-64)"),
    ("mongo", "", "use MongoDB 4.4, the last that needs no AVX (on x86-64)"),
    ("", "", "install a build of it for this CPU, or build it on this machine"),
];
const WITHOUT_MKLDNN: &str = "call torch._C._set_mkldnn_enabled(False) just after importing torch";

pub struct Rescued(File);

impl Rescued {
    /// Without a memfd the program is still rescued, but nothing is counted.
    pub fn arrange(command: &mut Command) -> Option<Self> {
        let (file, path) = memfd::sealed(c"keelblas-rescue", size_of::<Counts>())?;
        command.env(OsStr::from_bytes(FILE.name.to_bytes()), path);
        Some(Self(file))
    }

    pub fn summarise(&self) -> Option<()> {
        // SAFETY: the file is sealed at the size of `Counts`, which is all atomics, so any bytes
        // are valid and a child that is still running may go on writing.
        let (_mapping, libraries) = unsafe {
            let mapping = memmap2::MmapRaw::map_raw(&self.0).ok()?;
            let libraries = &*mapping.as_ptr().cast::<Counts>();
            (mapping, libraries)
        };
        for library in libraries {
            let told = Features(library.told.load(Relaxed).into());
            if !told.is_empty() {
                let told: Vec<_> = told.iter().collect();
                note(format_args!(
                    "{} would have refused this CPU, so it alone was told that the CPU has {}",
                    files::name(&path_of(library)),
                    refusal::names(&told),
                ));
            }
        }
        let mut used: Vec<_> = libraries.iter().filter(|library| sum(&library.traps) > 0).collect();
        used.sort_by_cached_key(|library| std::cmp::Reverse(in_traps(library) as u64));
        let trap = used.first().map(|_| seconds_per_trap())?;
        note("this CPU lacks instructions that the program uses, so they were emulated:");
        used.into_iter().for_each(|library| describe(library, in_traps(library) * trap));
        Some(())
    }
}

fn sum(counts: &[AtomicU64]) -> u128 {
    counts.iter().map(|count| u128::from(count.load(Relaxed))).sum()
}

/// The library's cost, as a number of traps.
fn in_traps(library: &Library) -> f64 {
    sum(&library.traps) as f64 + sum(&library.jumps) as f64 * JUMP_OVER_TRAP
}

fn path_of(library: &Library) -> PathBuf {
    let path = library.path.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0);
    OsString::from_vec(path.collect()).into()
}

fn describe(library: &Library, seconds: f64) {
    let path = path_of(library);
    let name = if path.is_absolute() { files::name(&path) } else { "generated code".into() };
    let features: Vec<_> = (Feature::ALL.iter().enumerate())
        .map(|(i, feature)| {
            (feature.short_name(), sum(&library.traps[i..=i]) + sum(&library.jumps[i..=i]))
        })
        .filter(|&(_, count)| count > 0)
        .map(|(name, count)| format!("{count} {name}"))
        .collect();
    let cost = if seconds < NEGLIGIBLE {
        format!("under {NEGLIGIBLE}")
    } else {
        format!("about {seconds:.2}")
    };
    let (features, traps) = (features.join(", "), sum(&library.traps));
    note(format_args!("  {name}: {features} ({traps} trapped), which took {cost} s"));
    let translations = library.translations.load(Relaxed);
    if translations > 0 {
        note(format_args!(
            "    Its busiest code ran translated, in {translations} places, and is not counted."
        ));
    }
    if (seconds >= NEGLIGIBLE || translations > 0) && path.is_absolute() {
        let function = function_at(&path, library.sample.load(Relaxed)).unwrap_or_default();
        let fits = |row: &&(&str, &str, &str)| name.contains(row.0) && function.contains(row.1);
        REMEDIES
            .iter()
            .find(fits)
            .inspect(|row| note(format_args!("    To avoid that, {}.", row.2)));
    }
}

fn function_at(path: &Path, offset: u64) -> Option<String> {
    let data = elf::map(path).ok()?;
    let elf = Elf::parse(&data).ok()?;
    Some(elf.function_at(elf.address_of(offset)?)?.0.to_owned())
}

/// Times a few traps here, since their cost differs tenfold between machines.
fn seconds_per_trap() -> f64 {
    extern "C" fn skip(_: c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
        // SAFETY: the kernel passes the context of the trap below.
        let registers = unsafe { &mut (*context).uc_mcontext };
        #[cfg(target_arch = "x86_64")]
        let (pc, length) = (&mut registers.gregs[libc::REG_RIP as usize], 2);
        #[cfg(target_arch = "aarch64")]
        let (pc, length) = (&mut registers.pc, 4);
        *pc += length;
    }
    const TRAPS: u32 = 200;
    // SAFETY: the actions and sets are valid. While ours is installed, the only illegal instruction
    // is the one that it steps over.
    unsafe {
        let (mut old, mut mask) = (std::mem::zeroed(), std::mem::zeroed());
        let ours = libc::sigaction {
            sa_sigaction: skip as *const () as usize,
            sa_flags: libc::SA_SIGINFO,
            ..old
        };
        libc::sigaction(libc::SIGILL, &ours, &mut old);
        libc::sigprocmask(libc::SIG_UNBLOCK, &crate::signals::set_of([libc::SIGILL]), &mut mask);
        let trap = |_| {
            let began = Instant::now();
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("ud2");
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("udf 0");
            began.elapsed()
        };
        let fastest = (0..TRAPS).map(trap).min().unwrap_or_default();
        libc::sigprocmask(libc::SIG_SETMASK, &mask, std::ptr::null_mut());
        libc::sigaction(libc::SIGILL, &old, std::ptr::null_mut());
        fastest.as_secs_f64()
    }
}
