//! What we ask of an ELF file. It is only ever read, and may be damaged.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use memmap2::Mmap;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Architecture, LittleEndian, RelocationTarget, SectionKind, SymbolKind, elf};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable};

use crate::cpu::Arch;

/// Maps a file. Anything but a regular one is refused, since opening a FIFO would block.
pub fn map(path: &Path) -> Result<Mmap> {
    ensure!(path.metadata()?.is_file(), "not a regular file");
    // SAFETY: sound unless the file changes meanwhile; libraries are replaced, not rewritten.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

fn is_function<'a>(symbol: &impl ObjectSymbol<'a>) -> bool {
    symbol.kind() == SymbolKind::Text && !symbol.is_undefined()
}

pub struct Elf<'a> {
    file: ElfFile64<'a, LittleEndian>,
    pub arch: Arch,
}

impl<'a> Elf<'a> {
    pub fn parse(data: &'a [u8]) -> Result<Self> {
        ensure!(data.starts_with(b"\x7fELF"), "not an ELF file");
        ensure!(data.starts_with(b"\x7fELF\x02\x01"), "not a 64-bit little-endian ELF file");
        let file = match ElfFile64::parse(data) {
            Ok(file) => file,
            Err(error) => bail!("a truncated or damaged ELF file ({error})"),
        };
        let arch = match file.architecture() {
            Architecture::X86_64 => Arch::X86_64,
            Architecture::Aarch64 => Arch::Aarch64,
            _ => bail!("built for neither x86_64 nor aarch64"),
        };
        Ok(Self { file, arch })
    }

    pub fn build_id(&self) -> Option<&'a [u8]> {
        self.file.build_id().ok().flatten()
    }

    /// A program that no dynamic loader starts.
    pub fn is_static(&self) -> bool {
        let segments = self.file.elf_program_headers();
        let has_loader = segments.iter().any(|s| s.p_type(LittleEndian) == elf::PT_INTERP);
        let dynamic = self.file.elf_dynamic_table().unwrap_or_default();
        let is_pie =
            dynamic.iter().any(|e| e.tag == elf::DT_FLAGS_1 && e.val & elf::DF_1_PIE.0 != 0);
        !has_loader && (is_pie || self.file.kind() == object::ObjectKind::Executable)
    }

    /// The strings of the dynamic section's entries with this tag.
    pub fn dynamic(&self, tag: elf::DynamicTag) -> Vec<&'a [u8]> {
        let table = self.file.elf_dynamic_table().unwrap_or_default();
        table.iter().filter(|e| e.tag == tag).filter_map(|e| table.string(e).ok()).collect()
    }

    /// The address, as the symbol tables count, of a byte of the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.file.segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            segment.address().checked_add(offset.checked_sub(start).filter(|&at| at < size)?)
        })
    }

    fn definitions(&self) -> impl Iterator<Item = impl ObjectSymbol<'a>> {
        (self.file.symbols().chain(self.file.dynamic_symbols())).filter(is_function)
    }

    /// The name and start of the function around `address`. Never merely the nearest one: in a
    /// stripped library that would blame an innocent export.
    pub fn function_at(&self, address: u64) -> Option<(&'a str, u64)> {
        self.aliases_at(address).first().copied()
    }

    /// The same under each of its names, the plainest first.
    pub fn aliases_at(&self, address: u64) -> Vec<(&'a str, u64)> {
        let mut found: Vec<_> = (self.definitions())
            .filter(|symbol| {
                address.checked_sub(symbol.address()).is_some_and(|at| at < symbol.size())
            })
            .filter_map(|symbol| Some((symbol.name().ok()?, symbol.address())))
            .filter(|(name, _)| !name.is_empty())
            .collect();
        // Of aliases, `puts` rather than `_IO_puts`.
        found.sort_by_key(|(name, _)| (name.starts_with('_'), name.len()));
        found
    }

    /// The functions that other files can call.
    pub fn exports(&self) -> impl Iterator<Item = &'a str> {
        (self.file.dynamic_symbols().filter(|symbol| is_function(symbol) && symbol.is_global()))
            .filter_map(|symbol| symbol.name().ok())
    }

    /// The functions that it defines, exported or not.
    pub fn functions(&self) -> impl Iterator<Item = &'a str> {
        self.definitions().filter_map(|symbol| symbol.name().ok())
    }

    /// The names that the loader looks up for it, which are those that a preload can take over.
    pub fn looked_up(&self) -> BTreeSet<&'a str> {
        let (Some(relocations), Some(symbols)) =
            (self.file.dynamic_relocations(), self.file.dynamic_symbol_table())
        else {
            return BTreeSet::new();
        };
        relocations
            .filter_map(|(_, relocation)| match relocation.target() {
                RelocationTarget::Symbol(index) => symbols.symbol_by_index(index).ok()?.name().ok(),
                _ => None,
            })
            .collect()
    }

    pub fn constants(&self) -> &'a [u8] {
        self.file.section_by_name(".rodata").and_then(|it| it.data().ok()).unwrap_or_default()
    }

    /// The contents of its executable sections.
    pub fn code(&self) -> impl Iterator<Item = &'a [u8]> {
        // Sound sections do not overlap, so together they fit in the file.
        let mut budget = self.file.data().len();
        (self.file.sections().filter(|section| section.kind() == SectionKind::Text))
            .filter_map(|section| section.data().ok())
            .take_while(move |code| {
                budget.checked_sub(code.len()).map(|left| budget = left).is_some()
            })
    }
}
