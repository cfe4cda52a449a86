//! A library in a process of its own, which runs only while it is asked something.

use std::{
    ffi::{CStr, CString, c_void},
    io::{self, BufRead, BufReader, Write},
    os::unix::{ffi::OsStrExt, net::UnixStream},
    panic,
    path::{Path, PathBuf},
    ptr, thread,
    time::{Duration, Instant},
};

use crate::{Case, Error, job::Job, operand::Digest, signature::Signature};

const THREAD_VARIABLES: [&str; 4] =
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "MKL_NUM_THREADS"];

/// Lone calls are noisy, so a round takes the median of this many.
const CALLS_AFTER_IDLE: usize = 7;

/// A library and the settings under which it is timed.
#[derive(Clone)]
pub struct Contender {
    pub name: String,
    pub path: PathBuf,
    /// Variables to set, or with `None` to remove, before the library is loaded.
    pub environment: Vec<(&'static str, Option<String>)>,
}

/// How the calls of one round follow each other.
#[derive(Clone, Copy)]
pub enum Pace {
    /// Back to back, for at least this long.
    Busy(Duration),
    /// Each after this long asleep.
    AfterIdle(Duration),
}

pub(crate) struct Runner {
    pid: libc::pid_t,
    channel: BufReader<UnixStream>,
}

impl Pace {
    /// Long enough to hide the clock, and short enough to fit between interruptions.
    pub const SLICE: Duration = Duration::from_millis(8);
}

impl Contender {
    pub fn new(path: &Path, threads: usize) -> Contender {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let name = match file.trim_start_matches("lib").split('.').next().unwrap_or_default() {
            "openblas" => "OpenBLAS",
            "blis" => "BLIS",
            "mkl_rt" => "MKL",
            other => other,
        };
        let mut environment = vec![("KEELBLAS_NUM_THREADS", None)];
        environment.extend(THREAD_VARIABLES.map(|name| (name, Some(threads.to_string()))));
        // The loader would search its own path for a bare name, passing over the user's file.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Contender { name: name.to_owned(), path, environment }
    }
}

impl Runner {
    pub fn start(contender: &Contender) -> Result<Runner, Error> {
        let (ours, theirs) = UnixStream::pair()?;
        // SAFETY: the child takes no lock but the C library's own, and never returns from here.
        let pid = unsafe { libc::fork() };
        if pid < 0 {
            return Err(io::Error::last_os_error().into());
        }
        if pid == 0 {
            // SAFETY: a plain system call. A stopped child would never see its parent go.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            let served = panic::catch_unwind(|| serve(contender, &theirs).is_ok());
            // SAFETY: leaves without running the parent's exit handlers.
            unsafe { libc::_exit(if matches!(served, Ok(true)) { 0 } else { 2 }) }
        }
        drop(theirs);
        let mut runner = Runner { pid, channel: BufReader::new(ours) };
        match runner.ask("load").as_deref() {
            Some("") => Ok(runner),
            Some(why) => Err(why.into()),
            None => Err(format!("{} crashed on loading", contender.path.display()).into()),
        }
    }

    /// Binds the case and makes its first call. `None` if the library lacks the routine or dies.
    pub fn begin(&mut self, case: &Case) -> Option<Digest> {
        let reply = self.ask(&format!("case {case}"))?;
        let (sum, magnitude) = reply.split_once(' ')?;
        Some(Digest { weighted_sum: sum.parse().ok()?, magnitude: magnitude.parse().ok()? })
    }

    /// One round's GFLOP/s. `None` if the library dies.
    pub fn time(&mut self, pace: Pace) -> Option<f64> {
        let request = match pace {
            Pace::Busy(slice) => format!("busy {}", slice.as_nanos()),
            Pace::AfterIdle(idle) => format!("idle {}", idle.as_nanos()),
        };
        self.ask(&request)?.parse().ok()
    }

