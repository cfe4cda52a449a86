//! OpenBLAS's scaled copies and batched products.

use super::level3::Gemm;
use crate::Verdict;
use crate::case::Case;
use crate::harness::Storage::{Contiguous, Full};
use crate::harness::{Api, Call, Handle, View};
use crate::matrix::{Matrix, Shape};
use crate::model::Term::Scaled;
use crate::model::{Estimate, sum};
use crate::scalar::{Number, ZERO};

/// Passes the arguments up to alpha, and returns alpha, A and alpha op(A).
fn begin_copy<'a>(case: &mut Case<'a>) -> (Call<'a>, Number, Matrix, Estimate) {
    let [rows, mut cols, _] = case.sizes;
    if !case.large && case.one_in(4) {
        cols = rows;
    }
    let (trans, alpha, a) =
        (case.trans("NTCR"), case.alpha(), case.matrix(Shape::full(rows, cols)));
    let mut call = case.call();
    call.checks_arguments();
    // Here Fortran has a layout too.
    if case.spec().is_none() {
        call.row_major = case.one_in(2);
    }
    call.option("order", if call.row_major { 'R' } else { 'C' }).option("trans", trans);
    call.size("rows", rows).size("cols", cols).scalar("alpha", alpha);
    let want = sum(a.shape.op(trans), a.complex, &[Scaled(alpha, &a.op(trans))]);
    (call, alpha, a, want)
}

pub fn omatcopy(case: &mut Case) -> Verdict {
    let (mut call, alpha, a, want) = begin_copy(case);
    let out = call.factor("a", alpha, &a, Full).scaled("b", ZERO, &want.value, Full);
    case.check("B", &call.run()?.matrix(out), &want)
}

pub fn imatcopy(case: &mut Case) -> Verdict {
    let (mut call, alpha, a, want) = begin_copy(case);
    let (before, after) = (call.view(a.shape, Full), call.view(want.value.shape, Full));
    let array = call.array("a", case.kind, before.len().max(after.len()));
    if alpha != ZERO {
        call.fill(array, before, &a);
    }
    call.allow_writing(array, before);
    let out = call.allow_writing(array, after);
    call.pass_array(array).pass_spacing("a", before).pass_spacing("b", after);
    case.check("A", &call.run()?.matrix(out), &want)
}

pub fn geadd(case: &mut Case) -> Verdict {
    let ([m, n, _], alpha, beta) = (case.sizes, case.alpha(), case.beta());
    let letters = [(); 2].map(|()| case.trans_or_r("NNTC"));
    let ops = letters.map(|letter| if matches!(letter, 'T' | 'C') { 'T' } else { 'N' });
    let [a, c] = ops.map(|op| case.matrix(Shape::full(m, n).op(op)));
    let mut call = case.checked_call();
    let pass_options = |call: &mut Call| {
        call.option("transa", letters[0]).option("transc", letters[1]);
    };
    // The options are checked before the matrices, although in Fortran they come last.
    call.numbered = false;
    if call.is_cblas() {
        pass_options(&mut call);
    }
    call.size("m", m).size("n", n).scalar("alpha", alpha).factor("a", alpha, &a, Full);
    let out = call.scalar("beta", beta).scaled("c", beta, &c, Full);
    if !call.is_cblas() {
        pass_options(&mut call);
    }
    let want =
        sum(c.shape, c.complex, &[Scaled(alpha, &a.op(ops[0]).op(ops[1])), Scaled(beta, &c)]);
    case.check("C", &call.run()?.matrix(out), &want)
}

/// Products that share their sizes, options and scalars.
struct Group {
    gemm: Gemm,
    count: usize,
    /// Of A, B and C.
    views: [View; 3],
}

