//! Translates an instruction into those of an older processor.
//!
//! A translation computes in a few borrowed registers, and changes none of the program's until its
//! last moves. So wherever a signal or a fault finds it, a [`Step`] can take it back to before the
//! instruction or on to after it. The upper halves, and the program's values of what is borrowed,
//! are in [`Scratch`].

mod assembler;
mod expander;
mod fused;
mod general;
mod lanes;
mod vector;

use core::mem::offset_of;

use super::{OVERFLOW, STATUS, State};
pub use assembler::Assembler;
pub(super) use assembler::Op;
use assembler::{MOVAPS, MOVUPS_TO, Rm};
pub use expander::{Context, expand};
pub use fused::CONSTANTS;

/// How many vector registers are borrowed to compute in.
pub const BORROWED: usize = 5;

/// Each thread has one.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Scratch {
    pub upper: [u128; 16],
    /// The lower halves of the vector registers that hold something else.
    lower: [u128; 16],
    /// Vectors whose lanes are wanted one by one, and what does not fit in the borrowed registers.
    lanes: [u128; 10],
    /// The general registers that an instruction may borrow.
    saved: [u64; 3],
    /// The overflow flag in the first byte, and the other status flags in the second.
    flags: u64,
    results: [u64; 2],
}

/// Where the program's vector registers are, throughout some translated code.
#[derive(Clone, Copy)]
pub struct Layout {
    /// From the thread's descriptor to its [`Scratch`].
    pub scratch: i32,
    /// None are borrowed if the code has no vector instruction to translate.
    pub borrowed: Option<[u8; BORROWED]>,
    /// For each upper half, any register that holds it. Through memory, a loop may wait at each
    /// use.
    pub holders: [Option<u8>; 16],
    /// Whether the processor has upper halves, which then move out of it meanwhile.
    pub has_upper: bool,
}

impl Layout {
    fn at(&self, field: usize, index: usize, size: usize) -> i32 {
        self.scratch + (field + index * size) as i32
    }

    /// A half's place in the scratch.
    fn slot(&self, register: u8, half: u32) -> i32 {
        let field = if half == 0 { offset_of!(Scratch, lower) } else { offset_of!(Scratch, upper) };
        self.at(field, register.into(), 16)
    }

    /// The registers that do not hold their own lower half.
    fn taken(&self) -> impl Iterator<Item = u8> {
        self.borrowed.into_iter().flatten().chain(self.holders.into_iter().flatten())
    }

    /// Each register whose upper half another holds, with that other.
    fn held(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..).zip(self.holders).filter_map(|(register, holder)| Some((register, holder?)))
    }

    fn home(&self, register: u8, half: u32) -> Rm {
        let holder = match half {
            0 => self.taken().all(|taken| taken != register).then_some(register),
            _ => self.holders[usize::from(register)],
        };
        holder.map_or(Rm::in_thread(self.slot(register, half)), Rm::Register)
    }

    /// The first part of entering. Until its last instruction has run, the registers are as usual.
    pub fn save(&self, code: &mut Assembler) {
        const VEXTRACTF128: u8 = 0x19;
        const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
        if self.has_upper && self.borrowed.is_some() {
            // Older code runs slowly until the upper halves are cleared.
            self.taken().for_each(|n| code.move_half(VEXTRACTF128, [n, 0], self.slot(n, 0), 0));
            (0..16).for_each(|n| code.move_half(VEXTRACTF128, [n, 0], self.slot(n, 1), 1));
            code.put(&VZEROUPPER);
        } else {
            self.taken().for_each(|n| code.emit(MOVUPS_TO, n, Rm::in_thread(self.slot(n, 0))));
        }
    }

    /// The second part. Throughout it, the registers are [spilled](Self::spilled).
    pub fn fill(&self, code: &mut Assembler) {
        self.held()
            .for_each(|(n, holder)| code.emit(MOVAPS, holder, Rm::in_thread(self.slot(n, 1))));
    }

    /// The first part of leaving, which changes no register.
    pub fn spill(&self, code: &mut Assembler) {
        self.held()
            .for_each(|(n, holder)| code.emit(MOVUPS_TO, holder, Rm::in_thread(self.slot(n, 1))));
    }

    /// The second part, throughout which they are spilled.
    pub fn restore(&self, code: &mut Assembler) {
        const VINSERTF128: u8 = 0x18;
        self.taken().for_each(|n| code.emit(MOVAPS, n, Rm::in_thread(self.slot(n, 0))));
        if self.has_upper && self.borrowed.is_some() {
            (0..16).for_each(|n| code.move_half(VINSERTF128, [n, n], self.slot(n, 1), 1));
        }
    }

    /// Completes the program's registers, when the scratch has every half that is not in its own.
    pub fn spilled(&self, scratch: &Scratch, state: &mut State) {
        self.taken().map(usize::from).for_each(|n| state.fx.xmm[n] = scratch.lower[n]);
        if self.borrowed.is_some() {
            state.upper = scratch.upper;
        }
    }
}

