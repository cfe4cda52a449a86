//! The singular value decomposition and least squares, judged by residual, by orthogonality and by
//! the values built in.

use super::spectra::{self, condensed, with_values};
use super::workspace::*;
use crate::case::{Case, Data};
use crate::harness::Storage::{Contiguous, Full};
use crate::matrix::{Matrix, Shape};
use crate::model::product;
use crate::scalar::{ONE, ZERO};
use crate::{Verdict, ensure};

fn shape(case: &mut Case) -> Shape {
    let [m, _, n] = case.sizes;
    Shape::full(m, if case.one_in(4) && m < 400 { m } else { n })
}

fn reals(values: &Matrix, exponent: i32) -> Vec<f64> {
    (0..values.shape.rows).map(|i| times_power(values.get(i, 0), -exponent).re).collect()
}

fn check_values(case: &Case, got: &[f64], want: &[f64], order: usize) -> Verdict {
    ensure!(got.is_sorted_by(|x, y| x >= y && *y >= 0.0), "the values are out of order: {got:?}");
    for (got, due) in got.iter().zip(want) {
        ensure!(
            (got - due).abs() <= tolerance(case, order) * want[0],
            "a value is {got:e}, not {due:e}"
        );
    }
    Ok(())
}

pub fn gesdd(case: &mut Case) -> Verdict {
    let (shape, jobz, complex) = (shape(case), case.option("NSAO"), case.kind.complex);
    let Shape { rows: m, cols: n, .. } = shape;
    let (short, long) = (m.min(n), m.max(n));
    let jobz = if jobz == 'A' && long > 400 { 'S' } else { jobz };
    let (a, known) = match case.rng.u8(..6) {
        0 if jobz != 'N' => (case.finite_matrix(shape), Vec::new()),
        1 | 2 if jobz != 'N' => (condensed(case, shape), Vec::new()),
        _ => {
            let values = spectra::values(case, short);
            (with_values(case, shape, &values, false), values)
        }
    };
    let ((mut stored, a, exponent), mut workspace) =
        (spectra::stored(case, &a), Workspace::new(case));
    let spoiled = case.entry(shape).filter(|_| case.data == Data::NonFinite && case.one_in(3));
    let (bad, due) = case.pick(&[(f64::NAN, -4), (f64::INFINITY, 1)]);
    spoiled.inspect(|&(i, j)| stored.set(i, j, bad.into()));
    let [u, vt] = match jobz {
        'A' => [(m, m), (n, n)],
        'S' => [(m, short), (short, n)],
        'O' if m >= n => [(0, 0), (n, n)],
        'O' => [(m, m), (0, 0)],
        _ => [(0, 0); 2],
    }
    .map(|(rows, cols)| unset(rows, cols, complex));
    let square = short * short;
    let least = match (jobz, complex) {
        ('N', false) => 3 * short + long.max(7 * short),
        ('O', false) => 3 * short + long.max(5 * square + 4 * short),
        ('S', false) => 4 * square + 7 * short,
        (_, false) => 4 * square + 6 * short + long,
        ('N', true) => 2 * short + long,
        ('O', true) => 2 * square + 2 * short + long,
        ('S', true) => square + 3 * short,
        (_, true) => square + 2 * short + long,
    };

    let (mut call, written) = (case.lapack_call(), !workspace.is_query);
    call.option("jobz", jobz).size("m", m).size("n", n);
    let destroyed = call.operand("a", &stored, Full, written);
    let s = call.operand("s", &unset(short, 1, false), Contiguous, written);
    let (u, vt) = (call.operand("u", &u, Full, written), call.operand("vt", &vt, Full, written));
    workspace.told(&mut call, "work", least, true);
    workspace.may_tell_less();
    if complex {
        workspace.array(
            &mut call,
            "rwork",
            if jobz == 'N' { 5 * short } else { 5 * square + 5 * short },
        );
    }
    workspace.array(&mut call, "iwork", 8 * short);
    let Some(outcome) = workspace.run(&mut call, spoiled.map_or(0, |_| due))? else {
        return Ok(());
    };
    let values = reals(&outcome.matrix(s), exponent);
    if spoiled.is_some() {
        ensure!(values.iter().all(|x| x.is_nan()), "a failure left the values {values:?}");
        return Ok(());
    }
    check_values(case, &values, &known, long)?;
    if jobz == 'N' || short == 0 {
        return Ok(());
    }
    let u = outcome.matrix(if jobz == 'O' && m >= n { destroyed } else { u });
    let vt = outcome.matrix(if jobz == 'O' && m < n { destroyed } else { vt });
    check_orthonormal(case, "U", &u)?;
    check_orthonormal(case, "V", &vt.op('C'))?;
    let stretched = Matrix::new(Shape::full(m, short), complex, |i, j| u.get(i, j) * values[j]);
    let whole = product(&stretched, &vt.part(Shape::full(short, n))).value;
    check_close("U S V*", &whole, &a, tolerance(case, long) * values[0])
}

