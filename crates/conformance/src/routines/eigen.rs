//! Hermitian eigenproblems, judged by residual, by orthogonality and by the values built in.

use super::spectra::{self, condensed, with_values};
use super::workspace::*;
use crate::case::{Case, Data};
use crate::harness::Storage::{Contiguous, Full};
use crate::matrix::{Matrix, Shape};
use crate::model::product;
use crate::scalar::{Number, POISON};
use crate::{Verdict, ensure};

struct Problem {
    uplo: char,
    /// The triangle, times two to the power `exponent`.
    stored: Matrix,
    a: Matrix,
    exponent: i32,
    /// In ascending order. If they are not known, only vectors can show that values are right.
    values: Option<Vec<f64>>,
    has_nan: bool,
}

impl Problem {
    fn new(case: &mut Case, with_vectors: bool) -> Self {
        let (n, uplo) = (case.sizes[0], case.uplo());
        let square = Shape::full(n, n);
        let (upper, values) = if with_vectors && case.one_in(2) {
            (
                if case.one_in(3) { case.finite_matrix(square) } else { condensed(case, square) },
                None,
            )
        } else {
            let mut values = spectra::values(case, n);
            let is_definite = case.rng.bool();
            values
                .iter_mut()
                .for_each(|x| *x *= if is_definite || case.rng.bool() { 1.0 } else { -1.0 });
            values.sort_by(f64::total_cmp);
            (with_values(case, square, &values, true), Some(values))
        };
        let whole = Matrix::new(square, upper.complex, |i, j| match i.cmp(&j) {
            std::cmp::Ordering::Less => upper.get(i, j),
            std::cmp::Ordering::Equal => upper.get(i, j).re.into(),
            std::cmp::Ordering::Greater => upper.get(j, i).conj(),
        });
        let (stored, a, exponent) = spectra::stored(case, &whole);
        let mut stored = stored.part(square.triangle(uplo));
        let spoiled =
            case.entry(stored.shape).filter(|_| case.data == Data::NonFinite && case.one_in(3));
        spoiled.inspect(|&(i, j)| stored.set(i, j, f64::NAN.into()));
        stored.map_diagonal(|x| Number::new(x.re, POISON));
        Self { uplo, stored, a, exponent, values, has_nan: spoiled.is_some() }
    }

    /// The values have the places from `first` on.
    fn check(
        &self,
        case: &Case,
        first: usize,
        values: &Matrix,
        vectors: Option<&Matrix>,
    ) -> Verdict {
        let values: Vec<_> = values
            .shape
            .entries()
            .map(|(i, _)| times_power(values.get(i, 0), -self.exponent).re)
            .collect();
        if self.has_nan {
            ensure!(values.iter().all(|x| x.is_nan()), "a NaN in A left the values {values:?}");
            return Ok(());
        }
        ensure!(values.is_sorted(), "the values are out of order: {values:?}");
        let n = self.a.shape.rows;
        let row_sums = (0..n).map(|i| (0..n).map(|j| self.a.get(i, j).norm()).sum());
        let size = match &self.values {
            Some(known) => known.iter().fold(0.0, |most: f64, x| most.max(x.abs())),
            None => row_sums.fold(0.0, f64::max),
        };
        let bound = tolerance(case, n) * size;
        for (got, want) in values.iter().zip(self.values.iter().flat_map(|known| &known[first..])) {
            ensure!((got - want).abs() <= bound, "a value is {got:e}, not {want:e}");
        }
        let Some(z) = vectors else { return Ok(()) };
        // Inverse iteration is good only to a multiple of the order, in LAPACK too.
        let slack = if values.len() < n { 1.0 + n as f64 / 16.0 } else { 1.0 };
        let stretched = Matrix::new(z.shape, z.complex, |i, j| z.get(i, j) * values[j]);
        check_close("A Z", &product(&self.a, z).value, &stretched, slack * bound)?;
        let gram = product(&z.op('C'), z).value;
        check_close("Z* Z", &gram, &identity(gram.shape, z.complex), slack * tolerance(case, n))
    }
}

