//! Turns a site that traps often into a jump to a stub, which calls the emulator without a signal.
//!
//! Code is never changed while a processor may be fetching it. The page is copied, the copy is
//! patched, and `mremap` swaps it in at once. The copy is a private mapping of the same file, so
//! debuggers and crash reports still name the library, and no page is both writable and executable.

use std::ffi::{c_int, c_void};
use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, fence};

use keelblas_interpose::{maps, sys};
use libc::{MAP_ANONYMOUS, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

use crate::arch::{State, stub};
use crate::counts::Library;
use crate::trap::Code;
use crate::{arch, ledger};

/// About as many traps as cost what one rewriting does.
const HOT: u64 = 256;

/// Lies at the start of a page of its own, and never changes.
#[repr(C)]
pub struct Stub {
    code: [u8; stub::SIZE],
    pc: u64,
    original: Code,
    jump: [u8; stub::JUMP],
    library: Option<&'static Library>,
}

struct Site {
    pc: AtomicU64,
    traps: AtomicU64,
    stub: AtomicPtr<Stub>,
}

static SITES: [Site; 1 << 14] = [const {
    Site { pc: AtomicU64::new(0), traps: AtomicU64::new(0), stub: AtomicPtr::new(null_mut()) }
}; 1 << 14];
static STUBS: [AtomicPtr<Stub>; 2048] = [const { AtomicPtr::new(null_mut()) }; 2048];
static MADE: AtomicUsize = AtomicUsize::new(0);
/// Set at load. Whoever clears it may rewrite one site; nobody waits for it.
static MAY_REWRITE: AtomicBool = AtomicBool::new(false);

pub fn start() {
    let setting = ledger::setting(c"KEELBLAS_RESCUE_REWRITE").map(|value| value.to_bytes());
    MAY_REWRITE.store(setting.map(<[u8]>::trim_ascii) != Some(b"0") && stub::saves_all(), Release);
}

fn probes(pc: u64) -> impl Iterator<Item = &'static Site> {
    let first = (pc.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
    (first..first + 16).map(|index| &SITES[index % SITES.len()])
}

fn published(pointer: &AtomicPtr<Stub>) -> Option<&'static Stub> {
    // SAFETY: null, or a finished stub that is never unmapped.
    unsafe { pointer.load(Acquire).as_ref() }
}

/// The site whose stub has given up at `pc`.
pub fn site_of_stub(pc: u64) -> Option<u64> {
    let start = pc.checked_sub(stub::GIVE_UP).filter(|start| start % 4096 == 0)?;
    let mut stubs = STUBS.iter().map_while(published);
    stubs.find(|&stub| &raw const *stub as u64 == start).map(|stub| stub.pc)
}

/// The instruction that trapped, although another thread may since have rewritten it. If a
/// different library has been loaded at that address, the bytes are neither the old nor the new.
pub fn original(pc: u64, read: Code) -> Code {
    fence(SeqCst);
    let site = probes(pc).find(|site| site.pc.load(Relaxed) == pc);
    let is_ours = |stub: &&Stub| {
        let mut pairs = stub.original.as_slice().iter().zip(read.as_slice()).enumerate();
        pairs.all(|(i, (old, seen))| seen == old || stub.jump.get(i) == Some(seen))
    };
    site.and_then(|site| published(&site.stub)).filter(is_ours).map_or(read, |stub| stub.original)
}

/// Called by each stub. Says whether the instruction was carried out.
pub extern "C" fn from_stub(state: &mut State, stub: &Stub) -> bool {
    state.pc = stub.pc;
    let outcome = arch::emulate(state, stub.original.as_slice());
    if let (Ok(feature), Some(library)) = (&outcome, stub.library) {
        library.jumps[*feature as usize].fetch_add(1, Relaxed);
    }
    outcome.is_ok()
}

pub fn count_trap(pc: u64, original: Code, stack: u64, library: Option<&'static Library>) {
    let claim = |site: &&Site| match site.pc.compare_exchange(0, pc, Relaxed, Relaxed) {
        Ok(_) => true,
        Err(other) => other == pc,
    };
    let Some(site) = probes(pc).find(claim) else { return };
    let is_due = |traps| (HOT..u64::MAX / 2).contains(&traps);
    if is_due(site.traps.fetch_add(1, Relaxed)) && MAY_REWRITE.swap(false, Acquire) {
        // A site gets one attempt.
        if is_due(site.traps.swap(u64::MAX / 2, Relaxed)) {
            rewrite(site, pc, original, stack, library);
        }
        MAY_REWRITE.store(true, Release);
    }
}

/// A private mapping of one page, which is unmapped unless it is kept.
struct Page(*mut c_void, usize);

