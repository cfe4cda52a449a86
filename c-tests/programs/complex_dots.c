/* Calls the complex dots in the convention that complex_dots.h chooses. */
#include "complex_dots.h"
#include "check.h"

#include <string.h>

enum { LENGTH = 300 };

/* Whatever lies in the result, and whatever the data, no caller may be taken for the other. */
#define TRY(T, name, conjugate)                                                        \
    do {                                                                               \
        T x[LENGTH], y[LENGTH], expected = 0, result;                                  \
        for (int i = 0; i < LENGTH; i++) {                                             \
            x[i] = scale * ((i + 1) % 7 + I * (i % 3));                                \
            y[i] = i % 5 - I * ((i + 2) % 4);                                          \
        }                                                                              \
        for (int i = 0; i < n; i++)                                                    \
            expected += conjugate(x[(incx < 0 ? i + 1 - n : i) * incx]) * y[i * incy]; \
        memset(&result, filling, sizeof result);                                       \
        CALL(result, name, &n, x, &incx, y, &incy);                                    \
        CHECK(result == expected);                                                     \
    } while (0)

static void try_all(int n, int incx, int incy, int filling, int scale)
{
    TRY(float complex, cdotu_, );
    TRY(float complex, cdotc_, conjf);
    TRY(double complex, zdotu_, );
    TRY(double complex, zdotc_, conj);
}

int main(void)
{
    static const int sizes[] = {-1, 0, 1, 2, 7, 100}, fillings[] = {0, 1, 0xff};
    for (int size = 0; size < 6; size++)
        for (int incx = -2; incx <= 2; incx++)
            for (int incy = 0; incy <= 2; incy++)
                for (int filling = 0; filling < 3; filling++)
                    for (int scale = 0; scale <= 1; scale++)
                        try_all(sizes[size], incx, incy, fillings[filling], scale);
    return 0;
}
