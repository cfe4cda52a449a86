//! Recognises BLAS routines and libraries by name.

/// The routines that keelblas exports: their type letters, then their stems.
const FAMILIES: &[(&[&str], &str)] = &[
    (
        &["s", "d", "c", "z"],
        "axpy axpby copy rotg scal swap gbmv gemv tbmv tbsv tpmv tpsv trmv trsv gemm gemmt gemmtr \
         gemm_batch gemm_batch_strided symm syr2k syrk trmm trsm imatcopy omatcopy \
         geqrf gesv getrf getrs lauum potrf trtri trtrs",
    ),
    (
        &["s", "d"],
        "asum dot nrm2 rot rotm rotmg cabs1 ger sbmv spmv spr spr2 symv syr syr2 laed3 orgqr",
    ),
    (
        &["c", "z"],
        "dotc dotu gerc geru hbmv hemv her her2 hpmv hpr hpr2 hemm her2k herk gemm3m ungqr",
    ),
    (&["sc", "dz"], "asum nrm2"),
    (&["cs", "zd"], "rot scal"),
    (&["ds", "sds"], "dot"),
    (&["is", "id", "ic", "iz"], "amax"),
];

fn is_plain_routine(name: &str) -> bool {
    FAMILIES.iter().any(|(types, stems)| {
        let mut rests = types.iter().filter_map(|letters| name.strip_prefix(letters));
        rests.any(|rest| stems.split(' ').any(|stem| stem == rest))
    })
}

/// The routine (`dgemm`) for a symbol in one of our spellings (`scipy_cblas_dgemm64_`).
pub fn routine(symbol: &str) -> Option<&str> {
    let symbol = symbol.strip_prefix("scipy_").unwrap_or(symbol);
    let name = match symbol.strip_prefix("cblas_") {
        Some(name) => {
            let name = name.strip_suffix("64_").or(name.strip_suffix("_64")).unwrap_or(name);
            name.strip_suffix("_sub").unwrap_or(name)
        }
        None => symbol.strip_suffix("_64_").or(symbol.strip_suffix('_'))?,
    };
    is_plain_routine(name).then_some(name)
}

/// Whether a symbol is a routine in a spelling that we do not export (`DGEMM`, `mkl_blas_dgemm`).
pub fn is_foreign_spelling(symbol: &str) -> bool {
    let lower = symbol.to_ascii_lowercase();
    let name = lower.strip_prefix("mkl_blas_").unwrap_or(&lower);
    let name = name.strip_suffix("_64").unwrap_or(name);
    routine(symbol).is_none() && is_plain_routine(name.trim_end_matches('_'))
}

pub const UNNAMED: &str = "an unnamed BLAS";

/// Implementations: the start of a file's name, and the start of some function inside.
const VENDORS: &[(&str, &[&str], &[&str])] = &[
    ("keelblas", &["libkeelblas.so"], &["keelblas_version"]),
    (
        "OpenBLAS",
        &["libopenblas", "libscipy_openblas"],
        &["exec_blas", "blas_thread_", "blas_memory_", "gotoblas_"],
    ),
    ("MKL", &["libmkl_"], &["mkl_blas_"]),
    ("BLIS", &["libblis"], &["bli_"]),
    ("ATLAS", &["libatlas", "libsatlas", "libtatlas"], &["ATL_"]),
    ("Arm Performance Libraries", &["libarmpl"], &[]),
    ("FlexiBLAS", &["libflexiblas"], &[]),
    (UNNAMED, &["libblas.", "libblas64.", "libcblas."], &[]),
];

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

pub fn vendor_of_file(name: &str) -> Option<&'static str> {
    VENDORS.iter().find(|(_, files, _)| starts_with_any(name, files)).map(|row| row.0)
}

pub fn vendor_of_function(name: &str) -> Option<&'static str> {
    VENDORS.iter().find(|(_, _, functions)| starts_with_any(name, functions)).map(|row| row.0)
}

/// Whether a function is part of some BLAS, as `exec_blas` and `sgemm_kernel_HASWELL` are.
pub fn is_internal(function: &str) -> bool {
    let is_kernel = function.split_once('_').is_some_and(|(first, _)| is_plain_routine(first));
    is_kernel || vendor_of_function(function).is_some()
}
