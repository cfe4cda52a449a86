//! A library as the loader has mapped it: its code, its functions and its imports.

use std::ffi::CStr;
use std::ops::Range;
use std::slice::from_raw_parts;

use keelblas_os::memory::{PAGE, peek};
use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Sym, PF_X, PT_LOAD};

/// Whoever makes one vouches that the library stays loaded while it is used.
#[derive(Clone, Copy)]
pub struct Image {
    pub bias: usize,
    segments: &'static [Elf64_Phdr],
}

// Tags of the dynamic section.
const PLT_SIZE: usize = 2;
const STRINGS: usize = 5;
const SYMBOLS: usize = 6;
const RELOCATIONS: usize = 7;
const RELOCATIONS_SIZE: usize = 8;
const PLT_RELOCATIONS: usize = 23;
const RELATIVE_COUNT: usize = 0x6fff_fff9;

impl Image {
    /// # Safety
    /// See the type.
    pub unsafe fn at(start: usize) -> Option<Self> {
        let header =
            peek::<Elf64_Ehdr>(start).filter(|it| it.e_ident.starts_with(b"\x7fELF\x02"))?;
        let (table, count) = (header.e_phoff as usize, usize::from(header.e_phnum));
        (table.is_multiple_of(8) && table + count * size_of::<Elf64_Phdr>() <= PAGE)
            .then_some(())?;
        // SAFETY: they are on the header's page.
        let segments: &[Elf64_Phdr] = unsafe { from_raw_parts((start + table) as _, count) };
        let first = segments.iter().find(|segment| segment.p_type == PT_LOAD)?;
        let bias = start.wrapping_sub(first.p_vaddr.wrapping_sub(first.p_offset) as usize);
        // A program may map such a file for itself, in part or flat.
        let image = Self { bias, segments };
        let is_mapped =
            |range: Range<usize>| range.is_empty() || peek::<u8>(range.end - 1).is_some();
        image.of_kind(PT_LOAD).all(|segment| is_mapped(image.range(segment))).then_some(image)
    }

    /// # Safety
    /// See the type.
    #[cfg(target_arch = "x86_64")]
    pub unsafe fn listed(info: &libc::dl_phdr_info) -> Self {
        // SAFETY: the loader says so.
        let segments = unsafe { from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        Self { bias: info.dlpi_addr as usize, segments }
    }

    fn of_kind(self, kind: u32) -> impl Iterator<Item = &'static Elf64_Phdr> {
        self.segments.iter().filter(move |segment| segment.p_type == kind)
    }

    fn range(self, segment: &Elf64_Phdr) -> Range<usize> {
        let start = self.bias.wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_filesz as usize
    }

