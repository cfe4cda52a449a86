/* The half of a BLAS that does the work, as NVPL's core does: it exports none of the usual names. */
static void kernel(void) {
#ifdef __x86_64__
    __asm__ volatile(".byte 0x06");
#else
    __asm__ volatile("hvc 0");
#endif
}

void *acme_core_dscal(void *unused) { kernel(); return unused; }
void *acme_core_dgemm(void *unused) { kernel(); return unused; }
