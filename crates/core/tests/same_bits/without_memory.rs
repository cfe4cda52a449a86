//! With LAPACK's least workspace and no scratch, the decompositions take slower paths. Those round
//! differently, but must reach the same answers.

use super::hosts::Heap;
use super::*;
use lapack::{Destination, Eigenproblem, Eigenvalues, Indefinite, Integers, Lengths};
use lapack::{SingularVectors, Wanted, Workspace};

type Z = Complex<f64>;

fn least(c: &mut Case<Z>, work: usize, rwork: usize) -> Workspace<'static, Z> {
    let ample = c.workspace(work.max(rwork).max(1000));
    Workspace { work: ample.work.slice(0..work), rwork: ample.rwork.slice(0..rwork), ..ample }
}

fn documented(c: &mut Case<Z>, lengths: Lengths) -> Workspace<'static, Z> {
    let all = least(c, lengths.work, lengths.rwork);
    Workspace { iwork: all.iwork.slice(0..lengths.iwork), ..all }
}

/// Vectors may differ in phase, so it is the sizes of the elements that are compared.
fn agree(call: impl Fn(Context, &mut Case<Z>) -> Vec<Mat<'static, Z>>) {
    agree_in(|x| x.norm_sqr(), call);
}

fn agree_in(measure: fn(Z) -> f64, call: impl Fn(Context, &mut Case<Z>) -> Vec<Mat<'static, Z>>) {
    let kernels = Arch::ALL.into_iter().filter_map(KernelSet::of).next_back().unwrap();
    let [ample, starved] = [Heap::AMPLE, Heap::EXHAUSTED].map(|scratch| {
        let mut case = Case { rng: Rng::with_seed(1), arrays: Vec::new(), workspaces: Vec::new() };
        let results = call(Context { kernels, executor: &Serial, scratch: &scratch }, &mut case);
        let sizes = |a: Mat<'static, Z>| {
            (0..a.rows() * a.cols()).map(move |at| measure(a.get(at % a.rows(), at / a.rows())))
        };
        results.into_iter().flat_map(sizes).collect::<Vec<_>>()
    });
    assert!(ample != starved, "the call needed no scratch");
    assert!(ample.iter().zip(&starved).all(|(x, y)| (x - y).abs() < 1e-10));
}

#[test]
fn eigenvectors() {
    for places in [0..90, 20..60] {
        agree(|cx, c| {
            let (n, mut z) = (90, c.matrix(90, places.len()));
            let problem = Eigenproblem { a: c.matrix(n, n), is_reversed: true, values: c.reals(n) };
            let (wanted, workspace) = (Wanted::Places(places.clone()), least(c, 2 * n, 24 * n));
            let vectors = z.rb_mut();
            let found = lapack::syevr(cx, problem, wanted, Some(|_| vectors), workspace);
            assert_eq!(found, Ok(places.len()));
            vec![z.into_const()]
        });
    }
}

#[test]
fn singular_vectors() {
    for (m, n) in [(100, 80), (60, 150)] {
        agree(|cx, c| {
            let k = m.min(n);
            let (mut u, mut vt) = (c.matrix(m, k), c.matrix(k, n));
            let (a, vectors) = (c.matrix(m, n), SingularVectors::Apart(u.rb_mut(), vt.rb_mut()));
            let workspace = least(c, 3 * k, 5 * k * k + 5 * k);
            assert_eq!(lapack::gesdd(cx, a, c.reals(k), vectors, workspace), Ok(()));
            vec![u.into_const(), vt.into_const()]
        });
    }
}

#[test]
fn least_squares_of_deficient_rank() {
    for (m, n) in [(150, 70), (70, 150)] {
        agree(|cx, c| {
            let (mut a, mut b) = (c.matrix(m, n), c.matrix(150, 3));
            (0..m).for_each(|i| a.set(i, 1, a.get(i, 0)));
            (0..n).for_each(|j| a.set(1, j, a.get(0, j)));
            let workspace = least(c, 5 * 70, 64 * 70);
            assert_eq!(
                lapack::gelsd(cx, a, b.rb_mut(), c.reals(70).into_slice(), 1e-8, workspace),
                Ok(69)
            );
            vec![b.row_block(0..n).into_const()]
        });
    }
}

#[test]
fn all_eigenvectors_in_place() {
    for (n, is_reversed) in [(20, false), (20, true), (70, false), (70, true)] {
        // A small matrix's vectors have LAPACK's signs in any case.
        agree_in(if n == 20 { |x| x.re } else { |x| x.norm_sqr() }, |cx, c| {
            let mut z = c.matrix(n, n);
            // SAFETY: as the C library does it. The core is done with A before it takes Z.
            let a = unsafe {
                let a = Mat::from_raw(z.address(0, 0), n, n, 1, z.cs());
                if is_reversed { MatMut::into_reversed_upper(a) } else { a }
            };
            let (values, workspace) = (c.reals(n), documented(c, lapack::syev_lengths::<Z>(n)));
            let problem = Eigenproblem { a, is_reversed, values };
            let vectors = z.rb_mut();
            assert_eq!(lapack::syevd(cx, problem, Some(|| vectors), workspace), Ok(()));
            vec![z.into_const()]
        });
    }
}

