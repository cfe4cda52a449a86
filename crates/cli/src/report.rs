//! Reads a crash report, in the format that docs/diagnosis.md describes.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::cpu::{Arch, Cpu};

/// Far above what the recorder writes; they bound the work that a damaged file can cause.
const MAX_BYTES: u64 = 1 << 20;
const MAX_FRAMES: usize = 256;

pub struct Mapping {
    pub addresses: Range<u64>,
    pub offset: u64,
    /// Zero if unknown.
    pub file_size: u64,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
    pub path: PathBuf,
}

pub struct Report {
    pub cpu: Cpu,
    /// The number and the `si_code`.
    pub signal: (i32, i32),
    pub process_and_thread: Option<(u64, u64)>,
    pub address: Option<u64>,
    pub sender: Option<u64>,
    pub system_call: Option<i32>,
    pub stack: Option<u64>,
    pub instruction: Vec<u8>,
    pub program: Option<PathBuf>,
    pub with_keelblas: bool,
    pub frames: Vec<u64>,
    pub maps: Vec<Mapping>,
    pub is_complete: bool,
    pub damaged_lines: usize,
}

impl Report {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
        ensure!(!bytes.is_empty(), "the file is empty");
        ensure!(!bytes.starts_with(b"\x7fELF"), "an ELF file or core dump, not a crash report");
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    /// Whether the program counter had already moved past the instruction that raised the signal.
    pub fn is_past_instruction(&self) -> bool {
        match self.signal {
            (libc::SIGSYS, 1..) => true,
            (libc::SIGTRAP, 1..) => self.cpu.arch == Arch::X86_64,
            _ => false,
        }
    }

    fn parse(text: &str) -> Result<Self> {
        // Blanks and carriage returns creep in on the way through a forum. A last line without
        // its newline may have been cut in mid-number.
        let mut lines = (text.trim_start_matches('\u{feff}').split_inclusive('\n'))
            .filter(|line| line.ends_with('\n') || line.trim() == "end")
            .map(str::trim)
            .filter(|line| !line.is_empty());
        match lines.next().and_then(|line| line.strip_prefix("keelblas-crash ")) {
            Some("1") => {}
            Some(other) => {
                bail!("a report of version {other:.20}, but this keelblas reads version 1")
            }
            None => bail!("not a keelblas crash report"),
        }
        let arch = match lines.next().and_then(|line| line.strip_prefix("arch ")) {
            Some("x86_64") => Arch::X86_64,
            Some("aarch64") => Arch::Aarch64,
            Some(other) => bail!("a report from an unknown architecture, {other:.20}"),
            None => bail!("the report is truncated or damaged just after its first line"),
        };
        let mut report = Self {
            cpu: Cpu::new(arch),
            signal: (0, 0),
            process_and_thread: None,
            address: None,
            sender: None,
            system_call: None,
            stack: None,
            instruction: Vec::new(),
            program: None,
            with_keelblas: false,
            frames: Vec::new(),
            maps: Vec::new(),
            is_complete: false,
            damaged_lines: 0,
        };
        for line in lines {
            report.damaged_lines += usize::from(report.read_line(line).is_none());
        }
        report.frames.truncate(MAX_FRAMES);
        ensure!(
            report.signal.0 != 0,
            "the report is truncated or damaged before it names the signal"
        );
        Ok(report)
    }

    fn read_line(&mut self, line: &str) -> Option<()> {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["signal", signal, code] => self.signal = (signal.parse().ok()?, code.parse().ok()?),
            ["process", process, thread] => {
                self.process_and_thread = Some((number(process)?, number(thread)?));
            }
            ["address", address] => self.address = Some(number(address)?),
            ["sender", sender] => self.sender = Some(number(sender)?),
            ["syscall", call] => self.system_call = Some(call.parse().ok()?),
            ["stack", stack] => self.stack = Some(number(stack)?),
            ["instruction", bytes] => self.instruction = hex(bytes)?,
            ["program", path] => self.program = Some(unescape(path)?),
            ["keelblas", loaded] => self.with_keelblas = number(loaded)? != 0,
            ["frame", pc] => self.frames.push(number(pc)?),
            ["map", start, end, offset, size, id, path] => self.maps.push(Mapping {
                addresses: number(start)?..number(end)?,
                offset: number(offset)?,
                file_size: number(size)?,
                build_id: if id == "-" { Vec::new() } else { hex(id)? },
                path: unescape(path)?,
            }),
            ["end"] => self.is_complete = true,
            _ => read_cpu_line(&mut self.cpu, line)?,
        }
        Some(())
    }
}

/// `None` for a line of a known kind that makes no sense; a kind added later is skipped.
pub fn read_cpu_line(cpu: &mut Cpu, line: &str) -> Option<()> {
    const KNOWN: &str = "cpuid xcr0 hwcap midr signal process address sender syscall stack \
                         instruction program keelblas frame map end";
    let mut words = line.split_whitespace();
    let kind = words.next()?;
    match (kind, words.map(number).collect::<Option<Vec<_>>>().as_deref()) {
        ("cpuid", Some(&[leaf, sub, a, b, c, d])) => {
            _ = cpu.cpuid.insert((leaf, sub), [a, b, c, d])
        }
        ("xcr0", Some(&[xcr0])) => cpu.xcr0 = Some(xcr0),
        ("hwcap", Some(&[first, second])) => cpu.hwcap = Some([first, second]),
        ("midr", Some(&[midr])) => cpu.midr = Some(midr),
        _ if KNOWN.split(' ').any(|known| known == kind) => return None,
        _ => {}
    }
    Some(())
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}

fn hex(text: &str) -> Option<Vec<u8>> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok())
        .collect()
}

fn unescape(text: &str) -> Option<PathBuf> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (escape, rest) = piece.split_at_checked(2)?;
        bytes.extend(hex(escape)?.into_iter().chain(rest.bytes()));
    }
    Some(OsString::from_vec(bytes).into())
}
