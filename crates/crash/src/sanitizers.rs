//! Defaults that the sanitizers' runtimes look up by name. A program's own definitions come first.

use std::ffi::c_char;

/// AddressSanitizer's shared runtime refuses to start behind a preload, in case that replaces
/// `malloc`, which ours do not. `keelblas run` puts this in `ASAN_OPTIONS` too, but a script may
/// overwrite that.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
