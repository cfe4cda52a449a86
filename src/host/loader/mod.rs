//! What the loader has loaded, found without its locks.
//!
//! `dlsym`, `dladdr` and `dl_iterate_phdr` all take a lock whose holder may be waiting for our
//! caller: a constructor that joins a thread, or a callback that wants Python's GIL. So we read the
//! list that the loader keeps for debuggers, and each object's own symbol table.
//!
//! Another thread may be loading or unloading meanwhile. Reading is safe all the same, but a
//! function may be *called* only in a library that the running code depends on, or under [`pinned`].

mod elf;
mod memory;

pub use memory::Witness;

use super::{claims, fork, os};
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use elf::Elf;
use memory::Memory;

/// Objects beyond this many are not seen.
const MOST_OBJECTS: usize = 4096;
const LONGEST_PATH: usize = 1024;

#[derive(Clone, Copy)]
struct Entry {
    elf: Elf,
    /// The address of its path.
    path: usize,
    /// Hashes of the file names by which others may ask for it.
    names: [u32; 6],
}

/// The objects of the process at one moment, in the order of loading. The program is the first.
pub struct Survey<'a> {
    memory: Memory,
    entries: &'a [Entry],
    /// These hold until another library is loaded.
    pub complete: [Witness; 2],
}

/// One object of a survey.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    survey: &'a Survey<'a>,
    index: usize,
}

/// Some objects, in the order in which the loader searches them.
pub struct Scope<'a> {
    survey: &'a Survey<'a>,
    members: [u16; 512],
    len: usize,
}

/// Shows `look` the process. Surveys take turns, so `look` must not call into another library.
#[cold]
pub fn survey<R>(look: impl FnOnce(&Survey) -> R) -> R {
    struct Table(UnsafeCell<[MaybeUninit<Entry>; MOST_OBJECTS]>);
    // SAFETY: it is reached only under a claim.
    unsafe impl Sync for Table {}
    static TABLE: Table = Table(UnsafeCell::new([MaybeUninit::uninit(); MOST_OBJECTS]));
    static HOLDER: [AtomicUsize; 1] = [AtomicUsize::new(0)];
    static IN_CHILD: fork::Handler = fork::Handler::new(release);
    extern "C" fn release() {
        claims::release_all(&HOLDER);
    }

    IN_CHILD.register();
    let _claim = os::wait_for(|| claims::claim(&HOLDER, 0));
    // SAFETY: we hold the claim.
    look(&Survey::take(unsafe { &mut *TABLE.0.get() }))
}

fn name_hash(memory: &Memory, path: usize) -> Option<u32> {
    let path = memory.text::<LONGEST_PATH>(path)?;
    path.as_c_str().to_bytes().rsplit(|&c| c == b'/').next().map(elf::gnu_hash)
}

impl Entry {
    /// `aliases` is glibc's list of the names by which the file has been asked for. Links such as
    /// libblas.so.3 and libcblas.so.3 to one OpenBLAS are found only there.
    fn new(memory: &Memory, elf: Elf, path: usize, aliases: Option<usize>) -> Self {
        let node = |address| memory.read::<[usize; 2]>(address);
        let aliases = core::iter::successors(aliases.and_then(node), |&[_, next]| node(next));
        let all =
            elf.strings(memory, elf::DT_SONAME).chain([path]).chain(aliases.map(|[name, _]| name));
        let mut names = [0; 6];
        for (hash, name) in names.iter_mut().zip(all) {
            *hash = name_hash(memory, name).unwrap_or(0);
        }
        Self { elf, path, names }
    }
}

impl<'a> Survey<'a> {
    fn take(table: &'a mut [MaybeUninit<Entry>]) -> Self {
        /// Where a `link_map` has `l_next`.
        const NEXT: usize = 3 * size_of::<usize>();
        let (memory, mut len, mut complete) = (Memory::open(), 0, [Witness::default(); 2]);
        let program = Elf::program(&memory);
        let debug = program.and_then(|elf| elf.values(&memory, elf::DT_DEBUG).next());
        let mut link = debug.and_then(|debug| memory.element::<usize>(debug, 1)).unwrap_or(0);
        if let Some(elf) = program {
            table[0].write(Entry { elf, path: 0, names: [0; 6] });
            len = 1;
        }
        for position in 0..table.len() {
            let Some([base, path, _, next, _, real, _, aliases]) = memory.read::<[usize; 8]>(link)
            else {
                break;
            };
            complete[0] = Witness { address: link + NEXT, value: 0 };
            if position > 0
                && let Some(elf) = Elf::library(&memory, base)
            {
                // Only the first five fields are public. The sixth shows that this is glibc's layout.
                table[len].write(Entry::new(&memory, elf, path, (real == link).then_some(aliases)));
                (len, complete[1]) = (len + 1, elf.witness);
            }
            link = next;
        }
        // SAFETY: that many have been written.
        let entries = unsafe { core::slice::from_raw_parts(table.as_ptr().cast(), len) };
        Self { memory, entries, complete }
    }

    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        (0..self.entries.len()).map(|index| Object { survey: self, index })
    }

    pub fn object_at(&self, address: usize) -> Option<Object<'_>> {
        self.objects().find(|object| object.extent().contains(&address))
    }

    /// `root` and all that it depends on. None of these can be unloaded while `root` is running.
    pub fn scope_of<'s>(&'s self, root: Option<Object>) -> Scope<'s> {
        Scope { survey: self, members: [0; 512], len: 0 }.and(root)
    }

    /// The libraries that are there for as long as the code at `address` runs: its own object's
    /// scope, and then the program's.
    pub fn scope_at(&self, address: usize) -> Scope<'_> {
        self.scope_of(self.object_at(address)).and(self.objects().next())
    }
}

