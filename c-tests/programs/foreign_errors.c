/* Other libraries in the process report their errors to a preloaded handler, each in its way. */
#include <stddef.h>

void netlib_cblas_xerbla(int, const char *, const char *, ...) __asm__("cblas_xerbla");
void mkl_cblas_xerbla(const char *, int) __asm__("cblas_xerbla");
void xerbla_(const char *name, const int *info, size_t length);
void xerbla_array_(const char *name, const int *length, const int *info);

int main(void)
{
    const int six = 6, position = 4;
    /* Fortran strings have no end but their length. */
    xerbla_("DGELSDrubbish", &position, 6);
    xerbla_array_("DGEQRFrubbish", &six, &position);
    /* MKL and OpenBLAS pass an int, which leaves the upper half open. OpenBLAS counts the NUL. */
    xerbla_("ZHEEVD", &position, 0xdeadbeef00000007);
    netlib_cblas_xerbla(position, "cblas_dspmv", "Illegal %s setting, %d\n", "Uplo", 77);
    mkl_cblas_xerbla("cblas_sgemm_pack", position);
    return 0;
}