impl Group {
    fn new(case: &mut Case, call: &mut Call, [m, n, k]: [usize; 3]) -> Self {
        let gemm = Gemm::new(case, Shape::full(m, n), k);
        let views = gemm.shapes().map(|shape| call.view(shape, Full));
        Self {
            gemm,
            count: if case.large { case.rng.usize(2..9) } else { case.rng.usize(..4) },
            views,
        }
    }

    /// Stores one product in new arrays. Returns them, and the product.
    fn store_alone(&self, case: &mut Case, call: &mut Call) -> ([usize; 3], (Handle, Estimate)) {
        let arrays = [0, 1, 2].map(|i| call.array(NAMES[i], case.kind, self.views[i].len()));
        (arrays, self.store(case, call, arrays.map(|array| (array, 0))))
    }

    /// `count` products that each give `width` columns of this one.
    fn narrowed(&self, width: usize, count: usize) -> Self {
        let shape = Shape { cols: width, ..self.gemm.shape };
        Self { gemm: Gemm { shape, ..self.gemm }, count, views: self.views }
    }

    /// The offsets in A, B and C of the product that starts at column `j` of this one.
    fn offsets(&self, j: usize) -> [usize; 3] {
        let [_, b, c] = self.views;
        [
            0,
            if matches!(self.gemm.transb, 'N' | 'R') { b.index(0, j) } else { b.index(j, 0) },
            c.index(0, j),
        ]
    }

    /// Stores one product's operands at these offsets of these arrays.
    fn store(
        &self,
        case: &mut Case,
        call: &mut Call,
        places: [(usize, usize); 3],
    ) -> (Handle, Estimate) {
        let operands = self.gemm.shapes().map(|shape| case.matrix(shape));
        let views = [0, 1, 2].map(|i| View { offset: places[i].1, ..self.views[i] });
        for (i, scalar) in
            [self.gemm.alpha, self.gemm.alpha, self.gemm.beta].into_iter().enumerate()
        {
            if scalar != ZERO {
                call.fill(places[i].0, views[i], &operands[i]);
            }
        }
        (call.allow_writing(places[2].0, views[2]), self.gemm.model(&operands))
    }
}

fn check_products(case: &Case, call: &mut Call, products: &[(Handle, Estimate)]) -> Verdict {
    call.numbered = false;
    let outcome = call.run()?;
    let mut products = products.iter().enumerate();
    products.try_for_each(|(i, (out, want))| {
        case.check(&format!("C[{i}]"), &outcome.matrix(*out), want)
    })
}

const NAMES: [&str; 3] = ["a", "b", "c"];

/// The most products into which one is cut.
const SLICES: usize = 12;

/// Whether to make one product as a batch of narrower ones, which share A and lie side by side.
fn is_sliced(case: &mut Case) -> bool {
    case.spec().is_some() || case.one_in(4)
}

