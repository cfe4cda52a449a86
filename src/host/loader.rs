//! Finding symbols in the libraries that the host has loaded, without loading any.

use super::fork;
use super::os::Text;
use core::ffi::{CStr, c_int, c_void};
use core::ops::ControlFlow::{self, Break, Continue};
use core::ptr::NonNull;

pub type Address = NonNull<c_void>;
type Path = Text<1024>;

/// A place to look for symbols: a library with its dependencies, or a part of the global scope.
pub struct Scope(*mut c_void);

impl Scope {
    pub const GLOBAL: Self = Self(libc::RTLD_DEFAULT);
    /// What the global scope would offer without us.
    pub const NEXT: Self = Self(libc::RTLD_NEXT);

    fn open(path: &CStr) -> Option<Self> {
        // SAFETY: nothing is loaded, so no code runs.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        found(handle).map(|handle| Self(handle.as_ptr()))
    }

    /// The library that holds `address`. The main program has no scope of its own.
    pub fn around(address: Address) -> Option<Self> {
        // SAFETY: the loader's strings live as long as the library, which holds `address`.
        let path = unsafe {
            CStr::from_ptr(NonNull::new(place_of(address)?.dli_fname.cast_mut())?.as_ptr())
        };
        libraries(|name| name == path.to_bytes()).next()
    }

    /// The first definition of `name`, which may be ours.
    pub fn first(&self, name: &CStr) -> Option<Address> {
        // SAFETY: the handle is open and the name is a C string.
        found(unsafe { libc::dlsym(self.0, name.as_ptr()) })
    }

    /// The same, unless it is ours.
    pub fn symbol(&self, name: &CStr) -> Option<Address> {
        self.first(name).filter(|&address| !is_ours(address))
    }

    /// Keeps the library loaded for good, so that addresses in it stay valid.
    pub fn pin(self) {
        core::mem::forget(self);
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        if self.0 != libc::RTLD_DEFAULT && self.0 != libc::RTLD_NEXT {
            // SAFETY: the handle is ours, and the host still holds the library.
            unsafe { libc::dlclose(self.0) };
        }
    }
}

/// Leaves no message behind for the host's next `dlerror`.
fn found(result: *mut c_void) -> Option<Address> {
    if result.is_null() {
        // SAFETY: it has no preconditions.
        unsafe { libc::dlerror() };
    }
    NonNull::new(result)
}

fn place_of(address: Address) -> Option<libc::Dl_info> {
    let mut place = core::mem::MaybeUninit::uninit();
    // SAFETY: `dladdr` accepts any address, and fills `place` when it succeeds.
    unsafe {
        (libc::dladdr(address.as_ptr(), place.as_mut_ptr()) != 0).then(|| place.assume_init())
    }
}

pub fn same_library(a: Address, b: Address) -> bool {
    place_of(a).zip(place_of(b)).is_some_and(|(a, b)| a.dli_fbase == b.dli_fbase)
}

pub fn is_ours(address: Address) -> bool {
    static HERE: u8 = 0;
    same_library(address, NonNull::from(&HERE).cast())
}

/// The scope in which the loader resolves the references of the code at `address`, after the
/// global one: that of the first library whose loading brought it in.
pub fn scope_of_code(address: Address) -> Option<Scope> {
    let place = place_of(address)?;
    let Some(name) = NonNull::new(place.dli_sname.cast_mut()) else {
        return Scope::around(address);
    };
    // SAFETY: the loader's strings live as long as the library, which holds `address`.
    let name = unsafe { CStr::from_ptr(name.as_ptr()) };
    libraries(|_| true)
        .find(|scope| scope.symbol(name).is_some_and(|symbol| symbol.as_ptr() == place.dli_saddr))
}

/// Shows `visit` the loaded objects in order, under the loader's lock.
fn each_object<R>(mut visit: impl FnMut(&libc::dl_phdr_info) -> ControlFlow<R>) -> Option<R> {
    type Visit<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info) -> bool;
    unsafe extern "C" fn call(
        object: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader's record, and the closure passed below.
        unsafe { (*visit.cast::<Visit>())(&*object).into() }
    }
    let mut result = None;
    let mut visit: Visit = &mut |object| {
        result = visit(object).break_value();
        result.is_some()
    };
    // SAFETY: `call` gets the closure that it expects.
    fork::held_off(|| unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) });
    result
}

/// A number that changes whenever a library is loaded.
pub fn generation() -> Option<u64> {
    each_object(|object| Break(object.dlpi_adds))
}

/// The loaded libraries whose paths `wanted` accepts, in the order of loading.
pub fn libraries(wanted: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = Scope> {
    let mut passed = 0;
    // `dlopen` under the lock of `each_object` could deadlock, so each path is copied out first.
    let paths = core::iter::from_fn(move || {
        let mut index = 0;
        let path = each_object(|object| {
            index += 1;
            if index <= passed || object.dlpi_name.is_null() {
                return Continue(());
            }
            // SAFETY: the loader's string, under its lock.
            let name = unsafe { CStr::from_ptr(object.dlpi_name) }.to_bytes();
            if !name.is_empty() && wanted(name) {
                Break(Path::from_bytes(name))
            } else {
                Continue(())
            }
        });
        passed = index;
        path
    });
    paths.filter_map(|path| Scope::open(path.as_c_str()))
}
