//! The helper routines, and promises that random data would not put to the test.

use crate::case::{Case, Data};
use crate::harness::Storage::{Contiguous, Full, Strided};
use crate::harness::{Returns, take_reports};
use crate::matrix::{Matrix, Shape};
use crate::model::Term::Scaled;
use crate::model::{product, sum};
use crate::scalar::{Number, ONE, ZERO, abs1};
use crate::{Verdict, ensure};

pub fn cabs1(case: &mut Case) -> Verdict {
    let z = Number::new(case.real(), case.real());
    let mut call = case.call();
    call.returns = Returns::Scalar(case.kind);
    let got = call.input("z", &Matrix::vector(true, &[z]), Contiguous).run()?.returned.re;
    ensure!(got == case.kind.round(abs1(z)), "it returned {got:e} for {z:e}");
    Ok(())
}

pub fn lsame(case: &mut Case) -> Verdict {
    // Some pairs that are no letters differ in the same bit as the cases of a letter.
    let [a, b] = [(); 2].map(|()| case.option("ANZ@`[{"));
    let mut call = case.call();
    call.returns = Returns::Int32;
    let got = call.option("a", a).option("b", b).run()?.returned;
    ensure!((got != ZERO) == (a == b), "it returned {}", got.re);
    Ok(())
}

pub fn xerbla_array(case: &mut Case) -> Verdict {
    case.interface.wide = false;
    let name: String = (0..case.rng.usize(1..=32)).map(|_| case.rng.uppercase()).collect();
    let position = case.rng.i32(1..20);
    let mut call = case.call();
    call.text("name", &name).integer("len", name.len() as isize);
    call.integer("info", position as isize).run_once()?;
    let reports = take_reports();
    let passed_on = matches!(&reports[..], [(x, y)] if x.trim_end() == name && *y == position);
    ensure!(passed_on, "xerbla_ was given {reports:?}, not {name:?} and {position}");
    Ok(())
}

/// gemm and gemv multiply by zeros too.
pub fn zero_times_nan(case: &mut Case) -> Verdict {
    let gemm = case.routine.ends_with("gemm");
    let [m, n, k] = case.sizes.map(|size| size.max(1));
    let n = if gemm { n } else { 1 };
    case.data = Data::NonFinite;
    let (mut a, mut b) = (case.matrix(Shape::full(m, k)), case.matrix(Shape::full(k, n)));
    let zeroed = if case.one_in(2) { &mut a } else { &mut b };
    *zeroed = zeroed.map(|_| ZERO);
    let (trans, want) = (case.option("NT"), product(&a, &b));
    let (a, c) = (a.op(trans), &want.value);

    let mut call = case.call();
    call.layout();
    call.option("transa", trans);
    let storage = if gemm {
        call.option("transb", 'N').size("m", m).size("n", n).size("k", k);
        Full
    } else {
        call.size("m", a.shape.rows).size("n", a.shape.cols);
        Strided(1)
    };
    call.scalar("alpha", ONE).input("a", &a, Full).input("b", &b, storage);
    let out = call.scalar("beta", ZERO).scaled("c", ZERO, c, storage);
    case.check("C", &call.run()?.matrix(out), &want)
}

/// trsm and trsv divide: the reciprocal of a subnormal diagonal would be infinite.
pub fn subnormal_diagonal(case: &mut Case) -> Verdict {
    case.data = Data::Random;
    let trsm = case.routine.ends_with("trsm");
    let [m, n, _] = case.sizes;
    let (side, n) = if trsm { (case.option("LR"), n) } else { ('L', 1) };
    let (order, uplo, tiny) =
        (if side == 'L' { m } else { n }, case.option("UL"), case.kind.subnormal());
    // Ordinary entries share the diagonal, and the right-hand sides make every unknown 1.
    let diagonal: Vec<Number> = (0..order).map(|_| case.pick(&[tiny, 2.0, 2.0]).into()).collect();
    let triangle = Shape::full(order, order).triangle(uplo);
    let a =
        Matrix::new(triangle, case.kind.complex, |i, j| if i == j { diagonal[i] } else { ZERO });
    let b =
        Matrix::new(Shape::full(m, n), a.complex, |i, j| diagonal[if side == 'L' { i } else { j }]);

    let mut call = case.call();
    call.layout();
    if trsm {
        call.option("side", side);
    }
    call.option("uplo", uplo).option("trans", case.option("NTC")).option("diag", 'N').size("m", m);
    if trsm {
        call.size("n", n).scalar("alpha", ONE);
    }
    let out = call.input("a", &a, Full).output("b", &b, if trsm { Full } else { Strided(1) });
    let want = sum(b.shape, b.complex, &[Scaled(ONE, &b.map(|_| ONE))]);
    case.check("X", &call.run()?.matrix(out), &want)
}

/// So does getrf, below a subnormal pivot.
pub fn subnormal_pivot(case: &mut Case) -> Verdict {
    case.data = Data::Random;
    let [m, n, _] = case.sizes.map(|size| size.max(1));
    let tiny = case.kind.subnormal();
    let mut a = case.matrix(Shape::full(m, n));
    (0..m).for_each(|i| a.set(i, 0, tiny.into()));
    let mut call = case.call();
    let out = call.size("m", m).size("n", n).output("a", &a, Full);
    call.integer_output("ipiv", m.min(n));
    call.info();
    let want =
        Matrix::new(Shape::full(m, 1), a.complex, |i, _| if i == 0 { tiny.into() } else { ONE });
    case.check("L", &call.run()?.matrix(out), &sum(want.shape, a.complex, &[Scaled(ONE, &want)]))
}
