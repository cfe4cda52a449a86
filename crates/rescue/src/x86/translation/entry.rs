//! Makes a site jump to its translation, however short it is.
//!
//! If a site has no room for a long jump, the jump ends with the bytes that follow the site. Those
//! stay as they are, so they fix the top of its distance, and a [`Trampoline`] is put where it
//! lands. If all such places are taken, the site has a short jump, into the bytes of instructions
//! nearby. Those would trap if they were run where they lie, and they still do: each now starts
//! with [`LENT`].

use std::iter::repeat;

use super::Translation;
use super::trace::{Node, Trace};
use super::trampoline::Trampoline;
use super::writer::Role;
use crate::arch::silent::REP;
use crate::arch::sites::byte;
use crate::arch::stub::{JUMP, jump};
use crate::trap::Code;
use crate::{guard, page};

const NOP: u8 = 0x90;
const LONG_JUMP: u8 = 0xe9;
const SHORT_JUMP: u8 = 0xeb;
/// A prefix that does nothing. With each, a jump ends with one more of the following bytes.
const FILLER: u8 = 0x3e;
/// No opcode of x86-64.
pub const LENT: u8 = 0xd6;

pub struct Entry<'a> {
    site: &'a Node,
    /// Where the long jump goes in.
    place: usize,
    way: Way<'a>,
}

enum Way<'a> {
    Direct,
    Trampoline(&'static Trampoline),
    Lenders([&'a Node; 2]),
}

impl<'a> Entry<'a> {
    /// All that it changes or depends on lies on one page.
    pub fn plan(trace: &'a Trace, pc: usize) -> Option<Self> {
        let is_on_page = |address: usize| address / page::size() == pc / page::size();
        let is_free = |node: &&Node| {
            let traps = node.is_lacking() && node.survey.is_vex;
            traps
                && is_on_page(node.pc)
                && is_on_page(node.next() - 1)
                && displaced(node.pc).is_none()
                && !is_in_jump(node.pc)
        };
        let site = trace.nodes().find(|node| node.pc == pc).filter(is_free)?;
        if site.code.len >= JUMP {
            return Some(Self { site, place: pc, way: Way::Direct });
        }
        let overlapping = |place: usize| {
            let [_, a, b, c, d] = bytes_at(place)?;
            // A TZCNT may yet be marked.
            (site.next()..place + JUMP).all(|at| byte(at) != REP).then_some(())?;
            let own = 1 << (8 * (site.next() - place - 1));
            let least = i32::from_le_bytes([a, b, c, d]) as isize & -own;
            let first = (place + JUMP).checked_add_signed(least)?;
            let way = Way::Trampoline(Trampoline::free_in(first..first + own as usize)?);
            Some(Self { site, place, way })
        };
        if let Some(entry) = (pc..site.next() - 1).find_map(overlapping) {
            return Some(entry);
        }
        let is_near = |node: &&Node| node.pc != pc && node.pc.abs_diff(pc) < 110;
        let others = trace.nodes().filter(is_near).filter(is_free);
        let single =
            others.clone().find(|node| node.code.len > JUMP).map(|it| ([it; 2], it.pc + 1));
        // The second of a pair starts with the low byte of the jump's distance.
        let is_pair =
            |[first, second]: &[&Node; 2]| first.next() == second.pc && second.code.len >= JUMP - 1;
        let pair = || others.clone().zip(others.clone().skip(1)).map(<[_; 2]>::from).find(is_pair);
        let (lenders, place) = single.or_else(|| pair().map(|pair| (pair, pair[1].pc - 1)))?;
        Some(Self { site, place, way: Way::Lenders(lenders) })
    }

    /// How far past the start of a page's translated code the jump must land.
    pub fn padding(&self) -> u8 {
        match self.way {
            Way::Lenders([_, second]) if second.pc > self.place => {
                LENT.wrapping_add((self.place + JUMP).wrapping_sub(size_of::<Translation>()) as u8)
            }
            _ => 0,
        }
    }

    /// Changes a copy of the page.
    pub fn write(&self, page: &mut [u8], target: usize) {
        let mut put = |address: usize, len: usize, bytes: &[u8]| {
            let place = address % page.len();
            // What is left of an instruction must still decode, for the search for sites.
            let bytes = bytes.iter().copied().chain(repeat(NOP));
            page[place..][..len].iter_mut().zip(bytes).for_each(|(byte, new)| *byte = new);
        };
        let (&Node { pc, code, .. }, place) = (self.site, self.place);
        match self.way {
            Way::Direct => put(pc, code.len, &jump(pc, target)),
            Way::Trampoline(trampoline) => {
                trampoline.set(pc, target);
                put(pc, place - pc, &[FILLER; JUMP]);
                put(place, pc + code.len - place, &jump(place, trampoline.start()));
            }
            Way::Lenders(lenders) => {
                put(pc, code.len, &[SHORT_JUMP, place.wrapping_sub(pc + 2) as u8]);
                lenders.iter().for_each(|node| put(node.pc, node.code.len, &[LENT]));
                put(place, JUMP, &jump(place, target));
            }
        }
    }
}

fn target_of_jump(place: usize) -> Option<usize> {
    let [LONG_JUMP, a, b, c, d] = bytes_at(place)? else { return None };
    Some((place + JUMP).wrapping_add_signed(i32::from_le_bytes([a, b, c, d]) as isize))
}

/// Whether the jump of a site before it ends with this byte, which must then never change.
pub fn is_in_jump(address: usize) -> bool {
    let leads_on = |place| target_of_jump(place).and_then(Trampoline::at).is_some();
    !super::ALL.is_empty() && (address + 1 - JUMP..address).any(leads_on)
}

/// The instruction that was at `pc` before it made way for a jump to a translation.
pub fn displaced(pc: usize) -> Option<Code> {
    (!super::ALL.is_empty()).then_some(())?;
    let by_jump_at = |place: usize| {
        let target = target_of_jump(place)?;
        let target = Trampoline::at(target).map_or(target, Trampoline::target);
        let mut pieces = Translation::around(target)?.pieces.iter().filter(|piece| piece.pc == pc);
        pieces.find_map(|piece| match piece.role {
            Role::Expansion(code, _) | Role::Stub(code) => Some(code),
            Role::Outside | Role::Spilled | Role::Inside => None,
        })
    };
    match bytes_at(pc)? {
        [SHORT_JUMP, distance] => by_jump_at((pc + 2).wrapping_add_signed((distance as i8).into())),
        [LENT, _] => (pc - 1..pc + JUMP).find_map(by_jump_at),
        [FILLER, _] => (pc + 1..pc + 3).find_map(by_jump_at),
        [LONG_JUMP, _] => by_jump_at(pc),
        _ => None,
    }
}

/// Of the page that `address` is on, since no entry lies across two.
fn bytes_at<const N: usize>(address: usize) -> Option<[u8; N]> {
    let is_whole = address % page::size() + N <= page::size() && guard::is_readable(address);
    is_whole.then(|| std::array::from_fn(|i| byte(address + i)))
}
