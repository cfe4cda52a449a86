//! Thread limits that the program gives to other libraries, meaning them for its BLAS.
//!
//! threadpoolctl limits the OpenBLAS that we hide, and torch limits OpenMP. Neither has heard of
//! us, so before using threads we ask those libraries what they were told.

use super::loader::{self, Address, Scope};
use super::os;
use super::settings::foreign_thread_count;
use core::ffi::{CStr, c_int, c_void};
use core::mem::transmute;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

/// A function of a library that stays loaded, or nothing.
struct Function(AtomicPtr<c_void>);

impl Function {
    fn set(&self, address: Option<Address>) {
        self.0.store(address.map_or(null_mut(), Address::as_ptr), Relaxed);
    }

    fn get(&self) -> Option<Address> {
        Address::new(self.0.load(Relaxed))
    }
}

/// Calls one of the `int f(void)` functions named in this file.
fn ask(function: Address) -> c_int {
    // SAFETY: they all have this type, and their libraries are pinned.
    unsafe { transmute::<Address, extern "C" fn() -> c_int>(function)() }
}

struct Neighbour {
    get_threads: Function,
    set_threads: Function,
    in_parallel: Function,
    /// What it reports if the program has told it nothing: its variable, or 0 for none.
    from_variable: AtomicUsize,
    processors: AtomicUsize,
}

static NEIGHBOURS: [Neighbour; 16] = [const {
    Neighbour {
        get_threads: Function(AtomicPtr::new(null_mut())),
        set_threads: Function(AtomicPtr::new(null_mut())),
        in_parallel: Function(AtomicPtr::new(null_mut())),
        from_variable: AtomicUsize::new(0),
        processors: AtomicUsize::new(0),
    }
}; 16];
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// The loader's generation at the last search.
static SEARCHED: AtomicU64 = AtomicU64::new(0);
static SEARCHING: AtomicBool = AtomicBool::new(false);
static FORWARDING: AtomicBool = AtomicBool::new(false);

fn add(scope: Scope, [get, set, in_parallel]: [Option<Address>; 3], variables: &[&'static CStr]) {
    let count = COUNT.load(Relaxed);
    let is_new = NEIGHBOURS[..count].iter().all(|known| known.get_threads.get() != get);
    if let Some(next) = NEIGHBOURS.get(count).filter(|_| get.is_some() && is_new) {
        next.get_threads.set(get);
        next.set_threads.set(set);
        next.in_parallel.set(in_parallel);
        next.from_variable
            .store(foreign_thread_count(variables).map_or(0, |(count, _)| count), Relaxed);
        next.processors.store(os::affinity(), Relaxed);
        scope.pin();
        COUNT.store(count + 1, Release);
    }
}

fn add_openblas(scope: Scope) {
    let spelled = |name: &str| {
        let spellings = [("", ""), ("", "64_"), ("scipy_", ""), ("scipy_", "64_")];
        spellings.into_iter().find_map(|(prefix, suffix)| {
            scope.symbol(
                os::Text::<64>::of(format_args!("{prefix}openblas_{name}{suffix}")).as_c_str(),
            )
        })
    };
    // A build without threads always says 1.
    if spelled("get_parallel").is_none_or(|parallel| ask(parallel) != 0) {
        let functions =
            [spelled("get_num_threads"), scope.symbol(c"openblas_set_num_threads"), None];
        let variables = [
            c"OPENBLAS_NUM_THREADS",
            c"OPENBLAS_DEFAULT_NUM_THREADS",
            c"GOTO_NUM_THREADS",
            c"OMP_NUM_THREADS",
        ];
        add(scope, functions, &variables);
    }
}

fn add_openmp(scope: Scope) {
    let functions = [scope.symbol(c"omp_get_max_threads"), None, scope.symbol(c"omp_in_parallel")];
    // torch hands MKL's variable on to OpenMP.
    add(scope, functions, &[c"OMP_NUM_THREADS", c"MKL_NUM_THREADS"]);
}

#[cold]
fn search() {
    let named = |word: &'static [u8]| {
        move |path: &[u8]| {
            let file = path.rsplit(|&c| c == b'/').next().unwrap_or(path);
            file.windows(word.len()).any(|part| part == word)
        }
    };
    loader::libraries(named(b"openblas")).for_each(add_openblas);
    loader::libraries(named(b"libgomp")).for_each(add_openmp);
    // LLVM's and Intel's runtimes abort if two of them wake, so only the one in charge is asked.
    add_openmp(Scope::GLOBAL);
}

fn known() -> &'static [Neighbour] {
    if let Some(generation) = loader::generation()
        && generation != SEARCHED.load(Relaxed)
        && !SEARCHING.swap(true, Acquire)
    {
        search();
        SEARCHED.store(generation, Relaxed);
        SEARCHING.store(false, Release);
    }
    &NEIGHBOURS[..COUNT.load(Acquire)]
}

/// A thread count that the program has asked another library for.
pub struct Request {
    pub threads: usize,
    /// It overrides a variable, so it is no mere default and may raise our count too.
    pub deliberate: bool,
}

impl Neighbour {
    fn request(&self) -> Option<Request> {
        if self.in_parallel.get().is_some_and(|inside| ask(inside) != 0) {
            return Some(Request { threads: 1, deliberate: true });
        }
        let threads = usize::try_from(ask(self.get_threads.get()?)).ok()?;
        let (variable, processors) =
            (self.from_variable.load(Relaxed), self.processors.load(Relaxed));
        let untold =
            if variable == 0 { [processors; 2] } else { [variable, variable.min(processors)] };
        (threads > 0 && !untold.contains(&threads))
            .then_some(Request { threads, deliberate: variable != 0 })
    }
}

/// The lowest such request.
pub fn request() -> Option<Request> {
    known().iter().filter_map(Neighbour::request).min_by_key(|request| request.threads)
}

/// Passes a call of `openblas_set_num_threads` on to the libraries whose own we hide.
pub fn forward_set_threads(count: c_int) {
    // A switcher such as FlexiBLAS would pass it straight back.
    if FORWARDING.swap(true, Acquire) {
        return;
    }
    let next = Scope::NEXT.symbol(c"openblas_set_num_threads");
    let others = known().iter().filter_map(|neighbour| neighbour.set_threads.get());
    for setter in others.filter(|&setter| Some(setter) != next).chain(next) {
        // SAFETY: that is its type, and its library is loaded.
        unsafe { transmute::<Address, extern "C" fn(c_int)>(setter)(count) };
    }
    FORWARDING.store(false, Release);
}

pub fn reset_after_fork() {
    SEARCHING.store(false, Relaxed);
    FORWARDING.store(false, Relaxed);
}
