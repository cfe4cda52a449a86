//! The OpenMP runtime among the caller's dependencies. torch gives its limits to that.
//!
//! GNU's runtime starts at load, and can be asked anything. LLVM's and Intel's start at the first
//! question, which takes the loader's lock and may pin the thread, so they are left asleep.

use super::Request;
use crate::host::affinity::{self, Mask};
use crate::host::fork;
use crate::host::loader::Object;
use crate::host::settings::foreign_thread_count;
use core::ffi::{c_int, c_uint, c_void};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

type Count = extern "C" fn() -> c_int;

/// What it takes to run on the runtime's threads.
#[derive(Clone, Copy)]
pub struct Parallel {
    /// `GOMP_parallel`, which all three runtimes have.
    pub region: unsafe extern "C" fn(extern "C" fn(*mut c_void), *mut c_void, c_uint, c_uint),
    pub thread_number: Count,
}

#[derive(Clone, Copy)]
struct Places {
    count: Count,
    size: extern "C" fn(c_int) -> c_int,
    processors: unsafe extern "C" fn(c_int, *mut c_int),
}

#[derive(Clone, Copy)]
pub struct OpenMp {
    max_threads: Count,
    in_parallel: Count,
    level: Count,
    /// In LLVM's and Intel's runtimes: the threads that it knows, which is none until it wakes.
    known_threads: Option<extern "C" fn(*const c_void) -> c_int>,
    places: Option<Places>,
    /// Only if the BLAS that we displace would have used it.
    parallel: Option<Parallel>,
    /// Whether the environment asks it to bind its threads.
    binds: bool,
    /// Its own variable's count, and the one that torch hands on to it from MKL's.
    variables: [Option<usize>; 2],
}

impl OpenMp {
    /// `blas` is the library that would have threaded the call.
    pub fn find(runtime: Object, blas: Option<Object>) -> Option<Self> {
        // A static OpenBLAS with threads of its own may share its object with OpenMP code.
        let blas = blas.filter(|blas| {
            !blas.defines("exec_blas_async")
                && (blas.mentions("GOMP_parallel") || blas.mentions("__kmpc_fork_call"))
        });
        let variable = |name| foreign_thread_count(&[name]).map(|(count, _)| count);
        let is_mkl = blas.is_some_and(|blas| blas.defines("MKL_Get_Max_Threads"));
        // SAFETY: these are their types in OpenMP's specification and in the runtimes' ABIs.
        unsafe {
            let places = || {
                Some(Places {
                    count: runtime.function("omp_get_num_places")?,
                    size: runtime.function("omp_get_place_num_procs")?,
                    processors: runtime.function("omp_get_place_proc_ids")?,
                })
            };
            let parallel = |_| {
                Some(Parallel {
                    region: runtime.function("GOMP_parallel")?,
                    thread_number: runtime.function("omp_get_thread_num")?,
                })
            };
            Some(Self {
                max_threads: runtime.function("omp_get_max_threads")?,
                in_parallel: runtime.function("omp_in_parallel")?,
                level: runtime.function("omp_get_level")?,
                known_threads: runtime.function("__kmpc_global_num_threads"),
                places: places(),
                parallel: blas.and_then(parallel),
                binds: affinity::openmp_binds(),
                variables: [
                    variable(c"OMP_NUM_THREADS"),
                    variable(c"MKL_NUM_THREADS").filter(|_| is_mkl),
                ],
            })
        }
    }

    pub fn serves_blas(self) -> bool {
        self.parallel.is_some()
    }

    fn is_awake(self) -> bool {
        self.known_threads.is_none_or(|ask| ask(core::ptr::null()) > 0)
    }

    /// Whether asking about threads or places could pin a thread that is not yet pinned.
    fn would_pin(self) -> bool {
        self.known_threads.is_some() && self.binds && !self.serves_blas() && {
            let own = Mask::of(0).count();
            own > 1 && own >= affinity::count()
        }
    }

    pub fn add_places(self, mask: &mut Mask) {
        let Some(places) = self.places.filter(|_| self.is_awake() && !self.would_pin()) else {
            return;
        };
        let mut processors = [0; 1024];
        for place in 0..(places.count)() {
            if let Some(processors) = processors.get_mut(..(places.size)(place) as usize) {
                // SAFETY: the place has that many processors.
                unsafe { (places.processors)(place, processors.as_mut_ptr()) };
                processors.iter().for_each(|&processor| mask.add_processor(processor as usize));
            }
        }
    }

    pub fn request(self) -> Option<Request> {
        /// Whether torch has been seen to hand MKL's variable on, which it does only on first need.
        static HANDED_ON: AtomicBool = AtomicBool::new(false);
        if !self.is_awake() {
            return None;
        }
        if (self.in_parallel)() != 0 {
            return Some(Request { threads: 1, deliberate: true });
        }
        let threads = (!self.would_pin())
            .then(|| (self.max_threads)() as usize)
            .filter(|&count| count > 0)?;
        let [own, mkl] = self.variables;
        if mkl == Some(threads) {
            HANDED_ON.store(true, Relaxed);
        }
        let is_default = |count: usize| threads == count || threads == count.min(affinity::count());
        let deliberate = own.is_some() || (mkl.is_some() && HANDED_ON.load(Relaxed));
        (!own.into_iter().chain(mkl).any(is_default)).then_some(Request { threads, deliberate })
    }

    /// The host's team and its size, if our tasks should run there now. GNU's team does not
    /// survive a fork, and a nested region would start its threads afresh.
    pub fn team(self) -> Option<(Parallel, usize)> {
        let parallel = self
            .parallel
            .filter(|_| !fork::may_be_child() && self.is_awake() && (self.level)() == 0)?;
        Some((parallel, usize::try_from((self.max_threads)()).ok()?))
    }
}
