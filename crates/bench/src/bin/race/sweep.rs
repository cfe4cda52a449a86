//! gemm over many sizes with short slices, to find the shapes that no suite has.

use std::{num::NonZeroUsize, time::Duration};

use clap::{Args, ValueEnum};
use keelblas_bench::{Case, Error, Method, Outcome, Pace, Race, Summary, Table};

#[derive(Args)]
pub struct Sweep {
    #[arg(long, default_value = "s,d,c,z", value_delimiter = ',', value_parser = ["s", "d", "c", "z"])]
    types: Vec<String>,
    /// Options of gemm, such as CN or NT0
    #[arg(long, default_value = "NN,NT,TN,TT", value_delimiter = ',')]
    transposes: Vec<String>,
    /// Which dimensions take the swept size; the others are long
    #[arg(long, default_value = "mnk,m,n,k,mn,mk,nk", value_delimiter = ',')]
    shapes: Vec<Shape>,
    #[arg(long, default_value = "1")]
    from: NonZeroUsize,
    #[arg(long, default_value_t = 300)]
    to: usize,
    /// Where the skinny shapes stop
    #[arg(long, default_value_t = 32)]
    skinny_to: usize,
    /// Powers of two are raced whatever the step
    #[arg(long, default_value = "1")]
    step: NonZeroUsize,
    /// The length of two long dimensions; a lone one is eight times as long
    #[arg(long, default_value_t = 400)]
    long: usize,
    /// Milliseconds a turn
    #[arg(long, value_name = "MS", default_value = "0.1", value_parser = crate::milliseconds)]
    slice: Duration,
    /// How many of the worst ratios and of the cliffs to list
    #[arg(long, default_value_t = 20)]
    list: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Shape {
    Mnk,
    M,
    N,
    K,
    Mn,
    Mk,
    Nk,
}

/// A size that keeps less than this share of the speed of the size before it is a cliff.
const CLIFF: f64 = 0.8;

impl Sweep {
    fn series(&self, letter: &str, options: &str, shape: Shape) -> Result<Vec<Case>, Error> {
        let (from, long, lone) = (self.from.get(), self.long, self.long.saturating_mul(8));
        let to = if shape == Shape::Mnk { self.to } else { self.to.min(self.skinny_to) };
        let sizes = (from..=to).filter(|s| (s - from) % self.step == 0 || s.is_power_of_two());
        let case = |s| {
            let (m, n, k) = match shape {
                Shape::Mnk => (s, s, s),
                Shape::M => (s, long, long),
                Shape::N => (long, s, long),
                Shape::K => (long, long, s),
                Shape::Mn => (s, s, lone),
                Shape::Mk => (s, lone, s),
                Shape::Nk => (lone, s, s),
            };
            format!("{letter}gemm {options} {m} {n} {k}").parse()
        };
        sizes.map(case).collect()
    }

    pub fn run(&self, race: &mut Race, rounds: u32) -> Result<Vec<Outcome>, Error> {
        let method = Method::new(rounds, Pace::Busy(self.slice));
        let (mut outcomes, mut successors) = (Vec::new(), Vec::new());
        for letter in &self.types {
            for options in &self.transposes {
                for &shape in &self.shapes {
                    let first = outcomes.len();
                    for case in self.series(letter, options, shape)? {
                        outcomes.push(race.run(&case, method)?);
                    }
                    successors.extend(first + 1..outcomes.len());
                    let shape = format!("{shape:?}").to_lowercase();
                    println!(
                        "{letter}gemm {options} {shape:<3} {}",
                        Summary::of(&outcomes[first..])
                    );
                }
            }
        }

        // The extremes of many short slices are mostly noise, so those listed are raced again.
        let mut suspects = self.worst(&outcomes);
        suspects.extend(self.cliffs(&outcomes, &successors).into_iter().flat_map(|i| [i - 1, i]));
        suspects.sort_unstable();
        suspects.dedup();
        for i in suspects {
            let longer = Method::new(rounds + 2, Pace::Busy(4 * self.slice));
            outcomes[i] = race.run(&outcomes[i].case, longer)?;
        }

        let heading = Table { names: race.names() }.heading();
        println!("\nThe worst ratios\n{heading}");
        self.worst(&outcomes).into_iter().for_each(|i| println!("{}", Table::row(&outcomes[i])));
        println!("\nCliffs, with the share kept of the speed at the size before\n{heading}");
        for i in self.cliffs(&outcomes, &successors) {
            println!("{}  {:.2}", Table::row(&outcomes[i]), share_kept(&outcomes, i));
        }
        Ok(outcomes)
    }

    /// Wrong results come first.
    fn worst(&self, outcomes: &[Outcome]) -> Vec<usize> {
        let score = |o: &Outcome| if o.wrong { Some(0.0) } else { o.ratio() };
        self.lowest(outcomes.iter().enumerate().filter_map(|(i, o)| Some((i, score(o)?))))
    }

    /// `successors` are the outcomes that follow another of their series.
    fn cliffs(&self, outcomes: &[Outcome], successors: &[usize]) -> Vec<usize> {
        let shares = successors.iter().map(|&i| (i, share_kept(outcomes, i)));
        self.lowest(shares.filter(|&(_, share)| share < CLIFF))
    }

    fn lowest(&self, scores: impl Iterator<Item = (usize, f64)>) -> Vec<usize> {
        let mut scores: Vec<_> = scores.collect();
        scores.sort_by(|a, b| a.1.total_cmp(&b.1));
        scores.into_iter().take(self.list).map(|(i, _)| i).collect()
    }
}

fn share_kept(outcomes: &[Outcome], i: usize) -> f64 {
    outcomes[i].speed / outcomes[i - 1].speed
}
