//! Every algorithm gives the same bits on one thread with ample memory as on many threads, in any
//! order of tasks, with or without memory, and on either set of a class. Whether those bits are
//! right is for the model in crates/conformance to judge.

mod hosts;
mod two_stages;
mod without_memory;

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use fastrand::Rng;
use hosts::{Heap, Shuffled};
use keelblas_core::context::{Context, Executor, Serial};
use keelblas_core::engine::{self, Operand, mixed};
use keelblas_core::half::{Bf16, F16};
use keelblas_core::kernel::{Arch, Element, HalfElement, KernelSet, Update};
use keelblas_core::level3::InPlace;
use keelblas_core::scalar::{Complex, Real};
use keelblas_core::view::*;
use keelblas_core::{lapack, level1, level2, level3};
use std::io::Write as _;

/// One call's random choices, and the arrays that it has been given.
struct Case<T> {
    rng: Rng,
    arrays: Vec<Vec<T>>,
    workspaces: Vec<Vec<T>>,
}

impl<T: Element> Case<T> {
    fn size(&mut self, range: Range<usize>) -> usize {
        self.rng.usize(range)
    }

    fn pick<E: Copy, const N: usize>(&mut self, choices: [E; N]) -> E {
        choices[self.rng.usize(..N)]
    }

    fn number(&mut self) -> T {
        T::new(T::Real::of(self.rng.f64() - 0.5), T::Real::of(self.rng.f64() - 0.5))
    }

    fn update(&mut self) -> Update<T> {
        let beta = self.number();
        Update { alpha: self.number(), beta: self.pick([T::zero(), T::one(), beta]) }
    }

    fn op(&mut self) -> Op {
        self.pick([Op::NONE, Op::TRANS, Op::CONJ, Op::ADJOINT])
    }

    fn half(&mut self) -> (Uplo, Symmetry) {
        let symmetry = if T::COMPLEX { Symmetry::Hermitian } else { Symmetry::Symmetric };
        (self.pick([Uplo::Lower, Uplo::Upper]), symmetry)
    }

    fn triangular(&mut self) -> Triangular {
        Triangular {
            solve: self.rng.bool(),
            uplo: self.half().0,
            op: self.op(),
            diag: Diag::Stored,
        }
    }

    /// An allocation of its own, so that valgrind sees any access outside it.
    fn storage(&mut self, len: usize) -> VectorMut<'static, T> {
        let mut array: Vec<T> = (0..len).map(|_| self.number()).collect();
        // SAFETY: the array outlives the call, and is next looked at when that has ended.
        let view = unsafe { VectorMut::from_raw(array.as_mut_ptr(), len, 1) };
        self.arrays.push(array);
        view
    }

    fn reals(&mut self, len: usize) -> VectorMut<'static, T::Real> {
        self.storage(len).cast().slice(0..len)
    }

    /// What is left in it need not be the same, so it is not among the arrays.
    fn workspace(&mut self, len: usize) -> lapack::Workspace<'static, T> {
        let mut lent =
            Case::<T> { rng: self.rng.fork(), arrays: Vec::new(), workspaces: Vec::new() };
        let (work, rwork, iwork) = (lent.storage(len), lent.reals(len), lent.storage(len).cast());
        self.workspaces.append(&mut lent.arrays);
        lapack::Workspace { work, rwork, iwork }
    }

    fn matrix(&mut self, rows: usize, cols: usize) -> MatMut<'static, T> {
        let ld = rows + self.pick([0, 3]);
        MatMut::strided_within(self.storage(ld * (cols - 1) + rows), rows, cols, ld)
    }

    fn vector(&mut self, len: usize) -> VectorMut<'static, T> {
        if self.rng.bool() { self.storage(len) } else { self.matrix(2, len).row(0) }
    }

    /// A square matrix that factors and solves without overflow.
    fn dominant(&mut self, n: usize) -> MatMut<'static, T> {
        let mut a = self.matrix(n, n);
        (0..n).for_each(|j| a.set(j, j, T::real(T::Real::of(n as f64))));
        a
    }

    fn operand(&mut self, rows: usize, cols: usize) -> Operand<'static, T> {
        let op = self.op();
        let stored = if op.trans { self.matrix(cols, rows) } else { self.matrix(rows, cols) };
        Operand::new(stored.into_const(), op)
    }

    fn product(&mut self, cx: Context, sizes: [Range<usize>; 3]) {
        let [m, n, k] = sizes.map(|range| self.size(range));
        let (a, b) = (self.operand(m, k), self.operand(k, n));
        engine::multiply(cx, self.update(), a, b, self.matrix(m, n), Region::ALL);
    }

    fn symm(&mut self, cx: Context, sizes: [Range<usize>; 2]) {
        let ([order, width], side) =
            (sizes.map(|range| self.size(range)), self.pick([Side::Left, Side::Right]));
        let (m, n) = if side == Side::Left { (order, width) } else { (width, order) };
        let (a, b) = (self.matrix(order, order), self.matrix(m, n));
        level3::symm(cx, self.update(), side, a.rb(), self.half(), b.rb(), self.matrix(m, n));
    }

    fn syr2k(&mut self, cx: Context, sizes: [Range<usize>; 2]) {
        let ([n, k], trans) = (sizes.map(|range| self.size(range)), self.rng.bool());
        let [a, b] = [(); 2].map(|()| if trans { self.matrix(k, n) } else { self.matrix(n, k) });
        let (update, c) = (self.update(), self.matrix(n, n));
        level3::rank_update(cx, update, a.rb(), Some(b.rb()), trans, c, self.half());
    }
}

