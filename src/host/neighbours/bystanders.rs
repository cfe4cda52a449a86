//! OpenBLAS and GNU OpenMP libraries anywhere in the process, for callers that depend on none.
//!
//! Such a library may be half loaded, or about to go. A computing call therefore only reads its
//! thread count, through the kernel. The thread controls may wait for the loader, and so may call it.

use super::{Controls, OpenBlas, OpenMp, Request};
use crate::host::loader::{self, Object, Survey, Witness};
use crate::host::seqlock::SeqLock;

#[derive(Clone, Copy)]
enum Kind {
    /// With the addresses of its present thread count and of the most that it has had, if it
    /// exports them.
    OpenBlas(OpenBlas, Option<[usize; 2]>),
    OpenMp(OpenMp),
}

#[derive(Clone, Copy)]
struct Bystander {
    path: usize,
    witness: Witness,
    kind: Kind,
}

/// Both hold until another library is loaded.
static COMPLETE: SeqLock<[Witness; 2]> = SeqLock::new();
static ALL: [SeqLock<Option<Bystander>>; 16] = [const { SeqLock::new() }; 16];

fn kind_of(object: Object) -> Option<Kind> {
    if let Some(openblas) = OpenBlas::find(object) {
        let counts = object.symbol("blas_cpu_number").zip(object.symbol("blas_num_threads"));
        return Some(Kind::OpenBlas(openblas, counts.map(Into::into)));
    }
    OpenMp::find(object, None).map(Kind::OpenMp)
}

fn remember(survey: &Survey) {
    let bystander = |object: Object| {
        Some(Bystander { kind: kind_of(object)?, path: object.path(), witness: object.witness() })
    };
    let mut found = survey.objects().filter_map(bystander).fuse();
    ALL.iter().for_each(|slot| slot.set(found.next()));
    COMPLETE.set(survey.complete);
}

fn all() -> impl Iterator<Item = Bystander> {
    if !COMPLETE.get().is_some_and(|complete| complete.iter().all(|witness| witness.holds())) {
        loader::survey(remember);
    }
    ALL.iter().map_while(|slot| slot.get().flatten())
}

/// The lowest count below `ours` that an OpenBLAS has been lowered to.
pub fn request(ours: usize) -> Option<Request> {
    let lowered = |bystander: Bystander| {
        let Kind::OpenBlas(_, Some([present, most])) = bystander.kind else { return None };
        let is = |address, count: usize| Witness { address, value: count as u32 }.holds();
        if is(present, ours) {
            return None;
        }
        (1..ours)
            .find(|&count| is(present, count))
            .filter(|&count| !is(most, count) && bystander.witness.holds())
    };
    all().filter_map(lowered).min().map(|threads| Request { threads, deliberate: false })
}

/// The lowest count that the program has asked any of them for. This may wait for the loader.
pub fn ask_all() -> Option<Request> {
    let ask = |Bystander { path, witness, kind }| {
        loader::pinned(path, witness, || match kind {
            Kind::OpenBlas(openblas, _) => openblas.with_defaults().request(),
            Kind::OpenMp(openmp) => openmp.request(),
        })?
    };
    Request::lowest(all().filter_map(ask))
}

/// Calls each OpenBLAS's own definition of a control, and says whether there was one. This may wait
/// for the loader.
pub fn tell_all<F>(control: impl Fn(&Controls) -> Option<F>, call: impl Fn(F)) -> bool {
    let tell = |Bystander { path, witness, kind }| {
        let Kind::OpenBlas(openblas, _) = kind else { return None };
        let control = control(&openblas.controls)?;
        loader::pinned(path, witness, || call(control))
    };
    all().filter_map(tell).count() > 0
}