pub fn syevd(case: &mut Case) -> Verdict {
    let (n, jobz, complex) = (case.sizes[0], case.option("NVV"), case.kind.complex);
    let (problem, mut workspace) = (Problem::new(case, jobz == 'V'), Workspace::new(case));
    let mut a = problem.stored.clone();
    if jobz == 'V' {
        let poison = Number::new(POISON, POISON);
        a = Matrix::new(problem.a.shape, complex, |i, j| {
            if a.shape.contains(i, j) { a.get(i, j) } else { poison }
        });
    }
    let least = match (jobz, complex) {
        _ if n <= 1 => [1; 3],
        ('V', false) => [1 + 6 * n + 2 * n * n, 0, 3 + 5 * n],
        ('V', true) => [2 * n + n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n],
        (_, false) => [2 * n + 1, 0, 1],
        (_, true) => [n + 1, n, 1],
    };

    let mut call = case.lapack_call();
    call.may_raise = problem.has_nan;
    call.option("jobz", jobz).option("uplo", problem.uplo).size("n", n);
    let a = call.operand("a", &a, Full, !workspace.is_query);
    let w = call.operand("w", &unset(n, 1, false), Contiguous, !workspace.is_query);
    for (name, least) in arrays(complex, least) {
        workspace.told(&mut call, name, least, true);
    }
    let fails = problem.has_nan && n > 2 && (jobz == 'N' || n <= 25);
    let Some(outcome) = workspace.run(&mut call, fails.into())? else { return Ok(()) };
    problem.check(case, 0, &outcome.matrix(w), (jobz == 'V').then(|| outcome.matrix(a)).as_ref())
}

/// The names of the arrays that a type has, with their least lengths.
fn arrays(complex: bool, least: [usize; 3]) -> impl Iterator<Item = (&'static str, usize)> {
    ["work", "rwork", "iwork"]
        .into_iter()
        .zip(least)
        .filter(move |array| complex || array.0 != "rwork")
}

pub fn syevr(case: &mut Case) -> Verdict {
    let (n, jobz, complex) = (case.sizes[0], case.option("NVV"), case.kind.complex);
    let (problem, mut workspace) = (Problem::new(case, jobz == 'V'), Workspace::new(case));
    let (mut range, mut places) = (case.option("AIV"), 0..n);
    if range != 'A' && n > 0 {
        let (start, most) = (case.rng.usize(..n), case.pick(&[n / 8 + 1, n]));
        places = start..n.min(start + case.rng.usize(1..=most));
    }
    // An interval must end well clear of every eigenvalue.
    let end_at = |place: usize| match problem.values.as_deref()? {
        _ if place == 0 => Some(-2.0),
        _ if place == n => Some(2.0),
        values => {
            Some((values[place - 1] + values[place]) / 2.0).filter(|x| values[place] - x > 1e-4)
        }
    };
    let interval = end_at(places.start).zip(end_at(places.end)).filter(|_| !problem.has_nan);
    if range == 'V' && interval.is_none() {
        range = 'I';
    }
    let (low, high) = interval.filter(|_| range == 'V').unwrap_or((POISON, POISON));
    let scaled = |x: f64| if x.is_nan() { x } else { times_power(x.into(), problem.exponent).re };
    let (written, found) = (!workspace.is_query, places.len());

    let mut call = case.lapack_call();
    call.may_raise = problem.has_nan;
    call.option("jobz", jobz).option("range", range).option("uplo", problem.uplo).size("n", n);
    call.operand("a", &problem.stored, Full, written);
    call.real("vl", scaled(low)).real("vu", scaled(high));
    call.integer("il", places.start as isize + 1).integer("iu", places.end as isize);
    call.real("abstol", case.pick(&[0.0, f32::MIN_POSITIVE.into()]));
    let m = call.integer_output("m", 1);
    let w = call.operand("w", &unset(n, 1, false), Contiguous, written);
    let z = call.operand(
        "z",
        &if jobz == 'V' { unset(n, found, complex) } else { unset(0, 0, complex) },
        Full,
        written,
    );
    let has_support = jobz == 'V' && range != 'V' && found == n;
    let support = call.integer_output("isuppz", if has_support { 2 * n } else { 0 });
    let least = [if complex { 2 * n } else { 26 * n }, 24 * n, 10 * n];
    for (name, least) in arrays(complex, least) {
        workspace.told(&mut call, name, least, true);
    }
    let Some(outcome) = workspace.run(&mut call, 0)? else { return Ok(()) };
    ensure!(outcome.integers(m) == [found as i64], "M is {:?}, not {found}", outcome.integers(m));
    ensure!(
        outcome.integers(support).chunks(2).all(|ends| ends == [1, n as i64]),
        "ISUPPZ is wrong"
    );
    let values = outcome.matrix(w).part(Shape::full(found, 1));
    problem.check(case, places.start, &values, (jobz == 'V').then(|| outcome.matrix(z)).as_ref())
}
