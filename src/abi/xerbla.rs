//! Reporting bad arguments, to the host's handler if it has one.

use crate::host::loader::{self, Address, Scope};
use crate::host::os::{self, Text};
use core::ffi::{c_char, c_int};

type Handler = unsafe extern "C-unwind" fn(*const c_char, *const c_int, usize);

/// Netlib's CBLAS testers set this, and cannot start without it.
#[unsafe(no_mangle)]
pub static mut RowMajorStrg: c_int = 0;

/// Calls `handler` as Fortran would. The position is wide enough for a 64-bit handler too.
unsafe fn call(handler: Handler, name: &[u8], position: c_int) {
    let mut padded = Text::<40>::from_bytes(name);
    padded.push(&b"      "[name.len().min(6)..]);
    let (name, position) = (padded.as_c_str(), i64::from(position));
    handler(name.as_ptr(), (&raw const position).cast(), name.count_bytes());
}

/// Whichever `xerbla_` the loader chose: a direct call would be inlined, and the host's ignored.
fn in_force() -> Handler {
    static HANDLER: Handler = xerbla_;
    // SAFETY: a static, which the loader relocates.
    unsafe { (&raw const HANDLER).read_volatile() }
}

#[cold]
#[inline(never)]
pub fn report(routine: &str, position: u8) {
    let mut name = [0; 32];
    let name = &mut name[..routine.len()];
    name.copy_from_slice(routine.as_bytes());
    name.make_ascii_uppercase();
    // SAFETY: the handler has this type.
    unsafe { call(in_force(), name, position.into()) }
}

/// The handler that the calling library would have reached if we were not preloaded, provided
/// that it is an application's, such as NumPy's. A BLAS's own may end the process.
fn displaced_handler() -> Option<Handler> {
    let mut frames = [core::ptr::null_mut(); 16];
    // SAFETY: the array is ours.
    unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
    let caller = frames.into_iter().filter_map(Address::new).find(|&frame| !loader::is_ours(frame));
    let scopes = [Some(Scope::NEXT), caller.and_then(loader::scope_of_code)];
    let names = [c"xerbla_", c"xerbla_64_", c"scipy_xerbla_", c"scipy_xerbla_64_"];
    let is_a_library_s = |handler: Address| {
        let marks =
            [c"dgemm_", c"lsame_", c"dgesvd_", c"dgemm_64_", c"scipy_dgemm_", c"scipy_dgemm_64_"];
        let home = Scope::around(handler);
        marks
            .iter()
            .filter_map(|mark| home.as_ref()?.symbol(mark))
            .any(|mark| loader::same_library(mark, handler))
    };
    let mut handlers = scopes
        .iter()
        .flatten()
        .flat_map(|scope| names.iter().filter_map(|name| scope.symbol(name)));
    // SAFETY: every spelling has this type, and the caller's libraries stay loaded.
    handlers
        .find(|&handler| !is_a_library_s(handler))
        .map(|handler| unsafe { core::mem::transmute(handler) })
}

/// A name as Fortran or C passes it. Callers disagree on the length's width, and some omit it.
unsafe fn name_at<'a>(name: *const c_char, len: usize) -> &'a [u8] {
    let (name, most) =
        (name.cast::<u8>(), if name.is_null() { 0 } else { (len as u32).min(32) as usize });
    let len = (0..most).take_while(|&i| name.add(i).read().is_ascii_graphic()).count();
    if len == 0 { &[] } else { core::slice::from_raw_parts(name, len) }
}

/// Told of a bad argument: the routine's name, the argument's position, and the name's length.
/// Prints a line and returns. A program may define its own, which then wins.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn xerbla_(srname: *const c_char, info: *const c_int, len: usize) {
    let (name, position) = (name_at(srname, len), info.read());
    match displaced_handler() {
        Some(handler) => call(handler, name, position),
        None if position == 0 => os::say(format_args!(
            "keelblas: {}: the layout has an illegal value",
            name.escape_ascii()
        )),
        None => os::say(format_args!(
            "keelblas: {}: parameter {position} has an illegal value",
            name.escape_ascii()
        )),
    }
}

/// Calls xerbla_ with a name given as an array and its length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn xerbla_array_(
    srname: *const c_char,
    len: *const c_int,
    info: *const c_int,
) {
    call(in_force(), name_at(srname, len.read().max(0) as usize), info.read());
}

/// Whether two letters are the same but for case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lsame_(a: *const c_char, b: *const c_char) -> c_int {
    a.cast::<u8>().read().eq_ignore_ascii_case(&b.cast::<u8>().read()).into()
}

unsafe extern "C" {
    /// In xerbla.c, since Rust cannot define a variadic function.
    fn keelblas_print_cblas_error();
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn cblas_xerbla() {
    #[cfg(target_arch = "x86_64")]
    core::arch::naked_asm!("jmp {}", sym keelblas_print_cblas_error);
    #[cfg(target_arch = "aarch64")]
    core::arch::naked_asm!("b {}", sym keelblas_print_cblas_error);
}
