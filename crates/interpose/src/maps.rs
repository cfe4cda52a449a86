//! What is mapped into this process, from /proc/self/maps, and the build IDs of the files.

use std::ffi::CStr;
use std::io::Read;
use std::ops::Range;

use crate::sys::{open, peek};

pub struct Mapping<'a> {
    pub addresses: Range<usize>,
    /// Such as `r-xp`.
    pub permissions: &'a [u8],
    pub offset: usize,
    /// Empty for anonymous memory.
    pub path: &'a CStr,
    /// Where the start of the same file is mapped.
    header: Option<usize>,
}

/// Lines that do not fit in `buffer` are skipped.
pub fn for_each(buffer: &mut [u8], mut visit: impl FnMut(&Mapping)) {
    let Some(mut maps) = open(c"/proc/self/maps", libc::O_RDONLY) else { return };
    let (mut held, mut last_header) = (0, (0, 0));
    while let Ok(count @ 1..) = maps.read(&mut buffer[held..]) {
        let mut unread = 0..held + count;
        while let Some(length) = buffer[unread.clone()].iter().position(|&byte| byte == b'\n') {
            let line = &mut buffer[unread.start..=unread.start + length];
            line[length] = 0;
            parse(line, &mut last_header).inspect(&mut visit);
            unread.start += length + 1;
        }
        held = unread.len() % buffer.len();
        buffer.copy_within(unread, 0);
    }
}

/// `last_header` is the inode and address of the latest mapping at offset 0.
fn parse<'a>(line: &'a [u8], last_header: &mut (usize, usize)) -> Option<Mapping<'a>> {
    let number = |field, radix| usize::from_str_radix(str::from_utf8(field).ok()?, radix).ok();
    // START-END PERMISSIONS OFFSET DEVICE INODE PATH
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut ends = fields.next()?.split(|&byte| byte == b'-');
    let addresses = number(ends.next()?, 16)?..number(ends.next()?, 16)?;
    let permissions = fields.next()?;
    let offset = number(fields.next()?, 16)?;
    let inode = number(fields.nth(1)?.split(|&byte| byte == 0).next()?, 10)?;
    let path = fields.next().unwrap_or(b"\0");
    let path = CStr::from_bytes_until_nul(path.trim_ascii_start()).ok()?;
    if offset == 0 && inode != 0 {
        *last_header = (inode, addresses.start);
    }
    let header = (inode != 0 && last_header.0 == inode).then_some(last_header.1);
    Some(Mapping { addresses, permissions, offset, path, header })
}

fn read<const N: usize>(address: usize) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    peek(address, &mut bytes).map(|()| bytes)
}

impl Mapping<'_> {
    pub fn file_size(&self) -> Option<i64> {
        // SAFETY: the path is a C string, and all zeros is a valid `stat`.
        unsafe {
            let mut status = std::mem::zeroed();
            (libc::stat(self.path.as_ptr(), &mut status) == 0).then_some(status.st_size)
        }
    }

    /// From memory, since the file may have been replaced since it was loaded.
    pub fn build_id<'b>(&self, into: &'b mut [u8]) -> Option<&'b [u8]> {
        use libc::{Elf64_Ehdr as Ehdr, Elf64_Phdr as Phdr};
        use std::mem::offset_of;
        const NT_GNU_BUILD_ID: usize = 3;
        let word = |at| read(at).map(|bytes| u32::from_ne_bytes(bytes) as usize);

        let base = self.header.filter(|&base| read(base) == Some(*b"\x7fELF\x02"))?;
        let table = base + word(base + offset_of!(Ehdr, e_phoff))?;
        let count = u16::from_ne_bytes(read(base + offset_of!(Ehdr, e_phnum))?);
        let segments = (0..usize::from(count)).map(|i| table + i * size_of::<Phdr>());
        let first_load = segments.clone().find(|&at| word(at) == Some(libc::PT_LOAD as usize))?;
        let link_base = word(first_load + offset_of!(Phdr, p_vaddr))?;
        for segment in segments.filter(|&at| word(at) == Some(libc::PT_NOTE as usize)) {
            let mut note =
                base + word(segment + offset_of!(Phdr, p_vaddr))?.checked_sub(link_base)?;
            let end = note + word(segment + offset_of!(Phdr, p_filesz))?;
            while note < end {
                let (name_size, size, kind) = (word(note)?, word(note + 4)?, word(note + 8)?);
                let contents = note + 12 + name_size.next_multiple_of(4);
                if kind == NT_GNU_BUILD_ID && read(note + 12) == Some(*b"GNU\0") {
                    let id = into.get_mut(..size).filter(|id| !id.is_empty())?;
                    return peek(contents, id).map(|()| &*id);
                }
                note = contents + size.next_multiple_of(4);
            }
        }
        None
    }
}
