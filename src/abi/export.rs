//! One definition of a routine yields every name that it goes by.

use super::argument::Outcome;
use super::check::Checked;
use super::xerbla;
use crate::executor::Workers;
use crate::host::scratch::Mappings;
use crate::host::{cpu, os, trace};
use keelblas_core::Context;
use keelblas_core::kernel::KernelSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs a routine in its context. A bad argument is reported last, with nothing held, since the
/// host's handler may never return.
#[inline(always)]
pub fn guarded<R: Outcome>(
    name: &str,
    kernels: &KernelSet,
    routine: impl FnOnce(Context) -> Checked<R>,
) -> R {
    let cx = Context { kernels, executor: &Workers, scratch: &Mappings };
    let outcome = catch_unwind(AssertUnwindSafe(
        #[inline(always)]
        || routine(cx),
    ));
    match outcome {
        Ok(Ok(result)) => result,
        Ok(Err(position)) => {
            xerbla::report(name, position);
            R::default()
        }
        Err(_) => {
            report_panic(name);
            R::failed()
        }
    }
}

#[cold]
fn report_panic(name: &str) {
    os::say(format_args!("keelblas: {name} failed from a bug in keelblas, so its results are NaN"));
}

/// The same for the first call, and for every call while tracing.
#[cold]
pub fn traced<R: Outcome>(
    name: &str,
    integers: &[(&str, Option<isize>)],
    routine: &dyn Fn(Context) -> Checked<R>,
) -> R {
    guarded(name, cpu::kernels(), |cx| {
        let mut outcome = Ok(R::default());
        trace::record(name, integers, &mut || outcome = routine(cx));
        outcome
    })
}

