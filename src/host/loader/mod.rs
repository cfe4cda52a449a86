//! What the loader has loaded, found without its locks.
//!
//! `dlsym`, `dladdr` and `dl_iterate_phdr` all take a lock whose holder may be waiting for our
//! caller: a constructor that joins a thread, or a callback that wants Python's GIL. So we read the
//! list that the loader keeps for debuggers, and each object's own symbol table.
//!
//! Another thread may be loading or unloading meanwhile. Reading is safe all the same, but a
//! function may be *called* only in a library that the running code depends on, or under
//! [`pinned`].

mod elf;
mod memory;
mod scope;
mod state;

pub use elf::Target;
pub use keelblas_os::memory::peek;
pub use memory::CheckWord;
pub use state::{LOADS, OBJECTS};

use super::os::Text;
use super::seqlock::SeqLock;
use super::{claims, fork, os};
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use elf::Elf;
use memory::Memory;

/// Objects beyond this many are not seen.
const MOST_OBJECTS: usize = 4096;
/// Nor are an object's dependencies beyond this many.
const MOST_NEEDS: usize = 128;
const LONGEST_PATH: usize = 1024;

#[derive(Clone, Copy)]
struct Entry {
    elf: Elf,
    /// The address of its `link_map`, and of its path.
    link: usize,
    path: usize,
    /// Hashes of the file names by which others may ask for it.
    names: [u32; 6],
    /// The same for its first dependencies, and then zeros.
    needs: [u32; MOST_NEEDS],
}

/// The objects of the process at one moment, in the order of loading. The program is the first.
pub struct Survey<'a> {
    memory: Memory,
    entries: &'a [Entry],
    /// It stays the same until an object is unloaded.
    unloads: u64,
}

/// One object of a survey.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    survey: &'a Survey<'a>,
    index: usize,
}

/// The last survey's entries.
struct Table {
    entries: [MaybeUninit<Entry>; MOST_OBJECTS],
    len: usize,
    epoch: u64,
}

static HOLDER: [AtomicUsize; 1] = [AtomicUsize::new(0)];
/// For a loader whose counts are unknown: our own epoch, and words that hold until the next load.
static LAST: SeqLock<(u64, [CheckWord; 2])> = SeqLock::new();

/// The epoch, if the loader's own counts give it.
#[inline]
pub fn counted_epoch() -> Option<u64> {
    // `abi/dispatch` computes the same in assembly.
    state::counts().map(|(loads, objects)| loads << 32 | u64::from(objects))
}

/// The epoch, unless it would take a survey to know.
#[inline]
pub fn known_epoch() -> Option<u64> {
    counted_epoch().or_else(|| {
        LAST.get().filter(|last| last.1.iter().all(|word| word.holds())).map(|last| last.0)
    })
}

/// A number that changes whenever an object is loaded or unloaded.
pub fn epoch() -> u64 {
    os::wait_for(|| known_epoch().or_else(|| survey(|_| known_epoch())))
}

/// The value of [`LOADS`], if it is the loader's.
pub fn loads() -> Option<u64> {
    state::counts().map(|counts| counts.0)
}

/// Says whether a forked child will be able to take surveys.
pub fn watch_forks() -> bool {
    static IN_CHILD: fork::Handler = fork::Handler::new(release);
    extern "C" fn release() {
        claims::release_all(&HOLDER);
    }
    IN_CHILD.register()
}

/// Shows `look` the process. Surveys take turns, so `look` must not call into another library, and
/// no signal handler may run meanwhile.
#[inline]
pub fn survey<R>(look: impl FnOnce(&Survey) -> R) -> R {
    let (mut look, mut result) = (Some(look), None);
    take_turn(&mut |survey| result = look.take().map(|look| look(survey)));
    result.expect("it has looked")
}

#[cold]
fn take_turn(look: &mut dyn FnMut(&Survey)) {
    struct Guarded(UnsafeCell<Table>);
    // SAFETY: it is reached only under a claim.
    unsafe impl Sync for Guarded {}
    static TABLE: Guarded =
        Guarded(UnsafeCell::new(Table { entries: [MaybeUninit::uninit(); _], len: 0, epoch: 0 }));

    watch_forks();
    os::without_signals(|| {
        let _claim = os::wait_for(|| claims::claim(&HOLDER, 0));
        // SAFETY: we hold the claim.
        let (table, memory) = (unsafe { &mut *TABLE.0.get() }, Memory::open());
        if known_epoch() != Some(table.epoch) {
            table.fill(&memory);
        }
        // SAFETY: that many have been written.
        let entries =
            unsafe { core::slice::from_raw_parts(table.entries.as_ptr().cast(), table.len) };
        look(&Survey {
            memory,
            entries,
            unloads: (table.epoch >> 32).wrapping_sub(table.epoch) & 0xffff_ffff,
        });
    });
}

