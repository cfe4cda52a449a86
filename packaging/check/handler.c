/* A program's own error handler must win over the static library's. */
#include <cblas.h>
#include <stdio.h>

void xerbla_(const char *name, const int *position, size_t length) {
    (void)length;
    printf("%.5s %d\n", name, *position);
}

int main(void) {
    double x = 0;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, -1, 1, 1, 1, &x, 1, &x, 1, 0, &x, 1);
    return 0;
}
