//! Hot code with VEX instructions, translated into the processor's own.
//!
//! A [`trace`] finds the code, the [`writer`] translates it, and an [`entry`] leads there.
//! Before any handler sees a signal's context, [`leave`] takes that back to the program's own code.

mod entry;
pub mod trace;
mod trampoline;
pub mod writer;

use std::mem::{ManuallyDrop, MaybeUninit};

use keelblas_emulate::translate::{Assembler, CONSTANTS, Layout, Progress};
use keelblas_emulate::{Operation, State, decode};
use keelblas_runtime::kernel;
use libc::ucontext_t;

use super::{features, strays};
use crate::directory::Directory;
use crate::guard::Guarded;
use crate::page::{self, Page};
use crate::region::Region;
use crate::stub::Stub;
use crate::trap::{Code, Trap};
use crate::{arch, ledger, thread};
use entry::Entry;
pub use entry::{LENT, displaced, is_in_jump};
use trace::{MOST, Trace};
use trampoline::Trampoline;
use writer::{Labels, Piece, Role, Writer};

/// Lies before its code, in pages that never change.
#[repr(C, align(64))]
pub struct Translation {
    constants: [u128; CONSTANTS.len()],
    pub layout: Layout,
    pub len: usize,
    pub pieces: &'static [Piece],
}

/// Each may add three mappings to the process, which Linux allows 65,530.
const MOST_PAGES: usize = 8192;
static ALL: Directory<Translation, MOST_PAGES> = Directory::new();

impl Translation {
    /// Writes it in new pages near `entry`, whose code comes after so many bytes of padding.
    pub fn write(
        trace: &Trace,
        layout: Layout,
        labels: &mut Labels,
        [entry, padding]: [usize; 2],
        region: Option<&'static Region>,
    ) -> Option<Page> {
        let mut write = |code: Assembler, pieces: &mut [MaybeUninit<Piece>]| {
            let code = Assembler { bytes: &mut *code.bytes, ..code };
            let (constants, has_fallback) = (code.origin - size_of::<Self>() as u64, [false; _]);
            let mut writer = Writer {
                trace,
                layout,
                constants,
                region,
                labels,
                code,
                pieces,
                count: 0,
                has_fallback,
            };
            writer.write(entry, padding);
            (writer.code.len, writer.count, writer.code.is_sound)
        };
        let (len, count, _) = write(Assembler::new(&mut [], entry as u64), &mut []);
        let map = (size_of::<Self>() + len).next_multiple_of(align_of::<Piece>());
        let pages = Page::within_jump_of(entry, map + count * size_of::<Piece>())?;
        // SAFETY: the pages are new, writable and zeros, and have room for the three parts.
        unsafe {
            let (start, pieces) =
                (pages.start().add(size_of::<Self>()), pages.start().add(map).cast());
            let code =
                Assembler::new(std::slice::from_raw_parts_mut(start, len), start.addr() as u64);
            // Another thread may have changed the code that decides which flags are dead.
            (write(code, std::slice::from_raw_parts_mut(pieces, count)) == (len, count, true))
                .then_some(())?;
            let pieces = std::slice::from_raw_parts(pieces.cast(), count);
            let constants = *CONSTANTS.first_chunk()?;
            pages.start().cast::<Self>().write(Self { constants, layout, len, pieces });
        }
        pages.make_executable().map(|()| pages)
    }

    pub fn start(&self) -> usize {
        (&raw const *self).addr() + size_of::<Self>()
    }

