//! `keelblas doctor`: this machine, the library on it, and a program's prospects.

mod library;
mod locate;
mod survey;

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::cpu::Cpu;
use crate::files;
use library::Status;
use survey::Survey;

/// What was found in a target's files.
struct Findings {
    surveys: Vec<(PathBuf, Survey)>,
    notes: Vec<String>,
}

#[derive(clap::Args)]
pub struct Options {
    /// A Python interpreter, program, shared library or directory of libraries
    #[arg(value_name = "PYTHON | FILE")]
    target: Option<PathBuf>,
    /// Print JSON, for a bug report
    #[arg(long)]
    json: bool,
}

pub fn doctor(options: &Options) -> Result<ExitCode> {
    let (target, cpu) = (options.target.as_deref(), Cpu::host());
    let findings =
        target.map(|t| examine(t, &cpu).with_context(|| t.display().to_string())).transpose()?;
    let status = library::status();
    if options.json {
        println!("{:#}", to_json(&cpu, &status, findings.as_ref()));
    } else {
        print_machine(&cpu, &status);
        findings.iter().for_each(print_findings);
    }
    let is_well = status.is_ok_and(|status| status.self_test.is_ok());
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn examine(target: &Path, cpu: &Cpu) -> Result<Findings> {
    let found = locate::locate(target)?;
    let notes = found.missing.iter().map(|name| format!("{name} is needed but was not found"));
    let mut findings = Findings { surveys: Vec::new(), notes: notes.collect() };
    let (total, shows_progress) = (found.files.len(), std::io::stderr().is_terminal());
    for (index, path) in found.files.into_iter().enumerate() {
        if shows_progress {
            eprint!("reading file {} of {total}\r", index + 1);
        }
        match survey::survey(&path, cpu) {
            Ok(survey) => findings.surveys.push((path, survey)),
            Err(error) => findings.notes.push(format!("{}: {error}", path.display())),
        }
    }
    if shows_progress {
        eprint!("{:40}\r", "");
    }
    Ok(findings)
}

fn say(line: String) {
    println!("{}", files::printable(&line));
}

fn print_machine(cpu: &Cpu, status: &Result<Status>) {
    let setting = if cpu.is_virtual() { ", in a virtual machine or emulator" } else { "" };
    say(format!("CPU:        {} ({}{setting})", cpu.name(), cpu.arch));
    say(format!("Features:   {}", cpu.features().collect::<Vec<_>>().join(", ")));
    let status = match status {
        Ok(status) => status,
        Err(error) => return say(format!("Library:    {error:#}")),
    };
    say(format!("Library:    keelblas {} at {}", status.version, status.path.display()));
    say(format!("Kernels:    {} ({})", status.kernels, status.kernels_reason));
    say(format!("Threads:    {} ({})", status.threads, status.threads_reason));
    say(format!("Self-test:  {}", self_test(status)));
}

fn self_test(status: &Status) -> String {
    status.self_test.as_ref().map_or_else(|error| format!("FAILED: {error}"), |()| "passed".into())
}

fn print_findings(Findings { surveys, notes }: &Findings) {
    let section = |title: &str, details: &dyn Fn(&Survey) -> Vec<String>| {
        let mut rows =
            surveys.iter().map(|(path, survey)| (path, details(survey))).collect::<Vec<_>>();
        rows.retain(|(_, lines)| !lines.is_empty());
        println!("\n{title}:{}", if rows.is_empty() { " none" } else { "" });
        for (path, lines) in rows {
            say(format!("  {}", path.display()));
            lines.iter().for_each(|line| say(format!("    {line}")));
        }
    };
    say(format!("Files read: {}", surveys.len()));
    section("BLAS bundled or linked", &|survey| {
        survey.blas.iter().map(|&name| name.into()).collect()
    });
    section("BLAS calls", &|survey| {
        let kinds = [
            ("caught by a preload", &survey.caught),
            ("not caught, under names that keelblas lacks", &survey.missed),
            ("not caught when it calls them itself", &survey.bound),
        ];
        let kinds = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        kinds.map(|(kind, names)| format!("{kind}: {}", sample(names))).collect()
    });
    section(
        "Instructions that this CPU lacks (a risk, not a verdict: they may be guarded)",
        &|survey| {
            let risks: Vec<_> =
                survey.risks.iter().map(|(name, n)| format!("{n} of {name}")).collect();
            if risks.is_empty() { vec![] } else { vec![risks.join(", ")] }
        },
    );
    for (path, survey) in surveys {
        survey.obstacle.iter().for_each(|why| say(format!("Note: {} is {why}", path.display())));
    }
    notes.iter().for_each(|note| say(format!("Note: {note}")));
}

/// A few of the names, products first since they matter most.
fn sample(names: &BTreeSet<String>) -> String {
    const SHOWN: usize = 6;
    let mut first: Vec<_> = names.iter().map(String::as_str).collect();
    first.sort_by_key(|name| !name.contains("gemm"));
    first.truncate(SHOWN);
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more (--json lists all)", first.join(", ")),
    }
}

fn to_json(cpu: &Cpu, status: &Result<Status>, findings: Option<&Findings>) -> Value {
    let library = match status {
        Ok(status) => json!({
            "path": status.path.to_string_lossy(),
            "version": status.version,
            "kernels": status.kernels,
            "kernels_reason": status.kernels_reason,
            "threads": status.threads,
            "threads_reason": status.threads_reason,
            "self_test": self_test(status),
        }),
        Err(error) => json!({ "error": format!("{error:#}") }),
    };
    let file = |(path, survey): &(PathBuf, Survey)| {
        json!({
            "path": path.to_string_lossy(),
            "blas": survey.blas,
            "caught": survey.caught,
            "missed": survey.missed,
            "bound": survey.bound,
            "risks": survey.risks,
            "obstacle": survey.obstacle,
        })
    };
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "cpu": {
            "arch": cpu.arch.to_string(),
            "name": cpu.name(),
            "virtual": cpu.is_virtual(),
            "features": cpu.features().collect::<Vec<_>>(),
        },
        "library": library,
        "target": findings.map(|Findings { surveys, notes }| {
            json!({ "files": surveys.iter().map(file).collect::<Vec<_>>(), "notes": notes })
        }),
    })
}
