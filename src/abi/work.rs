//! What a call has left to do once its arguments have passed, and what it leaves if that panics.
//!
//! A panic is a bug of ours. The host lives on, but half a result must not pass for an answer, so
//! every output is overwritten with a mark of failure: NaN, for a number.

use super::check::Checked;
use core::mem::ManuallyDrop;
use keelblas_core::Context;
use keelblas_core::level3::InPlace;
use keelblas_core::scalar::Scalar;
use keelblas_core::view::{BandMut, MatMut, Pair, Read, Region, VectorMut, Write};

pub trait Work<R> {
    fn perform(self, cx: Context) -> R;
}

/// Work that writes `outputs`, which own nothing that needs dropping.
pub struct Writing<O, F> {
    pub outputs: O,
    pub compute: F,
}

#[inline(always)]
pub fn writing<O: Output, R, F: FnOnce(Context, O) -> R>(
    outputs: O,
    compute: F,
) -> Checked<Writing<O, F>> {
    Ok(Writing { outputs, compute })
}

/// Work whose only result is its value.
#[inline(always)]
pub fn returning<R>(compute: impl FnOnce(Context) -> R) -> Checked<impl Work<R>> {
    writing(
        (),
        #[inline(always)]
        |cx, ()| compute(cx),
    )
}

impl<O: Output, R, F: FnOnce(Context, O) -> R> Work<R> for Writing<O, F> {
    #[inline(always)]
    fn perform(self, cx: Context) -> R {
        struct OnPanic<O: Output>(ManuallyDrop<O>);
        impl<O: Output> Drop for OnPanic<O> {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: it is taken once.
                unsafe { ManuallyDrop::take(&mut self.0).mark_failed() }
            }
        }

        const { assert!(!core::mem::needs_drop::<O>()) };
        // SAFETY: the copy is used only after the original has ended, on every thread.
        let guard = OnPanic(ManuallyDrop::new(unsafe { core::ptr::read(&self.outputs) }));
        let result = (self.compute)(cx, self.outputs);
        #[cfg(feature = "planted-panic")]
        crate::executor::planted::after_call();
        core::mem::forget(guard);
        result
    }
}

/// Something of the caller's that a routine writes.
pub trait Output {
    unsafe fn mark_failed(self);
}

impl<T: Scalar> Output for *mut T {
    unsafe fn mark_failed(self) {
        self.write(T::all_nan());
    }
}

impl<T: Scalar> Output for VectorMut<'_, T> {
    unsafe fn mark_failed(mut self) {
        self.fill(T::all_nan());
    }
}

impl<T: Scalar> Output for Pair<'_, T, Read> {
    unsafe fn mark_failed(self) {
        self.fill_y(T::all_nan());
    }
}

impl<T: Scalar> Output for Pair<'_, T, Write> {
    unsafe fn mark_failed(self) {
        self.into_parts().mark_failed();
    }
}

impl<T: Scalar> Output for BandMut<'_, T> {
    #[cold]
    unsafe fn mark_failed(mut self) {
        (0..self.cols()).for_each(|j| self.stored_col(j).mark_failed());
    }
}

/// The part of a column-major matrix that a routine writes.
pub struct Part<'a, T>(pub MatMut<'a, T>, pub Region);

impl<T: Scalar> Output for Part<'_, T> {
    unsafe fn mark_failed(self) {
        BandMut::full(self.0, self.1).mark_failed();
    }
}

impl<T: Scalar> Output for MatMut<'_, T> {
    unsafe fn mark_failed(self) {
        Part(self, Region::ALL).mark_failed();
    }
}

impl<T: Scalar> Output for InPlace<'_, T> {
    unsafe fn mark_failed(mut self) {
        self.b().mark_failed();
    }
}

/// An output that is empty, and so absent.
impl<O: Output> Output for Option<O> {
    unsafe fn mark_failed(self) {
        if let Some(output) = self {
            output.mark_failed();
        }
    }
}

macro_rules! tuples {
    ($(($($output:ident $index:tt),*))*) => {$(
        impl<$($output: Output),*> Output for ($($output,)*) {
            #[inline(always)]
            unsafe fn mark_failed(self) {
                $(self.$index.mark_failed();)*
            }
        }
    )*};
}
tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