impl Page {
    fn map(hint: u64, size: usize, flags: c_int, file: c_int, offset: usize) -> Option<Self> {
        let access = PROT_READ | PROT_WRITE;
        // SAFETY: without MAP_FIXED the mapping displaces nothing.
        let start =
            unsafe { libc::mmap(hint as _, size, access, MAP_PRIVATE | flags, file, offset as _) };
        (start != libc::MAP_FAILED).then(|| Self(start, size))
    }

    /// Below `address` and within a jump of it. Above it the heap or the stack may need to grow.
    fn near(address: u64, size: usize) -> Option<Self> {
        let step = stub::REACH / 64;
        let last = STUBS.iter().map_while(published).map(|stub| &raw const *stub as u64);
        let is_near = |start: &u64| start.abs_diff(address) < stub::REACH - step / 2;
        let beside = last.filter(is_near).min().map(|lowest| lowest - size as u64);
        let further = (1..64).filter_map(|steps| address.checked_sub(steps * step));
        let pages = beside.into_iter().chain(further);
        pages
            .filter_map(|hint| Self::map(hint, size, MAP_ANONYMOUS, -1, 0))
            .find(|page| is_near(&(page.0 as u64)))
    }

    fn make_executable(&self) -> Option<()> {
        stub::flush(self.0, self.1);
        // SAFETY: the mapping is ours.
        (unsafe { libc::mprotect(self.0, self.1, PROT_READ | PROT_EXEC) } == 0).then_some(())
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { libc::munmap(self.0, self.1) };
    }
}

/// Maps the file behind the page at `start` again, if that is read-only code, which no compiler at
/// run time will rewrite, and if the thread is on its own stack. A stub needs room there, which the
/// small stacks of Go and other coroutines do not promise.
fn map_again(start: usize, size: usize, stack: usize) -> Option<Page> {
    // SAFETY: it has no preconditions. glibc keeps a thread's descriptor at the top of its stack.
    let thread = unsafe { libc::pthread_self() } as usize;
    let (mut copy, mut on_own_stack) = (None, false);
    maps::for_each(&mut [0; 1024], |map| {
        if map.addresses.contains(&stack) {
            on_own_stack = map.path == c"[stack]" || (stack..map.addresses.end).contains(&thread);
        }
        let is_file = map.path.to_bytes().starts_with(b"/");
        // The page is being executed, although qemu may not list it so.
        let is_fixed = matches!(map.permissions, [b'r', b'-', _, b'p']);
        if map.addresses.contains(&start) && is_fixed && is_file {
            let offset = map.offset + (start - map.addresses.start);
            // Writing past the end of a file that was replaced by a shorter one would raise SIGBUS.
            let is_whole = map.file_size().is_some_and(|length| length > offset as i64);
            let file = sys::open(map.path, libc::O_RDONLY).filter(|_| is_whole);
            copy = file.and_then(|file| Page::map(0, size, 0, file.as_raw_fd(), offset));
        }
    });
    copy.filter(|_| on_own_stack)
}

#[inline(never)]
fn rewrite(
    site: &Site,
    pc: u64,
    original: Code,
    stack: u64,
    library: Option<&'static Library>,
) -> Option<()> {
    // SAFETY: it only reads a variable of the loader's.
    let size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let (start, within) = (pc as usize / size * size, pc as usize % size);
    let listed = STUBS.get(MADE.load(Relaxed))?;
    if original.len < stub::JUMP
        || within + original.len > size
        || !stack.is_multiple_of(stub::STACK_ALIGNMENT)
    {
        return None;
    }
    let copy = map_again(start, size, stack as usize)?;
    let page = Page::near(start as u64, size)?;
    let (stub, next) = (page.0.cast::<Stub>(), pc + original.len as u64);
    let (code, jump) = (stub::code(stub as u64, next), stub::jump(pc, stub as u64));
    // SAFETY: both pages are new and writable, and the host's is readable. The copy differs from it
    // only in a jump that has the effect of the instruction that it replaces.
    unsafe {
        stub.write(Stub { code, pc, original, jump, library });
        copy.0.copy_from_nonoverlapping(start as *const c_void, size);
        copy.0.byte_add(within).cast::<[u8; stub::JUMP]>().write(jump);
        page.make_executable().and(copy.make_executable())?;
        std::mem::forget(page);
        listed.store(stub, Release);
        site.stub.store(stub, SeqCst);
        MADE.fetch_add(1, Relaxed);
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        if libc::mremap(copy.0, size, size, flags, start) != libc::MAP_FAILED {
            std::mem::forget(copy);
        }
    }
    Some(())
}