fn file_name<const N: usize>(memory: &Memory, path: usize) -> Option<Text<N>> {
    let base = |path: &[u8]| path.rsplit(|&c| c == b'/').next().map(Text::from_bytes);
    // Nearly all are short.
    match memory.text::<128>(path) {
        Some(path) => base(path.as_c_str().to_bytes()),
        None => base(memory.text::<LONGEST_PATH>(path)?.as_c_str().to_bytes()),
    }
}

fn name_hashes<const N: usize>(memory: &Memory, paths: impl Iterator<Item = usize>) -> [u32; N] {
    let mut hashes = [0; N];
    for (hash, name) in
        hashes.iter_mut().zip(paths.filter_map(|path| file_name::<256>(memory, path)))
    {
        *hash = elf::gnu_hash(name.as_c_str().to_bytes());
    }
    hashes
}

impl Entry {
    /// `aliases` is glibc's list of the names by which the file has been asked for. Links such as
    /// libblas.so.3 and libcblas.so.3 to one OpenBLAS are found only there.
    fn new(memory: &Memory, elf: Elf, link: usize, path: usize, aliases: Option<usize>) -> Self {
        let node = |address| memory.read::<[usize; 2]>(address);
        let aliases = core::iter::successors(aliases.and_then(node), |&[_, next]| node(next));
        let names =
            elf.strings(memory, elf::DT_SONAME).chain([path]).chain(aliases.map(|[name, _]| name));
        let needs = name_hashes(memory, elf.strings(memory, elf::DT_NEEDED));
        Self { elf, link, path, names: name_hashes(memory, names.take(6)), needs }
    }
}

impl Table {
    fn fill(&mut self, memory: &Memory) {
        /// Where a `link_map` has `l_next`.
        const NEXT: usize = 3 * size_of::<usize>();
        let program = Elf::program(memory);
        let debug = program
            .and_then(|elf| elf.values(memory, elf::DT_DEBUG).next())
            .filter(|&debug| debug != 0);
        if state::counts().is_none() {
            state::locate(memory, debug);
        }
        // It is read first, so that an object which arrives meanwhile starts another. A child that
        // is forked meanwhile finds none.
        let counted = state::counts().and_then(|_| known_epoch());
        (self.len, self.epoch) = (0, 0);
        let mut link = debug.and_then(|debug| memory.element::<usize>(debug, 1)).unwrap_or(0);
        let mut complete = [CheckWord::default(); 2];
        if let Some(elf) = program {
            self.entries[0].write(Entry::new(memory, elf, link, 0, None));
            self.len = 1;
        }
        for position in 0..MOST_OBJECTS {
            let Some([base, path, _, next, _, real, _, aliases]) = memory.read::<[usize; 8]>(link)
            else {
                break;
            };
            complete[0] = CheckWord { address: link + NEXT, value: 0 };
            if position > 0
                && let Some(elf) = Elf::library(memory, base)
            {
                // Only the first five fields are public. The sixth shows that this is glibc's
                // layout.
                self.entries[self.len].write(Entry::new(
                    memory,
                    elf,
                    link,
                    path,
                    (real == link).then_some(aliases),
                ));
                (self.len, complete[1]) = (self.len + 1, elf.check_word);
            }
            link = next;
        }
        self.epoch = counted.unwrap_or_else(|| {
            let next = LAST.get().map_or(1, |last| last.0 + 1);
            LAST.set((next, complete));
            next
        });
    }
}