pub fn batch(case: &mut Case) -> Verdict {
    let mut call = case.checked_call();
    let (mut groups, mut products) = (Vec::new(), Vec::new());
    // For each product, the array and the offset of A, B and C.
    let mut places = Vec::new();
    if is_sliced(case) {
        let (n, whole) = (case.sizes[1], Group::new(case, &mut call, case.sizes));
        let (arrays, product) = whole.store_alone(case, &mut call);
        products.push(product);
        groups.extend([whole.narrowed(n / SLICES, SLICES), whole.narrowed(n % SLICES, 1)]);
        let offsets = (0..=SLICES).map(|slice| whole.offsets(slice * (n / SLICES)));
        places.extend(offsets.map(|offsets| [0, 1, 2].map(|i| (arrays[i], offsets[i]))));
    } else {
        for divisor in 1..=case.rng.usize(usize::from(case.large)..4) {
            let group = Group::new(case, &mut call, case.sizes.map(|size| size / divisor));
            for _ in 0..group.count {
                let (arrays, product) = group.store_alone(case, &mut call);
                products.push(product);
                places.push(arrays.map(|array| (array, 0)));
            }
            groups.push(group);
        }
    }
    fn each<T>(groups: &[Group], field: impl Fn(&Group) -> T) -> Vec<T> {
        groups.iter().map(field).collect()
    }
    let scalars =
        |field: fn(&Group) -> Number| Matrix::vector(case.kind.complex, &each(&groups, field));
    let [a, b, c] = [0, 1, 2].map(|i| places.iter().map(|place| place[i]).collect());
    call.options("transa", &each(&groups, |g| g.gemm.transa));
    call.options("transb", &each(&groups, |g| g.gemm.transb));
    call.integers("m", &each(&groups, |g| g.gemm.shape.rows));
    call.integers("n", &each(&groups, |g| g.gemm.shape.cols));
    call.integers("k", &each(&groups, |g| g.gemm.k));
    call.input("alpha", &scalars(|g| g.gemm.alpha), Contiguous);
    call.pass_arrays("a", a).integers("lda", &each(&groups, |g| g.views[0].ld));
    call.pass_arrays("b", b).integers("ldb", &each(&groups, |g| g.views[1].ld));
    call.input("beta", &scalars(|g| g.gemm.beta), Contiguous);
    call.pass_arrays("c", c).integers("ldc", &each(&groups, |g| g.views[2].ld));
    call.size("group_count", groups.len()).integers("group_size", &each(&groups, |g| g.count));
    check_products(case, &mut call, &products)
}

pub fn strided(case: &mut Case) -> Verdict {
    if is_sliced(case) {
        return strided_slices(case);
    }
    let mut call = case.checked_call();
    let group = Group::new(case, &mut call, case.sizes);
    let Group { count, views, .. } = &group;
    let lines = |view: View| if view.row_major { view.shape.rows } else { view.shape.cols };
    let strides = views.map(|view| view.ld * lines(view).max(1) + case.pick(&[0, 0, 1, 13]));
    let len = |i: usize| count.checked_sub(1).map_or(0, |last| last * strides[i] + views[i].len());
    let arrays = [0, 1, 2].map(|i| call.array(NAMES[i], case.kind, len(i)));
    let places = |index: usize| [0, 1, 2].map(|i| (arrays[i], index * strides[i]));
    let products: Vec<_> =
        (0..*count).map(|index| group.store(case, &mut call, places(index))).collect();
    pass_strided(&mut call, &group, arrays, strides);
    check_products(case, &mut call, &products)
}

/// As many equal products as divide n. They share A, by a stride of zero.
fn strided_slices(case: &mut Case) -> Verdict {
    // Only so do the slices of B and C follow each other without overlap.
    if case.interface.api == Api::RowMajor {
        case.interface.api = Api::ColumnMajor;
    }
    let mut call = case.checked_call();
    let (n, mut whole) = (case.sizes[1], Group::new(case, &mut call, case.sizes));
    whole.gemm.transb = 'N';
    whole.views[1] = call.view(whole.gemm.shapes()[1], Full);
    let (arrays, product) = whole.store_alone(case, &mut call);
    let count = (1..=SLICES).rfind(|&count| n.is_multiple_of(count)).unwrap_or(1);
    pass_strided(&mut call, &whole.narrowed(n / count, count), arrays, whole.offsets(n / count));
    check_products(case, &mut call, &[product])
}

fn pass_strided(call: &mut Call, group: &Group, arrays: [usize; 3], strides: [usize; 3]) {
    let Group { gemm, count, views } = group;
    call.option("transa", gemm.transa).option("transb", gemm.transb);
    call.size("m", gemm.shape.rows).size("n", gemm.shape.cols).size("k", gemm.k);
    call.scalar("alpha", gemm.alpha);
    for (i, name) in NAMES.into_iter().enumerate() {
        if name == "c" {
            call.scalar("beta", gemm.beta);
        }
        call.pass_array(arrays[i]).pass_spacing(name, views[i]);
        call.integer(&format!("stride{name}"), strides[i] as isize);
    }
    call.size("count", *count);
}
