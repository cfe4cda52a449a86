//! Draws one conclusion from the findings: the gravest that applies, and what to do about it.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use anyhow::Result;

use super::Findings;
use super::library::Status;
use super::survey::Survey;
use crate::blas::kept::IF_F2C;
use crate::blas::{OPENBLAS, openblas};
use crate::cpu::{Cpu, Feature, emulation, numpy, refusal};
use crate::{files, julia};

pub struct Verdict {
    pub finding: String,
    pub next_step: String,
}

const RUN: &str = "Start the program as: keelblas run -- PROGRAM ARGS";
const COMPARE: &str =
    "See what it gains with `keelblas compare -- PROGRAM ARGS`, and then use `keelblas run`.";
const NOTHING: &str = "None. If it does crash, `keelblas run -- PROGRAM ARGS` explains why.";

fn verdict(finding: impl Into<String>, next_step: impl Into<String>) -> Verdict {
    Verdict { finding: finding.into(), next_step: next_step.into() }
}

pub fn judge(cpu: &Cpu, status: &Result<Status>, findings: Option<&Findings>) -> Verdict {
    installation(status)
        .or_else(|| refusing(cpu, findings?))
        .or_else(|| core_type(cpu).filter(|_| findings.is_none_or(has_openblas)))
        .unwrap_or_else(|| findings.map_or_else(|| machine(cpu), |findings| target(cpu, findings)))
}

fn installation(status: &Result<Status>) -> Option<Verdict> {
    match status {
        Err(_) => Some(verdict(
            "keelblas cannot be used: its library is missing or does not load.",
            "Install keelblas again. The Library line says what is wrong.",
        )),
        Ok(Status { self_test: Err(_), .. }) => Some(verdict(
            "keelblas computes wrongly on this machine. Do not use it.",
            "Report a bug in keelblas, with the output of `keelblas doctor --json`.",
        )),
        Ok(_) => None,
    }
}

fn refusing(cpu: &Cpu, findings: &Findings) -> Option<Verdict> {
    let all = findings.surveys.iter().filter(|(_, survey)| !survey.unmet.is_empty());
    let is_numpy = |path: &Path| numpy::is_core(&files::name(path));
    let (path, Survey { unmet, .. }) =
        all.min_by_key(|(path, survey)| (refusal::can_be_told(&survey.unmet), !is_numpy(path)))?;
    let (name, remedy) = match is_numpy(path) {
        true => ("This NumPy".into(), numpy::remedy(cpu)),
        false => (files::name(path), "Install a build of it for this CPU."),
    };
    let names = refusal::names(unmet);
    Some(match refusal::can_be_told(unmet) {
        true => verdict(
            format!("{name} insists on {names}, which this CPU lacks and `keelblas run` supplies."),
            format!("{RUN}   (or, for full speed: {remedy})"),
        ),
        false => verdict(
            format!("{name} will not start, even under `keelblas run`: it insists on {names}."),
            remedy,
        ),
    })
}

fn has_openblas(findings: &Findings) -> bool {
    findings.surveys.iter().any(|(_, survey)| survey.blas == Some(OPENBLAS))
}

fn core_type(cpu: &Cpu) -> Option<Verdict> {
    let core = env::var("OPENBLAS_CORETYPE").ok()?;
    let name = openblas::need_of_core(&core).filter(|&need| cpu.lacks(need))?.name();
    Some(verdict(
        format!("OPENBLAS_CORETYPE={core} may crash OpenBLAS: this CPU lacks {name}."),
        "Unset OPENBLAS_CORETYPE.",
    ))
}

fn machine(cpu: &Cpu) -> Verdict {
    let supplied: Vec<_> = cpu.lacking().filter(|f| f.is_emulated()).map(|f| f.name()).collect();
    let mut finding = String::from("keelblas works on this machine.");
    if !supplied.is_empty() {
        let names = supplied.join(", ");
        finding += &format!(" The CPU lacks {names}, which `keelblas run` emulates.");
    }
    verdict(finding, format!("{RUN}   (`keelblas doctor PROGRAM` checks it first)"))
}

/// The features of a file's risks that deserve a mention.
pub fn concerns(cpu: &Cpu, survey: &Survey) -> Vec<Feature> {
    // Builds take these for granted, even those that test the CPU for newer ones.
    const ASSUMED: &[&str] = &["SSE3", "SSSE3", "SSE4.", "POPCNT", "LSE", "RCpc"];
    let is_assumed =
        |feature: &Feature| ASSUMED.iter().any(|name| feature.name().starts_with(name));
    let used = cpu.lacking().filter(|feature| survey.risks.contains_key(feature.name()));
    used.filter(|f| !survey.is_c_library && (!survey.chooses_code || is_assumed(f))).collect()
}