impl Survey<'_> {
    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        (0..self.entries.len()).map(|index| Object { survey: self, index })
    }

    pub fn object_at(&self, address: usize) -> Option<Object<'_>> {
        self.objects().find(|object| object.extent().contains(&address))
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
    pub fn check_word(self) -> CheckWord {
        if self.index == 0 { CheckWord::default() } else { self.entry().elf.check_word }
    }

    /// The address of its path, for [`pinned`].
    pub fn path(self) -> usize {
        self.entry().path
    }

    pub fn file_name(self) -> Text<64> {
        file_name(&self.survey.memory, self.path()).unwrap_or(Text::from_bytes(b"the program"))
    }

    /// No other object has it, nor will this one once anything has been unloaded.
    pub fn identity(self) -> u64 {
        self.extent().start as u64 ^ self.survey.unloads.rotate_right(16)
    }

    /// Whether `address` is in its code.
    pub fn runs(self, address: usize) -> bool {
        self.entry().elf.code().contains(&address)
    }

    fn needed_names(self) -> impl Iterator<Item = &'a u32> {
        self.entry().needs.iter().take_while(|&&name| name != 0)
    }

    /// The libraries that it names as dependencies.
    pub fn needs(self) -> impl Iterator<Item = Object<'a>> {
        let named =
            move |name| self.survey.objects().find(|object| object.entry().names.contains(name));
        self.needed_names().filter_map(named)
    }

    fn needs_directly(self, other: Object) -> bool {
        self.needed_names().any(|name| other.entry().names.contains(name))
    }

    /// Its own definition of `name`.
    pub fn target(self, name: &str) -> Option<Target> {
        self.entry().elf.definition(&self.survey.memory, name)
    }

    /// The address of that.
    pub fn symbol(self, name: &str) -> Option<usize> {
        self.target(name).map(|target| target.address)
    }

    /// Whether the loader has given it `address`: for any use, or else `as_pointer` that it can
    /// hand on.
    pub fn is_bound_to(self, address: usize, as_pointer: bool) -> bool {
        let mut relocations = self.entry().elf.relocations(&self.survey.memory);
        relocations.any(|word| {
            !(as_pointer && word.is_for_calls)
                && self.survey.memory.read(word.address) == Some(address)
        })
    }

    /// The addresses of the words that give its variables' offsets from the thread pointer.
    pub fn thread_offset_entries(self) -> impl Iterator<Item = usize> {
        /// R_X86_64_TPOFF64 and R_AARCH64_TLS_TPREL64.
        const KIND: u32 = if cfg!(target_arch = "x86_64") { 18 } else { 1030 };
        let relocations = self.entry().elf.relocations(&self.survey.memory);
        relocations.filter(|word| word.kind == KIND).map(|word| word.address)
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
pub fn pinned<R>(path: usize, check_word: CheckWord, work: impl FnOnce() -> R) -> Option<R> {
    let path = Memory::open().text::<LONGEST_PATH>(path).filter(|_| check_word.holds())?;
    // SAFETY: nothing is loaded, so no code runs, and the handle is closed once.
    unsafe {
        let handle = libc::dlopen(path.as_c_str().as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if handle.is_null() {
            // No message is left behind for the host's next `dlerror`.
            libc::dlerror();
            return None;
        }
        let result = check_word.holds().then(work);
        libc::dlclose(handle);
        result
    }
}

/// Asks the loader where the library at `address`, or one that it needs, defines `name`. This waits
/// for the loader, so it is only for a library that no survey shows.
pub fn ask_for(name: &str, address: usize) -> Option<usize> {
    let name = Text::<256>::from_bytes(name.as_bytes());
    // SAFETY: all zeros is valid, nothing is loaded, and the handle is closed once.
    unsafe {
        let mut library: libc::Dl_info = core::mem::zeroed();
        (libc::dladdr(address as *const _, &mut library) != 0).then_some(())?;
        let handle = libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        let found =
            libc::dlsym(core::ptr::NonNull::new(handle)?.as_ptr(), name.as_c_str().as_ptr());
        libc::dlclose(handle);
        Some(found.expose_provenance()).filter(|&found| found != 0)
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
            assert!(program.is_bound_to(libc::getauxval as *const () as usize, false));
            assert!(survey.global_scope().definer("getpid") == scope.definer("getpid"));
        });
    }

    #[test]
    fn the_loader_finds_a_name_beside_an_address() {
        let [beside, sought] = [libc::getpid, libc::getppid].map(|f| f as *const () as usize);
        assert_eq!(ask_for("getppid", beside), Some(sought));
        assert_eq!(ask_for("no_such_name", beside), None);
    }

    #[test]
    fn the_loaders_counts_are_found() {
        unsafe extern "C" fn first(
            info: *mut libc::dl_phdr_info,
            _: usize,
            counts: *mut libc::c_void,
        ) -> libc::c_int {
            // SAFETY: the loader's structure, and the one that the test passed.
            unsafe {
                counts
                    .cast::<(u64, u32)>()
                    .write(((*info).dlpi_adds, ((*info).dlpi_adds - (*info).dlpi_subs) as u32))
            };
            1
        }
        let before = epoch();
        // SAFETY: a part of the C library, which has no constructor.
        unsafe { libc::dlclose(libc::dlopen(c"libBrokenLocale.so.1".as_ptr(), libc::RTLD_NOW)) };
        let mut counts = (0, 0);
        // SAFETY: the callback writes only that.
        unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut counts).cast()) };
        assert_eq!(state::counts(), Some(counts));
        assert_ne!(epoch(), before);
    }
}
