//! A library's sections, of which only its file has a list.

use keelblas_os::file::File;
use keelblas_os::memory::{Record, filled, peek};
use libc::{Elf64_Ehdr, Elf64_Shdr};

use super::loader::Loaded;

pub fn read<T: Record>(file: &File, offset: usize) -> Option<T> {
    filled(|bytes| file.read_at(offset, bytes).unwrap_or_default())
}

/// `header` is where the file's start is mapped.
pub fn all(file: &File, header: usize) -> Option<impl Iterator<Item = Elf64_Shdr>> {
    // The file may have been replaced since it was loaded.
    (read::<[usize; 64]>(file, 0)? == peek::<[usize; 64]>(header)?).then_some(())?;
    let header: Elf64_Ehdr = peek(header)?;
    Some((0..header.e_shnum).map_while(move |index| one(file, &header, index)))
}

fn one(file: &File, header: &Elf64_Ehdr, index: u16) -> Option<Elf64_Shdr> {
    read(file, header.e_shoff as usize + usize::from(index) * size_of::<Elf64_Shdr>())
}

/// Its `.rodata`. The rest of that segment may be gigabytes of code for graphics cards.
pub fn constants(library: Loaded) -> Option<&'static [u8]> {
    const PROGBITS: u32 = 1;
    let (image, file) = (library.image, File::open(library.path())?);
    let header: Elf64_Ehdr = peek(image.header()?)?;
    let names = one(&file, &header, header.e_shstrndx)?.sh_offset as usize;
    let is_it = |section: &Elf64_Shdr| {
        section.sh_type == PROGBITS
            && read(&file, names + section.sh_name as usize) == Some(*b".rodata\0")
    };
    let section = all(&file, image.header()?)?.find(is_it)?;
    image.bytes(image.bias.wrapping_add(section.sh_addr as usize), section.sh_size as usize)
}
