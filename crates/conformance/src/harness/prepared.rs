//! A call laid out in memory, for a scenario of the stress suite to make as often as it likes.
//!
//! Each array has pages of its own between two guards. Inputs are mapped read-only. Every word
//! that holds no entry is a NaN, so reading it spoils the result, and writing it is noticed.

use super::call::{Array, Call, Handle};
use super::execute::{Frame, Outcome};
use super::guarded::{Guarded, page_size};
use super::library::{Registers, Returns, enter};
use crate::scalar::Number;
use crate::spec::{Placement, Spec};
use crate::{Verdict, ensure};
use std::borrow::Cow;
use std::ffi::{CString, c_void};
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

/// A quiet NaN as a float and, repeated, as a double.
const GAP: [u8; 4] = 0x7ff8_dead_u32.to_ne_bytes();
/// An array this large has a vast stride, and is never touched between its entries.
const SPARSE: usize = 256 << 20;

struct Operand {
    /// Its name, type and outputs.
    array: Array,
    pages: Guarded,
    /// Where in `pages` the array lies.
    span: Range<usize>,
    /// The parts of `pages` that the routine may write, in order, and what they hold at first.
    written: Vec<Range<usize>>,
    initial: Vec<u8>,
}

impl Operand {
    fn new(mut array: Array, spec: &Spec) -> Result<Self, String> {
        let (size, page) = (array.size, page_size());
        let slack = if let Placement::Roomy = spec.placement { page } else { 0 };
        let len = size.max(1).next_multiple_of(page) + 2 * slack;
        let Some(mut pages) = Guarded::exact(len, libc::MAP_PRIVATE | libc::MAP_NORESERVE) else {
            ensure!(len > SPARSE, "the suite cannot map {len} bytes");
            return Err(format!("SKIP this system will not reserve {} MiB", len >> 20));
        };
        // Operands are shifted by different amounts, so that they also differ from each other.
        let shifts = match array.name.as_str() {
            "a" => 1,
            "b" | "y" => 2,
            _ => 3,
        };
        let start = match spec.placement {
            Placement::Roomy => {
                slack + shifts * spec.misalignment as usize * array.kind.real().bytes()
            }
            Placement::StartsAtGuard => 0,
            Placement::EndsAtGuard => len - size,
        };
        if len > SPARSE {
            pages.avoid_huge_pages();
        } else {
            pages.bytes().as_chunks_mut().0.fill(GAP);
        }
        array.move_contents(&mut pages.bytes()[start..start + size]);

        let mut runs = Vec::new();
        for view in &array.outputs {
            view.for_each_run(|run| runs.push(start + run.start..start + run.end));
        }
        let written = merged(runs);
        let parts: Vec<_> = written.iter().map(|run| &pages.read()[run.clone()]).collect();
        let initial = parts.concat();
        if array.outputs.is_empty() {
            pages.forbid_writing();
        }
        Ok(Self { array, pages, span: start..start + size, written, initial })
    }

    fn bytes(&self) -> &[u8] {
        &self.pages.read()[self.span.clone()]
    }

    fn gaps_intact(&self) -> bool {
        let pages = self.pages.read();
        let starts = [0].into_iter().chain(self.written.iter().map(|run| run.end));
        let ends = self.written.iter().map(|run| run.start).chain([pages.len()]);
        let mut words = starts.zip(ends).flat_map(|(start, end)| pages[start..end].as_chunks().0);
        self.array.outputs.is_empty() || pages.len() > SPARSE || words.all(|&word| word == GAP)
    }
}

/// The same bytes, as ranges in order that do not touch.
fn merged(mut runs: Vec<Range<usize>>) -> Vec<Range<usize>> {
    runs.sort_by_key(|run| run.start);
    runs.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    runs
}

pub struct Prepared {
    pub symbol: CString,
    pub label: CString,
    operands: Vec<Operand>,
    /// The legal arguments, then those with an illegal value at each Fortran position that has one.
    frames: Vec<Option<Frame>>,
    returns: Returns,
    returned: Registers,
    info: Option<Handle>,
}

