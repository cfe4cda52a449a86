//! Eigenvalues by way of a band, which takes larger matrices than the model in crates/conformance
//! could judge in good time. These have spectra that are known.

use super::hosts::Heap;
use super::*;
use core::f64::consts::PI;
use lapack::{Eigenproblem, two_stage_order};
use num_traits::Float;

/// The eigenvalues of a real matrix, which for complex types is given irregular phases first.
fn eigenvalues<T: Element<Real: Element>>(
    n: usize,
    uplo: Uplo,
    entry: impl Fn(usize, usize) -> f64,
) -> Vec<f64> {
    let mut case = Case::<T> { rng: Rng::with_seed(1), arrays: Vec::new(), workspaces: Vec::new() };
    let (mut a, mut values) = (case.matrix(n, n), case.reals(n));
    let powers = [(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)];
    let turns: Vec<_> = (0..n).map(|_| if T::COMPLEX { case.size(0..4) } else { 0 }).collect();
    for (i, j) in (0..n * n).map(|at| (at % n, at / n)) {
        let (re, im) = powers[(4 + turns[i] - turns[j]) % 4];
        let [re, im] = [re, im].map(|part| T::Real::of(part * entry(i, j)));
        let is_stored = if uplo == Uplo::Lower { i >= j } else { i <= j };
        a.set(i, j, if is_stored { T::new(re, im) } else { T::all_nan() });
    }
    let is_reversed = uplo == Uplo::Upper;
    // SAFETY: an eigenproblem touches only the lower triangle.
    let a = if is_reversed { unsafe { a.into_reversed_upper() } } else { a };
    let kernels = Arch::ALL.into_iter().filter_map(KernelSet::of).next_back().unwrap();
    let cx = Context { kernels, executor: &Serial, scratch: &Heap::AMPLE };
    let problem = Eigenproblem { a, is_reversed, values: values.rb_mut() };
    assert_eq!(lapack::syevd(cx, problem, None::<fn() -> _>, case.workspace(4 * n)), Ok(()));
    (0..n).map(|i| values.get(i).widen()).collect()
}

/// Each expected value comes with the size beside which it must be accurate.
fn check<T: Element>(found: Vec<f64>, mut expected: Vec<(f64, f64)>) {
    let bound = found.len() as f64 / 4.0 * T::Real::epsilon().widen();
    expected.sort_by(|x, y| x.0.total_cmp(&y.0));
    assert_eq!(found.len(), expected.len());
    for (found, (value, size)) in found.into_iter().zip(expected) {
        assert!((found - value).abs() <= bound * size, "{found:e} is not {value:e}");
    }
}

/// All its panels have rank one, and equal roundings would add up.
fn centring<T: Element<Real: Element>>() {
    let n = two_stage_order::<T>() + 150;
    let found = eigenvalues::<T>(n, Uplo::Lower, |i, j| f64::from(i == j) - 1.0 / n as f64);
    check::<T>(found, (0..n).map(|i| (f64::from(i > 0), 1.0)).collect());
}

/// Blocks of min(i, j), whose scales differ so much that any mixing would show.
fn unlike_blocks<T: Element<Real: Element>>() {
    let blocks =
        [(0..1, 1e-17), (1..310, 1.0), (310..317, 1e-15), (317..two_stage_order::<T>() + 3, 1e-11)];
    let found = eigenvalues::<T>(blocks[3].0.end, Uplo::Upper, |i, j| {
        let own = blocks.iter().find(|(rows, _)| rows.contains(&i) && rows.contains(&j));
        own.map_or(0.0, |(rows, scale)| scale * (1 + i.min(j) - rows.start) as f64)
    });
    let spectrum = |(rows, scale): &(Range<usize>, f64)| {
        let (m, scale) = (rows.len(), *scale);
        let value =
            move |k| scale / (2.0 * ((2 * k + 1) as f64 * PI / (4 * m + 2) as f64).sin()).powi(2);
        (0..m).map(move |k| (value(k), value(0)))
    };
    check::<T>(found, blocks.iter().flat_map(spectrum).collect());
}

#[test]
fn large_decompositions_of_a_regular_matrix() {
    centring::<f32>();
    centring::<f64>();
    centring::<Complex<f32>>();
}

#[test]
fn large_decompositions_keep_blocks_apart() {
    unlike_blocks::<f32>();
    unlike_blocks::<Complex<f64>>();
}
