//! Matrix-matrix routines.

use super::level2::{Action, check_symmetric};
use crate::Verdict;
use crate::case::{Case, Data, Symmetry};
use crate::harness::Call;
use crate::harness::Storage::Full;
use crate::matrix::{Matrix, Shape};
use crate::model::Term::{Product, Scaled};
use crate::model::{Estimate, sum};
use crate::scalar::{Number, ONE, ZERO};

/// The arguments of C = alpha op(A) op(B) + beta C.
pub struct Gemm {
    pub transa: char,
    pub transb: char,
    pub alpha: Number,
    pub beta: Number,
    pub k: usize,
    /// The part of C that is updated.
    pub shape: Shape,
}

impl Gemm {
    pub fn new(case: &mut Case, shape: Shape, k: usize) -> Self {
        let (transa, transb) = (case.trans_or_r("NNTC"), case.trans_b());
        Self { transa, transb, alpha: case.alpha(), beta: case.beta(), k, shape }
    }

    /// A, B and C as they are stored.
    pub fn shapes(&self) -> [Shape; 3] {
        let (a, b) = (Shape::full(self.shape.rows, self.k), Shape::full(self.k, self.shape.cols));
        [a.op(self.transa), b.op(self.transb), self.shape]
    }

    pub fn model(&self, [a, b, c]: &[Matrix; 3]) -> Estimate {
        let (a, b) = (a.op(self.transa), b.op(self.transb));
        sum(self.shape, c.complex, &[Product(self.alpha, &a, &b), Scaled(self.beta, c)])
    }

    /// Passes the arguments from k on.
    fn finish(&self, case: &mut Case, mut call: Call) -> Verdict {
        let operands = self.shapes().map(|shape| case.matrix(shape));
        let [a, b, c] = &operands;
        call.size("k", self.k).scalar("alpha", self.alpha);
        call.factor("a", self.alpha, a, Full).factor("b", self.alpha, b, Full);
        let out = call.scalar("beta", self.beta).scaled("c", self.beta, c, Full);
        case.check("C", &call.run()?.matrix(out), &self.model(&operands))
    }
}

pub fn gemm(case: &mut Case) -> Verdict {
    let [m, n, k] = case.sizes;
    let gemm = Gemm::new(case, Shape::full(m, n), k);
    let mut call = case.checked_call();
    call.twins = &[("transa", "transb"), ("m", "n"), ("lda", "ldb")];
    call.option("transa", gemm.transa).option("transb", gemm.transb).size("m", m).size("n", n);
    gemm.finish(case, call)
}

pub fn gemmtr(case: &mut Case) -> Verdict {
    let [n, k, _] = case.sizes_named(b"nk_");
    let uplo = case.uplo();
    let gemm = Gemm::new(case, Shape::full(n, n).triangle(uplo), k);
    let mut call = case.checked_call();
    call.twins = &[("transa", "transb"), ("lda", "ldb")];
    call.option("uplo", uplo).option("transa", gemm.transa).option("transb", gemm.transb);
    call.size("n", n);
    // Tiles on the diagonal compute both triangles, and infinities may meet in the other one.
    call.may_raise = case.data == Data::NonFinite;
    gemm.finish(case, call)
}

/// A side, the shape of the square matrix on that side, and the shape of what it acts on.
fn sides(case: &mut Case) -> (char, Shape, Shape) {
    let side = case.side();
    let [order, other, _] = case.sizes_named(if side == 'L' { b"mn_" } else { b"nm_" });
    let b = Shape::full(order, other);
    (side, Shape::full(order, order), if side == 'L' { b } else { b.transposed() })
}

pub fn symm(case: &mut Case, symmetry: Symmetry) -> Verdict {
    let (side, square, shape) = sides(case);
    let (uplo, alpha, beta) = (case.uplo(), case.alpha(), case.beta());
    let (a, b, c) =
        (case.symmetric(square, uplo, symmetry), case.matrix(shape), case.matrix(shape));

    let mut call = case.checked_call();
    call.twins = &[("m", "n")];
    call.option("side", side).option("uplo", uplo).size("m", shape.rows).size("n", shape.cols);
    call.scalar("alpha", alpha).factor("a", alpha, &a.stored, Full).factor("b", alpha, &b, Full);
    let out = call.scalar("beta", beta).scaled("c", beta, &c, Full);

    let (left, right) = if side == 'L' { (&a.meant, &b) } else { (&b, &a.meant) };
    let want = sum(shape, c.complex, &[Product(alpha, left, right), Scaled(beta, &c)]);
    case.check("C", &call.run()?.matrix(out), &want)
}

/// syrk and herk, whose `terms` is 1, and syr2k and her2k.
pub fn rank_k(case: &mut Case, symmetry: Symmetry, terms: usize) -> Verdict {
    let [n, k, _] = case.sizes_named(b"nk_");
    let hermitian = symmetry == Symmetry::Hermitian;
    let (accepted, rejected) = match (hermitian, case.kind.complex) {
        (true, _) => ("NC", "TR"),
        (false, true) => ("NT", "CR"),
        (false, false) => ("NNTC", ""),
    };
    let uplo = case.uplo();
    let trans = if case.kind.complex { case.trans(accepted) } else { case.trans_or_r(accepted) };
    let real_alpha = hermitian && terms == 1;
    let (alpha, mut beta) =
        (if real_alpha { case.real_alpha() } else { case.alpha() }, case.beta());
    if hermitian {
        beta.im = 0.0;
    }
    let stored = Shape::full(n, k).op(trans);
    let factors: Vec<_> = (0..terms).map(|_| case.matrix(stored)).collect();
    let c = case.half_symmetric(Shape::full(n, n).triangle(uplo), symmetry);

    let mut call = case.checked_call();
    call.option("uplo", uplo).option_rejecting("trans", trans, rejected).size("n", n).size("k", k);
    if real_alpha {
        call.real("alpha", alpha.re)
    } else {
        call.scalar("alpha", alpha)
    };
    for (name, factor) in ["a", "b"].into_iter().zip(&factors) {
        call.factor(name, alpha, factor, Full);
    }
    if hermitian {
        call.real("beta", beta.re)
    } else {
        call.scalar("beta", beta)
    };
    if (alpha == ZERO || k == 0) && beta == ONE {
        return call.input("c", &c.stored, Full).run().map(drop);
    }
    let out = call.scaled("c", beta, &c.stored, Full);

    let tall: Vec<_> = factors.iter().map(|a| a.op(trans)).collect();
    check_symmetric(case, &call.run()?.matrix(out), symmetry, alpha, &tall, beta, &c.meant)
}

pub fn triangular(case: &mut Case, action: Action) -> Verdict {
    action.prepare(case);
    let (side, square, shape) = sides(case);
    let (uplo, trans, diag) = (case.uplo(), case.trans_or_r("NNTC"), case.diag());
    let (alpha, a, b) = (case.alpha(), case.triangular(square, uplo, diag), case.matrix(shape));

    let mut call = case.checked_call();
    call.twins = &[("m", "n")];
    call.option("side", side).option("uplo", uplo).option("transa", trans).option("diag", diag);
    call.size("m", shape.rows).size("n", shape.cols).scalar("alpha", alpha);
    let out = call.factor("a", alpha, &a.stored, Full).scaled("b", alpha, &b, Full);
    action.check(case, &call.run()?.matrix(out), side, &a.meant.op(trans), alpha, &b)
}