    fn executable(self) -> impl Iterator<Item = &'static Elf64_Phdr> {
        self.of_kind(PT_LOAD).filter(|segment| segment.p_flags & PF_X != 0)
    }

    /// The addresses of an executable segment, and its offset in the file.
    pub fn segment_around(self, address: usize) -> Option<(Range<usize>, usize)> {
        let mut all = self.executable().map(|it| (self.range(it), it.p_offset as usize));
        all.find(|(range, _)| range.contains(&address))
    }

    /// Where the start of its file is mapped.
    #[cfg(target_arch = "x86_64")]
    pub fn header(self) -> Option<usize> {
        self.of_kind(PT_LOAD).find(|it| it.p_offset == 0).map(|it| self.range(it).start)
    }

    /// These bytes, if they are among those of its file that it maps for reading.
    #[cfg(target_arch = "x86_64")]
    pub fn bytes(self, address: usize, len: usize) -> Option<&'static [u8]> {
        let end = address.checked_add(len)?;
        let readable = self.of_kind(PT_LOAD).filter(|it| it.p_flags & libc::PF_R != 0);
        readable.map(|it| self.range(it)).find(|it| it.start <= address && end <= it.end)?;
        // SAFETY: see the type.
        Some(unsafe { from_raw_parts(address as _, len) })
    }

    /// The parts that hold instructions, and whether each is writable.
    #[cfg(target_arch = "x86_64")]
    pub fn code(self) -> impl Iterator<Item = (Range<usize>, bool)> {
        const INIT: usize = 12;
        const FINI: usize = 13;
        self.executable().map(move |segment| {
            let mut range = self.range(segment);
            // Older linkers put the headers before the code and the constants after it.
            let within = |tag| Some(self.bias + self.dynamic(tag)?).filter(|at| range.contains(at));
            if let (0, Some(init), Some(fini)) = (segment.p_offset, within(INIT), within(FINI)) {
                let first = self.functions_beside(range.start).1.unwrap_or(init);
                let last = self.functions_beside(range.end - 1).0.map_or(fini, |last| last.end);
                range = init.min(first).min(fini)..fini.max(last).min(range.end);
            }
            (range, segment.p_flags & libc::PF_W != 0)
        })
    }

    fn dynamic(self, tag: usize) -> Option<usize> {
        let range = self.range(self.of_kind(libc::PT_DYNAMIC).next()?);
        // SAFETY: that segment is an array of tags and values.
        let entries = unsafe { from_raw_parts(range.start as *const [usize; 2], range.len() / 16) };
        entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|e| e[1])
    }

    /// The unwind tables' index: its address, and the offsets from there of each function and of
    /// its description.
    fn index(self) -> (usize, &'static [[i32; 2]]) {
        /// The version, and the encodings that every linker uses.
        const USUAL: [u8; 4] = [1, 0x1b, 3, 0x3b];
        let index = self.of_kind(libc::PT_GNU_EH_FRAME).next().map_or(0..0, |it| self.range(it));
        let (base, size) = (index.start, index.len());
        // SAFETY: the segment has a header of three words, and then those pairs.
        unsafe {
            if size < 12 || (base as *const [u8; 4]).read() != USUAL {
                return (0, &[]);
            }
            let count = ((base + 8) as *const u32).read() as usize;
            (base, from_raw_parts((base + 12) as _, count.min((size - 12) / 8)))
        }
    }

    #[cfg(target_arch = "x86_64")]
    pub fn function_count(self) -> usize {
        self.index().1.len()
    }

    /// They are in the order of their addresses.
    pub fn function(self, number: usize) -> Option<Range<usize>> {
        let (base, table) = self.index();
        let &[start, description] = table.get(number)?;
        let (start, field) = (beyond(base, start), beyond(base, description) + 8);
        // SAFETY: a description's third and fourth words are the start and the length.
        let [its_start, length] = unsafe { (field as *const [i32; 2]).read_unaligned() };
        Some(start..beyond(start, if beyond(field, its_start) == start { length } else { 0 }))
    }

    /// The last function that starts at or before `address`, and the start of the next.
    pub fn functions_beside(self, address: usize) -> (Option<Range<usize>>, Option<usize>) {
        let (base, table) = self.index();
        let after = table.partition_point(|&[start, _]| beyond(base, start) <= address);
        let last = after.checked_sub(1).and_then(|last| self.function(last));
        (last, table.get(after).map(|&[start, _]| beyond(base, start)))
    }

    pub fn function_at(self, address: usize) -> Option<Range<usize>> {
        self.functions_beside(address).0.filter(|function| function.contains(&address))
    }

    /// A table that the dynamic section names. The loader relocates it in place, unless that is
    /// read-only.
    fn table(self, tag: usize) -> Option<usize> {
        self.dynamic(tag).map(|at| if at < self.bias { at + self.bias } else { at })
    }

    /// Each slot that the loader binds by name, with the number of its symbol.
    fn slots(self) -> impl Iterator<Item = (usize, usize)> {
        let relocations = move |(start, size, skipped)| -> Option<&[[usize; 3]]> {
            // SAFETY: the dynamic section describes these tables, which the loader uses.
            unsafe { from_raw_parts(self.table(start)? as _, self.dynamic(size)? / 24) }
                .get(skipped..)
        };
        let nameless = self.dynamic(RELATIVE_COUNT).unwrap_or(0);
        let tables = [(PLT_RELOCATIONS, PLT_SIZE, 0), (RELOCATIONS, RELOCATIONS_SIZE, nameless)];
        let all = tables.into_iter().filter_map(relocations).flatten();
        all.map(move |&[place, info, _]| (self.bias.wrapping_add(place), info >> 32))
    }

    fn symbol(self, number: usize) -> Option<Import> {
        // SAFETY: a relocation gave the number, and the symbol gives the place of its name.
        unsafe {
            let symbol = (self.table(SYMBOLS)? as *const Elf64_Sym).add(number).read();
            let name = CStr::from_ptr((self.table(STRINGS)? + symbol.st_name as usize) as _);
            let own =
                (symbol.st_shndx != 0).then(|| self.bias.wrapping_add(symbol.st_value as usize));
            Some(Import { name, own })
        }
    }

    #[cfg(target_arch = "x86_64")]
    pub fn imports(self) -> impl Iterator<Item = Import> {
        self.slots().filter_map(move |(_, number)| self.symbol(number))
    }

    /// What a slot of the global offset table stands for, whether or not it is bound yet.
    pub fn import_at(self, slot: usize) -> Option<Import> {
        let is_in_data =
            |it: &Elf64_Phdr| it.p_flags & libc::PF_W != 0 && self.range(it).contains(&slot);
        self.of_kind(PT_LOAD).any(is_in_data).then_some(())?;
        self.symbol(self.slots().find(|&(place, _)| place == slot)?.1)
    }
}

pub struct Import {
    pub name: &'static CStr,
    /// Where the library has its own definition of that name.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub own: Option<usize>,
}

fn beyond(origin: usize, offset: i32) -> usize {
    origin.wrapping_add_signed(offset as isize)
}
