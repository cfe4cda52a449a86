//! QR and its Q, judged against the reflectors as LAPACK defines them.

use crate::case::{Case, Data};
use crate::harness::Storage::{Contiguous, Full};
use crate::harness::{Call, Handle, Outcome};
use crate::matrix::{Matrix, Shape};
use crate::scalar::{Number, ONE, ZERO};
use crate::{Verdict, ensure};

fn each_part(x: Number, change: impl Fn(f64) -> f64) -> Number {
    Number::new(change(x.re), change(x.im))
}

/// The product of I - tau v v* over the columns v of `v` below its diagonal, times `c`.
fn reflected(v: &Matrix, tau: &Matrix, c: &Matrix) -> Vec<Vec<Number>> {
    let column = |a: &Matrix, j| (0..a.shape.rows).map(|i| a.get(i, j)).collect::<Vec<_>>();
    let mut columns: Vec<_> = (0..c.shape.cols).map(|j| column(c, j)).collect();
    for p in (0..tau.shape.rows).rev() {
        let mut v = column(v, p).split_off(p);
        v[0] = ONE;
        for c in &mut columns {
            let along: Number = v.iter().zip(&c[p..]).map(|(v, c)| v.conj() * c).sum();
            let along = along * tau.get(p, 0);
            v.iter().zip(&mut c[p..]).for_each(|(v, c)| *c -= along * v);
        }
    }
    columns
}

/// Householder's methods are accurate beside the length of each column.
fn check_columns(case: &Case, what: &str, got: &Matrix, want: &[Vec<Number>]) -> Verdict {
    let epsilon = case.kind.epsilon() * (16.0 + (got.shape.rows as f64).sqrt());
    for (j, want) in want.iter().enumerate() {
        let bound = epsilon * want.iter().fold(0.0, |length: f64, x| length.hypot(x.norm()));
        for (i, want) in want.iter().enumerate() {
            let got = got.get(i, j);
            ensure!((got - want).norm() <= bound, "{what}({i}, {j}) is {got:e}, not {want:e}");
        }
    }
    Ok(())
}

/// WORK and LWORK, which is the least that LAPACK allows, an ample amount, or a query.
struct Workspace {
    first: Handle,
    least: usize,
    is_query: bool,
    info: Handle,
}

impl Workspace {
    fn pass(case: &mut Case, call: &mut Call, n: usize, is_query: bool) -> Self {
        let least = n.max(1);
        let len = if is_query { 1 } else { case.pick(&[least, least + 300 * n.min(400)]) };
        let work = Matrix::new(Shape::full(len, 1), case.kind.complex, |_, _| ZERO);
        let first = call.output("work", &work, Contiguous);
        call.integer("lwork", if is_query { -1 } else { len as isize });
        Self { first, least, is_query, info: call.info() }
    }

    /// Says whether there is a result to judge.
    fn check(&self, outcome: &Outcome, is_empty: bool) -> Result<bool, String> {
        ensure!(outcome.integers(self.info) == [0], "INFO is {:?}", outcome.integers(self.info));
        let (best, least) = (outcome.matrix(self.first).get(0, 0).re, self.least);
        ensure!(best >= if is_empty { 1.0 } else { least as f64 }, "WORK(1) is only {best}");
        Ok(!self.is_query)
    }
}

pub fn geqrf(case: &mut Case) -> Verdict {
    case.data = Data::Random;
    let [m, _, n] = case.sizes_named(b"m_n");
    let (mut a, count) = (case.finite_matrix(Shape::full(m, n)), m.min(n));
    // Columns that are zero, or whose squares would overflow or underflow.
    let extreme = 2f64.powi(if case.kind.double { 980 } else { 106 });
    while n > 0 && case.one_in(3) {
        let (j, scale) = (case.rng.usize(..n), case.pick(&[0.0, extreme, extreme.recip()]));
        (0..m).for_each(|i| {
            a.set(i, j, each_part(case.number(), |x| (x * 64.0).round() / 64.0 * scale))
        });
    }
    let is_query = !case.large && case.one_in(8);

    let mut call = case.lapack_call();
    let out = call.size("m", m).size("n", n).operand("a", &a, Full, !is_query);
    let unset = Matrix::new(Shape::full(count, 1), a.complex, |_, _| ZERO).poisoned();
    let tau = call.operand("tau", &unset, Contiguous, !is_query);
    let workspace = Workspace::pass(case, &mut call, n, is_query);
    let outcome = call.run()?;
    if !workspace.check(&outcome, m == 0)? {
        return Ok(());
    }
    let (packed, tau) = (outcome.matrix(out), outcome.matrix(tau));
    for j in 0..count {
        let (tau, diagonal) = (tau.get(j, 0), packed.get(j, j));
        ensure!(diagonal.im == 0.0, "R({j}, {j}) is not real");
        // The sign of R's diagonal is the one that keeps tau from cancelling.
        ensure!(tau == ZERO || tau.re >= 1.0 - 4.0 * case.kind.epsilon(), "tau({j}) is {tau:e}");
        let squares = 1.0 + (j + 1..m).map(|i| packed.get(i, j).norm_sqr()).sum::<f64>();
        let defect = (2.0 * tau.re - tau.norm_sqr() * squares).abs() / case.kind.epsilon();
        ensure!(defect <= 32.0 + (m as f64).sqrt(), "reflector {j} is not unitary");
    }
    let r = packed.part(packed.shape.triangle('U'));
    check_columns(case, "against Q R, A", &a, &reflected(&packed, &tau, &r))
}

pub fn orgqr(case: &mut Case) -> Verdict {
    case.data = Data::Random;
    let [m, _, n] = case.sizes_named(b"m_n");
    let (m, n) = (m.max(n), m.min(n));
    let count = if case.one_in(3) { case.rng.usize(0..=n) } else { n };
    let v = case.faint_matrix(Shape::full(n, m)).op('T');
    let tau = Matrix::new(Shape::full(count, 1), v.complex, |j, _| {
        let squares = 1.0 + (j + 1..m).map(|i| v.get(i, j).norm_sqr()).sum::<f64>();
        // Any point of this circle makes the reflector unitary.
        let turn = if v.complex { Number::cis(case.real()) } else { ONE };
        if case.one_in(10) {
            ZERO
        } else {
            each_part((ONE + turn) / squares, |x| case.kind.round(x))
        }
    });
    let is_query = !case.large && case.one_in(8);

    let mut call = case.lapack_call();
    let out = call.size("m", m).size("n", n).size("k", count).operand("a", &v, Full, !is_query);
    call.input("tau", &tau, Contiguous);
    let workspace = Workspace::pass(case, &mut call, n, is_query);
    let outcome = call.run()?;
    if !workspace.check(&outcome, false)? {
        return Ok(());
    }
    let identity = Matrix::new(v.shape, v.complex, |i, j| if i == j { ONE } else { ZERO });
    check_columns(case, "Q", &outcome.matrix(out), &reflected(&v, &tau, &identity))
}
