//! Asks the installed library what it chose, and checks that it computes.

use std::ffi::{CStr, c_char, c_int};
use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use libloading::Library;

use crate::files;

pub struct Status {
    pub path: PathBuf,
    pub version: String,
    pub kernels: String,
    pub kernels_reason: String,
    pub threads: c_int,
    pub threads_reason: String,
    pub self_test: Result<()>,
}

pub fn status() -> Result<Status> {
    let path = files::installed(files::LIBRARY)?;
    // SAFETY: it is our own library, and the types are those of keelblas.h. It is never unloaded,
    // since it starts threads.
    unsafe {
        let library: &Library = Box::leak(Box::new(Library::new(&path)?));
        let text = |name: &[u8]| -> Result<String> {
            let function = library.get::<unsafe extern "C" fn() -> *const c_char>(name)?;
            Ok(CStr::from_ptr(function()).to_string_lossy().into_owned())
        };
        Ok(Status {
            path,
            version: text(b"keelblas_version")?,
            kernels: text(b"keelblas_kernel_name")?,
            kernels_reason: text(b"keelblas_kernel_reason")?,
            threads: library.get::<unsafe extern "C" fn() -> c_int>(b"keelblas_get_num_threads")?(),
            threads_reason: text(b"keelblas_num_threads_reason")?,
            self_test: products::<f32>(library, "cblas_sgemm")
                .and_then(|()| products::<f64>(library, "cblas_dgemm")),
        })
    }
}

/// Multiplies small whole numbers, whose products are exact, at sizes that reach the unpacked
/// kernels, the packed ones and the threads.
///
/// # Safety
/// `name` must be the CBLAS gemm for `T`.
unsafe fn products<T: From<i16> + Copy + PartialEq + Debug>(
    library: &Library,
    name: &str,
) -> Result<()> {
    type Int = c_int;
    type Gemm<T> = unsafe extern "C" fn(
        Int,
        Int,
        Int,
        Int,
        Int,
        Int,
        T,
        *const T,
        Int,
        *const T,
        Int,
        T,
        *mut T,
        Int,
    );
    const COLUMN_MAJOR: Int = 102;
    const PLAIN: Int = 111;

    // SAFETY: the caller vouches for the type.
    let gemm = unsafe { library.get::<Gemm<T>>(name.as_bytes()) }?;
    let entry = |index: Int| (index * 37 % 101 % 9 - 4) as i16;
    for (m, n, k) in [(1, 1, 1), (5, 3, 7), (67, 1, 45), (33, 29, 31), (301, 259, 283)] {
        let matrix = |size| (0..size).map(|index| T::from(entry(index))).collect::<Vec<_>>();
        let (a, b, mut c) = (matrix(m * k), matrix(k * n), matrix(m * n));
        let (a, b, alpha, beta) = (a.as_ptr(), b.as_ptr(), T::from(2), T::from(-1));
        // SAFETY: the matrices have the sizes given.
        unsafe {
            gemm(COLUMN_MAJOR, PLAIN, PLAIN, m, n, k, alpha, a, m, b, k, beta, c.as_mut_ptr(), m)
        };
        for (index, &got) in (0..).zip(&c) {
            let (i, j) = (index % m, index / m);
            let sum: i16 = (0..k).map(|p| entry(i + p * m) * entry(p + j * k)).sum();
            let expected = T::from(2 * sum - entry(index));
            ensure!(
                got == expected,
                "{name} {m}x{n}x{k} gave {got:?} for {expected:?} at ({i}, {j})"
            );
        }
    }
    Ok(())
}
