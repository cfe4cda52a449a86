// void dot(result, n, x, incx, y, incy) calls zdotc_ as gfortran does or, with -DMKL, as MKL expects.
// It is in assembly so that both forms make the call from the same offset.
    .text
    .globl dot
    .type dot, @function
    .p2align 6
dot:
    push %rdi
#ifndef MKL
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %rcx
    mov %r9, %r8
#endif
    .org dot + 16, 0x90
    call zdotc_@PLT
    pop %rdi
#ifndef MKL
    movsd %xmm0, (%rdi)
    movsd %xmm1, 8(%rdi)
#endif
    ret
    .section .note.GNU-stack, "", @progbits