/// One of the last moves of a translated instruction. Making it again does no harm.
#[derive(Clone, Copy)]
enum Move {
    /// To a half of a vector register, from a borrowed one.
    Half { to: u8, half: u32, from: u8 },
    /// To a general register, from one of the results.
    General { to: u8, from: usize },
    /// To every upper half, from the first spare register, which holds zeros.
    NoUppers,
}

/// What a translated instruction has done by each place in its code. Places are offsets.
#[derive(Clone, Copy, Default)]
pub struct Step {
    /// The general registers that it borrows, and from where on they are in the scratch.
    saved: [Option<u8>; 3],
    saved_from: usize,
    /// The same for the status flags.
    flags_from: Option<usize>,
    /// At this place, half of a store is done, and this register has what it overwrote.
    half_stored: Option<(usize, u8)>,
    /// From here on only the moves are left.
    done_from: Option<usize>,
    moves: [Option<Move>; 4],
    pub has_fallback: bool,
}

pub enum Progress {
    NotBegun,
    /// Not begun, once this is put back in the upper half of its destination.
    HalfStored(u128),
    Done,
}

impl Step {
    /// Turns the processor's state at `place` into the program's, all but its program counter.
    pub fn recover(
        &self,
        layout: &Layout,
        place: usize,
        scratch: &Scratch,
        state: &mut State,
    ) -> Progress {
        let working = state.fx.xmm;
        layout.spilled(scratch, state);
        layout
            .held()
            .for_each(|(n, holder)| state.upper[usize::from(n)] = working[usize::from(holder)]);
        if self.done_from.is_some_and(|from| place >= from) {
            for &next in self.moves.iter().flatten() {
                match next {
                    Move::Half { to, half: 0, from } => {
                        state.fx.xmm[usize::from(to)] = working[usize::from(from)]
                    }
                    Move::Half { to, from, .. } => {
                        state.upper[usize::from(to)] = working[usize::from(from)]
                    }
                    Move::NoUppers => state.upper = [0; _],
                    Move::General { to, from } => {
                        state.general[usize::from(to)] = scratch.results[from]
                    }
                }
            }
            return Progress::Done;
        }
        for (register, value) in
            self.saved.into_iter().zip(scratch.saved).filter(|_| place >= self.saved_from)
        {
            register.inspect(|&register| state.general[usize::from(register)] = value);
        }
        if self.flags_from.is_some_and(|from| place >= from) {
            let saved = (scratch.flags >> 8 & 0xff) | ((scratch.flags & 1) * OVERFLOW);
            state.flags = state.flags & !STATUS | saved & STATUS;
        }
        match self.half_stored {
            Some((at, register)) if at == place => {
                Progress::HalfStored(working[usize::from(register)])
            }
            _ => Progress::NotBegun,
        }
    }
}