impl<'a> Scope<'a> {
    /// Adds `root` and its dependencies, breadth first.
    pub fn and(mut self, root: Option<Object>) -> Self {
        let (survey, mut done) = (self.survey, self.len);
        root.into_iter().for_each(|root| self.add(root.index));
        while done < self.len {
            for needed in (Object { survey, index: self.members[done].into() }).needs() {
                self.add(needed.index);
            }
            done += 1;
        }
        self
    }

    fn add(&mut self, index: usize) {
        if self.len < self.members.len() && !self.members[..self.len].contains(&(index as u16)) {
            (self.members[self.len], self.len) = (index as u16, self.len + 1);
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = Object<'a>> {
        self.members[..self.len]
            .iter()
            .map(|&index| Object { survey: self.survey, index: index.into() })
    }

    pub fn contains(&self, object: Object) -> bool {
        self.objects().any(|member| member == object)
    }

    /// The first object that defines `name`, which may be ours.
    pub fn definer(&self, name: &str) -> Option<Object<'a>> {
        self.objects().find(|object| object.defines(name))
    }
}

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'a> Object<'a> {
    fn entry(self) -> &'a Entry {
        &self.survey.entries[self.index]
    }

    pub fn extent(self) -> Range<usize> {
        self.entry().elf.extent()
    }

    pub fn is_ours(self) -> bool {
        self.extent().contains(&(&raw const MARK).addr())
    }

    pub fn thread_local_bytes(self) -> usize {
        self.entry().elf.thread_local_bytes
    }

    /// It holds until the object is unloaded.
    pub fn witness(self) -> Witness {
        if self.index == 0 { Witness::default() } else { self.entry().elf.witness }
    }

    /// The address of its path, for [`pinned`].
    pub fn path(self) -> usize {
        self.entry().path
    }

    /// The libraries that it names as dependencies.
    pub fn needs(self) -> impl Iterator<Item = Object<'a>> {
        let (survey, memory) = (self.survey, &self.survey.memory);
        self.entry().elf.strings(memory, elf::DT_NEEDED).filter_map(move |name| {
            let hash = name_hash(memory, name)?;
            survey.objects().find(|object| object.entry().names.contains(&hash))
        })
    }

    /// The address of its own definition of `name`.
    pub fn symbol(self, name: &str) -> Option<usize> {
        self.entry().elf.definition(&self.survey.memory, name)
    }

    pub fn defines(self, name: &str) -> bool {
        self.symbol(name).is_some()
    }

    /// Whether it imports or defines `name`.
    pub fn mentions(self, name: &str) -> bool {
        self.entry().elf.mentions(&self.survey.memory, name)
    }

    /// Its own definition of `name`.
    ///
    /// # Safety
    /// `F` must be the type of a pointer to that function.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        // SAFETY: the caller's promise.
        self.symbol(name).map(|address| unsafe { core::mem::transmute_copy(&address) })
    }
}

/// Any address in this library.
static MARK: u8 = 0;

/// Runs `work` while a library, which need not be a dependency, is certain to be whole: if it is
/// still loaded. This does wait for the loader, so it serves only the thread controls.
pub fn pinned<R>(path: usize, witness: Witness, work: impl FnOnce() -> R) -> Option<R> {
    let path = Memory::open().text::<LONGEST_PATH>(path).filter(|_| witness.holds())?;
    // SAFETY: nothing is loaded, so no code runs, and the handle is closed once.
    unsafe {
        let handle = libc::dlopen(path.as_c_str().as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if handle.is_null() {
            // No message is left behind for the host's next `dlerror`.
            libc::dlerror();
            return None;
        }
        let result = witness.holds().then(work);
        libc::dlclose(handle);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_survey_agrees_with_the_loader() {
        survey(|survey| {
            let scope = survey.scope_at((&raw const MARK).addr());
            assert!(scope.objects().next().is_some_and(Object::is_ours));
            for name in [c"getpid", c"pthread_create", c"environ_", c"_Unwind_Resume"] {
                let text = name.to_str().unwrap();
                let found = scope.definer(text).and_then(|object| object.symbol(text));
                // SAFETY: the name is a C string.
                let expected = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr();
                assert_eq!(found.unwrap_or(0), expected, "{text}");
            }
            let program = survey.objects().next().unwrap();
            assert!(program.mentions("getauxval") && !program.defines("getauxval"));
            assert!(!program.mentions("no_such_name"));
            assert!(survey.complete.iter().all(|witness| witness.address != 0 && witness.holds()));
        });
    }
}
