//! What may fault: memory, and arithmetic under the host's MXCSR or x87 control word.

use keelblas_emulate::{Fxsave, Host, Segment, Sse2, Stop, with_sse2};

use crate::guard::{Guarded, Routine, routines};

/// `data` holds the two operands and MXCSR, then room for ours.
macro_rules! sse2 {
    ($name:ident) => { sse2!($name concat!(stringify!($name), " xmm0, xmm1")) };
    ($name:ident $code:expr) => {
        concat!(
            "movaps xmm0, [rsi]; movaps xmm1, [rsi + 16]; stmxcsr [rsi + 48]; ldmxcsr [rsi + 32];",
            $code,
            "; stmxcsr [rsi + 32]; ldmxcsr [rsi + 48]; movaps [rsi], xmm0"
        )
    };
}

/// `data` is an `fxsave` area, and the address is ours.
macro_rules! x87 {
    ($size:literal) => {
        concat!(
            "stmxcsr [rdi + 8]; fxrstor64 [rsi]; fistp ",
            $size,
            " ptr [rdi]; fxsave64 [rsi]; fninit; ldmxcsr [rdi + 8]"
        )
    };
}

macro_rules! all_routines {
    ($($name:ident $($code:literal)?)*) => {
        routines!(
            "mov eax, 1; ret",
            "fninit; push 0x1f80; ldmxcsr [rsp]; pop rax; xor eax, eax; ret",
            load_1: "mov al, [rdi]; mov [rsi], al",
            load_2: "mov ax, [rdi]; mov [rsi], ax",
            load_4: "mov eax, [rdi]; mov [rsi], eax",
            load_8: "mov rax, [rdi]; mov [rsi], rax",
            load_16: "movups xmm0, [rdi]; movaps [rsi], xmm0",
            load_aligned: "movaps xmm0, [rdi]; movaps [rsi], xmm0",
            store_1: "mov al, [rsi]; mov [rdi], al",
            store_2: "mov ax, [rsi]; mov [rdi], ax",
            store_4: "mov eax, [rsi]; mov [rdi], eax",
            store_8: "mov rax, [rsi]; mov [rdi], rax",
            store_16: "movaps xmm0, [rsi]; movups [rdi], xmm0",
            touch: "lock or byte ptr [rdi], 0",
            pop_2: x87!("word"),
            pop_4: x87!("dword"),
            pop_8: x87!("qword"),
            $($name: sse2!($name $($code)?),)*
        );

        /// In the order of [`Sse2`].
        const SSE2: &[Routine] = &[$($name,)*];
    };
}
with_sse2!(all_routines);

impl Host for Guarded {
    fn load(&mut self, address: u64, bytes: u32, aligned: bool) -> Result<u128, Stop> {
        let routine: Routine = match bytes {
            1 => load_1,
            2 => load_2,
            4 => load_4,
            8 => load_8,
            _ if aligned => load_aligned,
            _ => load_16,
        };
        let mut data = [0];
        // SAFETY: these fill one element.
        unsafe { self.run(routine, address, &mut data) }.map(|()| data[0])
    }

    fn store(&mut self, address: u64, bytes: u32, value: u128) -> Result<(), Stop> {
        let routines: [Routine; 5] = [store_1, store_2, store_4, store_8, store_16];
        // SAFETY: these read one element.
        unsafe { self.run(routines[bytes.ilog2() as usize], address, &mut [value]) }
    }

    fn check_writable(&mut self, address: u64) -> Result<(), Stop> {
        // SAFETY: it uses no data.
        unsafe { self.run(touch, address, &mut []) }
    }

    fn base(&mut self, segment: Segment) -> Result<u64, Stop> {
        const ARCH_GET_FS: i32 = 0x1003;
        const ARCH_GET_GS: i32 = 0x1004;
        let request = if matches!(segment, Segment::Fs) { ARCH_GET_FS } else { ARCH_GET_GS };
        let mut base = 0u64;
        // SAFETY: the kernel writes one word there.
        let status = unsafe { libc::syscall(libc::SYS_arch_prctl, request, &mut base) };
        (status == 0).then_some(base).ok_or(Stop::Illegal)
    }

    fn compute(&mut self, what: Sse2, [a, b]: [u128; 2], mxcsr: &mut u32) -> Result<u128, Stop> {
        let mut data = [a, b, u128::from(*mxcsr), 0];
        // SAFETY: these use four elements, and no address.
        unsafe { self.run(SSE2[what as usize], 0, &mut data) }?;
        *mxcsr = data[2] as u32;
        Ok(data[0])
    }

    fn pop_integer(&mut self, fx: &Fxsave, bytes: u32) -> Result<(Fxsave, u128), Stop> {
        let routines: [Routine; 3] = [pop_2, pop_4, pop_8];
        let (mut area, mut integer) = ([0u128; 32], [0u64; 2]);
        // SAFETY: the area has the size and alignment for `fxsave`, and starts with an `Fxsave`.
        // The routine uses two words at the address.
        unsafe {
            area.as_mut_ptr().cast::<Fxsave>().write(*fx);
            self.run(routines[bytes as usize / 4], integer.as_mut_ptr() as u64, &mut area)?;
            Ok((area.as_ptr().cast::<Fxsave>().read(), integer[0].into()))
        }
    }
}
