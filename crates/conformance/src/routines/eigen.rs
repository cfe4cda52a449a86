//! The steps of the symmetric eigenproblem, judged by residual and orthogonality.

use crate::case::{Case, Data};
use crate::harness::Storage::{Contiguous, Full};
use crate::matrix::{Matrix, Shape};
use crate::model::product;
use crate::scalar::{Number, ONE, ZERO};
use crate::{Verdict, ensure};

/// diag(poles) + rho z z', as deflation leaves it: no gap and no z is within rounding of zero.
struct RankOne {
    poles: Vec<f64>,
    z: Vec<f64>,
    rho: f64,
}

impl RankOne {
    fn new(case: &mut Case, k: usize) -> Self {
        let least = 32.0 * case.kind.epsilon();
        // Sizes from `least` to 1, of which a share are spread evenly in their logarithms.
        let mut sizes = |count: usize| -> Vec<f64> {
            let share = case.pick(&[0.0, 0.1, 1.0]);
            let mut size = || match case.rng.f64() < share {
                true => least.powf(case.rng.f64()),
                false => case.rng.f64(),
            };
            (0..count).map(|_| size()).collect()
        };
        let (gaps, z, rho) = (sizes(k), sizes(k), sizes(1)[0].max(least.sqrt()));
        let (total, norm) = (gaps.iter().sum::<f64>(), z.iter().map(|z| z * z).sum::<f64>().sqrt());
        let (kind, mut pole) = (case.kind, -case.rng.f64());
        let mut next_pole = |gap: &f64| {
            pole += (gap / total).max(least);
            kind.round(pole)
        };
        let mut signed = |z: &f64| kind.round((z / norm).max(least)) * case.pick(&[-1.0, 1.0]);
        Self {
            poles: gaps.iter().map(&mut next_pole).collect(),
            z: z.iter().map(&mut signed).collect(),
            rho: kind.round(rho),
        }
    }

    /// Row i of `vectors` belongs to pole `order[i]`.
    fn check(&self, values: &Matrix, vectors: &Matrix, order: &[usize], epsilon: f64) -> Verdict {
        let (k, gram) = (order.len(), product(&vectors.op('T'), vectors).value);
        let bound = (24.0 + 2.0 * (k as f64).sqrt()) * epsilon;
        for j in 0..k {
            let (value, v) = (values.get(j, 0).re, |i: usize| vectors.get(i, j).re);
            let ceiling = self.poles.get(j + 1).copied().unwrap_or(f64::INFINITY);
            ensure!((self.poles[j]..=ceiling).contains(&value), "value {j} is outside its poles");
            let along: f64 = (0..k).map(|i| self.z[order[i]] * v(i)).sum();
            for (i, &pole) in order.iter().enumerate() {
                let residual = (self.poles[pole] - value) * v(i) + self.rho * self.z[pole] * along;
                ensure!(residual.abs() <= bound, "vector {j} has a residual of {residual:e}");
                let overlap = gram.get(i, j).re - f64::from(u8::from(i == j));
                ensure!(overlap.abs() <= bound, "vectors {i} and {j} are out by {overlap:e}");
            }
        }
        Ok(())
    }
}

pub fn laed3(case: &mut Case) -> Verdict {
    case.data = Data::Random;
    let k = case.sizes[0];
    let problem = RankOne::new(case, k);
    let mut order: Vec<_> = (0..k).collect();
    case.rng.shuffle(&mut order);
    let first = case.rng.usize(0..=k);
    let both = case.rng.usize(0..=k - first);
    // Each half starts with an identity, through which the small problem's vectors show.
    let [upper, lower] = [first + both, k - first].map(|cols| {
        let shape = Shape::full(cols + case.rng.usize(0..4), cols);
        Matrix::new(shape, false, |i, j| match () {
            () if i >= cols => case.number(),
            () if i == j => ONE,
            () => ZERO,
        })
    });
    let (n1, n) = (upper.shape.rows, upper.shape.rows + lower.shape.rows);
    let entries = |a: &Matrix| a.shape.entries().map(|(i, j)| a.get(i, j)).collect::<Vec<_>>();
    let packed = Matrix::vector(false, &[entries(&upper), entries(&lower)].concat());
    let vector = |x: &[f64]| Matrix::new(Shape::full(x.len(), 1), false, |i, _| Number::from(x[i]));
    let unset = |rows, cols| Matrix::new(Shape::full(rows, cols), false, |_, _| ZERO).poisoned();
    let from_one: Vec<_> = order.iter().map(|i| i + 1).collect();

    let mut call = case.lapack_call();
    call.size("k", k).size("n", n).size("n1", n1);
    let values = call.output("d", &unset(k, 1), Contiguous);
    let q = call.output("q", &unset(n, k), Full);
    call.real("rho", problem.rho).input("dlambda", &vector(&problem.poles), Contiguous);
    call.input("q2", &packed, Contiguous).integers("indx", &from_one);
    call.integers("ctot", &[first, both, k - first - both, n - k]);
    call.output("w", &vector(&problem.z), Contiguous);
    call.output("s", &vector(&vec![0.0; k * (first + both).max(k - first)]), Contiguous);
    let info = call.info();
    let outcome = call.run()?;
    ensure!(outcome.integers(info) == [0], "INFO is {:?}", outcome.integers(info));

    let q = outcome.matrix(q);
    let rows = |a: &Matrix, start: usize, rows: usize| {
        Matrix::new(Shape::full(rows, k), false, |i, j| a.get(start + i, j))
    };
    let row_of = |i: usize| if i < first + both { i } else { n1 + i - first };
    let vectors = Matrix::new(Shape::full(k, k), false, |i, j| q.get(row_of(i), j));
    problem.check(&outcome.matrix(values), &vectors, &order, case.kind.epsilon())?;
    for (half, from, to) in [(&upper, 0, 0), (&lower, first, n1)] {
        let want = product(half, &rows(&vectors, from, half.shape.cols));
        case.check("a half of Q", &rows(&q, to, half.shape.rows), &want)?;
    }
    Ok(())
}