#[test]
fn singular_vectors_that_replace_the_matrix() {
    for ((m, n), replaces_u) in
        [(70, 50), (50, 70)].into_iter().flat_map(|x| [(x, true), (x, false)])
    {
        agree(|cx, c| {
            let (k, mut a) = (m.min(n), c.matrix(m, n));
            let mut other = if replaces_u { c.matrix(k, n) } else { c.matrix(m, k) };
            let mut sides = [Destination::Replacing, Destination::Apart(other.rb_mut())];
            sides.rotate_left(usize::from(!replaces_u));
            let workspace = documented(c, lapack::gesvd_lengths::<Z>((m, n), true));
            assert_eq!(
                lapack::gesvd(cx, a.rb_mut(), c.reals(k).into_slice(), sides, workspace),
                Ok(())
            );
            let own = if replaces_u { a.col_block(0..k) } else { a.row_block(0..k) };
            vec![own.into_const(), other.into_const()]
        });
    }
}

fn integers(len: usize) -> lapack::IntegersMut<'static> {
    Integers::Narrow(VectorMut::from_slice(vec![0; len].leak()))
}

#[test]
fn least_squares_in_a_small_workspace() {
    for ((m, n), pivots) in [(150, 70), (70, 150)].into_iter().flat_map(|x| [(x, true), (x, false)])
    {
        agree(|cx, c| {
            let (mut a, mut b) = (c.matrix(m, n), c.matrix(150, 3));
            (0..m).for_each(|i| a.set(i, 1, a.get(i, 0)));
            (0..n).for_each(|j| a.set(1, j, a.get(0, j)));
            let lengths =
                if pivots { lapack::gelsy_lengths::<Z> } else { lapack::gelss_lengths::<Z> };
            let workspace = documented(c, lengths((m, n), 3));
            let rank = match pivots {
                true => lapack::gelsy(cx, a, b.rb_mut(), integers(n), 1e-8, workspace),
                false => {
                    lapack::gelss(cx, a, b.rb_mut(), c.reals(70).into_slice(), 1e-8, workspace)
                }
            };
            assert_eq!(rank, Ok(69));
            vec![b.row_block(0..n).into_const()]
        });
    }
}

/// The eigenvalues may come in another order, so the vectors are sorted by them.
#[test]
fn unsymmetric_eigenvectors() {
    agree(|cx, c| {
        let (n, mut re) = (110, c.reals(110));
        let [a, mut left, mut right] = [(); 3].map(|()| c.matrix(n, n));
        let values = Eigenvalues { re: re.rb_mut(), im: c.reals(n) };
        let workspace = documented(c, lapack::geev_lengths::<Z>(n, true));
        assert_eq!(
            lapack::geev(cx, a, [Some(left.rb_mut()), Some(right.rb_mut())], values, workspace),
            Ok(())
        );
        let mut order = Vec::from_iter(0..n);
        order.sort_by(|&i, &j| re.get(i).total_cmp(&re.get(j)));
        let sides = [left.into_const(), right.into_const()];
        order.into_iter().flat_map(|j| sides.map(|side| side.col_block(j..j + 1))).collect()
    });
}

#[test]
fn indefinite_and_band_solves() {
    const N: usize = 90;
    agree(|cx, c| {
        let (mut a, mut b, mut pivots) = (c.matrix(N, N), c.matrix(N, 20), integers(N));
        let (symmetry, none) = (Symmetry::Hermitian, || VectorMut::from_slice(&mut []));
        let matrix = Indefinite { a: a.rb_mut(), symmetry, is_reversed: false };
        assert_eq!(lapack::sytrf(cx, matrix, &mut pivots, none()), Ok(()));
        lapack::sytrs(cx, (a.rb(), pivots.rb()), (Uplo::Lower, symmetry), b.rb_mut(), none());
        vec![b.into_const()]
    });
    agree(|cx, c| {
        let (mut general, mut definite) = (c.matrix(N, N), c.dominant(N));
        let band = Band::full(general.rb_mut(), Region::band(60, 70));
        assert_eq!(lapack::gbtrf(cx, band, [60, 10], &mut integers(N)), Ok(()));
        let band = Band::full(definite.rb_mut(), Region::band(0, 40));
        assert_eq!(lapack::pbtrf(cx, Uplo::Upper, band, 40), Ok(()));
        vec![general.into_const(), definite.into_const()]
    });
}
