//! Reads a crash report, in the format that docs/diagnosis.md describes.

mod pasted;

use std::ffi::OsString;
use std::io::Read;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::cpu::{Arch, Cpu};
use pasted::Excerpt;

/// Far above what the recorder writes; they bound the work that a damaged file can cause.
const MAX_MEBIBYTES: u64 = 16;
const MAX_REPORTS: usize = 100;
const MAX_FRAMES: usize = 256;
/// No one wraps lines that are shorter.
const NARROWEST_WRAP: usize = 30;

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
    /// Whether any of those is a `map` line.
    pub has_damaged_map: bool,
    /// Whether someone put an ellipsis in place of some lines.
    pub is_abridged: bool,
}

impl Report {
    /// Every report in a text, in order. One that cannot be read does not spoil the rest.
    pub fn read_all(source: impl Read) -> Result<Vec<Result<Self>>> {
        let (mut bytes, limit) = (Vec::new(), MAX_MEBIBYTES << 20);
        source.take(limit + 1).read_to_end(&mut bytes)?;
        ensure!(!bytes.is_empty(), "the file is empty");
        ensure!(!bytes.starts_with(b"\x7fELF"), "an ELF file or core dump, not a crash report");
        ensure!(
            bytes.len() as u64 <= limit,
            "over {MAX_MEBIBYTES} MiB; cut out the report, from `keelblas-crash 1` to `end`"
        );
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let excerpts = pasted::excerpts(&text);
        if excerpts.is_empty() {
            ensure!(
                !pasted::has_joined_report(&text),
                "the report has lost its line breaks; paste it as a block of code, or attach it"
            );
            bail!("not a keelblas crash report: no line ends with `keelblas-crash 1`");
        }
        ensure!(excerpts.len() <= MAX_REPORTS, "over {MAX_REPORTS} reports; split the file");
        Ok(excerpts.iter().map(Self::parse).collect())
    }

    /// Whether the program counter had already moved past the instruction that raised the signal.
    pub fn is_past_instruction(&self) -> bool {
        match self.signal {
            (libc::SIGSYS, 1..) => true,
            (libc::SIGTRAP, 1..) => self.cpu.arch == Arch::X86_64,
            _ => false,
        }
    }

    pub fn is_on_worker(&self) -> bool {
        self.process_and_thread.is_some_and(|(process, thread)| process != thread)
    }

    /// Whether `frame` lines were lost: the recorder lists only the mappings that hold a frame.
    pub fn lacks_frames(&self) -> bool {
        let is_used = |map: &Mapping| self.frames.iter().any(|pc| map.addresses.contains(pc));
        self.frames.is_empty() || !self.maps.iter().all(is_used)
    }

    fn parse(Excerpt { version, lines }: &Excerpt) -> Result<Self> {
        ensure!(
            *version == "1",
            "a report of version {version:.20}, but this keelblas reads version 1"
        );
        let arch = match lines.first().and_then(|line| line.strip_prefix("arch")).map(str::trim) {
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
            has_damaged_map: false,
            is_abridged: lines.contains(&"..."),
        };
        let mut has_damaged_cpuid = false;
        for (index, line) in lines.iter().enumerate().skip(1) {
            if is_wrapped(line, lines.get(index + 1)) || report.read_line(line).is_none() {
                report.damaged_lines += 1;
                report.has_damaged_map |= line.starts_with("map");
                has_damaged_cpuid |= line.starts_with("cpuid");
            }
        }
        // Otherwise a lost leaf would pass for one that the CPU lacks.
        report.cpu.xcr0.take_if(|_| has_damaged_cpuid);
        ensure!(report.frames.len() <= MAX_FRAMES, "a report with over {MAX_FRAMES} frames");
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

/// A line that was broken inside its last field still parses, wrongly. What gives it away is the
/// lone word after it, for no record but `end` is a single word.
fn is_wrapped(line: &str, next: Option<&&str>) -> bool {
    let is_rest =
        |next: &&str| !["end", "..."].contains(next) && !next.contains(char::is_whitespace);
    line.len() >= NARROWEST_WRAP && is_known(line) && next.is_some_and(is_rest)
}

fn is_known(line: &str) -> bool {
    const KNOWN: &str = "cpuid xcr0 hwcap midr signal process address sender syscall stack \
                         instruction program keelblas frame map end";
    KNOWN.split(' ').any(|kind| line.split_whitespace().next() == Some(kind))
}

/// `None` for a line of a known kind that makes no sense; a kind added later is skipped.
pub fn read_cpu_line(cpu: &mut Cpu, line: &str) -> Option<()> {
    let mut words = line.split_whitespace();
    let kind = words.next()?;
    match (kind, words.map(number).collect::<Option<Vec<_>>>().as_deref()) {
        ("cpuid", Some(&[leaf, sub, a, b, c, d])) => {
            _ = cpu.cpuid.insert((leaf, sub), [a, b, c, d])
        }
        ("xcr0", Some(&[xcr0])) => cpu.xcr0 = Some(xcr0),
        ("hwcap", Some(&[first, second])) => cpu.hwcap = Some([first, second]),
        ("midr", Some(&[midr])) => cpu.midr = Some(midr),
        _ if is_known(line) => return None,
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
