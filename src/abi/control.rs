//! keelblas.h, and the thread controls that BLAS switchers look up.

use crate::host::{cpu, neighbours, threads, trace};
use core::ffi::{c_char, c_int};

/// The version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn keelblas_version() -> *const c_char {
    trace::VERSION.as_ptr()
}

/// The kernels in use: "portable", "sse2", "avx", "avx2", "avx512" or "neon".
#[unsafe(no_mangle)]
pub extern "C" fn keelblas_kernel_name() -> *const c_char {
    cpu::chosen().0.name().as_ptr()
}

/// Why those kernels, as a phrase for people to read.
#[unsafe(no_mangle)]
pub extern "C" fn keelblas_kernel_reason() -> *const c_char {
    cpu::chosen().1.as_ptr()
}

/// The most threads that a call from this thread may use now, itself included.
#[unsafe(no_mangle)]
pub extern "C" fn keelblas_get_num_threads() -> c_int {
    threads::limit().0 as c_int
}

/// Where that count comes from, as a phrase for people to read.
#[unsafe(no_mangle)]
pub extern "C" fn keelblas_num_threads_reason() -> *const c_char {
    threads::limit().1.as_ptr()
}

/// Sets the thread count for the whole process. Zero or less restores the default.
#[unsafe(no_mangle)]
pub extern "C" fn keelblas_set_num_threads(count: c_int) {
    threads::set(count.try_into().unwrap_or(0));
}

/// The same as keelblas_get_num_threads.
#[unsafe(no_mangle)]
pub extern "C" fn openblas_get_num_threads() -> c_int {
    threads::limit().0 as c_int
}

/// Sets our thread count, and that of any OpenBLAS whose own setter this one hides.
#[unsafe(no_mangle)]
pub extern "C" fn openblas_set_num_threads(count: c_int) {
    threads::set(count.try_into().unwrap_or(0));
    neighbours::forward_set_threads(count);
}
