//! The libraries take turns on a case; the outcome is each one's best round.

use std::{
    fmt,
    time::{Duration, Instant},
};

use crate::{Case, Contender, Error, Pace, runner::Runner, signature::Signature};

#[derive(Clone, Copy)]
pub struct Method {
    pub rounds: u32,
    pub pace: Pace,
    /// No further round starts once a case has taken this long.
    pub patience: Duration,
}

/// The library under test, then its peers.
pub struct Race {
    contenders: Vec<Contender>,
    runners: Vec<Runner>,
}

#[derive(Clone)]
pub struct Outcome {
    pub case: Case,
    /// The GFLOP/s of the library under test.
    pub speed: f64,
    /// Those of its peers, with `None` for one that lacks the routine or crashed in it.
    pub peers: Vec<Option<f64>>,
    /// Peers ran the case, and none shares the result.
    pub wrong: bool,
}

/// The ratios of the cases that some peer ran.
pub struct Summary {
    pub cases: usize,
    pub mean: f64,
    pub worst: f64,
    pub wrong: usize,
}

impl Method {
    pub const fn new(rounds: u32, pace: Pace) -> Method {
        Method { rounds, pace, patience: Duration::MAX }
    }
}

impl Race {
    /// Forks a process for each contender, so call it before starting any thread.
    pub fn start(library: Contender, peers: Vec<Contender>) -> Result<Race, Error> {
        let contenders = [vec![library], peers].concat();
        let runners = contenders.iter().map(Runner::start).collect::<Result<_, _>>()?;
        Ok(Race { contenders, runners })
    }

    pub fn names(&self) -> Vec<String> {
        self.contenders.iter().map(|contender| contender.name.clone()).collect()
    }

    pub fn run(&mut self, case: &Case, method: Method) -> Result<Outcome, Error> {
        let (start, scalar) = (Instant::now(), Signature::of(case)?.scalar);
        let digests: Vec<_> = self.runners.iter_mut().map(|runner| runner.begin(case)).collect();
        let mut best: Vec<_> = digests.iter().map(|digest| digest.map(|_| 0.0_f64)).collect();
        for _ in 0..method.rounds {
            for (runner, best) in self.runners.iter_mut().zip(&mut best) {
                *best = best.and_then(|best| Some(best.max(runner.time(method.pace)?)));
            }
            if start.elapsed() > method.patience {
                break;
            }
        }
        let (Some(ours), Some(speed)) = (digests[0], best[0]) else {
            let path = self.contenders[0].path.display();
            return Err(format!("{path} lacks {} or crashed in it", case.routine).into());
        };
        for i in (1..best.len()).filter(|&i| best[i].is_none()) {
            self.runners[i] = Runner::start(&self.contenders[i])?;
        }
        let theirs: Vec<_> = digests[1..].iter().flatten().collect();
        let wrong = !theirs.is_empty() && !theirs.iter().any(|&&d| ours.agrees_with(d, scalar));
        Ok(Outcome { case: case.clone(), speed, peers: best.split_off(1), wrong })
    }
}

impl Outcome {
    /// The speed over that of the fastest peer, if any ran the case.
    pub fn ratio(&self) -> Option<f64> {
        Some(self.speed / self.peers.iter().flatten().copied().reduce(f64::max)?)
    }
}

impl Summary {
    pub fn of(outcomes: &[Outcome]) -> Summary {
        let ratios: Vec<_> = outcomes.iter().filter_map(Outcome::ratio).collect();
        Summary {
            cases: ratios.len(),
            mean: (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp(),
            worst: ratios.iter().copied().fold(f64::NAN, f64::min),
            wrong: outcomes.iter().filter(|outcome| outcome.wrong).count(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Summary { cases, mean, worst, wrong } = *self;
        if cases == 0 {
            return write!(f, "no case was compared");
        }
        write!(f, "{cases} cases: geometric mean {mean:.2}, worst {worst:.2}")?;
        if wrong > 0 { write!(f, "; RESULTS DIFFER in {wrong}") } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_taken_to_the_fastest_peer_that_ran() {
        let outcome = |speed, peers: [Option<f64>; 2]| Outcome {
            case: "ddot - 0 1 0".parse().unwrap(),
            speed,
            peers: peers.to_vec(),
            wrong: false,
        };
        let summary = Summary::of(&[
            outcome(1.0, [Some(1.0), Some(2.0)]),
            outcome(8.0, [None, Some(1.0)]),
            outcome(9.0, [None, None]),
        ]);
        assert_eq!(summary.to_string(), "2 cases: geometric mean 2.00, worst 0.50");
    }
}
