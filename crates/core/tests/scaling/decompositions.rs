//! With perfect sharing, the busiest of 16 threads would do 6.25% of a decomposition's work. The
//! widest registers are modelled, since they leave the most to the work that is not in tiles.

use super::{SETS, model};
use fastrand::Rng;
use keelblas_core::Context;
use keelblas_core::lapack::{self, Eigenproblem, Lengths, SingularVectors, Workspace};
use keelblas_core::view::{MatMut, Uplo, VectorMut};

const ORDER: usize = 4000;

fn square(storage: &mut [f64]) -> MatMut<'_, f64> {
    MatMut::within(VectorMut::from_slice(storage), ORDER, ORDER)
}

/// `call` is given random positive numbers, room for a vector and the least workspace.
fn is_shared(
    name: &str,
    lengths: Lengths,
    call: impl FnOnce(Context, &mut [f64], VectorMut<f64>, Workspace<f64>),
) {
    let mut rng = Rng::with_seed(1);
    let mut a: Vec<_> = (0..ORDER * ORDER).map(|_| 1.0 + rng.f64()).collect();
    let (mut work, mut iwork) = (vec![0.0; lengths.work], vec![0; lengths.iwork]);
    let workspace = Workspace {
        work: VectorMut::from_slice(&mut work),
        rwork: VectorMut::from_slice(&mut []),
        iwork: VectorMut::from_slice(&mut iwork),
    };
    let vector = &mut [0.0; ORDER];
    let outcome =
        model(SETS[0], 16, |cx| call(cx, &mut a, VectorMut::from_slice(vector), workspace));
    let cubes = outcome.counts.multiply_adds as f64 / (ORDER as f64).powi(3);
    println!("{name}: {:.1}% of the work, with {cubes:.2} n^3 in tiles", 100.0 * outcome.busiest);
    assert!(outcome.busiest < 0.15);
}

const NONE: Lengths = Lengths { work: 0, rwork: 0, iwork: 0 };

#[test]
fn lu() {
    is_shared("LU", NONE, |cx, a, _, _| {
        lapack::getrf(cx, square(a), VectorMut::from_slice(&mut [0; ORDER])).unwrap();
    });
}

#[test]
fn cholesky() {
    is_shared("Cholesky", NONE, |cx, a, _, _| {
        lapack::potrf(cx, Uplo::Lower, square(a), &|| false).unwrap();
    });
}

#[test]
fn qr() {
    is_shared("QR", NONE, |cx, a, tau, workspace| {
        lapack::geqrf(cx, square(a), tau, workspace.work)
    });
}

#[test]
fn eigenproblem() {
    for (name, with_vectors) in [("eigenvalues", false), ("eigenvectors", true)] {
        is_shared(
            name,
            lapack::syevd_lengths::<f64>(ORDER, with_vectors),
            |cx, a, values, workspace| {
                let mut z = vec![0.0; ORDER * ORDER];
                let (problem, z) =
                    (Eigenproblem { a: square(a), is_reversed: false, values }, square(&mut z));
                lapack::syevd(cx, problem, with_vectors.then_some(|| z), workspace).unwrap();
            },
        );
    }
}

#[test]
fn singular_vectors() {
    let [mut u, mut vt] = [(); 2].map(|()| vec![0.0; ORDER * ORDER]);
    let vectors = SingularVectors::Apart(square(&mut u), square(&mut vt));
    is_shared(
        "SVD",
        lapack::gesdd_lengths((ORDER, ORDER), &vectors),
        |cx, a, values, workspace| {
            lapack::gesdd(cx, square(a), values, vectors, workspace).unwrap();
        },
    );
}
