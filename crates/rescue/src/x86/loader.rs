//! Hears of each library once the loader has mapped it, and before its constructors run.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use keelblas_os::memory::PAGE;
use keelblas_runtime::weak_address;
use rustix::mm::{self, MprotectFlags};

use super::{silent, telling};
use crate::image::Image;

#[derive(Clone, Copy)]
pub struct Loaded<'a> {
    pub image: Image,
    /// Empty for the program.
    name: &'a CStr,
}

impl Loaded<'_> {
    pub fn is_program(&self) -> bool {
        self.name.is_empty()
    }

    pub fn path(&self) -> &CStr {
        if self.is_program() { c"/proc/self/exe" } else { self.name }
    }
}

/// Overwrites read-only code.
///
/// # Safety
/// The bytes must lie on one page, and the code be right both before and after each.
pub unsafe fn overwrite<const N: usize>(address: usize, bytes: [u8; N]) -> bool {
    let (page, usual) =
        ((address - address % PAGE) as _, MprotectFlags::READ | MprotectFlags::EXEC);
    // SAFETY: the caller's promise. The page stays executable, so a refusal changes nothing.
    unsafe {
        let is_open = mm::mprotect(page, PAGE, usual | MprotectFlags::WRITE).is_ok();
        if is_open {
            (address as *mut [u8; N]).write_volatile(bytes);
            _ = mm::mprotect(page, PAGE, usual);
        }
        is_open
    }
}

/// The start of the loader's `r_debug`.
#[repr(C)]
struct Debug {
    version: c_int,
    objects: *const c_void,
    /// An empty function for a debugger's breakpoint, which is called at each change of the list.
    breakpoint: usize,
    /// Zero once the new libraries are mapped, which is before their constructors run.
    state: c_int,
}

fn debug() -> Option<&'static Debug> {
    // SAFETY: that is the symbol's type, and only the thread that holds the loader's lock changes
    // it.
    unsafe { (weak_address!("_r_debug") as *const Debug).as_ref() }
}

/// Makes that empty function jump to ours, if the padding after it leaves room.
pub fn watch() {
    let is_needed = silent::is_needed() || telling::is_needed();
    let Some(&Debug { breakpoint, .. }) = debug().filter(|_| is_needed) else { return };
    if breakpoint == 0 || !breakpoint.is_multiple_of(16) {
        return;
    }
    // SAFETY: it is the loader's code, and nothing else is running yet.
    unsafe {
        let padding = match std::slice::from_raw_parts(breakpoint as *const u8, 16) {
            [0xc3, rest @ ..] | [0xf3, 0xc3, rest @ ..] => rest,
            [0xf3, 0x0f, 0x1e, 0xfa, 0xc3, rest @ ..] => rest,
            _ => return,
        };
        let is_of_nop = |&byte| {
            matches!(byte, 0 | 0x0f | 0x1f | 0x2e | 0x40 | 0x44 | 0x66 | 0x80 | 0x84 | 0x90 | 0xcc)
        };
        if padding.iter().all(is_of_nop) {
            // mov rax, on_change; jmp rax
            let [a, b, c, d, e, f, g, h] = (on_change as *const () as usize).to_le_bytes();
            overwrite(breakpoint, [0x48, 0xb8, a, b, c, d, e, f, g, h, 0xff, 0xe0]);
        }
    }
}

extern "C" fn on_change() {
    /// How many libraries the list had. New ones come last.
    static LISTED: AtomicUsize = AtomicUsize::new(0);

    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        count: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a library that it holds meanwhile, and our count.
        unsafe {
            let (info, count) = (&*info, &mut *count.cast::<usize>());
            let (image, name) = (Image::listed(info), CStr::from_ptr(info.dlpi_name));
            // glibc asks the processor before each of its many.
            let is_glibc = name.to_bytes().ends_with(b"/libc.so.6");
            let is_ours = image.segment_around(on_change as *const () as usize).is_some();
            if *count >= LISTED.load(Relaxed) && !is_glibc && !is_ours {
                telling::prepare(Loaded { image, name });
                silent::prepare(image);
            }
            *count += 1;
        }
        0
    }

    if debug().is_some_and(|debug| debug.state == 0) {
        let mut count = 0usize;
        // SAFETY: `visit` reads the count as the `usize` that it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut count).cast()) };
        LISTED.store(count, Relaxed);
    }
}
