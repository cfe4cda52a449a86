//! `keelblas explain`: a crash report in plain words.

mod diagnosis;
mod newest;
mod reach;
mod remedies;
mod stack;
mod text;
mod verdict;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::cpu::{Feature, numpy};
use crate::instruction::{self, Instruction};
use crate::note;
use crate::report::{HOW_TO_RECORD, MESSAGE_ALONE, Report, is_crash_message};
use diagnosis::Cause;
use reach::Reach;
use stack::Frame;

#[derive(clap::Args)]
pub struct Options {
    /// A file that holds crash reports, a directory for its newest, or - for standard input
    /// [default: the newest report]
    #[arg(value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Look here first for the report's libraries, by full path and then by name
    #[arg(long, value_name = "DIRECTORY")]
    root: Option<PathBuf>,
}

pub fn command(Options { reports: paths, root }: &Options) -> Result<ExitCode> {
    let words: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let is_message = !paths.iter().any(|path| path.exists()) && is_crash_message(&words.join(" "));
    ensure!(!is_message, "{MESSAGE_ALONE}. {HOW_TO_RECORD}");
    let mut found = Vec::new();
    if paths.is_empty() {
        found = read_newest(&newest::usual_directory())?;
    }
    for path in paths {
        let is_directory = path != Path::new("-") && path.is_dir();
        let reports = if is_directory { read_newest(path) } else { read(path) };
        found.extend(reports.unwrap_or_else(|error| vec![Err(error)]));
    }
    let needs_titles = found.len() > 1 || paths.iter().all(|path| path.is_dir());
    let (mut status, mut gap) = (ExitCode::SUCCESS, "");
    for entry in found {
        match entry {
            Ok(Found { title, report }) => {
                let title =
                    if needs_titles { text::line("Report:", &title) } else { String::new() };
                let text = format!("{gap}{title}{}", explanation(&report, root.as_deref()));
                io::stdout().write_all(text.as_bytes()).context("cannot write the explanation")?;
                gap = "\n";
            }
            Err(error) => {
                note(format_args!("{error:#}"));
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

/// Explains a file that the recorder wrote.
pub fn explain(path: &Path, root: Option<&Path>) -> Result<String> {
    read(path)?.into_iter().map(|found| Ok(explanation(&found?.report, root))).collect()
}

struct Found {
    /// Says which report it is.
    title: String,
    report: Report,
}

fn read(path: &Path) -> Result<Vec<Result<Found>>> {
    let (name, reports) = if path == Path::new("-") {
        ("standard input".into(), Report::read_all(io::stdin()))
    } else {
        let file = File::open(path).map_err(anyhow::Error::from);
        (path.display().to_string(), file.and_then(Report::read_all))
    };
    let reports = reports.with_context(|| name.clone())?;
    let count = reports.len();
    let titled = reports.into_iter().zip(1..).map(|(report, number)| {
        let title = if count > 1 { format!("{name}, {number} of {count}") } else { name.clone() };
        Ok(Found { report: report.with_context(|| title.clone())?, title })
    });
    Ok(titled.collect())
}

fn read_newest(directory: &Path) -> Result<Vec<Result<Found>>> {
    let (path, age) = newest::find(directory)?;
    let mut found = read(&path)?;
    for Found { title, .. } in found.iter_mut().flatten() {
        *title += &format!(", the newest, written {age}");
    }
    Ok(found)
}

/// What was worked out from a report.
struct Crash<'a> {
    report: &'a Report,
    instruction: Option<&'a Instruction>,
    cause: Cause,
    /// From the culprit outwards.
    frames: &'a [Frame],
    /// What to call the culprit's library.
    library: &'a str,
    reach: Reach<'a>,
}

impl Crash<'_> {
    /// The features for want of which it died.
    fn lacking(&self) -> Vec<Feature> {
        let cpu = &self.report.cpu;
        let instruction = self.instruction.filter(|_| self.cause == Cause::MissingFeature);
        instruction.iter().flat_map(|it| it.features()).filter(|&need| cpu.lacks(need)).collect()
    }

    fn numpy(&self) -> Option<&Frame> {
        self.frames.iter().find(|frame| numpy::is_core(&frame.library))
    }

    /// The features without which NumPy would refuse to start, were it to get past this crash.
    fn unmet_by_numpy(&self) -> Vec<Feature> {
        match self.numpy() {
            Some(Frame { contents: Some(contents), .. }) => contents.unmet_by_numpy.clone(),
            // A NumPy that called other code has passed its own test.
            Some(frame) if frame.library == self.library => {
                numpy::unmet_by_wheels(&self.report.cpu)
            }
            _ => Vec::new(),
        }
    }
}

fn explanation(report: &Report, root: Option<&Path>) -> String {
    let (all, troubles) = stack::resolve(report, root);
    let instruction = instruction::decode(report.cpu.arch, &report.instruction);
    let instruction = instruction.as_ref();
    let cause = diagnosis::cause(report, instruction);
    let frames = &all[diagnosis::culprit(&all, cause)..];
    let library = frames.first().map(|frame| frame.library.as_str());
    let library = library.filter(|name| !name.is_empty()).unwrap_or("the code at fault");
    let reach = reach::reach(report, frames);
    let crash = Crash { report, instruction, cause, frames, library, reach };
    let notes: String = troubles.iter().map(|trouble| text::line("Note:", trouble)).collect();
    text::explanation(&crash, &all) + &notes
}

/// The name of a signal that the recorder reports. Both architectures number them alike.
pub fn signal_name(signal: i32) -> Option<&'static str> {
    Some(match signal {
        libc::SIGILL => "SIGILL (illegal instruction)",
        libc::SIGSEGV => "SIGSEGV (segmentation fault)",
        libc::SIGBUS => "SIGBUS (bus error)",
        libc::SIGFPE => "SIGFPE (arithmetic fault)",
        libc::SIGABRT => "SIGABRT (abort)",
        libc::SIGTRAP => "SIGTRAP (trap or breakpoint)",
        libc::SIGSYS => "SIGSYS (forbidden system call)",
        _ => return None,
    })
}
