//! The other libraries that bear on a call: the BLAS that we displace, and the OpenMP runtime.
//!
//! A program gives its thread limits to them, since it has not heard of us. Which of them count
//! depends on who is calling: NumPy, SciPy and torch each bring their own. So we look at what the
//! calling library depends on. That also makes those libraries safe to call, because they were
//! initialised before the caller and cannot be unloaded while it runs.

mod openblas;
mod openmp;
pub mod unrelated;
mod vendor;

pub use openblas::{Controls, OnThreads, OpenBlas};
pub use openmp::{OpenMp, Parallel};
use vendor::VendorCount;

use super::loader::{self, CheckWord, Object, Survey};
use super::seqlock::SeqLock;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The address that a call will return to. It is a float only because it travels in a vector
/// register, which leaves the others to the call's own arguments.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Caller(f64);

impl Caller {
    /// For a question that no library is asking.
    pub const NOBODY: Self = Self(0.0);

    /// An address inside the calling instruction.
    #[inline(always)]
    pub fn address(self) -> usize {
        (self.0.abs().to_bits() as usize).saturating_sub(1)
    }

    /// Marks a call that is already being traced, in the top bit, which no program's address has.
    pub fn traced(self) -> Self {
        Self(self.0.copysign(-1.0))
    }

    #[inline(always)]
    pub fn is_traced(self) -> bool {
        self.0.is_sign_negative()
    }
}

/// A thread count that the program has asked another library for.
pub struct Request {
    pub threads: usize,
    /// It overrides a variable, so it is no mere default and may raise our count too.
    pub deliberate: bool,
}

impl Request {
    pub fn lowest(requests: impl Iterator<Item = Self>) -> Option<Self> {
        requests.min_by_key(|request| request.threads)
    }
}

/// Another library's threads, which spin while they wait for its next call.
#[derive(Clone, Copy)]
pub enum Team {
    OpenMp(Parallel),
    OpenBlas(OnThreads),
}

/// The first BLAS among a caller's dependencies.
#[derive(Clone, Copy, PartialEq)]
pub enum Blas {
    /// The real caller may have jumped here from a tail call, or come through a pointer.
    None,
    Ours,
    /// The caller is itself part of a BLAS.
    Itself,
    Displaced,
}

#[derive(Clone, Copy)]
pub struct Neighbours {
    /// The calling object.
    code: (usize, usize),
    /// For that object, the OpenBLAS and the OpenMP runtime.
    check_words: [CheckWord; 3],
    /// The loader's epoch when they last held. Each takes a system call to check.
    checked_at: Option<u64>,
    /// The loader's epoch, if an MKL or a BLIS may come, go or gain its threads.
    expires_after: Option<u64>,
    pub blas: Blas,
    pub openblas: Option<OpenBlas>,
    vendor: Option<VendorCount>,
    pub openmp: Option<OpenMp>,
}

static KNOWN: [SeqLock<Neighbours>; 64] = [const { SeqLock::new() }; 64];
/// The start of each entry's code, so that a search reads little.
static STARTS: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];
static SURVEYS: AtomicUsize = AtomicUsize::new(0);

pub fn is_blas(object: Object) -> bool {
    const NAMES: [&str; 6] =
        ["dgemm_", "sgemm_", "cblas_dgemm", "dgemm_64_", "scipy_dgemm_", "scipy_dgemm_64_"];
    NAMES.iter().any(|name| object.defines(name))
}

impl Neighbours {
    /// The remembered entry and its place. Its libraries may have been unloaded since.
    #[inline]
    fn remembered(caller: Caller) -> Option<(usize, Self)> {
        let used = 0..SURVEYS.load(Relaxed).min(KNOWN.len());
        let start = |&i: &usize| STARTS[i].load(Relaxed);
        let index = used.filter(|i| start(i) <= caller.address()).max_by_key(start)?;
        KNOWN[index]
            .get()
            .filter(|known| (known.code.0..known.code.1).contains(&caller.address()))
            .map(|known| (index, known))
    }

    /// Whether the caller's BLAS may have a team for us. It is cheaper than `of`, and rarely wrong.
    #[inline]
    pub fn may_have_team(caller: Caller) -> bool {
        Self::remembered(caller).is_none_or(|(_, known)| {
            known.blas == Blas::Itself || known.openmp.is_some_and(|openmp| openmp.serves_blas())
        })
    }

