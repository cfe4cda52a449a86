//! Writes the translation of a trace, with the map that leads from its code back to the program's.

use keelblas_emulate::Kind;
use keelblas_emulate::translate::{Assembler, Context, Layout, Step, expand};

use super::trace::{MOST, Node, Trace};
use crate::arch::features;
use crate::region::Region;
use crate::stub::Stub;
use crate::trap::Code;

const NOP: u8 = 0x90;

/// A stretch of translated code, which ends where the next starts.
#[derive(Clone, Copy)]
pub struct Piece {
    pub start: usize,
    /// The program's instruction that it does, or comes before.
    pub pc: usize,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub enum Role {
    /// The registers are all where the program has them.
    Outside,
    /// They are on their way, and the scratch has all that is not in its place.
    Spilled,
    /// They are as the layout says, and nothing is half done.
    Inside,
    /// The translation of this instruction.
    Expansion(Code, Step),
    /// A stub, which has the emulator do this one.
    Stub(Code),
}

/// Where the code for each node starts, and that by which it leaves for a branch's target or for
/// the emulator.
pub type Labels = [[u32; 2]; MOST];

/// Without room in `code` and `pieces` it only measures, and finds the labels.
pub struct Writer<'a> {
    pub trace: &'a Trace,
    pub layout: Layout,
    pub constants: u64,
    pub region: Option<&'static Region>,
    pub labels: &'a mut Labels,
    pub code: Assembler<'a>,
    pub pieces: &'a mut [std::mem::MaybeUninit<Piece>],
    pub count: usize,
    pub has_fallback: [bool; MOST],
}

impl Writer<'_> {
    pub fn write(&mut self, entry: usize, padding: usize) {
        let trace = self.trace;
        self.note(0, entry, Role::Outside);
        (0..padding).for_each(|_| self.code.put(&[NOP]));
        self.enter(entry);
        let (mut reached, mut zero_uppers) = (Some(entry), 0);
        for (index, node) in trace.nodes().enumerate() {
            // Nothing is known where paths join.
            let leads_here = |it: &&Node| it.next() == node.pc || it.target() == Some(node.pc);
            if reached != Some(node.pc)
                || node.pc == entry
                || trace.nodes().filter(leads_here).count() > 1
            {
                reached.filter(|&pc| pc != node.pc).inspect(|&pc| self.go_to(pc));
                zero_uppers = 0;
            }
            self.labels[index][0] = self.code.len as u32;
            reached = self.translate(index, node, &mut zero_uppers).then(|| node.next());
            // Instructions may overlap, so that the next one is not the next node.
            if reached.is_some_and(|pc| trace.index_of(pc).is_some_and(|next| next != index + 1)) {
                reached.take().inspect(|&pc| self.go_to(pc));
            }
        }
        reached.inspect(|&pc| self.go_to(pc));
        for (index, node) in trace.nodes().enumerate() {
            if let Kind::Branch(_, to) = node.survey.kind
                && trace.index_of(to as usize).is_none()
            {
                self.labels[index][1] = self.code.len as u32;
                self.go_to(to as usize);
            } else if let Some(operation) = node.operation.filter(|_| self.has_fallback[index]) {
                self.labels[index][1] = self.code.len as u32;
                self.call_emulator(node, operation);
                self.go_to(node.next());
            }
        }
    }

    fn note(&mut self, start: usize, pc: usize, role: Role) {
        if let Some(piece) = self.pieces.get_mut(self.count) {
            piece.write(Piece { start, pc, role });
        }
        self.count += 1;
    }

    fn enter(&mut self, pc: usize) {
        self.note(self.code.len, pc, Role::Outside);
        self.layout.save(&mut self.code);
        self.note(self.code.len, pc, Role::Spilled);
        self.layout.fill(&mut self.code);
    }

    fn leave(&mut self, pc: usize) {
        self.note(self.code.len, pc, Role::Inside);
        self.layout.spill(&mut self.code);
        self.note(self.code.len, pc, Role::Spilled);
        self.layout.restore(&mut self.code);
    }

    fn label(&self, index: usize, which: usize) -> u64 {
        self.code.origin + u64::from(self.labels[index][which])
    }

    /// Goes on at the program's address, in the translation if that has it.
    fn go_to(&mut self, pc: usize) {
        let inner = self.trace.index_of(pc).map(|index| self.label(index, 0));
        match inner {
            Some(_) => self.note(self.code.len, pc, Role::Inside),
            None => self.leave(pc),
        }
        self.code.jump(inner.unwrap_or(pc as u64));
    }

    /// Says whether the next instruction may follow.
    fn translate(&mut self, index: usize, node: &Node, zero_uppers: &mut u16) -> bool {
        let start = self.code.len;
        let is_ours = node.is_lacking() || self.layout.borrowed.is_some() && node.uses_vectors();
        match (node.operation, node.survey.kind) {
            (_, Kind::Jump(to)) => {
                self.go_to(to as usize);
                return false;
            }
            (_, Kind::Branch(condition, to)) => {
                let target = self
                    .trace
                    .index_of(to as usize)
                    .map_or(self.label(index, 1), |to| self.label(to, 0));
                self.note(start, node.pc, Role::Inside);
                self.code.put(&[0x0f, 0x80 | condition]);
                self.code.relative(target, 0);
            }
            (Some(operation), kind) if is_ours || kind != Kind::Movable => {
                let (layout, next, has) = (self.layout, node.next() as u64, features::has);
                let are_flags_dead = !node.uses_vectors() && node.are_flags_dead();
                let (constants, fallback) = (self.constants, self.label(index, 1));
                let mut context = Context {
                    layout,
                    has,
                    next,
                    are_flags_dead,
                    zero_uppers: *zero_uppers,
                    constants,
                    fallback,
                };
                let step = expand(&operation, &mut context, &mut self.code);
                self.has_fallback[index] = step.is_some_and(|step| step.has_fallback);
                *zero_uppers = if step.is_some() { context.zero_uppers } else { 0 };
                match step {
                    Some(step) => self.note(start, node.pc, Role::Expansion(node.code, step)),
                    None => self.call_emulator(node, operation),
                }
            }
            _ => self.copy(node),
        }
        true
    }

    fn copy(&mut self, node: &Node) {
        self.note(self.code.len, node.pc, Role::Inside);
        let bytes = node.code.as_slice();
        let (before, rest) = bytes.split_at(node.survey.relative.unwrap_or(bytes.len()));
        self.code.put(before);
        if let Some((&displacement, after)) = rest.split_first_chunk() {
            let target = node.next().wrapping_add_signed(i32::from_le_bytes(displacement) as isize);
            self.code.relative(target as u64, after.len());
            self.code.put(after);
        }
    }

    fn call_emulator(&mut self, node: &Node, operation: keelblas_emulate::Operation) {
        self.leave(node.pc);
        while !self.code.len.is_multiple_of(align_of::<Stub>()) {
            self.code.put(&[NOP]);
        }
        let (start, place) =
            (self.code.here() as usize, self.code.len..self.code.len + size_of::<Stub>());
        self.note(place.start, node.pc, Role::Stub(node.code));
        let stub =
            Stub::at(start, (node.pc, node.code), operation, self.region, start + place.len());
        self.code.len = place.end;
        if let Some(bytes) = self.code.bytes.get_mut(place) {
            // SAFETY: the bytes are as many as it needs.
            unsafe { bytes.as_mut_ptr().cast::<Stub>().write_unaligned(stub) };
        }
        self.enter(node.next());
    }
}