/// A bidiagonal matrix fixes even its tiniest singular values, and their product is its determinant.
pub fn graded_values(case: &mut Case) -> Verdict {
    let n = case.sizes[0];
    let (range, mut workspace) =
        (f64::from(case.kind.max_exponent()) * case.rng.f64() / 5.0, Workspace::new(case));
    let rising = case.rng.bool();
    let a = Matrix::new(Shape::full(n, n), case.kind.complex, |i, j| {
        let size = (-range * if rising { n - i } else { i } as f64 / n as f64).exp2();
        let size = size * if i == j { 1.0 + case.rng.f64() } else { case.rng.f64() };
        if j == i || j == i + 1 { case.kind.round(size).into() } else { ZERO }
    });
    let (mut call, absent) = (case.lapack_call(), unset(0, 0, a.complex));
    call.option("jobz", 'N').size("m", n).size("n", n).output("a", &a, Full);
    let s = call.output("s", &unset(n, 1, false), Contiguous);
    call.input("u", &absent, Full).input("vt", &absent, Full);
    workspace.told(&mut call, "work", 10 * n, true);
    workspace.may_tell_less();
    if a.complex {
        workspace.array(&mut call, "rwork", 5 * n);
    }
    workspace.array(&mut call, "iwork", 8 * n);
    let Some(outcome) = workspace.run(&mut call, 0)? else { return Ok(()) };
    let values = reals(&outcome.matrix(s), 0);
    let diagonal = (0..n).map(|i| if rising { n - 1 - i } else { i }).map(|i| a.get(i, i).re);
    let error: f64 = values.iter().zip(diagonal).map(|(value, entry)| (value / entry).ln()).sum();
    ensure!(
        error.abs() <= (n as f64 + 1.0) * tolerance(case, n),
        "the values' product is out by {error:e}"
    );
    Ok(())
}

/// A problem whose answer is known: X is in the span of A's rows, and B is A X but for a residual.
struct LeastSquares {
    a: Matrix,
    values: Vec<f64>,
    x: Matrix,
    b: Matrix,
}

impl LeastSquares {
    /// The condition number is at most 4 over the `rank` values that are not zero.
    fn new(case: &mut Case, shape: Shape, rank: usize) -> Self {
        case.data = Data::Random;
        let value = |i| if i < rank { 1.0 - 0.75 * i as f64 / rank as f64 } else { 0.0 };
        let values: Vec<_> = (0..shape.rows.min(shape.cols)).map(value).collect();
        // A row of zeros in A makes the same row of B a residual.
        let (zeros, complex) = (usize::from(shape.rows > shape.cols), case.kind.complex);
        let rest = with_values(case, Shape::full(shape.rows - zeros, shape.cols), &values, false);
        let a = Matrix::new(
            shape,
            complex,
            |i, j| if i < zeros { ZERO } else { rest.get(i - zeros, j) },
        );
        let x =
            product(&a.op('C'), &case.finite_matrix(Shape::full(shape.rows, case.sizes[1]))).value;
        let reached = product(&a, &x).value;
        let b =
            Matrix::new(
                reached.shape,
                complex,
                |i, j| if i < zeros { ONE } else { reached.get(i, j) },
            );
        Self { a, values, x, b }
    }

    /// B in an array with room for X.
    fn sides(&self, stored: &Matrix) -> Matrix {
        let room =
            unset(self.a.shape.rows.max(self.a.shape.cols), stored.shape.cols, stored.complex);
        Matrix::new(room.shape, room.complex, |i, j| {
            if i < stored.shape.rows { stored } else { &room }.get(i, j)
        })
    }

    /// A and B were multiplied by two to these powers.
    fn check(&self, case: &Case, got: &Matrix, [of_a, of_b]: [i32; 2]) -> Verdict {
        let (Shape { rows: m, cols: n, .. }, sides) = (self.a.shape, self.x.shape.cols);
        let bound = 16.0
            * tolerance(case, m.max(n))
            * (1.0 + frobenius(&self.x) / (sides.max(1) as f64).sqrt());
        // Below X lie residuals, which have the length of the true ones if the rank is full.
        let has_residuals = m > n && self.values.last().is_some_and(|&least| least > 0.0);
        for j in 0..if has_residuals { sides } else { 0 } {
            let squares: f64 = (n..m).map(|i| times_power(got.get(i, j), -of_b).norm_sqr()).sum();
            ensure!(
                (squares.sqrt() - 1.0).abs() <= bound,
                "residual {j} has the square {squares:e}"
            );
        }
        check_close(
            "X",
            &got.part(self.x.shape).map(|x| times_power(x, of_a - of_b)),
            &self.x,
            bound,
        )
    }
}

