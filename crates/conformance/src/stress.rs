//! The C interface through which the stress suite uses the catalogue and the tests. It is declared
//! and explained in c-tests/stress/harness/conformance.h.
//!
//! A scenario makes a call when and where it likes, so a routine's test cannot make it. The test
//! therefore runs twice from one seed. The first run stops at `Call::run` and leaves the call
//! behind, ready to be made. The second finds there what the call has written, and judges it.

use crate::case::{Case, Data};
use crate::harness::{Executor, Prepared};
use crate::routines::{Family, stressed_routines};
use crate::scalar::Kind;
use crate::spec::Spec;
use crate::{Verdict, ensure};
use fastrand::Rng;
use std::cell::OnceCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null;

/// `Routine` of the header.
#[repr(C)]
pub struct Routine {
    name: [u8; 32],
    group: [u8; 16],
    is_single: bool,
    is_complex: bool,
}

pub struct Trial {
    spec: Spec,
    name: String,
    kind: Kind,
    family: &'static Family,
    call: OnceCell<Prepared>,
    /// The hash of the last output that passed. The model need not see the same bits again.
    passed: Option<u64>,
}

impl Trial {
    fn run_test(&self) -> Verdict {
        let Self { spec, family, .. } = self;
        (family.test)(&mut Case {
            executor: Executor::Scenario(spec, &self.call),
            routine: &self.name,
            kind: self.kind,
            interface: spec.interface(family.apis),
            sizes: b"mnk".map(|letter| spec.size(letter)),
            large: false,
            data: if spec.fractions { Data::Random } else { Data::Integers },
            rng: Rng::with_seed(spec.seed.into()),
            operands: 0,
        })
    }

    fn call(&self) -> &Prepared {
        self.call.get().expect("trial_create returns only prepared calls")
    }

    fn judge(&mut self) -> Verdict {
        self.call().check_gaps()?;
        let hash = Some(self.call().hash(true));
        if hash != self.passed {
            self.run_test()?;
            self.passed = hash;
        }
        Ok(())
    }
}

/// A complaint ends the case, so its text is never freed.
fn complaint(verdict: Verdict) -> *const c_char {
    verdict.err().map_or(null(), |text| CString::new(text).unwrap_or_default().into_raw())
}

fn c_text<const N: usize>(text: &str) -> [u8; N] {
    let mut bytes = [0; N];
    bytes[..N - 1][..text.len()].copy_from_slice(text.as_bytes());
    bytes
}

#[unsafe(no_mangle)]
extern "C" fn catalogue_routine(index: usize, routine: &mut Routine) -> bool {
    let Some((group, _, name, kind)) = stressed_routines().nth(index) else { return false };
    let (name, group) = (c_text(&name), c_text(group));
    *routine = Routine { name, group, is_single: !kind.double, is_complex: kind.complex };
    true
}

/// # Safety
/// `spec.name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn trial_create(
    spec: &Spec,
    spec_size: usize,
    why_not: &mut *const c_char,
) -> Option<Box<Trial>> {
    assert_eq!(spec_size, size_of::<Spec>(), "C and Rust disagree about Spec");
    // SAFETY: the caller's promise.
    let wanted = unsafe { CStr::from_ptr(spec.name) }.to_string_lossy();
    let Some((_, family, name, kind)) = stressed_routines().find(|row| row.2 == wanted) else {
        *why_not = complaint(Err(format!("the suite knows no routine {wanted}")));
        return None;
    };
    let trial = Trial { spec: *spec, name, kind, family, call: OnceCell::new(), passed: None };
    *why_not = complaint(trial.run_test().or_else(|stop| {
        ensure!(trial.call.get().is_some(), "{stop}");
        Ok(())
    }));
    trial.call.get().is_some().then(|| Box::new(trial))
}

#[unsafe(no_mangle)]
extern "C" fn trial_destroy(_: Box<Trial>) {}

#[unsafe(no_mangle)]
extern "C" fn trial_symbol(trial: &Trial) -> *const c_char {
    trial.call().symbol.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn trial_label(trial: &Trial) -> *const c_char {
    trial.call().label.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn trial_reset(trial: &mut Trial) {
    trial.call.get_mut().into_iter().for_each(Prepared::reset);
}

/// # Safety
/// `entry` is the routine that `trial_symbol` names, or passes its arguments on to it.
#[unsafe(no_mangle)]
unsafe extern "C" fn trial_call(trial: &mut Trial, entry: *const c_void, illegal: usize) -> bool {
    // SAFETY: the caller's promise.
    trial.call.get_mut().is_some_and(|call| unsafe { call.make(entry, illegal) })
}

#[unsafe(no_mangle)]
extern "C" fn trial_judge(trial: &mut Trial) -> *const c_char {
    complaint(trial.judge())
}

#[unsafe(no_mangle)]
extern "C" fn trial_hash(trial: &Trial) -> u64 {
    trial.call().hash(false)
}

#[unsafe(no_mangle)]
extern "C" fn trial_info(trial: &Trial, info: &mut i64) -> bool {
    trial.call().info().map(|value| *info = value).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn trial_count_outside(trial: &Trial, least: f64, most: f64) -> c_int {
    let values = trial.call().output_values();
    values.filter(|x| !(least..=most).contains(&x.re)).count() as c_int
}
