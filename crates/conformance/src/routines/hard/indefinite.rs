//! L D L* and solves with it are accurate entry by entry, beside the factors: N. Higham, *Stability
//! of the diagonal pivoting method with partial pivoting*, 1997.

use super::equations::{begin, check_product, check_product_with, finish};
use super::matrices::Draw;
use super::{is_plain, tolerance};
use crate::case::Case;
use crate::harness::Storage::Full;
use crate::matrix::{Matrix, Shape};
use crate::routines::eigen::with_real_diagonal;
use crate::routines::workspace::{Workspace, identity, largest};
use crate::scalar::{ONE, ZERO, abs1};
use crate::{Verdict, ensure};

/// The operation that leaves the routine's matrix as it is.
fn mirror(case: &Case) -> char {
    if case.routine.contains("he") { 'C' } else { 'T' }
}

/// An upper triangle is factored from its last row, so it is judged with its order reversed.
fn oriented(a: &Matrix, uplo: char, columns_too: bool) -> Matrix {
    let Shape { rows, cols, .. } = a.shape;
    let place =
        |i: usize, len: usize, flips: bool| if uplo == 'U' && flips { len - 1 - i } else { i };
    Matrix::new(Shape::full(rows, cols), a.complex, |i, j| {
        a.get(place(i, rows, true), place(j, cols, columns_too))
    })
}

/// P L D L* P', with the rows that P exchanges in turn.
struct Factors {
    exchanges: Vec<(usize, usize)>,
    all: [Matrix; 3],
}

impl Factors {
    fn unpack(case: &Case, uplo: char, packed: &Matrix, ipiv: &[i64]) -> Result<Self, String> {
        let (n, packed) = (ipiv.len(), oriented(packed, uplo, true));
        let place = |i: usize| if uplo == 'U' { (n - 1).wrapping_sub(i) } else { i };
        let (mut l, mut exchanges) = (identity(packed.shape, packed.complex), Vec::new());
        let (mut d, mut k) = (Matrix::new(packed.shape.band(1, 1), packed.complex, |_, _| ZERO), 0);
        while k < n {
            let pivot = ipiv[place(k)];
            let (last, row) = (
                k + usize::from(pivot < 0),
                place((pivot.unsigned_abs() as usize).wrapping_sub(1)),
            );
            ensure!((last..n).contains(&row) && ipiv[place(last)] == pivot, "IPIV is {ipiv:?}");
            for j in 0..k {
                let held = l.get(last, j);
                l.set(last, j, l.get(row, j));
                l.set(row, j, held);
            }
            for j in k..=last {
                (last + 1..n).for_each(|i| l.set(i, j, packed.get(i, j)));
                d.set(j, j, packed.get(j, j));
                ensure!(mirror(case) == 'T' || d.get(j, j).im == 0.0, "D({j}, {j}) is not real");
            }
            if last > k {
                d.set(last, k, packed.get(last, k));
                d.set(
                    k,
                    last,
                    if mirror(case) == 'C' {
                        packed.get(last, k).conj()
                    } else {
                        packed.get(last, k)
                    },
                );
            }
            exchanges.push((last, row));
            k = last + 1;
        }
        let mirrored = l.op(mirror(case));
        Ok(Self { exchanges, all: [l, d, mirrored] })
    }

    fn exchanged(&self, mut a: Matrix) -> Matrix {
        self.exchanges.iter().for_each(|&(i, j)| a.swap_rows(i, j));
        a
    }

    fn check_solution(
        &self,
        case: &Case,
        uplo: char,
        [x, b]: [&Matrix; 2],
        may_overflow: bool,
    ) -> Verdict {
        let ([l, d, mirrored], [x, b]) =
            (&self.all, [x, b].map(|x| self.exchanged(oriented(x, uplo, false))));
        ensure!(x.is_finite() || may_overflow, "X is not finite");
        if x.is_finite() { check_product(case, "A X", &[l, d, mirrored, &x], &b) } else { Ok(()) }
    }
}

fn sides(case: &mut Case) -> Matrix {
    let shape = Shape::full(
        case.sizes[0],
        if case.large { case.sizes[1] } else { case.pick(&[1, 1, 2, 5, 20]) },
    );
    Draw::moderate(case).sides(shape)
}