    fn ask(&mut self, request: &str) -> Option<String> {
        self.signal(libc::SIGCONT);
        self.channel.get_mut().write_all(format!("{request}\n").as_bytes()).ok()?;
        let mut reply = String::new();
        self.channel.read_line(&mut reply).ok()?;
        reply.pop()?;
        self.signal(libc::SIGSTOP);
        // SAFETY: `info` is plain data. WNOWAIT leaves a dead child for `drop` to reap, so that
        // its id stays ours until then.
        unsafe {
            let (mut info, events) = (std::mem::zeroed(), libc::WSTOPPED | libc::WEXITED);
            libc::waitid(libc::P_PID, self.pid as _, &mut info, events | libc::WNOWAIT);
        }
        Some(reply)
    }

    fn signal(&self, signal: i32) {
        // SAFETY: `pid` is our child, not yet reaped.
        unsafe { libc::kill(self.pid, signal) };
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        // SAFETY: as in `signal`.
        unsafe { libc::waitpid(self.pid, ptr::null_mut(), 0) };
    }
}

/// The child's side: answers each line with a line.
fn serve(contender: &Contender, mut channel: &UnixStream) -> Result<(), Error> {
    let (mut library, mut job) = (ptr::null_mut(), None);
    for request in BufReader::new(channel).lines() {
        let reply = match (request?.split_once(' '), &mut job) {
            (None, _) => match load(contender) {
                Ok(handle) => {
                    library = handle;
                    String::new()
                }
                Err(why) => why.to_string().replace('\n', " "),
            },
            (Some(("case", case)), job) => {
                *job = None;
                *job = bind(library, &case.parse()?)?;
                let digest = job.as_mut().map(Job::first_call);
                digest.map_or(String::new(), |d| format!("{} {}", d.weighted_sum, d.magnitude))
            }
            (Some((pace, nanoseconds)), Some(job)) => {
                let time = if pace == "busy" { back_to_back } else { after_idle };
                let seconds = time(job, Duration::from_nanos(nanoseconds.parse()?));
                (job.flops / seconds / 1e9).to_string()
            }
            (Some(_), None) => String::new(),
        };
        channel.write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(())
}

fn load(contender: &Contender) -> Result<*mut c_void, Error> {
    // SAFETY: the strings outlive the calls, and a forked child has one thread.
    unsafe {
        for (name, value) in &contender.environment {
            let name = CString::new(*name)?;
            match value {
                Some(value) => libc::setenv(name.as_ptr(), CString::new(&**value)?.as_ptr(), 1),
                None => libc::unsetenv(name.as_ptr()),
            };
        }
        let path = CString::new(contender.path.as_os_str().as_bytes())?;
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        if library.is_null() {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
        Ok(library)
    }
}

fn bind(library: *mut c_void, case: &Case) -> Result<Option<Job>, Error> {
    let signature = Signature::of(case)?;
    let symbol = CString::new(&*signature.symbol)?;
    // SAFETY: `library` came from dlopen, and a BLAS's symbol has the standard signature.
    unsafe {
        let entry = libc::dlsym(library, symbol.as_ptr());
        Ok((!entry.is_null()).then(|| Job::new(entry, &signature, case)))
    }
}

fn seconds_for(job: &mut Job, calls: u64) -> f64 {
    let start = Instant::now();
    for _ in 0..calls {
        job.call();
    }
    start.elapsed().as_secs_f64()
}

/// Seconds a call. Doubles the batch until it fills the slice; the shorter ones are the warm-up.
fn back_to_back(job: &mut Job, slice: Duration) -> f64 {
    let mut calls = 1;
    loop {
        let seconds = seconds_for(job, calls);
        if seconds >= slice.as_secs_f64() {
            return seconds / calls as f64;
        }
        calls *= 2;
    }
}

/// Seconds for a call that finds the library's threads asleep.
fn after_idle(job: &mut Job, idle: Duration) -> f64 {
    let mut seconds = [(); CALLS_AFTER_IDLE].map(|()| {
        thread::sleep(idle);
        seconds_for(job, 1)
    });
    seconds.sort_by(f64::total_cmp);
    seconds[CALLS_AFTER_IDLE / 2]
}
