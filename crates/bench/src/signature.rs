//! The argument list of each routine that can be timed.

use crate::case::{Case, Scalar};

/// Products in one call of `gemm_batch`.
const BATCH: usize = 64;

/// Where an operand's elements lie.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Passed with its increment.
    Vector(usize),
    /// Rows and columns, passed with its leading dimension.
    Matrix(usize, usize),
    /// A packed triangle of this order, passed alone.
    Packed(usize),
    /// This many matrices of these rows and columns, passed as an array of pointers.
    Batch(usize, usize, usize),
}

#[derive(Clone, Copy)]
pub enum Arg {
    /// The case's next option letter, which must be one of these.
    Letter(&'static [u8]),
    Char(u8),
    Int(usize),
    /// Scalars of the routine's precision, by reference.
    Scalars(&'static [f64]),
    /// An integer by value, as CBLAS takes them.
    Value(usize),
    In(Shape),
    /// An input kept near the identity, so that solves are well conditioned and repeated products
    /// stay finite.
    Triangle(Shape, Diagonal),
    /// The operand by which results are compared.
    Out(Shape),
    /// Where a CBLAS complex dot leaves its result.
    Sum,
}

/// Where the diagonal lies in a triangle's storage.
#[derive(Clone, Copy)]
pub enum Diagonal {
    Full,
    BandRow(usize),
    PackedUpper,
    PackedLower,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Returns {
    Nothing,
    Real,
    Index,
}

pub struct Signature {
    pub symbol: String,
    pub scalar: Scalar,
    pub args: Vec<Arg>,
    pub returns: Returns,
    /// A routine that only moves data counts as one multiply-add an element.
    pub flops: f64,
}

use {Arg::*, Shape::*};

const TRANS: Arg = Letter(b"NTC");
const UPLO: Arg = Letter(b"UL");
const SIDE: Arg = Letter(b"LR");
const DIAG: Arg = Letter(b"NU");
const ONE: Arg = Scalars(&[1.0, 0.0]);

/// The arguments and the count of multiply-adds.
type Call = (Vec<Arg>, f64);

/// What the argument lists are made from.
struct Terms {
    letters: Vec<u8>,
    sizes: [usize; 3],
    beta: Arg,
}

impl Signature {
    pub fn of(case: &Case) -> Result<Signature, &'static str> {
        let (scalar, op) = case.split().ok_or("unknown routine")?;
        let beta = if case.beta_is_zero() { Scalars(&[0.0, 0.0]) } else { ONE };
        let terms = Terms { letters: case.letters(), sizes: [case.m, case.n, case.k], beta };
        let (args, multiply_adds) = (terms.level1(op).or_else(|| terms.level2(op)))
            .or_else(|| terms.level3(op))
            .ok_or("unknown routine")?;
        if !terms.letters_suit(&args) {
            return Err("options that the routine does not take");
        }
        if multiply_adds == 0.0 {
            return Err("sizes that leave no work");
        }
        let symbol = match op {
            // Libraries differ in how the Fortran complex dots return.
            "dotu" | "dotc" => format!("cblas_{}_sub", case.routine),
            "gemm_batch" => format!("cblas_{}", case.routine),
            _ => format!("{}_", case.routine),
        };
        let returns = match op {
            "dot" | "nrm2" | "asum" => Returns::Real,
            "amax" => Returns::Index,
            _ => Returns::Nothing,
        };
        let flops = 2.0 * scalar.parts.pow(2) as f64 * multiply_adds;
        Ok(Signature { symbol, scalar, args, returns, flops })
    }
}

impl Terms {
    fn is(&self, position: usize, letter: u8) -> bool {
        self.letters.get(position) == Some(&letter)
    }

    fn letters_suit(&self, args: &[Arg]) -> bool {
        let mut given = self.letters.iter();
        args.iter().all(|arg| match arg {
            Letter(allowed) => given.next().is_some_and(|letter| allowed.contains(letter)),
            _ => true,
        }) && given.next().is_none()
    }

    /// The stored rows and columns of an operand that the letter at `position` may transpose.
    fn stored(&self, position: usize, rows: usize, cols: usize) -> (usize, usize) {
        if self.is(position, b'N') { (rows, cols) } else { (cols, rows) }
    }

    fn matrix(&self, position: usize, rows: usize, cols: usize) -> Shape {
        let (rows, cols) = self.stored(position, rows, cols);
        Matrix(rows, cols)
    }

    /// Scalars are reflections and rotations, so that endless repetition changes no magnitude.
    fn level1(&self, op: &str) -> Option<Call> {
        let n = self.sizes[1];
        let (x, y, minus_one) = (In(Vector(n)), Out(Vector(n)), Scalars(&[-1.0, 0.0]));
        let args = match op {
            "axpy" => vec![Int(n), ONE, x, y],
            "axpby" => vec![Int(n), ONE, x, minus_one, y],
            "copy" | "swap" | "dot" => vec![Int(n), x, y],
            "dotu" | "dotc" => vec![Value(n), x, x, Sum],
            "scal" => vec![Int(n), minus_one, y],
            "nrm2" | "asum" | "amax" => vec![Int(n), x],
            "rot" => vec![Int(n), x, y, Scalars(&[0.6]), Scalars(&[0.8])],
            "rotm" => vec![Int(n), x, y, Scalars(&[-1.0, 0.6, -0.8, 0.8, 0.6])],
            _ => return None,
        };
        Some((args, n as f64))
    }

    fn level2(&self, op: &str) -> Option<Call> {
        let ([m, n, k], beta, upper) = (self.sizes, self.beta, self.is(0, b'U'));
        let (rows, cols) = self.stored(0, m, n);
        let (x, y, square, band) = (In(Vector(n)), Out(Vector(n)), Matrix(n, n), Matrix(k + 1, n));
        let (op_x, op_y) = (In(Vector(cols)), Out(Vector(rows)));
        let (args, per_column) = match op {
            "gemv" => (vec![TRANS, Int(m), Int(n), ONE, In(Matrix(m, n)), op_x, beta, op_y], m),
            "gbmv" => {
                let a = In(Matrix(2 * k + 1, n));
                (vec![TRANS, Int(m), Int(n), Int(k), Int(k), ONE, a, op_x, beta, op_y], 2 * k + 1)
            }
            "symv" | "hemv" => (vec![UPLO, Int(n), ONE, In(square), x, beta, y], n),
            "spmv" | "hpmv" => (vec![UPLO, Int(n), ONE, In(Packed(n)), x, beta, y], n),
            "sbmv" | "hbmv" => (vec![UPLO, Int(n), Int(k), ONE, In(band), x, beta, y], 2 * k + 1),
            "trmv" | "trsv" => {
                (vec![UPLO, TRANS, DIAG, Int(n), Triangle(square, Diagonal::Full), y], n)
            }
            "tpmv" | "tpsv" => {
                let diagonal = if upper { Diagonal::PackedUpper } else { Diagonal::PackedLower };
                (vec![UPLO, TRANS, DIAG, Int(n), Triangle(Packed(n), diagonal), y], n)
            }
            "tbmv" | "tbsv" => {
                let a = Triangle(band, Diagonal::BandRow(if upper { k } else { 0 }));
                (vec![UPLO, TRANS, DIAG, Int(n), Int(k), a, y], k + 1)
            }
            "ger" | "geru" | "gerc" => {
                (vec![Int(m), Int(n), ONE, In(Vector(m)), x, Out(Matrix(m, n))], m)
            }
            "syr" | "her" => (vec![UPLO, Int(n), ONE, x, Out(square)], n),
            "spr" | "hpr" => (vec![UPLO, Int(n), ONE, x, Out(Packed(n))], n),
            "syr2" | "her2" => (vec![UPLO, Int(n), ONE, x, x, Out(square)], n),
            "spr2" | "hpr2" => (vec![UPLO, Int(n), ONE, x, x, Out(Packed(n))], n),
            "omatcopy" => {
                let b = Out(Matrix(rows, cols));
                (vec![Char(b'C'), TRANS, Int(m), Int(n), ONE, In(Matrix(m, n)), b], m)
            }
            "imatcopy" => {
                (vec![Char(b'C'), TRANS, Int(m), Int(n), ONE, Out(Matrix(m, n)), Int(rows)], m)
            }
            _ => return None,
        };
        let triangular =
            matches!(op, "trmv" | "trsv" | "tpmv" | "tpsv" | "syr" | "her" | "spr" | "hpr");
        Some((args, if triangular { 0.5 } else { 1.0 } * per_column as f64 * n as f64))
    }

    fn level3(&self, op: &str) -> Option<Call> {
        let ([m, n, k], beta) = (self.sizes, self.beta);
        let order = if self.is(0, b'L') { m } else { n };
        let (c, square) = (Out(Matrix(m, n)), Matrix(order, order));
        let (panel, triangle) = (In(self.matrix(1, n, k)), Out(Matrix(n, n)));
        let volume = |x: usize, y: usize| x as f64 * y as f64 * n as f64;
        Some(match op {
            "gemm" | "gemm3m" => {
                let (a, b) = (In(self.matrix(0, m, k)), In(self.matrix(1, k, n)));
                (vec![TRANS, TRANS, Int(m), Int(n), Int(k), ONE, a, b, beta, c], volume(m, k))
            }
            "gemm_batch" => {
                let column_major = Value(102);
                let batch = |(rows, cols)| Batch(BATCH, rows, cols);
                let (a, b) = (In(batch(self.stored(0, m, k))), In(batch(self.stored(1, k, n))));
                let mut args = vec![column_major, TRANS, TRANS, Int(m), Int(n), Int(k), ONE, a, b];
                args.extend([beta, Out(batch((m, n))), Value(1), Int(BATCH)]);
                (args, BATCH as f64 * volume(m, k))
            }
            "gemmt" | "gemmtr" => {
                let b = In(self.matrix(2, k, n));
                let args = vec![UPLO, TRANS, TRANS, Int(n), Int(k), ONE, panel, b, beta, triangle];
                (args, 0.5 * volume(n, k))
            }
            "symm" | "hemm" => {
                let b = In(Matrix(m, n));
                (vec![SIDE, UPLO, Int(m), Int(n), ONE, In(square), b, beta, c], volume(m, order))
            }
            "syrk" | "herk" => {
                (vec![UPLO, TRANS, Int(n), Int(k), ONE, panel, beta, triangle], 0.5 * volume(n, k))
            }
            "syr2k" | "her2k" => {
                (vec![UPLO, TRANS, Int(n), Int(k), ONE, panel, panel, beta, triangle], volume(n, k))
            }
            "trmm" | "trsm" => {
                let a = Triangle(square, Diagonal::Full);
                (vec![SIDE, UPLO, TRANS, DIAG, Int(m), Int(n), ONE, a, c], 0.5 * volume(m, order))
            }
            _ => return None,
        })
    }
}