impl Case<f32> {
    /// It lies in a workspace, since a pair of halves need not be a finite `f32`.
    fn halves<H: HalfElement>(&mut self, rows: usize, cols: usize) -> MatMut<'static, H> {
        let storage = self.storage((rows * cols).div_ceil(2)).cast();
        self.workspaces.extend(self.arrays.pop());
        let mut a = MatMut::within(storage, rows, cols);
        (0..rows * cols).for_each(|i| a.set(i % rows, i / rows, H::round(self.number())));
        a
    }

    fn half_product<H: HalfElement>(&mut self, cx: Context, trans: bool, sizes: [Range<usize>; 3]) {
        let [m, n, k] = sizes.map(|range| self.size(range));
        let a = if trans { self.halves::<H>(k, m).t() } else { self.halves(m, k) };
        let (b, mut c) = (self.halves(k, n), self.halves::<H>(m, n));
        mixed::multiply(cx, self.update(), a.rb(), b.rb(), c.rb_mut());
        mixed::multiply(cx, self.update(), a.rb(), b.rb(), self.matrix(m, n));
        self.arrays.push((0..m * n).map(|i| c.get(i % m, i / m).widen()).collect());
    }
}

type Call<T> = fn(Context, &mut Case<T>);

/// Each is large enough for threads on the widest registers.
fn calls<T: Element<Real: Element>>() -> Vec<(&'static str, Call<T>)> {
    vec![
        ("gemm", |cx, c| c.product(cx, [100..600, 60..150, 40..300])),
        ("tall gemm", |cx, c| c.product(cx, [2000..3000, 1..12, 100..150])),
        ("wide gemm", |cx, c| c.product(cx, [1..12, 2000..3000, 100..150])),
        ("slim gemm", |cx, c| c.product(cx, [12..40, 300..700, 300..700])),
        ("deep gemm", |cx, c| c.product(cx, [8..30, 8..30, 17_000..20_000])),
        ("gemm with rows apart", |cx, c| c.product(cx, [49..51, 300..400, 300..400])),
        ("shallow gemm", |cx, c| c.product(cx, [1000..1500, 150..200, 1..9])),
        ("gemv with short columns", |cx, c| {
            let (m, n) = (c.size(130..250), c.size(1100..1500));
            let (a, x, op) = (c.matrix(m, n), c.vector(n), c.pick([Op::NONE, Op::CONJ]));
            level2::gemv(cx, c.update(), a.rb(), op, x.rb(), c.vector(m));
        }),
        ("gemm as axpby", |cx, c| c.product(cx, [190_000..200_000, 1..2, 1..2])),
        ("gemm in phases", |cx, c| c.product(cx, [250..400, 250..400, 260..600])),
        ("symm", |cx, c| c.symm(cx, [120..300, 120..300])),
        ("narrow symm", |cx, c| c.symm(cx, [400..900, 2..30])),
        ("syr2k", |cx, c| c.syr2k(cx, [300..600, 20..40])),
        ("shallow syr2k", |cx, c| c.syr2k(cx, [300..600, 8..16])),
        ("trsm and trmm", |cx, c| {
            let (n, side) = (c.size(200..300), c.pick([Side::Left, Side::Right]));
            let a = c.dominant(n);
            level3::triangular(cx, c.triangular(), side, c.number(), a.rb(), c.matrix(n, n));
        }),
        ("imatcopy", |cx, c| {
            let (m, n) = (c.size(300..400), c.size(400..500));
            let both = InPlace { storage: c.storage(m * n), old: ((m, n), m), new: ((n, m), n) };
            level3::imatcopy(cx, T::one(), Op::ADJOINT, both);
        }),
        ("gbmv", |cx, c| {
            let (n, band) = (c.size(600..700), Region::band(c.size(150..300), c.size(150..300)));
            let (a, x) = (c.matrix(n, n), c.vector(n));
            level2::gbmv(cx, c.update(), Band::full(a.rb(), band), c.op(), x.rb(), c.vector(n));
        }),
        ("symv", |cx, c| {
            let (n, half) = (c.size(900..1100), c.half());
            let (a, x) = (c.matrix(n, n), c.vector(n));
            let a = Band::full(a.rb(), Region::triangle(half.0));
            level2::symv(cx, c.update(), a, half, false, x.rb(), c.vector(n));
        }),
        ("trsv and trmv", |cx, c| {
            let (n, how) = (c.size(900..1100), c.triangular());
            let a = c.dominant(n);
            level2::triangular(
                cx,
                Band::full(a.rb(), Region::triangle(how.uplo)),
                how,
                c.vector(n),
            );
        }),
        ("syr2", |cx, c| {
            let (n, (uplo, symmetry)) = (c.size(450..600), c.half());
            let (a, x, y) =
                (Band::full(c.matrix(n, n), Region::triangle(uplo)), c.vector(n), c.vector(n));
            level2::symmetric_rank_update(cx, a, symmetry, false, c.number(), x.rb(), Some(y.rb()));
        }),
        ("level 1", |cx, c| {
            let n = c.size(190_000..200_000);
            let (mut x, mut y) = (c.vector(n), c.vector(n));
            level1::axpby(cx, c.update(), Pair::new(x.rb(), y.rb_mut()));
            level1::swap(cx, Pair::new(x.rb_mut(), y.rb_mut()));
            let norms =
                T::new(level1::nrm2(cx, x.rb()) + level1::sum(cx, y.rb(), true), T::Real::ZERO);
            c.arrays.push(vec![
                level1::dot(cx, x.rb(), true, y.rb()),
                norms,
                x.get(level1::amax(cx, x.rb())),
            ]);
        }),
        ("gesv", |cx, c| {
            let n = c.size(200..300);
            let (mut a, mut pivots) = (c.matrix(n, n), vec![0i32; n]);
            let mut pivots = VectorMut::from_slice(&mut pivots);
            assert_eq!(lapack::getrf(cx, a.rb_mut(), pivots.rb_mut()), Ok(()));
            lapack::getrs(cx, c.op(), a.rb(), pivots.rb(), c.matrix(n, 40));
        }),
        ("geqrf and orgqr", |cx, c| {
            let (m, n) = (c.size(300..400), c.size(150..200));
            let (mut a, mut tau) = (c.matrix(m, n), c.storage(n));
            let mut work = c.storage(lapack::qr_workspace::<T>((m, n), n));
            lapack::geqrf(cx, a.rb_mut(), tau.rb_mut(), work.rb_mut());
            lapack::orgqr(cx, a, tau.rb(), work);
        }),
        ("potrf, trtri and lauum", |cx, c| {
            let (n, uplo) = (c.size(260..320), c.half().0);
            let mut a = c.dominant(n);
            assert_eq!(lapack::potrf(cx, uplo, a.rb_mut(), &|| false), Ok(()));
            assert_eq!(lapack::trtri(cx, uplo, Diag::Stored, a.rb_mut()), Ok(()));
            lapack::lauum(cx, uplo, a);
        }),
    ]
}

