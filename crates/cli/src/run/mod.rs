//! `keelblas run`: a program under the preload, explained if it crashes.

mod child;
mod killed;
mod rescued;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;

use crate::cpu::Cpu;
use crate::launch::Launch;
use crate::reports::Reports;
use crate::scratch::Scratch;
use crate::stats::Counts;
use crate::{note, obstacles, preload, signals};
use killed::Kills;
use rescued::Rescued;

#[derive(clap::Args)]
pub struct Options {
    /// Only watch: leave the program its own BLAS, and emulate nothing
    #[arg(long)]
    no_blas: bool,
    /// Do not emulate the instructions that this CPU lacks
    #[arg(long)]
    no_rescue: bool,
    /// Run the whole program under qemu-user: slow, but it has SVE and reaches a static program
    #[arg(long)]
    emulate: bool,
    /// End with the calls and time per routine, the costliest shapes and BLAS's share of the run
    #[arg(long, conflicts_with = "no_blas")]
    stats: bool,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (words, blas, mut scratch) = (&options.command, !options.no_blas, Scratch::default());
    let rescue = blas && !options.no_rescue && preload::needs_rescue(&Cpu::host());
    let launch = Launch { blas, rescue, emulate: options.emulate };
    let mut command = match launch.command(words, &mut scratch)? {
        Ok(command) => command,
        Err(error) => return Ok(obstacles::cannot_run("run", words, &error)),
    };
    let reports = Reports::arrange(&mut command)?;
    let rescued = rescue.then(|| Rescued::arrange(&mut command)).flatten();
    let counts =
        options.stats.then(|| Counts::arrange(&mut command, scratch.path()?)).transpose()?;
    obstacles::warn(words);

    let (kills, began) = (Kills::now(), Instant::now());
    let status = match child::supervise(command) {
        Ok(status) => status,
        Err(error) => return Ok(obstacles::cannot_run("run", words, &error)),
    };
    let elapsed = began.elapsed();
    rescued.as_ref().and_then(Rescued::summarise);
    reports.explain(status);
    kills.explain(status);
    match counts.map(|counts| counts.read()) {
        Some(Ok(totals)) => _ = io::stderr().write_all(totals.table(elapsed).as_bytes()),
        Some(Err(error)) => note(format_args!("cannot read the counts: {error}")),
        None => {}
    }
    drop(scratch);
    Ok(signals::end_like(status))
}
