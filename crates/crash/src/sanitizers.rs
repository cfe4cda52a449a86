//! Defaults that the sanitizers' runtimes look up by name. A program's own definitions come first.

use std::ffi::c_char;

/// AddressSanitizer's shared runtime refuses to start behind a preload, in case that replaces
/// `malloc`, which ours do not. `keelblas run` puts this in `ASAN_OPTIONS` too, but a script may
/// overwrite that.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

/// ThreadSanitizer sees the library's calls of `malloc` and `memcpy` but not the atomics that order
/// them, and would report races. `keelblas run` gives this rule to a static runtime in a file.
#[unsafe(no_mangle)]
extern "C" fn __tsan_default_suppressions() -> *const c_char {
    c"called_from_lib:libkeelblas.so\n".as_ptr()
}
