// Solves a complex triangular system through CBLAS.
#include <cblas.h>

#include <complex>
#include <iostream>
#include <vector>

int main() {
    using namespace std::complex_literals;
    const std::vector<std::complex<double>> lower{2.0, 0.0, 1i, 4.0};
    std::vector<std::complex<double>> x{2.0 + 2i, 7.0 + 13i};
    cblas_ztrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, 2, lower.data(), 2, x.data(), 1);
    std::cout << x[0] << ' ' << x[1] << '\n'; // (1,1) (2,3)
}
