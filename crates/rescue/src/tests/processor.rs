//! Runs one instruction on the real processor, from any state: a signal's return loads the state,
//! and the signal from the trap after the instruction, or from its fault, captures it.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard};

use keelblas_emulate::State;
use keelblas_protocol::features::Feature;
use keelblas_runtime::actions::Action;
use keelblas_runtime::{RESCUED, entry};
use libc::{PROT_EXEC, PROT_NONE, PROT_READ, PROT_WRITE, siginfo_t, ucontext_t};

use super::cases;
use crate::{arch, guard};

/// A whole number of pages at every page size.
pub const PAGE: u64 = 1 << 16;
/// Low enough for 32-bit addresses. Its pages are code, data, read-only data and nothing.
pub const CODE: u64 = 0x2000_0000;
/// The end of the data, where the operands are.
pub const EDGE: u64 = CODE + 2 * PAGE;
pub const WINDOW: usize = 64;

type Memory = [u8; WINDOW];
const MEMORY: *mut Memory = (EDGE - WINDOW as u64) as _;

#[derive(PartialEq)]
pub enum Outcome {
    Done(Box<State>, Memory),
    /// The signal, its code and its address.
    Fault(c_int, c_int, usize),
    Refused,
}

impl Outcome {
    pub fn changes(&self, before: &State) -> String {
        match self {
            Self::Done(state, memory) => {
                let [old, new] = [before, state].map(|state| format!("{state:x?}"));
                let words = old.split(' ').zip(new.split(' ')).filter(|(old, new)| old != new);
                let memory: Vec<_> =
                    memory.as_chunks().0.iter().map(|&word| u128::from_le_bytes(word)).collect();
                format!("{:?} {memory:x?}", words.collect::<Vec<_>>())
            }
            Self::Fault(signal, code, address) => format!("signal {signal} {code} {address:#x}"),
            Self::Refused => "refused".into(),
        }
    }
}

thread_local! {
    /// The state that is not in the processor: the case's, or the test's own.
    static OTHER: RefCell<State> = RefCell::default();
    static ENDING: Cell<(c_int, c_int, usize)> = const { Cell::new((0, 0, 0)) };
    /// The single steps that are still to be taken.
    static STEPS: Cell<u32> = const { Cell::new(0) };
}

unsafe extern "C-unwind" fn on_signal(signal: c_int, info: *mut siginfo_t, at: *mut ucontext_t) {
    // SAFETY: the kernel passes both.
    let (info, context, address) = unsafe { (&*info, &mut *at, (*info).si_addr() as usize) };
    if signal == libc::SIGTRAP && STEPS.get() > 0 {
        STEPS.set(STEPS.get() - 1);
    } else if !guard::recover(info, context) {
        ENDING.set((signal, info.si_code, address));
        let current = cases::load(context);
        assert!(signal == libc::SIGUSR1 || current.pc < CODE + PAGE);
        let mut next = OTHER.replace(current.clone());
        cases::keep_system_fields(&mut next, &current);
        cases::store(&next, context);
    }
}

pub struct Processor {
    _alone: MutexGuard<'static, ()>,
    /// What the data's last bytes hold before each instruction.
    pub memory: Memory,
}

impl Processor {
    pub fn take() -> Self {
        static LOCK: Mutex<()> = Mutex::new(());
        static MAP: std::sync::Once = std::sync::Once::new();
        let alone = LOCK.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let stack = vec![0u8; 1 << 20].leak();
        let stack =
            libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
        // SAFETY: the mapping is new, and the stack is never freed.
        unsafe {
            MAP.call_once(|| {
                let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
                assert_eq!(
                    libc::mmap(CODE as _, 4 * PAGE as usize, PROT_NONE, flags, -1, 0) as u64,
                    CODE
                );
                for (page, more) in (0..).zip([PROT_WRITE | PROT_EXEC, PROT_WRITE, 0]) {
                    assert_eq!(
                        libc::mprotect((CODE + page * PAGE) as _, PAGE as usize, PROT_READ | more),
                        0
                    );
                }
            });
            libc::sigaltstack(&stack, null_mut());
            let flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            for signal in RESCUED.into_iter().chain([libc::SIGUSR1, libc::SIGTRAP]) {
                libc::sigaction(
                    signal,
                    &Action::new(entry!(on_signal) as usize, flags).to_c(),
                    null_mut(),
                );
            }
        }
        Self { _alone: alone, memory: [0; WINDOW] }
    }

    /// Resets the data, and gives what the instruction left there.
    fn with_memory<T>(&self, instruction: impl FnOnce() -> T) -> (T, Memory) {
        // SAFETY: the data is mapped, and ours while we hold the lock.
        unsafe {
            MEMORY.write_volatile(self.memory);
            (instruction(), MEMORY.read_volatile())
        }
    }

    /// Puts the code in its place, with a trap after it.
    pub fn load(&self, code: &[u8]) {
        let program = [code, cases::TRAP].concat();
        // SAFETY: the page is ours.
        unsafe { (CODE as *mut u8).copy_from(program.as_ptr(), program.len()) };
        arch::stub::flush(CODE as _, program.len());
    }

    /// Runs from `state` up to a signal, but past so many of single steps. `then` may still change
    /// the state and the data.
    pub fn step(
        &self,
        code: &[u8],
        state: &State,
        steps: Option<u32>,
        then: impl FnOnce(&mut State),
    ) -> (State, Memory) {
        self.load(code);
        OTHER.set(state.clone());
        STEPS.set(steps.unwrap_or(0));
        self.with_memory(|| {
            // SAFETY: the handler restores every register afterwards.
            unsafe { libc::raise(libc::SIGUSR1) };
            let mut after = OTHER.take();
            cases::keep_system_fields(&mut after, state);
            then(&mut after);
            after
        })
    }

    pub fn execute(&self, code: &[u8], state: &State) -> Outcome {
        let (after, memory) = self.step(code, state, None, |_| ());
        match ENDING.get() {
            (libc::SIGILL, ..) if after.pc == CODE => Outcome::Refused,
            (libc::SIGILL, ..) => Outcome::Done(Box::new(after), memory),
            (signal, code, address) => Outcome::Fault(signal, code, address),
        }
    }

    pub fn emulate(&self, code: &[u8], state: &State) -> (Outcome, Option<Feature>) {
        let mut state = Box::new(state.clone());
        match self.with_memory(|| super::emulate(&mut state, code)) {
            (Ok(feature), memory) => (Outcome::Done(state, memory), Some(feature)),
            (Err(Some(fault)), _) => {
                (Outcome::Fault(fault.signal, fault.code, fault.address), None)
            }
            (Err(None), _) => (Outcome::Refused, None),
        }
    }
}
