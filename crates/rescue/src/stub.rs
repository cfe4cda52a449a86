//! What a rewritten site jumps to: a few instructions that call the emulator, and their unwind
//! table.

use std::ffi::c_void;
use std::mem::offset_of;

use keelblas_emulate::{Operation, State};

use crate::arch::{self, stub};
use crate::directory::Directory;
use crate::guard::Guarded;
use crate::ledger;
use crate::page::Page;
use crate::region::Region;
use crate::trap::{Code, Trap};

/// Lies in a translation or at the start of a page of its own, and never changes.
#[repr(C)]
pub struct Stub {
    code: [u8; stub::SIZE],
    frames: Frames,
    pub pc: usize,
    instruction: Code,
    pub operation: Operation,
    pub region: Option<&'static Region>,
}

static STUBS: Directory<Stub, 2048> = Directory::new();

impl Stub {
    /// One that is to lie at `start`, and go on to `next`.
    pub fn at(
        start: usize,
        (pc, instruction): (usize, Code),
        operation: Operation,
        region: Option<&'static Region>,
        next: usize,
    ) -> Self {
        Self {
            code: stub::code(start, pc, next),
            frames: Frames::new(start, pc),
            pc,
            instruction,
            operation,
            region,
        }
    }

    /// One for a trap at this instruction. A library that is loaded again finds its earlier ones.
    pub fn serving(trap: &Trap, code: Code) -> Option<&'static Self> {
        let region = |region: Option<&Region>| region.map(std::ptr::from_ref);
        let serves = |it: &&Self| {
            it.pc == trap.pc
                && it.instruction.as_slice() == code.as_slice()
                && region(it.region) == region(trap.region)
        };
        STUBS.all().find(serves).or_else(|| Self::new(trap, code))
    }

    fn new(&Trap { pc, operation, region, .. }: &Trap, code: Code) -> Option<&'static Self> {
        (!STUBS.is_full()).then_some(())?;
        let page = Page::within_jump_of(pc, size_of::<Self>())?;
        let place = page.start().cast::<Self>();
        // SAFETY: the page is new and writable, and is then kept for good.
        unsafe {
            place.write(Self::at(
                place.addr(),
                (pc, code),
                operation,
                region,
                pc + operation.length,
            ));
            page.make_executable()?;
            std::mem::forget(page);
            STUBS.insert(place.addr()..place.addr() + stub::SIZE, &*place).map(|()| &*place)
        }
    }

    pub fn start(&self) -> usize {
        (&raw const *self).addr()
    }

    pub fn around(pc: usize) -> Option<&'static Self> {
        let alone = STUBS.get(pc).filter(|stub| pc - stub.start() < stub::SIZE);
        alone.or_else(|| arch::translation::stub_around(pc))
    }

    pub fn giving_up_at(pc: usize) -> Option<&'static Self> {
        Self::around(pc).filter(|stub| stub.start() + stub::GIVE_UP == pc)
    }

    /// Called by each stub. Says whether the instruction was carried out.
    pub extern "C" fn run(&self, state: &mut State) -> bool {
        let sp = arch::sp(state);
        state.pc = self.pc as u64;
        // SAFETY: the operation is the host's own, on its own registers.
        let mut host = unsafe { Guarded::new() };
        let outcome =
            arch::with_own_registers(state, |state| self.operation.execute(state, &mut host));
        // A stub cannot move the stack, so such an instruction traps and is run again.
        let is_done = outcome.is_ok() && arch::sp(state) == sp;
        self.region
            .filter(|_| is_done)
            .inspect(|it| ledger::count_jump(it, self.operation.feature));
        is_done
    }
}

/// A stub's entries as `.eh_frame` would have them. They make it look like a signal's frame, which
/// has interrupted the site.
#[repr(C)]
struct Frames {
    common: [u8; 16],
    length: u32,
    back_to_common: u32,
    start: usize,
    size: usize,
    instructions: [u8; 40],
}

impl Frames {
    fn new(start: usize, site: usize) -> Self {
        const VAL_EXPRESSION: u8 = 0x16;
        const CONST8U: u8 = 0x0e;
        let (column, mut instructions) = (stub::RETURN_COLUMN, [0; _]);
        let return_address =
            [VAL_EXPRESSION, column, 9, CONST8U].into_iter().chain(site.to_ne_bytes());
        let all = return_address.chain(stub::FRAMES.iter().copied());
        instructions.iter_mut().zip(all).for_each(|(byte, value)| *byte = value);
        Self {
            // Its length and ID; version 1; a signal's frame; code in bytes, and data in words
            // down.
            common: [12, 0, 0, 0, 0, 0, 0, 0, 1, b'S', 0, 1, 0x78, column, 0, 0],
            length: (size_of::<Self>() - offset_of!(Self, back_to_common)) as u32,
            back_to_common: offset_of!(Self, back_to_common) as u32,
            start,
            size: stub::SIZE,
            instructions,
        }
    }
}

keelblas_runtime::hidden!(_Unwind_Find_FDE);

/// libgcc's unwinder asks this for each frame. Registering the stubs with it instead would
/// allocate.
#[unsafe(no_mangle)]
unsafe extern "C" fn _Unwind_Find_FDE(pc: usize, bases: *mut [usize; 3]) -> *const c_void {
    type Real = unsafe extern "C" fn(usize, *mut [usize; 3]) -> *const c_void;
    // SAFETY: the same contract, and libgcc defines it with this type.
    unsafe {
        let real = _Unwind_Find_FDE::NEXT.function::<Real>();
        let found = real.map_or(std::ptr::null(), |real| real(pc, bases));
        let Some(stub) = found.is_null().then(|| Stub::around(pc)).flatten() else { return found };
        // The bases of text and of data, and the function's start.
        bases.write([0, 0, stub.start()]);
        (&raw const stub.frames).byte_add(offset_of!(Frames, length)).cast()
    }
}