    #[inline]
    pub fn of(caller: Caller) -> Self {
        let now = loader::counted_epoch();
        match Self::remembered(caller) {
            Some((_, known)) if now.is_some() && known.checked_at == now => known,
            Some((index, known)) if known.holds() => {
                if now.is_some() {
                    KNOWN[index].set(Self { checked_at: now, ..known });
                }
                known
            }
            stale => Self::learn(caller, stale.map(|(index, _)| index)),
        }
    }

    fn holds(&self) -> bool {
        self.check_words.iter().all(|check_word| check_word.holds())
            && self.expires_after.is_none_or(|epoch| epoch == loader::epoch())
    }

    #[cold]
    fn learn(caller: Caller, place: Option<usize>) -> Self {
        let epoch = loader::epoch();
        let mut found = loader::survey(|survey| Self::find(survey, epoch, caller.address()));
        found.openblas = found.openblas.map(OpenBlas::with_defaults);
        // Entries that overlap the new one are for libraries that have gone.
        let overlaps =
            |start: &AtomicUsize| (found.code.0..found.code.1).contains(&start.load(Relaxed));
        STARTS
            .iter()
            .filter(|start| overlaps(start))
            .for_each(|start| start.store(usize::MAX, Relaxed));
        let index = place.unwrap_or_else(|| SURVEYS.fetch_add(1, Relaxed) % KNOWN.len());
        KNOWN[index].set(found);
        STARTS[index].store(found.code.0, Relaxed);
        found
    }

    fn find(survey: &Survey, epoch: u64, address: usize) -> Self {
        let (own, scope) = (survey.object_at(address), survey.scope_at(address));
        let blas = scope.objects().find(|&object| is_blas(object));
        let displaced = blas.filter(|blas| !blas.is_ours());
        let openblas = scope.objects().find_map(|object| Some((object, OpenBlas::find(object)?)));
        // Debian's libblas.so.3 is a shell around libopenblas.so.0.
        let threaded = displaced.map(|blas| {
            blas.needs().find(|&inner| Some(inner) == openblas.map(|found| found.0)).unwrap_or(blas)
        });
        // The loader binds OpenMP's names in the program's libraries first.
        let runtime =
            survey.scope_of(survey.objects().next()).and(own).definer("omp_get_max_threads");
        let check_word =
            |object: Option<Object>| object.map_or(CheckWord::default(), Object::check_word);
        // Code in no object, such as a JIT compiler's, is remembered by the page.
        let code = own.map_or(address & !0xfff..(address | 0xfff) + 1, Object::extent);
        Self {
            code: (code.start, code.end),
            check_words: [own, openblas.map(|found| found.0), runtime].map(check_word),
            checked_at: None,
            expires_after: scope
                .objects()
                .any(|object| vendor::may_have_count(object))
                .then_some(epoch),
            blas: match displaced {
                Some(_) if displaced == own => Blas::Itself,
                Some(_) => Blas::Displaced,
                // We are our own caller when a library that we call jumps to one of our names.
                None if blas.is_some() && (blas != own || own == survey.objects().next()) => {
                    Blas::Ours
                }
                None => Blas::None,
            },
            openblas: openblas.map(|found| found.1),
            vendor: scope.objects().find_map(|object| VendorCount::find(survey, object)),
            openmp: runtime.and_then(|runtime| OpenMp::find(runtime, threaded)),
        }
    }

    /// The threads that our tasks should run on now, and their number.
    pub fn team(&self) -> Option<(Team, usize)> {
        if let Some((parallel, size)) = self.openmp.and_then(OpenMp::team) {
            return Some((Team::OpenMp(parallel), size));
        }
        let (on_threads, size) = self.openblas.filter(|_| self.blas == Blas::Itself)?.team()?;
        Some((Team::OpenBlas(on_threads), size))
    }

    /// The lowest thread count that the program has asked any of them for. `ours` is our own count.
    pub fn request(&self, ours: usize) -> Option<Request> {
        let unrelated = (self.blas == Blas::None).then(|| unrelated::request(ours)).flatten();
        let requests = [
            self.openblas.and_then(OpenBlas::request),
            self.vendor.and_then(VendorCount::request),
            self.openmp.and_then(OpenMp::request),
            unrelated,
        ];
        Request::lowest(requests.into_iter().flatten())
    }
}
