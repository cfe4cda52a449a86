//! The library under test, and the one place where it is entered.

use super::execute::Frame;
use crate::scalar::{Kind, Number, ZERO};
use crate::{Verdict, ensure};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::Mutex;

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("the calling convention is known for x86-64 and AArch64 Linux only");

/// Invalid, divide by zero and overflow.
const FLAGS: [(c_int, &str); 3] = [
    (1, "invalid"),
    (if cfg!(target_arch = "x86_64") { 4 } else { 2 }, "divide-by-zero"),
    (if cfg!(target_arch = "x86_64") { 8 } else { 4 }, "overflow"),
];

#[link(name = "m")]
unsafe extern "C" {
    safe fn feclearexcept(flags: c_int) -> c_int;
    safe fn fetestexcept(flags: c_int) -> c_int;
}

/// A compiler that needs two lanes of a register may compute on whatever the caller left in the
/// others. Signalling NaNs there turn a rare false flag into a certain one.
#[inline(always)]
fn poison_vector_registers() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: only registers that any call may overwrite are written.
    unsafe {
        std::arch::asm!(
            "movq xmm0, {poison}",
            "punpcklqdq xmm0, xmm0",
            ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
            "movaps xmm\\n, xmm0",
            ".endr",
            poison = in(reg) crate::scalar::POISON.to_bits(),
            clobber_abi("C"),
        );
    }
}

static REPORTS: Mutex<Vec<(String, i32)>> = Mutex::new(Vec::new());

/// # Safety
/// `name` points to `len` bytes, and `position` to an integer.
#[unsafe(no_mangle)]
unsafe extern "C" fn xerbla_(name: *const u8, position: *const i32, len: usize) {
    // SAFETY: the caller's promise.
    let (name, position) = unsafe { (std::slice::from_raw_parts(name, len), *position) };
    REPORTS.lock().unwrap().push((String::from_utf8_lossy(name).into_owned(), position));
}

/// The names and positions that `xerbla_` has been given since the last look.
pub fn take_reports() -> Vec<(String, i32)> {
    std::mem::take(&mut REPORTS.lock().unwrap())
}

#[derive(Clone, Copy)]
pub enum Returns {
    Nothing,
    Int32,
    Int64,
    Scalar(Kind),
}

/// Both conventions give floating-point arguments registers of their own and every other argument
/// a register or an 8-byte stack slot, and both let a function ignore surplus arguments. So one
/// signature serves every routine. A `float` is the low half of its register.
#[rustfmt::skip]
type Routine<R> = unsafe extern "C" fn(
    f64, f64,
    u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64,
    u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64,
) -> R;

/// The first two floating-point registers.
#[repr(C)]
struct Pair(f64, f64);

pub struct Library {
    handle: libloading::Library,
    set_threads: Option<unsafe extern "C" fn(c_int)>,
    baseline: Option<Box<Library>>,
}

impl Library {
    pub fn open(path: &std::path::Path) -> Result<Self, String> {
        // SAFETY: the user names a BLAS, whose initialisers are harmless.
        let handle =
            unsafe { libloading::Library::new(path) }.map_err(|error| error.to_string())?;
        // SAFETY: this is the function's type in keelblas.h.
        let set_threads = unsafe { handle.get(b"keelblas_set_num_threads").ok().map(|f| *f) };
        Ok(Self { handle, set_threads, baseline: None })
    }

    /// Loads another build of keelblas, whose bits this one must reproduce.
    pub fn set_baseline(&mut self, path: &std::path::Path) -> Verdict {
        let baseline = Self::open(path)?;
        let (Some(ours), Some(theirs)) = (self.kernel_name(), baseline.kernel_name()) else {
            return Err("a library and its baseline must both be builds of keelblas".into());
        };
        // The loader maps a file only once, and a comparison with itself would prove nothing.
        ensure!(
            self.find("dgemm_") != baseline.find("dgemm_"),
            "the baseline is the library itself"
        );
        ensure!(
            ours == theirs,
            "the baseline uses {theirs} kernels, not {ours}; set KEELBLAS_ARCH"
        );
        self.baseline = Some(Box::new(baseline));
        Ok(())
    }

    pub fn baseline(&self) -> Option<&Self> {
        self.baseline.as_deref()
    }

    /// Another BLAS, loaded to test the tests, has only the plain names and may vary its bits.
    pub fn is_keelblas(&self) -> bool {
        self.set_threads.is_some()
    }

    pub fn set_threads(&self, count: c_int) {
        if let Some(set) = self.set_threads {
            // SAFETY: any count is legal.
            unsafe { set(count) }
        }
    }

    pub fn kernel_name(&self) -> Option<String> {
        type Name = unsafe extern "C" fn() -> *const c_char;
        // SAFETY: this is the function's type in keelblas.h, and it returns a static string.
        unsafe {
            let name = self.handle.get::<Name>(b"keelblas_kernel_name").ok()?;
            Some(CStr::from_ptr(name()).to_string_lossy().into_owned())
        }
    }

    pub fn find(&self, symbol: &str) -> Option<*const c_void> {
        // SAFETY: only the address is taken.
        unsafe { self.handle.get(symbol.as_bytes()).ok().map(|address| *address) }
    }

    /// Returns the routine's value and the name of a floating-point flag that it raised.
    ///
    /// # Safety
    /// `frame` holds the arguments of `symbol`, and any address among them is valid for it.
    pub(super) unsafe fn invoke(
        &self,
        symbol: &str,
        frame: &Frame,
        returns: Returns,
    ) -> Result<(Number, Option<&'static str>), String> {
        let address = self.find(symbol).ok_or_else(|| format!("{symbol} is not exported"))?;
        feclearexcept(FLAGS.iter().map(|flag| flag.0).sum());
        poison_vector_registers();
        // SAFETY: the caller's promise.
        let registers = unsafe { enter(address, frame, returns) };
        let flag = FLAGS.iter().find(|flag| fetestexcept(flag.0) != 0).map(|flag| flag.1);
        Ok((returns.decode(registers), flag))
    }
}

/// The bits that a routine returned.
pub(super) type Registers = [u64; 2];

/// # Safety
/// `frame` holds the arguments of the routine at `address`, and any address among them is valid.
#[inline(always)]
pub(super) unsafe fn enter(address: *const c_void, frame: &Frame, returns: Returns) -> Registers {
    let Frame { words: w, floats: f, .. } = frame;
    macro_rules! call_returning {
        ($result:ty) => {
            // SAFETY: the caller's promise, and see `Routine`.
            unsafe {
                transmute::<*const c_void, Routine<$result>>(address)(
                    f[0], f[1], w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                    w[11], w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21],
                    w[22], w[23],
                )
            }
        };
    }
    match returns {
        Returns::Scalar(_) => {
            let Pair(first, second) = call_returning!(Pair);
            [first.to_bits(), second.to_bits()]
        }
        _ => [call_returning!(u64), 0],
    }
}

impl Returns {
    pub(super) fn decode(self, [first, second]: Registers) -> Number {
        match self {
            Self::Nothing => ZERO,
            Self::Int32 => f64::from(first as i32).into(),
            Self::Int64 => (first as f64).into(),
            // x86-64 packs two floats into one register, where AArch64 gives each its own.
            Self::Scalar(kind) if !kind.double && cfg!(target_arch = "aarch64") => {
                kind.load([first as u32, second as u32].map(u32::to_ne_bytes).as_flattened(), 0)
            }
            Self::Scalar(kind) => {
                kind.load([first, second].map(u64::to_ne_bytes).as_flattened(), 0)
            }
        }
    }
}
