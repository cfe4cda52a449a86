//! For tests and measurements: takes this processor for one that has no VEX instructions.
//!
//! They do not trap here, so `scripts/mark-vex` first replaces the first byte of each in the
//! program's file.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use keelblas_os::environment::{Setting, switch};

use super::sites::is_prefix;
use super::{features, upper};
use crate::trap::Code;

/// No opcodes of x86-64. They stand for `C4` and `C5`.
const MARKS: [u8; 2] = [0x16, 0x17];

static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn start() {
    static SETTING: Setting = Setting::new(c"KEELBLAS_RESCUE_PRETEND", "0 or 1, or off or on");
    if SETTING.get(switch) == Some(true) {
        features::hide(&features::WITH_VEX);
        upper::ARE_REAL.store(false, Relaxed);
        IS_ON.store(true, Relaxed);
    }
}

pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub fn unmarked(mut code: Code) -> Code {
    let first = code.bytes.iter_mut().find(|byte| !is_prefix(**byte));
    if let Some(first) = first.filter(|first| MARKS.contains(first)) {
        // Another library's constructor may run before ours.
        if !is_on() {
            start();
        }
        *first += if is_on() { 0xc4 - MARKS[0] } else { 0 };
    }
    code
}
