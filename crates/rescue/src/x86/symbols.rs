//! What a library's file says of code that has no unwind tables.

use keelblas_os::file::File;
use keelblas_os::maps;
use libc::Elf64_Sym;

use super::sections::{self, read};

/// The symbols on either side of an address.
#[derive(Default)]
pub struct Beside {
    pub last: usize,
    /// Whether the last is a function's, if it is typed and its size covers the address.
    pub is_function: Option<bool>,
    pub next: Option<usize>,
}

/// `bias` is what the loader added to the library's addresses.
#[inline(never)]
pub fn beside(address: usize, bias: usize) -> Beside {
    let mut found = Beside::default();
    maps::for_each(&mut [0; 1024], |map| {
        if map.addresses.contains(&address)
            && let Some((file, header)) = File::open(map.path).zip(map.header)
        {
            each_symbol(&file, header, |symbol| found.note(address, bias, symbol));
        }
    });
    found
}

impl Beside {
    fn note(&mut self, address: usize, bias: usize, symbol: &Elf64_Sym) {
        const OBJECT: u8 = 1;
        const FUNCTION: u8 = 2;
        let (start, kind) = (bias.wrapping_add(symbol.st_value as usize), symbol.st_info & 15);
        if kind > FUNCTION || symbol.st_shndx == 0 || start < self.last {
            return;
        }
        if start > address {
            self.next = Some(self.next.map_or(start, |next| next.min(start)));
            return;
        }
        let says = kind >= OBJECT && address - start < symbol.st_size as usize;
        let of_alias = self.is_function.filter(|_| start == self.last);
        (self.last, self.is_function) = (start, says.then_some(kind == FUNCTION).or(of_alias));
    }
}

/// `header` is where the file's start is mapped.
fn each_symbol(file: &File, header: usize, mut visit: impl FnMut(&Elf64_Sym)) -> Option<()> {
    const SYMBOL_TABLES: [u32; 2] = [2, 11];
    for section in sections::all(file, header)? {
        let is_table = SYMBOL_TABLES.contains(&section.sh_type);
        let count = if is_table { section.sh_size as usize / size_of::<Elf64_Sym>() } else { 0 };
        // Other sections follow, so a batch may run past the table's end.
        for first in (0..count).step_by(16) {
            let offset = section.sh_offset as usize + first * size_of::<Elf64_Sym>();
            read::<[Elf64_Sym; 16]>(file, offset)?.iter().take(count - first).for_each(&mut visit);
        }
    }
    Some(())
}