    pub fn around(pc: usize) -> Option<&'static Self> {
        ALL.get(pc).filter(|it| (it.start()..it.start() + it.len).contains(&pc))
    }

    fn piece_around(&self, pc: usize) -> &Piece {
        &self.pieces[self.pieces.partition_point(|piece| piece.start <= pc - self.start()) - 1]
    }

    /// Turns the state at a place in its code into the program's. If that was amid the translation
    /// of an instruction that is not yet done, it returns that.
    pub fn recover(&self, state: &mut State) -> Option<Operation> {
        let (&Piece { pc, role, .. }, place) =
            (self.piece_around(state.pc as usize), state.pc as usize - self.start());
        let (code, step) = match role {
            // A stub has its own way of looking like its site.
            Role::Stub(_) => return None,
            Role::Outside => {
                state.pc = pc as u64;
                return None;
            }
            Role::Spilled => {
                thread::with(|thread| self.layout.spilled(&thread.scratch.get(), state));
                state.pc = pc as u64;
                return None;
            }
            Role::Inside => (None, Default::default()),
            Role::Expansion(code, step) => (Some(code), step),
        };
        let progress =
            thread::with(|thread| step.recover(&self.layout, place, &thread.scratch.get(), state));
        let operation = code.and_then(|code| decode(code.as_slice()));
        state.pc = pc as u64;
        match (progress, operation) {
            (Progress::Done, Some(operation)) => {
                state.pc += operation.length as u64;
                return None;
            }
            // SAFETY: the program has just stored there.
            (Progress::HalfStored(old), Some(it)) => {
                _ = it.store_upper_half(state, &mut unsafe { Guarded::new() }, old)
            }
            _ => {}
        }
        operation
    }
}

/// Does that to a signal's context, if it is in translated code.
pub fn leave(context: &mut ucontext_t) -> Option<Operation> {
    let [pc, _] = kernel::position(context);
    Trampoline::at(pc).inspect(|trampoline| kernel::set_pc(context, trampoline.site()));
    let translation = Translation::around(pc)?;
    let mut state = arch::load(context)?;
    let operation = translation.recover(&mut state);
    arch::store(&state, context);
    operation
}

pub fn stub_around(pc: usize) -> Option<&'static Stub> {
    let translation = Translation::around(pc)?;
    let piece =
        Some(translation.piece_around(pc)).filter(|piece| matches!(piece.role, Role::Stub(_)))?;
    // SAFETY: the writer put one there, aligned.
    Some(unsafe { &*std::ptr::with_exposed_provenance(translation.start() + piece.start) })
}

/// Whether the trap is one to translate. Only then does every handler come through us.
pub fn applies(trap: &Trap) -> bool {
    features::WITH_VEX.contains(&trap.operation.feature)
        && trap.operation.is_vex
        && features::lacks_vex()
}

/// The traps after which a site is translated. They cost about as much as that does. Room is kept
/// for code that is truly hot, since a program may have many more sites that are merely warm.
pub fn threshold() -> i64 {
    let eighths = ALL.used() / (MOST_PAGES / 8);
    48 << (2 * eighths.saturating_sub(3))
}

/// Translates the code around a trap, and makes its site a jump there. Tells `covered` of each
/// instruction in it that would trap.
///
/// # Safety
/// It must be this thread's [turn](page::in_turn).
#[inline(never)]
pub unsafe fn translate(trap: &Trap, covered: impl Fn(usize, Code)) -> Option<()> {
    static mut ROOM: (Trace, Labels) = (Trace::EMPTY, [[0; 2]; MOST]);
    // SAFETY: the turn makes it ours. It is too large for a signal's stack.
    let (trace, labels) = unsafe { (&raw mut ROOM).as_mut() }?;
    let (pc, page) = (trap.pc, trap.pc - trap.pc % page::size());
    (!ALL.is_full()).then_some(())?;
    strays::adopt();
    let (copy, region) = Page::copy_of(page).zip(Region::of(pc))?;
    trace.follow(pc, region.addresses());
    let entry = Entry::plan(trace, pc)?;
    let padding = entry.padding().into();
    let pages = Translation::write(trace, trace.layout()?, labels, [pc, padding], trap.region)?;
    let target = pages.start().addr() + size_of::<Translation>() + padding;
    // SAFETY: the pages start with it, and are kept for good.
    let translation = unsafe { &*ManuallyDrop::new(pages).start().cast::<Translation>() };
    ALL.insert(translation.start()..translation.start() + translation.len, translation)?;
    // SAFETY: the copy is ours. The translation has the effect of the site's instruction and of
    // those that follow.
    unsafe {
        entry.write(std::slice::from_raw_parts_mut(copy.start(), page::size()), target);
        copy.replace(page)?;
    }
    trace.nodes().filter(|node| node.is_lacking()).for_each(|node| covered(node.pc, node.code));
    trap.region.inspect(|region| ledger::count_translation(region));
    Some(())
}