/// Scales A and B apart, but not so far that X leaves the range.
fn scaled(case: &mut Case, problem: &LeastSquares) -> (Matrix, Matrix, [i32; 2]) {
    let (a, _, of_a) = spectra::stored(case, &problem.a);
    loop {
        let (b, _, of_b) = spectra::stored(case, &problem.b);
        if (of_b - of_a).abs() < case.kind.max_exponent() - 40 {
            return (a, problem.sides(&b), [of_a, of_b]);
        }
    }
}

pub fn gels(case: &mut Case) -> Verdict {
    let (shape, nrhs) = (shape(case), case.sizes[1]);
    let (adjoint, other) = if case.kind.complex { ('C', "T") } else { ('T', "C") };
    let (trans, short) = (case.pick(&['N', adjoint]), shape.rows.min(shape.cols));
    let (problem, mut workspace) =
        (LeastSquares::new(case, shape.op(trans), short), Workspace::new(case));
    let (a, b, [of_a, of_b]) = scaled(case, &problem);
    let mut a = a.op(trans);
    // A line of zeros along the longer side leaves a zero on R's diagonal.
    let defect = case.rng.choice(0..short).filter(|_| short > 1 && nrhs > 0 && case.one_in(8));
    let is_zeroed =
        |i: usize, j: usize| defect == Some(if shape.rows < shape.cols { i } else { j });
    shape.entries().filter(|&(i, j)| is_zeroed(i, j)).for_each(|(i, j)| a.set(i, j, ZERO));

    let (mut call, written) = (case.lapack_call(), !workspace.is_query);
    call.option_rejecting("trans", trans, other).size("m", shape.rows).size("n", shape.cols);
    call.size("nrhs", nrhs).operand("a", &a, Full, written);
    let out = call.operand("b", &b, Full, written);
    workspace.told(&mut call, "work", short + short.max(nrhs), true);
    match workspace.run(&mut call, defect.map_or(0, |j| j as i64 + 1))? {
        Some(outcome) if defect.is_none() => {
            problem.check(case, &outcome.matrix(out), [of_a, of_b])
        }
        _ => Ok(()),
    }
}

pub fn gelsd(case: &mut Case) -> Verdict {
    let (shape, nrhs, complex) = (shape(case), case.sizes[1], case.kind.complex);
    let n = shape.rows.min(shape.cols);
    let rank = if case.rng.bool() { n } else { case.rng.usize(0..=n) };
    let (problem, mut workspace) = (LeastSquares::new(case, shape, rank), Workspace::new(case));
    let (a, b, [of_a, of_b]) = scaled(case, &problem);
    let levels = ((n as f64 / 26.0).log2() as isize).saturating_add(1).max(0) as usize;
    let tree = 50 * n + 8 * n * levels;

    let (mut call, written) = (case.lapack_call(), !workspace.is_query);
    call.size("m", shape.rows)
        .size("n", shape.cols)
        .size("nrhs", nrhs)
        .operand("a", &a, Full, written);
    let out = call.operand("b", &b, Full, written);
    let s = call.operand("s", &unset(n, 1, false), Contiguous, written);
    let found = call.real("rcond", 1.0 / 64.0).integer_output("rank", 1);
    let least = if complex { 2 * n + n * nrhs.max(1) } else { 12 * n + tree + n * nrhs + 676 };
    workspace.told(&mut call, "work", least, true);
    if complex {
        let least = 10 * n + tree + 75 * nrhs + (n * (1 + nrhs) + 2 * nrhs).max(676);
        workspace.told(&mut call, "rwork", least, false);
    }
    workspace.told(&mut call, "iwork", 3 * n * levels + 11 * n, false);
    if n == 0 {
        workspace.may_tell_less();
    }
    let Some(outcome) = workspace.run(&mut call, 0)? else { return Ok(()) };
    ensure!(
        outcome.integers(found) == [rank as i64],
        "RANK is {:?}, not {rank}",
        outcome.integers(found)
    );
    if n == 0 {
        return Ok(());
    }
    check_values(
        case,
        &reals(&outcome.matrix(s), of_a),
        &problem.values,
        shape.rows.max(shape.cols),
    )?;
    problem.check(case, &outcome.matrix(out), [of_a, of_b])
}
