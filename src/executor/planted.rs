//! Panics on request, for the tests of what a host sees after one. No shipped build has this.

use core::ffi::c_int;
use core::sync::atomic::{AtomicI32, Ordering::SeqCst};

const AFTER_CALL: c_int = 1;
const IN_CALLERS_TASK: c_int = 2;
const IN_WORKERS_TASK: c_int = 3;

static PLACE: AtomicI32 = AtomicI32::new(0);
static CALLER: AtomicI32 = AtomicI32::new(0);

/// Plants one panic at `place`, or none for 0, and returns the place of one that has not gone off.
#[unsafe(no_mangle)]
extern "C" fn keelblas_plant_panic(place: c_int) -> c_int {
    CALLER.store(crate::host::os::thread_id(), SeqCst);
    PLACE.swap(place, SeqCst)
}

fn reach(place: c_int) {
    assert!(PLACE.compare_exchange(place, 0, SeqCst, SeqCst).is_err(), "planted");
}

pub fn after_call() {
    reach(AFTER_CALL);
}

pub fn in_task() {
    let on_caller = CALLER.load(SeqCst) == crate::host::os::thread_id();
    reach(if on_caller { IN_CALLERS_TASK } else { IN_WORKERS_TASK });
}
