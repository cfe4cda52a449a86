//! Real accesses and arithmetic on the host's behalf, whose faults come back as errors.
//!
//! The routines are assembly, all in one block, and use no stack. When one faults, [`recover`]
//! notes how and makes it return. So the processor and the kernel, not we, decide what a bad address
//! is, and a good one costs no system call.

use std::ffi::{c_int, c_void};

use libc::{siginfo_t, ucontext_t};

use crate::arch;

#[derive(Clone, Copy, Debug, Default)]
pub struct Fault {
    pub signal: c_int,
    pub code: c_int,
    pub address: usize,
    pub details: arch::FaultDetails,
}

/// Says whether it finished. If not, the [`Fault`] is filled in.
pub type Routine = unsafe extern "C" fn(address: u64, data: *mut u128, fault: *mut c_void) -> bool;

/// Defines routines. The first two texts are the endings for success and for a fault.
macro_rules! routines {
    ($finished:literal, $failed:literal, $($name:ident: $code:expr,)*) => {
        std::arch::global_asm!(
            ".pushsection .text.keelblas_guarded, \"ax\"",
            ".balign 16",
            ".cfi_startproc",
            $crate::guard::routines!(@label first),
            $($crate::guard::routines!(@label $name), $code, $finished,)*
            $crate::guard::routines!(@label failed),
            $failed,
            ".cfi_endproc",
            ".popsection",
        );
        unsafe extern "C" {
            $(#[link_name = concat!("keelblas_guarded_", stringify!($name))]
            pub fn $name(address: u64, data: *mut u128, fault: *mut std::ffi::c_void) -> bool;)*
        }
    };
    (@label $name:ident) => {
        concat!(
            ".globl keelblas_guarded_", stringify!($name), "\n",
            ".hidden keelblas_guarded_", stringify!($name), "\n",
            "keelblas_guarded_", stringify!($name), ":"
        )
    };
}
pub(crate) use routines;

unsafe extern "C" {
    safe static keelblas_guarded_first: u8;
    safe static keelblas_guarded_failed: u8;
}

/// # Safety
/// `data` must be as long as the routine needs, and the host must have asked for the access.
pub unsafe fn run(routine: Routine, address: u64, data: &mut [u128]) -> Result<(), Fault> {
    let mut fault = Fault::default();
    // SAFETY: the caller vouches for the operands.
    if unsafe { routine(address, data.as_mut_ptr(), (&raw mut fault).cast()) } {
        Ok(())
    } else {
        Err(fault)
    }
}

/// If this signal is a fault in a routine, makes that routine return it.
pub fn recover(info: &siginfo_t, context: &mut ucontext_t) -> bool {
    let failed = &raw const keelblas_guarded_failed as u64;
    let routines = &raw const keelblas_guarded_first as u64..failed;
    if info.si_code <= 0 || !routines.contains(&arch::pc(context)) {
        return false;
    }
    let details = arch::fault_details(context);
    // SAFETY: a signal from the kernel has an address, and each routine keeps its third argument,
    // which points at the fault in `run`.
    unsafe {
        let address = info.si_addr() as usize;
        let fault = Fault { signal: info.si_signo, code: info.si_code, address, details };
        (arch::third_argument(context) as *mut Fault).write(fault);
    }
    arch::set_pc(context, failed);
    true
}
