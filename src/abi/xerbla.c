/* The body of cblas_xerbla, which is variadic. xerbla.rs exports it. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* No object lies in the first page. */
enum { FIRST_PAGE = 4096 };

/* Netlib's form is (int position, name, format, ...). MKL calls the same symbol, through the
 * loader, as (name, int position). */
__attribute__((visibility("hidden"))) void keelblas_print_cblas_error(uintptr_t first,
                                                                      uintptr_t second,
                                                                      const char *format, ...)
{
    const char *name = second ? (const char *)second : "cblas";
    int position = (int)first;
    char detail[200] = "";
    if (first >= FIRST_PAGE && second != 0 && (second < FIRST_PAGE || (intptr_t)second < 0)) {
        name = (const char *)first;
        position = (int)second;
    } else if (format) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(detail, sizeof detail, format, arguments);
        va_end(arguments);
        detail[strcspn(detail, "\n")] = '\0';
    }
    fprintf(stderr, "keelblas: %s: parameter %d has an illegal value%s%s\n", name, position,
            detail[0] ? ": " : "", detail);
}
