//! Matrix-vector routines, in full, banded and packed storage.

use super::solution::System;
use crate::case::{Case, Symmetry};
use crate::harness::Storage::{Band, Full, Strided};
use crate::harness::{Call, Storage};
use crate::matrix::{Matrix, Shape};
use crate::model::Term::{Product, Scaled};
use crate::model::sum;
use crate::scalar::{Number, ONE, ZERO};
use crate::{Verdict, ensure};

/// What is done with a triangular matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Multiply,
    Solve,
}

impl Action {
    pub fn prepare(self, case: &mut Case) {
        if self == Self::Solve {
            case.avoid_integers();
        }
    }

    pub fn check(
        self,
        case: &Case,
        got: &Matrix,
        side: char,
        a: &Matrix,
        alpha: Number,
        b: &Matrix,
    ) -> Verdict {
        if self == Self::Solve && alpha != ZERO {
            return System { side, a, alpha, b }.check(got, case.epsilon(), 0.0);
        }
        let term = if side == 'L' { Product(alpha, a, b) } else { Product(alpha, b, a) };
        case.check("B", got, &sum(b.shape, b.complex, &[term]))
    }
}

/// Checks beta C + alpha A A', or with two factors beta C + alpha A B' + alpha' B A'.
pub fn check_symmetric(
    case: &Case,
    got: &Matrix,
    symmetry: Symmetry,
    alpha: Number,
    factors: &[Matrix],
    beta: Number,
    c: &Matrix,
) -> Verdict {
    let hermitian = symmetry == Symmetry::Hermitian;
    let partners: Vec<_> = factors.iter().rev().map(|a| a.op(symmetry.trans())).collect();
    let alphas = [alpha, if hermitian { alpha.conj() } else { alpha }];
    let products =
        factors.iter().zip(&partners).zip(alphas).map(|((a, b), alpha)| Product(alpha, a, b));
    let terms: Vec<_> = products.chain([Scaled(beta, c)]).collect();
    let mut want = sum(c.shape, c.complex, &terms);
    if hermitian {
        want.value.map_diagonal(|x| x.re.into());
        for i in 0..c.shape.rows {
            ensure!(got.get(i, i).im == 0.0, "diagonal entry {i} is {:e}, not real", got.get(i, i));
        }
    }
    case.check("C", got, &want)
}

/// Level 2 has no complex symmetric routine.
fn symmetry(case: &Case) -> Symmetry {
    if case.kind.complex { Symmetry::Hermitian } else { Symmetry::Symmetric }
}

/// Passes n, and k for a band, and returns the whole matrix's shape.
fn square(case: &mut Case, call: &mut Call, storage: Storage) -> Shape {
    let [n, k, _] = case.sizes_named(b"nu_");
    call.size("n", n);
    if storage != Band {
        return Shape::full(n, n);
    }
    call.size("k", k);
    Shape::full(n, n).band(k, k)
}

/// Passes the arguments from alpha on, and checks y = alpha A x + beta y.
fn finish_product(
    case: &mut Case,
    mut call: Call,
    stored: &Matrix,
    storage: Storage,
    (a, x_op): (&Matrix, char),
) -> Verdict {
    let (alpha, beta) = (case.alpha(), case.beta());
    let (x, y) = (case.vector(a.shape.cols), case.vector(a.shape.rows));
    call.scalar("alpha", alpha).factor("a", alpha, stored, storage);
    call.factor("x", alpha, &x, Strided(case.increment("x"))).scalar("beta", beta);
    if a.shape.cols == 0 {
        return call.input("y", &y, Strided(case.increment("y"))).run().map(drop);
    }
    let out = call.scaled("y", beta, &y, Strided(case.increment("y")));
    let want = sum(y.shape, y.complex, &[Product(alpha, a, &x.op(x_op)), Scaled(beta, &y)]);
    case.check("y", &call.run()?.matrix(out), &want)
}