impl Prepared {
    pub(super) fn new(call: &mut Call, spec: &Spec) -> Result<Self, String> {
        let arrays = call.arrays.drain(..).map(|array| Operand::new(array, spec));
        let operands = arrays.collect::<Result<Vec<_>, _>>()?;
        let addresses: Vec<_> = operands.iter().map(|x| x.pages.address(x.span.start)).collect();
        let mut frames = vec![Some(call.marshal(&addresses))];
        let has_layout = call.arguments.first().is_some_and(|first| first.name == "layout");
        for index in usize::from(has_layout)..call.arguments.len() {
            let illegal = call.arguments[index].illegal.last().filter(|_| call.checked).cloned();
            frames.push(illegal.map(|illegal| {
                let legal = std::mem::replace(&mut call.arguments[index].value, illegal);
                let frame = call.marshal(&addresses);
                call.arguments[index].value = legal;
                frame
            }));
        }
        let spellings = call.interface.spellings(call.routine);
        let symbol = spellings[spec.spelling() % spellings.len()].clone();
        let place = ["", " after a guard page", " before a guard page"][spec.placement as usize];
        let label = call.describe(&symbol) + place;
        let [symbol, label] = [symbol, label].map(|text| CString::new(text).unwrap_or_default());
        let Call { returns, info, .. } = *call;
        Ok(Self { symbol, label, operands, frames, returns, returned: [0; 2], info })
    }

    /// Puts the outputs back as they were before the first call.
    pub fn reset(&mut self) {
        self.returned = [0; 2];
        for Operand { pages, written, initial, .. } in &mut self.operands {
            let mut rest = &initial[..];
            for run in written {
                let (part, after) = rest.split_at(run.len());
                pages.bytes()[run.clone()].copy_from_slice(part);
                rest = after;
            }
        }
    }

    /// Calls with an illegal value at position `illegal`, or with none for 0. Returns false,
    /// without calling, if that argument has no illegal value. It does no arithmetic of its own.
    ///
    /// # Safety
    /// `entry` takes the arguments of `self.symbol`.
    pub unsafe fn make(&mut self, entry: *const c_void, illegal: usize) -> bool {
        let Some(Some(frame)) = self.frames.get(illegal) else { return false };
        // SAFETY: the caller's promise, and the frame points only into itself and the operands.
        self.returned = unsafe { enter(entry, frame, self.returns) };
        true
    }

    pub(super) fn outcome(&self) -> Outcome<'_> {
        let arrays = self.operands.iter().map(|operand| Cow::Borrowed(operand.bytes())).collect();
        Outcome { returned: self.returns.decode(self.returned), arrays, flag: None }
    }

    pub fn check_gaps(&self) -> Verdict {
        for operand in &self.operands {
            ensure!(
                operand.gaps_intact(),
                "it wrote outside the entries of {}",
                operand.array.name
            );
        }
        Ok(())
    }

    /// A hash of the bits of the result and of the outputs.
    pub fn hash(&self, with_info: bool) -> u64 {
        let mut hasher = DefaultHasher::new();
        let returned = self.returns.decode(self.returned);
        [returned.re, returned.im].iter().for_each(|part| hasher.write_u64(part.to_bits()));
        for (index, Operand { pages, written, .. }) in self.operands.iter().enumerate() {
            if with_info || self.info.is_none_or(|info| info.array != index) {
                written.iter().for_each(|run| hasher.write(&pages.read()[run.clone()]));
            }
        }
        hasher.finish()
    }

    pub fn info(&self) -> Option<i64> {
        self.info.map(|info| self.outcome().integers(info)[0])
    }

    /// Every entry of every output, for a routine whose outputs are all floating-point.
    pub fn output_values(&self) -> impl Iterator<Item = Number> {
        self.operands.iter().flat_map(|operand| {
            operand.array.outputs.iter().flat_map(move |view| {
                let load = move |(i, j)| view.kind.load(operand.bytes(), view.index(i, j));
                view.shape.entries().map(load)
            })
        })
    }
}
