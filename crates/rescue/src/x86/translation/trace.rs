//! Finds the code around a hot instruction that is worth translating with it.
//!
//! It follows direct branches and jumps, so a loop is translated whole. Anything else that leaves,
//! such as a call or a return, is run where it lies, and the program sees only its own addresses.

use std::ops::Range;

use keelblas_emulate::translate::{BORROWED, Layout};
use keelblas_emulate::{Flags, Kind, Operation, Survey, decode, survey};

use super::displaced;
use crate::arch::{self, features, silent, upper};
use crate::thread;
use crate::trap::Code;

/// The most instructions in a trace.
pub const MOST: usize = 384;
/// A path is given up after so many instructions that need no help.
const MOST_PLAIN: usize = 48;

#[derive(Clone, Copy)]
pub struct Node {
    pub pc: usize,
    pub code: Code,
    pub survey: Survey,
    /// If the emulator has it, whether or not the processor does.
    pub operation: Option<Operation>,
}

impl Node {
    pub fn at(pc: usize) -> Option<Self> {
        let code = displaced(pc).or_else(|| arch::fetch(pc))?;
        Self::of(pc, silent::original(code.as_slice()).unwrap_or(code))
    }

    pub fn of(pc: usize, code: Code) -> Option<Self> {
        let survey = survey(code.as_slice(), pc as u64)?;
        Some(Self {
            pc,
            code: Code { len: survey.length, ..code },
            survey,
            operation: decode(code.as_slice()),
        })
    }

    pub fn next(&self) -> usize {
        self.pc + self.code.len
    }

    pub fn is_lacking(&self) -> bool {
        self.operation.is_some_and(|operation| !features::has(operation.feature))
    }

    pub fn uses_vectors(&self) -> bool {
        self.operation.is_some_and(|operation| operation.uses_vectors())
    }

    pub fn target(&self) -> Option<usize> {
        match self.survey.kind {
            Kind::Branch(_, to) | Kind::Jump(to) => Some(to as usize),
            Kind::Movable | Kind::Other => None,
        }
    }

    /// Real upper halves are better cleared by the processor itself, which then runs older code
    /// faster.
    fn belongs(&self) -> bool {
        match self.operation {
            Some(operation) if operation.is_vex => upper::are_ours() || !operation.clears_uppers(),
            _ => self.is_lacking() || self.survey.kind != Kind::Other && !self.survey.is_vex,
        }
    }

    /// Whether the status flags are written again before anything after it reads them.
    pub fn are_flags_dead(&self) -> bool {
        let after = |node: &Self| {
            Self::at(if let Kind::Jump(to) = node.survey.kind { to as usize } else { node.next() })
        };
        let later = std::iter::successors(after(self), after).take(16);
        let mut uses = later
            .filter(|node| !matches!(node.survey.kind, Kind::Jump(_)))
            .map(|node| node.survey.flags);
        uses.find(|&flags| flags != Flags::Ignores) == Some(Flags::Replaces)
    }
}

/// Instructions in the order of their addresses.
pub struct Trace {
    nodes: [Option<Node>; MOST],
    /// The branches' targets that are yet to be followed, and the plain instructions that led to
    /// each.
    pending: [(usize, usize); MOST + 1],
    len: usize,
}

impl Trace {
    pub const EMPTY: Self = Self { nodes: [None; _], pending: [(0, 0); _], len: 0 };

    pub fn nodes(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes[..self.len].iter().flatten()
    }

    pub fn index_of(&self, pc: usize) -> Option<usize> {
        self.nodes().position(|node| node.pc == pc)
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn insert(&mut self, node: Node) {
        let place = self.nodes().take_while(|other| other.pc < node.pc).count();
        self.nodes.copy_within(place..self.len, place + 1);
        (self.nodes[place], self.len) = (Some(node), self.len + 1);
    }

    /// From `entry`, within the code of its library.
    pub fn follow(&mut self, entry: usize, within: Range<usize>) {
        self.clear();
        self.pending[0] = (entry, 0);
        let (mut followed, mut found) = (0, 1);
        while followed < found {
            let (mut pc, mut plain) = self.pending[followed];
            followed += 1;
            while self.len < MOST
                && plain < MOST_PLAIN
                && within.contains(&pc)
                && self.index_of(pc).is_none()
            {
                let Some(node) = Node::at(pc).filter(Node::belongs) else { break };
                self.insert(node);
                (pc, plain) = (node.next(), if node.is_lacking() { 0 } else { plain + 1 });
                if let Some(target) = node.target() {
                    (self.pending[found], found) = ((target, plain), found + 1);
                }
                if matches!(node.survey.kind, Kind::Jump(_)) {
                    break;
                }
            }
        }
    }

    /// It computes in the vector registers that it names least. Any others that it does not name
    /// hold the upper halves that it uses most.
    pub fn layout(&self) -> Option<Layout> {
        let (scratch, has_upper) = (thread::scratch_offset()?, !upper::are_ours());
        let mut layout = Layout { scratch, borrowed: None, holders: [None; _], has_upper };
        if self.nodes().any(|node| node.is_lacking() && node.uses_vectors()) {
            let (all, whole) = (self.uses(|_| true), self.uses(|operation| operation.is_256));
            layout.borrowed = Some(std::array::from_fn(|i| all[i].1));
            let free = all[BORROWED..].iter().take_while(|(uses, _)| *uses == 0);
            let busiest = whole.iter().rev().take_while(|(uses, _)| *uses > 0);
            for (&(_, register), &(_, holder)) in busiest.zip(free) {
                layout.holders[usize::from(register)] = Some(holder);
            }
        }
        Some(layout)
    }

    /// How many of some operations name each vector register, with its number, from the fewest up.
    fn uses(&self, counts: fn(&Operation) -> bool) -> [(usize, u8); 16] {
        let operations = self.nodes().filter_map(|node| node.operation).filter(counts);
        let uses = |register| operations.clone().filter(|it| it.names_vector(register)).count();
        let mut registers = std::array::from_fn(|n| (uses(n as u8), n as u8));
        registers.sort_unstable();
        registers
    }
}