pub fn gemv(case: &mut Case, storage: Storage) -> Verdict {
    let [m, mut n, _] = case.sizes;
    let trans = case.trans_or_r("NNTC");
    let mut call = case.checked_call();
    call.twins = &[("m", "n"), ("kl", "ku")];
    let [_, mut kl, ku] = case.sizes_named(b"mlu");
    if storage == Band && case.large {
        n = case.rng.usize(m / 2..m * 3 / 2);
    } else if case.spec().is_none() {
        kl = case.rng.usize(..=m + 1);
    }
    let mut shape = Shape::full(m, n);
    // OpenBLAS has a second letter for each operation, which conjugates x too.
    let has_more = case.kind.complex && !call.is_cblas() && case.executor.is_keelblas_harness();
    let second = "NTRC"
        .chars()
        .zip("OUSD".chars())
        .find(|pair| pair.0 == trans)
        .filter(|_| has_more && case.one_in(4));
    let (letter, x_op) = second.map_or((trans, 'N'), |pair| (pair.1, 'R'));
    call.option_rejecting("trans", letter, if case.kind.complex { "" } else { "O" })
        .size("m", m)
        .size("n", n);
    if storage == Band {
        shape = shape.band(kl, ku);
        call.size("kl", kl).size("ku", ku);
    }
    let a = case.matrix(shape);
    finish_product(case, call, &a, storage, (&a.op(trans), x_op))
}

pub fn symv(case: &mut Case, storage: Storage) -> Verdict {
    let uplo = case.uplo();
    let mut call = case.checked_call();
    let shape = square(case, call.option("uplo", uplo), storage);
    let a = case.symmetric(shape, uplo, symmetry(case));
    finish_product(case, call, &a.stored, storage, (&a.meant, 'N'))
}

pub fn triangular(case: &mut Case, storage: Storage, action: Action) -> Verdict {
    action.prepare(case);
    let (uplo, trans, diag) = (case.uplo(), case.trans_or_r("NNTC"), case.diag());
    let mut call = case.checked_call();
    call.option("uplo", uplo).option("trans", trans).option("diag", diag);
    let shape = square(case, &mut call, storage);
    let (a, x) = (case.triangular(shape, uplo, diag), case.vector(shape.rows));
    let out = call.input("a", &a.stored, storage).output("x", &x, Strided(case.increment("x")));
    action.check(case, &call.run()?.matrix(out), 'L', &a.meant.op(trans), ONE, &x)
}

pub fn ger(case: &mut Case, trans: char) -> Verdict {
    let [m, n, _] = case.sizes;
    let (alpha, x, y, a) =
        (case.alpha(), case.vector(m), case.vector(n), case.matrix(Shape::full(m, n)));
    let mut call = case.checked_call();
    call.twins = &[("m", "n"), ("incx", "incy")];
    call.size("m", m).size("n", n).scalar("alpha", alpha);
    call.factor("x", alpha, &x, Strided(case.increment("x")));
    let out = call.factor("y", alpha, &y, Strided(case.increment("y"))).output("a", &a, Full);
    let want = sum(a.shape, a.complex, &[Product(alpha, &x, &y.op(trans)), Scaled(ONE, &a)]);
    case.check("A", &call.run()?.matrix(out), &want)
}

/// syr and her, whose `terms` is 1, and syr2 and her2.
pub fn syr(case: &mut Case, storage: Storage, terms: usize) -> Verdict {
    let (uplo, alpha) = (case.uplo(), if terms == 1 { case.real_alpha() } else { case.alpha() });
    let mut call = case.checked_call();
    let shape = square(case, call.option("uplo", uplo), storage).triangle(uplo);
    if terms == 1 {
        call.real("alpha", alpha.re);
    } else {
        call.scalar("alpha", alpha);
        call.twins = if case.kind.complex { &[("incx", "incy")] } else { &[] };
    }
    let vectors: Vec<_> = (0..terms).map(|_| case.vector(shape.rows)).collect();
    for (name, x) in ["x", "y"].into_iter().zip(&vectors) {
        call.factor(name, alpha, x, Strided(case.increment(name)));
    }
    let a = case.half_symmetric(shape, symmetry(case));
    if alpha == ZERO {
        return call.input("a", &a.stored, storage).run().map(drop);
    }
    let out = call.output("a", &a.stored, storage);
    check_symmetric(case, &call.run()?.matrix(out), symmetry(case), alpha, &vectors, ONE, &a.meant)
}