/// These need such large matrices for threads that valgrind would take many minutes.
fn decompositions<T: Element<Real: Element>>() -> Vec<(&'static str, Call<T>)> {
    vec![
        ("syevd", |cx, c| {
            let (n, is_reversed) = (c.size(440..460), c.rng.bool());
            let (a, z) = (c.matrix(n, n), c.matrix(n, n));
            let problem = lapack::Eigenproblem { a, is_reversed, values: c.reals(n) };
            assert_eq!(lapack::syevd(cx, problem, Some(|| z), c.workspace(3 * n * n)), Ok(()));
        }),
        ("syevd in two stages", |cx, c| {
            let n = lapack::two_stage_order::<T>() + c.size(0..50);
            let problem =
                lapack::Eigenproblem { a: c.matrix(n, n), is_reversed: false, values: c.reals(n) };
            assert_eq!(lapack::syevd(cx, problem, None::<fn() -> _>, c.workspace(n * n)), Ok(()));
        }),
        ("gesdd", |cx, c| {
            let (m, n) = (c.size(260..300), c.size(220..240));
            let vectors = lapack::SingularVectors::Apart(c.matrix(m, n), c.matrix(n, n));
            let (a, values) = (c.matrix(m, n), c.reals(n));
            assert_eq!(lapack::gesdd(cx, a, values, vectors, c.workspace(3 * n * n)), Ok(()));
        }),
    ]
}