/// Defines routines from bodies that are generic over the scalar `T`.
///
/// ```text
/// /// Its line in the headers.
/// INTERFACES [sname: f32, dname: f64] fn name(@row_major, n: isize, ...) -> Result { body }
/// ```
/// The interfaces are `both`, `fortran`, `cblas`, or `complex_function` for a Fortran function
/// whose result compilers disagree about. `@row_major` adds CBLAS's leading layout argument.
/// Arguments are [`Argument`](super::argument::Argument)s, and the body gives `Checked` work.
macro_rules! routines {
    ($(#[doc = $doc:literal] $interfaces:ident $names:tt fn $body:ident $arguments:tt $(-> $result:ty)? $block:block)*) => {
        $(routines!(@define $interfaces $names $body $arguments ($($result)?) $block);)*

        #[cfg(all(test, feature = "lapack"))]
        pub(super) fn declare(all: &mut super::headers::Declarations) {
            $(routines!(@declare all $doc $interfaces $names $arguments ($($result)?));)*
        }
    };

    (@define $interfaces:ident [$($name:ident: $scalar:ty),*] $body:ident $arguments:tt $result:tt $block:block) => {
        routines!(@body $body $arguments $result $block);
        $(const _: () = {
            type T = $scalar;
            routines!(@call $name $body $arguments $result);
            routines!(@$interfaces $name $arguments $result);
        };)*
    };

    (@result ()) => { () };
    (@result ($result:ty)) => { $result };

    (@body $body:ident ($(@$row_major:ident,)? $($arg:ident: $type:ty),*) $result:tt $block:block) => {
        mod $body {
            use super::*;

            #[inline(always)]
            pub unsafe fn checked<T: Element>($($row_major: Option<Layout>,)? $($arg: $type),*) -> Checked<impl Work<routines!(@result $result)>> {
                $(let $row_major = given($row_major, 0)? == Layout::RowMajor;)?
                $block
            }
        }
    };

    // What all the spellings of one name share.
    (@call $name:ident $body:ident ($(@$row_major:ident,)? $($arg:ident: $type:ty),*) $result:tt) => {
        #[inline(never)]
        unsafe fn call($($row_major: Option<Layout>,)? $($arg: $type),*) -> routines!(@result $result) {
            use $crate::abi::export::{guarded, traced};
            if let Some(kernels) = $crate::host::trace::quiet_kernels() {
                guarded(stringify!($name), kernels, #[inline(always)] move |cx| Ok($body::checked::<T>($($row_major,)? $($arg),*)?.perform(cx)))
            } else {
                let integers = [$((stringify!($arg), $arg.integer())),*];
                traced(stringify!($name), &integers, &move |cx| Ok($body::checked::<T>($($row_major,)? $($arg),*)?.perform(cx)))
            }
        }
    };

    (@both $($rest:tt)*) => {
        routines!(@fortran $($rest)*);
        routines!(@cblas $($rest)*);
    };

    (@fortran $name:ident $($rest:tt)*) => {
        routines!(@fortran_names [("" "_" i32)] $name $($rest)*);
    };

    (@complex_function $name:ident $($rest:tt)*) => {
        #[cfg(not(target_arch = "x86_64"))]
        routines!(@fortran $name $($rest)*);
        #[cfg(target_arch = "x86_64")]
        routines!(@fortran_names [] $name $($rest)*);
        #[cfg(target_arch = "x86_64")]
        $crate::abi::result_pointer::either_convention!($name, fortran::<i32>);
    };

    (@fortran_names [$($plain:tt)?] $name:ident ($(@$row_major:ident,)? $($arg:ident: $type:ty),*) $result:tt) => {
        #[inline(never)]
        unsafe extern "C-unwind" fn fortran<I: Int>($($arg: <$type as Argument>::Fortran<I>),*) -> <routines!(@result $result) as Outcome>::Fortran<I> {
            $(let $row_major = Some(Layout::ColMajor);)?
            call($($row_major,)? $(<$type>::from_fortran::<I>($arg)),*).to_fortran::<I>()
        }
        routines!(
            @spell [$($plain)? ("scipy_" "_" i32) ("" "_64_" i64) ("scipy_" "_64_" i64)]
            $name fortran ($($arg: <$type as Argument>::Fortran<I>),*) <routines!(@result $result) as Outcome>::Fortran<I>
        );
    };

    (@cblas $name:ident ($(@$row_major:ident,)? $($arg:ident: $type:ty),*) $result:tt) => {
        #[inline(never)]
        unsafe extern "C-unwind" fn cblas<I: Int>($($row_major: Code<Layout>,)? $($arg: <$type as Argument>::C<I>),*) -> <routines!(@result $result) as Outcome>::C {
            call($($row_major.get(),)? $(<$type>::from_c::<I>($arg)),*).to_c()
        }
        routines!(
            @spell [("cblas_" "" i32) ("scipy_cblas_" "" i32) ("cblas_" "64_" i64) ("cblas_" "_64" i64) ("scipy_cblas_" "64_" i64)]
            $name cblas ($($row_major: Code<Layout>,)? $($arg: <$type as Argument>::C<I>),*) <routines!(@result $result) as Outcome>::C
        );
    };

    (@spell [$($spelling:tt)*] $name:ident $entry:ident $arguments:tt $result:ty) => {
        $(routines!(@symbol $spelling $name $entry $arguments $result);)*
    };

    // Each symbol is one jump. It never calls another symbol, which the host could interpose.
    (@symbol ($prefix:literal $suffix:literal $int:ty) $name:ident $entry:ident ($($arg:ident: $type:ty),*) $result:ty) => {
        const _: () = {
            type I = $int;
            #[unsafe(export_name = concat!($prefix, stringify!($name), $suffix))]
            unsafe extern "C-unwind" fn symbol($($arg: $type),*) -> $result {
                $entry::<I>($($arg),*)
            }
        };
    };

    (@declare $all:ident $doc:literal $interfaces:ident [$($name:ident: $scalar:ty),*] $arguments:tt $result:tt) => {$({
        #[allow(dead_code)]
        type T = $scalar;
        routines!(@signature $all $doc $interfaces $name $arguments $result);
    })*};

    (@signature $all:ident $doc:literal $interfaces:ident $name:ident ($(@$row_major:ident,)? $($arg:ident: $type:ty),*) $result:tt) => {
        let arguments = [$(super::headers::argument::<$type>(stringify!($arg))),*];
        let has_layout = !stringify!($($row_major)?).is_empty();
        $all.add::<routines!(@result $result)>(stringify!($interfaces), stringify!($name), $doc, has_layout, &arguments);
    };
}
