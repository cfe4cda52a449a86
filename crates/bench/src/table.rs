//! Outcomes as aligned text for people, and as tab-separated values for crates/bench/report.py.

use std::iter;

use crate::{Case, Outcome};

pub struct Table {
    /// The library under test, then its peers.
    pub names: Vec<String>,
}

impl Table {
    pub fn heading(&self) -> String {
        let names: String = self.names.iter().map(|name| format!(" {name:>10.10}")).collect();
        format!("{:<17} {:>6} {:>7} {:>6}{names}  ratio", "GFLOP/s", "m", "n", "k")
    }

    pub fn row(outcome: &Outcome) -> String {
        let cell = |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:.2}"));
        let speeds: String = speeds(outcome).map(|speed| format!(" {:>10}", cell(speed))).collect();
        let verdict = if outcome.wrong { "  RESULTS DIFFER" } else { "" };
        format!("{}{speeds} {:>6}{verdict}", outcome.case, cell(outcome.ratio()))
    }

    pub fn tsv(&self, outcomes: &[Outcome]) -> String {
        let mut text = format!("routine\toptions\tm\tn\tk\t{}\n", self.names.join("\t"));
        for outcome in outcomes {
            let Case { routine, options, m, n, k } = &outcome.case;
            let cell = |speed: Option<f64>| speed.map_or(String::new(), |s| format!("{s:.5}"));
            let speeds = speeds(outcome).map(cell).collect::<Vec<_>>().join("\t");
            text += &format!("{routine}\t{options}\t{m}\t{n}\t{k}\t{speeds}\n");
        }
        text
    }
}

fn speeds(outcome: &Outcome) -> impl Iterator<Item = Option<f64>> {
    iter::once(Some(outcome.speed)).chain(outcome.peers.iter().copied())
}
