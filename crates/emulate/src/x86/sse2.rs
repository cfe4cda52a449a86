//! The floating-point arithmetic that every x86-64 processor has. The host runs it, so that it
//! rounds and traps just as a newer instruction's would.

/// Gives a macro each name, with its code if that is not the instruction of that name. The first
/// operand is in xmm0, which takes the result, and the second in xmm1. rax is free.
#[macro_export]
macro_rules! with_sse2 {
    ($then:ident) => {
        $then! {
            addps addpd addss addsd subps subpd subss subsd mulps mulpd mulss mulsd divps divpd divss divsd
            minps minpd minss minsd maxps maxpd maxss maxsd sqrtps sqrtpd sqrtss sqrtsd
            rcpps rcpss rsqrtps rsqrtss movaps
            cmpeqps cmpeqpd cmpltps cmpltpd cmpunordps cmpunordpd
            cvtdq2ps cvtps2dq cvttps2dq cvtdq2pd cvtpd2dq cvttpd2dq cvtps2pd cvtpd2ps cvtss2sd cvtsd2ss
            cvtsi2ss32 "movq rax, xmm1; cvtsi2ss xmm0, eax"
            cvtsi2ss64 "movq rax, xmm1; cvtsi2ss xmm0, rax"
            cvtsi2sd32 "movq rax, xmm1; cvtsi2sd xmm0, eax"
            cvtsi2sd64 "movq rax, xmm1; cvtsi2sd xmm0, rax"
            cvtss2si32 "cvtss2si eax, xmm1; movq xmm0, rax"
            cvtss2si64 "cvtss2si rax, xmm1; movq xmm0, rax"
            cvtsd2si32 "cvtsd2si eax, xmm1; movq xmm0, rax"
            cvtsd2si64 "cvtsd2si rax, xmm1; movq xmm0, rax"
            cvttss2si32 "cvttss2si eax, xmm1; movq xmm0, rax"
            cvttss2si64 "cvttss2si rax, xmm1; movq xmm0, rax"
            cvttsd2si32 "cvttsd2si eax, xmm1; movq xmm0, rax"
            cvttsd2si64 "cvttsd2si rax, xmm1; movq xmm0, rax"
        }
    };
}

macro_rules! names {
    ($($name:ident $($code:literal)?)*) => {
        #[derive(Clone, Copy)]
        #[allow(non_camel_case_types)]
        pub enum Sse2 { $($name,)* }
    };
}
with_sse2!(names);
