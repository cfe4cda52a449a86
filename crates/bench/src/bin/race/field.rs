//! Who races, and under which settings.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use keelblas_bench::{Contender, Error, Race};

#[derive(Args)]
pub struct Field {
    /// The library under test
    library: PathBuf,
    /// The libraries to compare with; crates/bench/peers installs and lists the usual ones
    #[arg(env = "RACE_PEERS", value_delimiter = ':', required = true)]
    peers: Vec<PathBuf>,
    #[arg(short, long, default_value_t = 1)]
    threads: usize,
    /// Hold every library to this instruction set, leaving out the peers that cannot be held
    #[arg(long, env = "RACE_ARCH", ignore_case = true)]
    arch: Option<Arch>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Arch {
    Sse2,
    Avx,
    Avx2,
    Avx512,
}

const ARCH_VARIABLES: [&str; 4] =
    ["KEELBLAS_ARCH", "OPENBLAS_CORETYPE", "BLIS_ARCH_TYPE", "MKL_ENABLE_INSTRUCTIONS"];

impl Arch {
    /// The values of `ARCH_VARIABLES`, as far as there are any.
    fn values(self) -> &'static [&'static str] {
        match self {
            Arch::Sse2 => &["sse2", "Nehalem"],
            Arch::Avx => &["avx", "Sandybridge"],
            Arch::Avx2 => &["avx2", "Haswell", "haswell", "AVX2"],
            // The peers choose it themselves.
            Arch::Avx512 => &["avx512"],
        }
    }
}

impl Field {
    pub fn start(&self) -> Result<Race, Error> {
        let values = self.arch.map_or(&[][..], Arch::values);
        let contender = |path: &PathBuf| {
            let mut contender = Contender::new(path, self.threads);
            for (i, name) in ARCH_VARIABLES.into_iter().enumerate() {
                contender.environment.push((name, values.get(i).map(|value| value.to_string())));
            }
            contender
        };
        let mut peers: Vec<_> = self.peers.iter().map(contender).collect();
        if matches!(self.arch, Some(Arch::Sse2 | Arch::Avx)) {
            peers.retain(|peer| !matches!(&*peer.name, "BLIS" | "MKL"));
        }
        Race::start(contender(&self.library), peers)
    }
}
