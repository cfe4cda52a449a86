//! Judges what a library is by what it exports, since any vendor may pick any file name.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::elf::{DT_NEEDED, DT_SONAME};

use super::{
    defined_in, has_type_letter, is_blas_stem, is_replaced, stem, vendor_of_file,
    vendor_of_function,
};
use crate::elf::{self, Elf};
use crate::files;

/// How much of a BLAS a library holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    Nothing,
    /// It is a BLAS, or does the work of one that stands in front of it.
    Blas,
    /// It is a LAPACK, and takes its BLAS from elsewhere.
    Lapack,
    /// It is a BLAS under names of its own, and no library with the usual names was seen to use it.
    Renamed,
    /// It exports a BLAS among much else, as torch does.
    Part,
    /// It has a BLAS linked in, and exports none of it.
    Private,
}

/// Room for a small BLAS's controls and helpers, whatever their names.
const FEW: usize = 20;

impl Holding {
    pub fn of(elf: &Elf, path: &Path) -> Self {
        let exports: Vec<_> = elf.exports().collect();
        let related: Vec<_> = exports.iter().filter(|name| is_linear_algebra(name)).collect();
        let others = exports.len() - related.len();
        let has_usual_names = exports.iter().any(|name| is_replaced(name));
        if related.len() > others || (has_usual_names && others <= FEW) {
            let is_vendors = vendor_of_file(&files::name(path)).is_some();
            if !related.iter().any(|name| names_blas(name)) {
                Self::Lapack
            } else if has_usual_names || is_vendors || has_front(elf, path) {
                Self::Blas
            } else {
                Self::Renamed
            }
        } else if has_usual_names || exports.iter().any(|name| vendor_of_function(name).is_some()) {
            Self::Part
        } else if !defined_in(elf).is_empty()
            || elf.functions().any(|f| vendor_of_function(f).is_some())
        {
            Self::Private
        } else {
            Self::Nothing
        }
    }
}

/// `cblas_dgemm`, `nvpl_blas_core_sgemm` or `bli_init`.
fn names_blas(symbol: &str) -> bool {
    vendor_of_function(symbol).is_some() || stem(symbol).split('_').any(is_blas_stem)
}

/// Also LAPACK's names: a type letter and up to six more, in Fortran's spelling or after `lapack`.
pub fn is_linear_algebra(symbol: &str) -> bool {
    if symbol.starts_with("_Z") {
        return false;
    }
    let stem = stem(symbol);
    let first = stem.split('_').next().unwrap_or_default();
    let is_fortran = symbol.ends_with('_') && has_type_letter(first) && first.len() <= 7;
    is_fortran || stem.contains("lapack") || names_blas(symbol)
}

/// Whether a library in the same directory links this one and exports the usual names.
fn has_front(elf: &Elf, path: &Path) -> bool {
    let mut names = elf.dynamic(DT_SONAME);
    names.extend(path.file_name().map(OsStrExt::as_bytes));
    let is_front = |data: &[u8]| {
        Elf::parse(data).is_ok_and(|other| {
            other.dynamic(DT_NEEDED).iter().any(|needed| names.contains(needed))
                && other.exports().any(is_replaced)
        })
    };
    let neighbours = path.parent().and_then(|directory| fs::read_dir(directory).ok());
    (neighbours.into_iter().flatten().flatten().map(|entry| entry.path()))
        .filter(|path| files::name(path).contains(".so"))
        .any(|path| elf::map(&path).is_ok_and(|data| is_front(&data)))
}