/// Or the driver that solves too.
pub fn sytrf(case: &mut Case) -> Verdict {
    let (n, uplo, solves, is_plain) =
        (case.sizes[0], case.uplo(), case.stem() == "sysv", is_plain(case));
    let half = if is_plain {
        case.finite_matrix(Shape::full(n, n))
    } else {
        Draw::moderate(case).hermitian(n)
    };
    let (other, has_diagonal, conj) = (half.op(mirror(case)), !case.one_in(4), mirror(case) == 'C');
    let mut a =
        Matrix::new(half.shape, half.complex, |i, j| if i > j { &half } else { &other }.get(i, j));
    a.map_diagonal(|x| {
        if !has_diagonal && n > 1 {
            ZERO
        } else if conj {
            x.re.into()
        } else {
            x
        }
    });
    let (b, stored, mut workspace) =
        (sides(case), a.part(a.shape.triangle(uplo)), Workspace::new(case));

    let (mut call, written) = (begin(case), !workspace.is_query);
    call.option("uplo", uplo).size("n", n);
    if solves {
        call.size("nrhs", b.shape.cols);
    }
    let packed =
        call.operand("a", &if conj { with_real_diagonal(stored) } else { stored }, Full, written);
    let (ipiv, x) =
        (call.integer_output("ipiv", n), solves.then(|| call.operand("b", &b, Full, written)));
    workspace.told(&mut call, "work", 1, true);
    // SciPy refuses a shorter WORK, even if it was the answer to its query.
    workspace.must_tell(n);
    let Some((info, outcome)) = workspace.run_for_info(&mut call)? else { return Ok(()) };
    let (packed, ipiv) = (outcome.matrix(packed), outcome.integers(ipiv));
    ensure!(packed.is_finite(), "the factors are not finite");
    let factors = Factors::unpack(case, uplo, &packed, &ipiv)?;
    let mut zeros = (0..n).filter(|&j| ipiv[j] > 0 && packed.get(j, j) == ZERO);
    let due =
        if uplo == 'U' { zeros.next_back() } else { zeros.next() }.map_or(0, |j| j as i64 + 1);
    ensure!(info == due, "INFO is {info}, not {due}");
    let [l, d, mirrored] = &factors.all;
    // The rule for pivots keeps D from growing, and a block of order 2 from being nearly singular.
    ensure!(largest(d) <= 8.0 * n as f64 * largest(&a), "D has grown to {:e}", largest(d));
    for k in (1..n).filter(|&k| d.get(k, k - 1) != ZERO) {
        let ratio = |j: usize| abs1(d.get(j, j)) / abs1(d.get(k, k - 1));
        ensure!(
            ratio(k - 1) * ratio(k) < 0.42 || ratio(k - 1) == 0.0,
            "the block before {k} has too large a diagonal"
        );
    }
    let exchanged = factors.exchanged(factors.exchanged(oriented(&a, uplo, true)).op('T')).op('T');
    // A column is dropped if it is so small that L would overflow, and leaves a zero in D.
    let dropped = 8.0 * n as f64 * largest(&a) * 2f64.powi(3 - case.kind.max_exponent());
    let further = |i: usize, j: usize| match info > 0 && d.get(i.min(j), i.min(j)) == ZERO {
        true => dropped / tolerance(case, n),
        false => 0.0,
    };
    check_product_with(case, "L D L*", &[l, d, mirrored], &exchanged, further)?;
    match x.filter(|_| info == 0) {
        Some(x) => factors.check_solution(case, uplo, [&outcome.matrix(x), &b], !is_plain),
        None => Ok(()),
    }
}

/// With a well-conditioned L, any exchanges, and blocks of D of any sizes.
pub fn sytrs(case: &mut Case) -> Verdict {
    let (n, uplo, most) = (case.sizes[0], case.uplo(), case.kind.max_exponent() / 4);
    let place = |i: usize| if uplo == 'U' { n - 1 - i } else { i };
    let (mut packed, mut ipiv, mut k) = (case.faint_matrix(Shape::full(n, n)), vec![0; n], 0);
    while k < n {
        let (last, size) =
            (k + usize::from(k + 1 < n && case.rng.bool()), 2f64.powi(case.rng.i32(-most..most)));
        let pivot = place(case.rng.usize(last..n)) as i64 + 1;
        for j in k..=last {
            ipiv[place(j)] = if last > k { -pivot } else { pivot };
            packed.set(j, j, (case.real() * size).into());
        }
        let large = if last > k { case.number() + 3.0 } else { ONE * case.pick(&[-1.5, 1.5]) };
        packed.set(last, k, case.kind.round_parts(large) * size);
        k = last + 1;
    }
    let (packed, b) =
        (oriented(&packed, uplo, true).part(packed.shape.triangle(uplo)), sides(case));
    let mut call = begin(case);
    call.option("uplo", uplo).size("n", n).size("nrhs", b.shape.cols).input("a", &packed, Full);
    let out = call
        .integers("ipiv", &Vec::from_iter(ipiv.iter().map(|&pivot| pivot as usize)))
        .output("b", &b, Full);
    let (outcome, info) = finish(&mut call)?;
    ensure!(info == 0, "INFO is {info}");
    Factors::unpack(case, uplo, &packed, &ipiv)?.check_solution(
        case,
        uplo,
        [&outcome.matrix(out), &b],
        false,
    )
}
