//! A case bound to a library's routine and to operands, ready to be called without end.

use std::{any::Any, ffi::c_void, mem::transmute};

use crate::{
    case::{Case, Scalar},
    operand::{Digest, Operand, noise},
    signature::{Arg, Diagonal, Returns, Shape, Signature},
};

/// Every argument is a pointer or an integer, and a callee ignores extra ones, so two function
/// types serve all routines. The shorter one keeps the harness's share of a tiny call low.
type Word = usize;
#[rustfmt::skip]
type Short<R> = unsafe extern "C" fn(
    Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word) -> R;
#[rustfmt::skip]
type Long = unsafe extern "C" fn(
    Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

pub struct Job {
    entry: *mut c_void,
    scalar: Scalar,
    returns: Returns,
    /// How many terms a returned sum has.
    terms: usize,
    pub flops: f64,
    words: Vec<Word>,
    out: Option<Operand>,
    /// A triangular input, and the indices of its diagonal's real parts.
    triangle: Option<(Operand, Vec<usize>)>,
    /// Whatever else `words` points to.
    kept: Vec<Box<dyn Any>>,
}

impl Job {
    /// # Safety
    /// `entry` is the routine that `signature` names, and `signature` is that of `case`.
    pub unsafe fn new(entry: *mut c_void, signature: &Signature, case: &Case) -> Job {
        let &Signature { scalar, returns, flops, .. } = signature;
        let (words, kept, terms) = (Vec::new(), Vec::new(), case.n);
        let mut job =
            Job { entry, scalar, returns, terms, flops, words, out: None, triangle: None, kept };
        let cblas = signature.symbol.starts_with("cblas_");
        let mut letters = case.letters().into_iter();
        for &arg in &signature.args {
            match arg {
                Arg::Letter(_) => job.push_letter(letters.next().unwrap_or_default(), cblas),
                Arg::Char(letter) => job.push_letter(letter, cblas),
                Arg::Int(value) => job.push_array(vec![value as i32]),
                Arg::Value(value) => job.words.push(value),
                Arg::Scalars(values) => {
                    let operand = Operand::new(scalar, values.len(), values.iter().copied());
                    job.words.push(operand.pointer(0) as Word);
                    job.kept.push(Box::new(operand));
                }
                Arg::In(shape) => {
                    let operand = job.push_operand(shape, case, cblas);
                    job.kept.push(Box::new(operand));
                }
                Arg::Triangle(shape, diagonal) => {
                    let indices = diagonal_indices(shape, diagonal).map(|i| i * scalar.parts);
                    job.triangle = Some((job.push_operand(shape, case, cblas), indices.collect()));
                }
                Arg::Out(shape) => job.out = Some(job.push_operand(shape, case, cblas)),
                Arg::Sum => job.out = Some(job.push_operand(Shape::Packed(1), case, cblas)),
            }
        }
        job.words.resize(job.words.len().max(13), 0);
        job
    }

    fn push_array<T: 'static>(&mut self, values: Vec<T>) {
        self.words.push(values.as_ptr() as Word);
        self.kept.push(Box::new(values));
    }

    fn push_letter(&mut self, letter: u8, cblas: bool) {
        match (cblas, letter) {
            (false, _) => self.push_array(vec![letter, 0]),
            (true, b'N') => self.push_array(vec![111]),
            (true, b'T') => self.push_array(vec![112]),
            (true, _) => self.push_array(vec![113]),
        }
    }

    /// Makes an operand, and passes it with the increment or leading dimension that follows it.
    fn push_operand(&mut self, shape: Shape, case: &Case, cblas: bool) -> Operand {
        let (elements, stride) = match shape {
            Shape::Vector(n) => (n * case.increment(), Some(case.increment())),
            Shape::Matrix(rows, cols) => (rows * cols, Some(rows)),
            Shape::Packed(n) => (n * (n + 1) / 2, None),
            Shape::Batch(count, rows, cols) => (count * rows * cols, Some(rows)),
        };
        let len = elements.max(1) * self.scalar.parts;
        let operand = Operand::new(self.scalar, len, noise(1 + self.words.len() as u64));
        if let Shape::Batch(count, ..) = shape {
            self.push_array((0..count).map(|i| operand.pointer(i * (len / count))).collect());
        } else {
            self.words.push(operand.pointer(0) as Word);
        }
        match stride {
            Some(stride) if cblas && matches!(shape, Shape::Vector(_)) => self.words.push(stride),
            Some(stride) => self.push_array(vec![stride as i32]),
            None => {}
        }
        operand
    }

    /// A = I + factor A.
    fn pull_to_identity(&mut self, factor: impl Fn(usize) -> f64) {
        if let Some((a, diagonal)) = &mut self.triangle {
            a.scale(factor(diagonal.len()));
            diagonal.iter().for_each(|&i| a.set(i, 1.0));
        }
    }

    /// Makes the first call, the only one whose result is comparable between libraries.
    pub fn first_call(&mut self) -> Digest {
        self.pull_to_identity(|order| 1.0 / order as f64);
        let returned = self.call();
        self.pull_to_identity(|_| 1e-7);
        match (self.returns, &self.out) {
            (Returns::Nothing, Some(out)) => out.digest(),
            (Returns::Index, _) => Digest { weighted_sum: returned, magnitude: 0.0 },
            _ => Digest {
                weighted_sum: returned,
                magnitude: returned.abs() + (self.terms as f64).sqrt(),
            },
        }
    }

    /// Calls the routine, and gives what it returns, or 0.
    #[inline]
    pub fn call(&mut self) -> f64 {
        // SAFETY: by the contract of `new`, the words are this routine's arguments, and what they
        // point to lives in `self`.
        unsafe {
            if let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = self.words[..] {
                let entry = transmute::<*mut c_void, Long>(self.entry);
                entry(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
                return 0.0;
            }
            match self.returns {
                Returns::Nothing => self.call_short::<()>(),
                Returns::Index => return self.call_short::<i32>().into(),
                Returns::Real if self.scalar.single => return self.call_short::<f32>().into(),
                Returns::Real => return self.call_short(),
            }
            0.0
        }
    }

    /// # Safety
    /// The routine returns an `R`.
    #[inline]
    unsafe fn call_short<R>(&self) -> R {
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] = self.words[..] else {
            unreachable!("a routine takes at most 13 arguments, or 16")
        };
        // SAFETY: as in `call`.
        unsafe {
            transmute::<*mut c_void, Short<R>>(self.entry)(a, b, c, d, e, f, g, h, i, j, k, l, m)
        }
    }
}

fn diagonal_indices(shape: Shape, diagonal: Diagonal) -> impl Iterator<Item = usize> {
    let (rows, n) = match shape {
        Shape::Matrix(rows, n) | Shape::Batch(_, rows, n) => (rows, n),
        Shape::Packed(n) | Shape::Vector(n) => (n, n),
    };
    (0..n).map(move |j| match diagonal {
        Diagonal::Full => j * rows + j,
        Diagonal::BandRow(row) => j * rows + row,
        Diagonal::PackedUpper => j * (j + 3) / 2,
        Diagonal::PackedLower => j * (2 * n + 1 - j) / 2,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn diagonals_are_found_in_every_storage() {
        let of = |shape, diagonal| diagonal_indices(shape, diagonal).collect::<Vec<_>>();
        assert_eq!(of(Shape::Matrix(3, 3), Diagonal::Full), [0, 4, 8]);
        assert_eq!(of(Shape::Matrix(2, 3), Diagonal::BandRow(1)), [1, 3, 5]);
        assert_eq!(of(Shape::Packed(3), Diagonal::PackedUpper), [0, 2, 5]);
        assert_eq!(of(Shape::Packed(3), Diagonal::PackedLower), [0, 3, 5]);
    }
}
