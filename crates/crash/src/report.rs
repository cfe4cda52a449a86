//! Writes the report, in the format that docs/diagnosis.md describes.

use std::fmt::{self, Display, Write};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{PathBuf, absolute};
use std::sync::OnceLock;

use crate::fault::Fault;
use crate::sys::{Text, is_defined, open, peek, thread_id};
use crate::{cpuid, maps, settings};

/// Bounds the paths that we handle. Small, since the host's signal stack may be.
const PATH_SIZE: usize = 1024;

/// The report's path, up to the process ID.
static STEM: OnceLock<Vec<u8>> = OnceLock::new();
static WITH_KEELBLAS: OnceLock<bool> = OnceLock::new();

/// Runs at load: a handler cannot read the environment, and the host may change directory.
pub fn read_settings() {
    // SAFETY: it has no preconditions.
    let privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    WITH_KEELBLAS.get_or_init(|| is_defined(c"keelblas_version"));

    let setting = |name| std::env::var_os(name).filter(|value| !privileged && !value.is_empty());
    let directory =
        settings::crash_directory().filter(|_| !privileged).or_else(|| setting("TMPDIR"));
    let directory = directory.map_or(PathBuf::from("/tmp"), PathBuf::from);
    let mut stem = absolute(&directory).unwrap_or(directory).as_os_str().as_bytes().to_vec();
    stem.extend(b"/keelblas-crash-");
    if let Some(tag) = setting("KEELBLAS_CRASH_TAG") {
        stem.extend(tag.as_bytes().iter().filter(|byte| byte.is_ascii_alphanumeric()));
        stem.push(b'-');
    }
    STEM.get_or_init(|| stem);
}

pub fn write(fault: &Fault, frames: impl Iterator<Item = usize> + Clone) {
    if let Some(file) = create() {
        _ = describe(&mut Unbuffered(file), fault, frames);
    } else if let Some(stem) = STEM.get() {
        for part in [&b"keelblas: cannot create the crash report "[..], stem, b"*.txt\n"] {
            // SAFETY: the pointer and length are a slice's.
            unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
        }
    }
}

/// Never opens what is already there, be it an older report or someone's symbolic link.
#[inline(never)]
fn create() -> Option<File> {
    // SAFETY: `time` accepts null.
    let now = unsafe { libc::time(std::ptr::null_mut()) };
    (now..now + 100).find_map(|time| {
        let mut path = Text::<PATH_SIZE>::default();
        path.push(STEM.get()?).ok()?;
        write!(path, "{}-{time}.txt", std::process::id()).ok()?;
        open(path.as_c_str(), libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL)
    })
}

fn describe(
    out: &mut Unbuffered,
    fault: &Fault,
    frames: impl Iterator<Item = usize> + Clone,
) -> fmt::Result {
    let &Fault { signal, code, detail, sp, system_call, .. } = fault;
    let mut buffer = [0; PATH_SIZE];
    writeln!(out, "keelblas-crash 1")?;
    cpuid::describe(out)?;
    writeln!(out, "signal {signal} {code}\nprocess {} {}", std::process::id(), thread_id())?;
    if code > 0 {
        writeln!(out, "address {detail:#x}")?;
    } else {
        writeln!(out, "sender {detail}")?;
    }
    if let Some(number) = system_call {
        writeln!(out, "syscall {number}")?;
    }
    writeln!(out, "stack {sp:#x}")?;
    if let Some(bytes) = instruction(fault, &mut buffer) {
        writeln!(out, "instruction {}", Hex(bytes))?;
    }
    // SAFETY: the kernel writes no more than the buffer's length.
    let length = unsafe {
        libc::readlink(c"/proc/self/exe".as_ptr(), buffer.as_mut_ptr().cast(), PATH_SIZE)
    };
    if let Some(program) = buffer.get(..length as usize) {
        writeln!(out, "program {}", Escaped(program))?;
    }
    writeln!(out, "keelblas {}", u8::from(WITH_KEELBLAS.get() == Some(&true)))?;
    frames.clone().try_for_each(|pc| writeln!(out, "frame {pc:#x}"))?;

    let mut result = Ok(());
    maps::for_each(&mut buffer, |map| {
        let has_frame = frames.clone().any(|pc| map.addresses.contains(&pc));
        if result.is_ok() && has_frame && !map.path.is_empty() {
            let (addresses, size, mut id) = (&map.addresses, map.file_size().unwrap_or(0), [0; 32]);
            let id = Hex(map.build_id(&mut id).unwrap_or_default());
            let (start, end, path) = (addresses.start, addresses.end, Escaped(map.path.to_bytes()));
            result = writeln!(out, "map {start:#x} {end:#x} {:#x} {size} {id} {path}", map.offset);
        }
    });
    result.and_then(|()| writeln!(out, "end"))
}

/// As many bytes as the longest instruction has, or as many as are mapped.
fn instruction<'a>(fault: &Fault, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    const LONGEST: usize = if cfg!(target_arch = "x86_64") { 15 } else { 4 };
    // After a wild jump the program counter points at data, which is none of our business.
    if fault.is_wild_jump() {
        return None;
    }
    let length = (1..=LONGEST).rev().find(|&n| peek(fault.pc, &mut buffer[..n]).is_some())?;
    Some(&buffer[..length])
}

struct Unbuffered(File);

impl Write for Unbuffered {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        std::io::Write::write_all(&mut self.0, text.as_bytes()).map_err(|_| fmt::Error)
    }
}

/// Bytes in hexadecimal, or `-` for none.
struct Hex<'a>(&'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            [] => out.write_char('-'),
            bytes => bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}")),
        }
    }
}

/// A path in printable ASCII, with `%XX` for any other byte and for `%` itself.
struct Escaped<'a>(&'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| match byte {
            b'!'..=b'~' if byte != b'%' => out.write_char(byte.into()),
            _ => write!(out, "%{byte:02x}"),
        })
    }
}