fn outcome<T: Element>(cx: Context, call: Call<T>, seed: u64) -> Vec<u64> {
    let mut case = Case { rng: Rng::with_seed(seed), arrays: Vec::new(), workspaces: Vec::new() };
    call(cx, &mut case);
    let parts = case.arrays.iter().flatten().flat_map(|x| [x.re(), x.im()].map(Real::widen));
    parts.inspect(|part| assert!(part.is_finite())).map(f64::to_bits).collect()
}

/// Another set that must give the same bits, if the architecture has one.
fn classmate(arch: Arch) -> Arch {
    match arch {
        Arch::Sse2 => Arch::Avx,
        Arch::Avx => Arch::Sse2,
        Arch::Avx2 => Arch::Avx512,
        Arch::Avx512 => Arch::Avx2,
        _ => arch,
    }
}

/// Every call, on each set that runs here in turn.
fn compare<T: Element>(calls: Vec<(&str, Call<T>)>, mut seed: u64) {
    let sets = Arch::ALL.into_iter().filter_map(|arch| Some((arch, KernelSet::of(arch)?)));
    let mut sets = sets.cycle().skip(seed as usize / 100);
    for (name, call) in calls {
        let (arch, kernels) = sets.next().unwrap();
        let other = KernelSet::of(classmate(arch)).unwrap_or(kernels);
        seed += 1;
        let with = |kernels, executor: &dyn Executor, scratch: &Heap| {
            outcome(Context { kernels, executor, scratch }, call, seed)
        };
        let expected = with(kernels, &Serial, &Heap::AMPLE);
        let threads = Rng::with_seed(seed).usize(3..=64);
        let [few, many] = [2, threads].map(|threads| Shuffled::new(threads, seed));
        let case = format!("{name} on {arch:?}, seed {seed}");
        assert!(with(kernels, &few, &Heap::EXHAUSTED) == expected, "{case}, without memory");
        assert!(
            with(other, &many, &Heap { l2_share: 2 << 20, ..Heap::AMPLE }) == expected,
            "{case}, on {threads} threads of its classmate"
        );
        assert!(many.tasks_run.load(Relaxed) > 1, "{case} was too small for threads");
    }
}

/// The harness would swallow what `eprintln!` prints in a test that passes.
#[test]
fn some_set_runs_and_the_others_are_named() {
    let (here, absent): (Vec<_>, Vec<_>) =
        Arch::ALL.into_iter().partition(|arch| arch.is_available());
    assert!(!here.is_empty());
    for arch in absent {
        writeln!(std::io::stderr(), "NOT TESTED: the same bits on {arch:?}, which cannot run here")
            .unwrap();
    }
}

#[test]
fn single() {
    compare::<f32>(calls(), 100);
}

#[test]
fn double() {
    compare::<f64>(calls(), 200);
}

#[test]
fn complex() {
    compare::<Complex<f32>>(calls(), 300);
}

#[test]
fn double_complex() {
    compare::<Complex<f64>>(calls(), 400);
}

#[test]
fn half_precision() {
    let calls: Vec<(_, Call<f32>)> = vec![
        ("packed", |cx, c| c.half_product::<Bf16>(cx, true, [520..600, 130..150, 260..300])),
        ("wide", |cx, c| c.half_product::<F16>(cx, false, [70..100, 520..600, 260..300])),
        ("by rows", |cx, c| c.half_product::<F16>(cx, true, [100..150, 1..6, 4100..4200])),
        ("by columns", |cx, c| c.half_product::<Bf16>(cx, false, [4200..4300, 1..3, 100..150])),
    ];
    compare(calls, 500);
}

#[test]
fn large_decompositions() {
    compare::<f32>(decompositions(), 116);
    compare::<f64>(decompositions(), 216);
    compare::<Complex<f32>>(decompositions(), 316);
    compare::<Complex<f64>>(decompositions(), 416);
}