/// The files that have a concern of some kind, in words, and those concerns.
fn users(
    cpu: &Cpu,
    findings: &Findings,
    wanted: impl Fn(Feature) -> bool,
) -> Option<(String, Vec<Feature>)> {
    let (mut files, mut names) = (Vec::new(), BTreeSet::new());
    for (path, survey) in &findings.surveys {
        let used: Vec<_> = concerns(cpu, survey).into_iter().filter(|&f| wanted(f)).collect();
        let count: u64 = used.iter().map(|feature| survey.risks[feature.name()]).sum();
        files.extend((count > 0).then_some((count, path)));
        names.extend(used.iter().map(|feature| feature.name()));
    }
    let first = files::name(files.iter().max()?.1);
    let subject = match files.len() {
        1 => format!("{first} uses"),
        count => format!("{count} files, above all {first}, use"),
    };
    let features: Vec<_> = cpu.lacking().filter(|feature| names.contains(feature.name())).collect();
    let names: Vec<_> = features.iter().map(|feature| feature.name()).collect();
    Some((format!("{subject} {}, which this CPU lacks", names.join(", ")), features))
}

fn target(cpu: &Cpu, findings: &Findings) -> Verdict {
    let surveys = || findings.surveys.iter().map(|(_, survey)| survey);
    if findings.surveys.is_empty() && findings.has_keelblas {
        return verdict(
            "That is keelblas's own library.",
            "Name the program that is to use it, or its Python interpreter.",
        );
    }
    if findings.surveys.is_empty() {
        return verdict(
            "Cannot tell: no program or library could be read there.",
            "Name the program, its Python interpreter, or the directory of its libraries.",
        );
    }
    if surveys().all(|survey| survey.arch != cpu.arch) {
        return verdict(
            "Cannot tell: it is built for another architecture.",
            "Run `keelblas doctor` on the machine that it is meant for.",
        );
    }
    if surveys().all(|survey| survey.obstacle.is_some()) {
        return verdict(
            "It is statically linked, so no preload can reach it.",
            "Use a dynamically linked build, or link it with libkeelblas.",
        );
    }
    if let Some((uses, features)) = users(cpu, findings, |feature| !feature.is_emulated()) {
        let last = emulation::last_remedy(&features).unwrap_or_else(|why| why);
        return verdict(
            format!("It may die of an illegal instruction: {uses}, with no test of the CPU seen."),
            format!(
                "Try it as `keelblas run -- PROGRAM ARGS`, which explains any crash. If it dies \
                 there, install a build for this CPU. {last}"
            ),
        );
    }
    if let Some((uses, _)) = users(cpu, findings, Feature::is_emulated) {
        return verdict(
            format!("{uses}. If it dies of that, `keelblas run` cures it by emulation."),
            RUN,
        );
    }
    let safe = if findings.notes.is_empty() {
        "No sign that it will crash on this CPU."
    } else {
        "No sign that it will crash on this CPU, in the files that could be read."
    };
    if findings.surveys.iter().any(|(path, _)| files::name(path).starts_with(julia::TRAMPOLINE)) {
        let finding = format!("{safe} No preload reaches Julia's BLAS, but `keelblas run` does.");
        return verdict(finding, "Start the program as: keelblas run -- julia ARGS");
    }
    if findings.has_keelblas {
        return verdict(format!("{safe} It is linked with keelblas already."), NOTHING);
    }
    let (calls, next_step) = calls(findings);
    verdict(format!("{safe} {calls}"), next_step)
}

/// Which of the target's calls keelblas would take, and the step that follows from that.
fn calls(Findings { surveys, .. }: &Findings) -> (String, &'static str) {
    let any = |has: fn(&Survey) -> bool| surveys.iter().any(|(_, survey)| has(survey));
    let takes = any(|survey| !survey.caught.is_empty());
    let leaves =
        any(|survey| !survey.missed.is_empty() || survey.kept.values().any(|&why| why != IF_F2C));
    // Its names show what the loader looks up, but not which calls the program makes through them.
    let linked_in = surveys.iter().find(|(_, survey)| survey.is_linked_in).map(|(path, survey)| {
        let (file, blas) = (files::name(path), survey.blas.unwrap_or_default());
        format!(
            "{file} has {blas} linked into it, and keelblas cannot take the calls that stay there."
        )
    });
    match (takes, linked_in) {
        (true, Some(linked_in)) => {
            (linked_in, "See which calls it does take: keelblas run --stats -- PROGRAM ARGS")
        }
        (true, None) if leaves => ("keelblas takes some of its BLAS calls.".into(), COMPARE),
        (true, None) => ("It makes BLAS calls that keelblas takes.".into(), COMPARE),
        (false, linked_in) => {
            let none = "It makes no BLAS call that keelblas would take.".to_owned();
            (linked_in.map_or(none.clone(), |why| format!("{none} {why}")), NOTHING)
        }
    }
}
