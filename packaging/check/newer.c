/* Prints 8000, by an instruction that the first 64-bit processors lack. */
#include <stdio.h>

int main(void) {
    long sum = 0, step;
    for (int i = 0; i < 1000; i++) {
#ifdef __x86_64__
        __asm__ volatile("popcnt %1, %0" : "=r"(step) : "r"(255L) : "cc");
        sum += step;
#else
        __asm__ volatile(".arch armv8.1-a\nldadd %2, %0, %1" : "=r"(step), "+Q"(sum) : "r"(8L));
#endif
    }
    printf("%ld\n", sum);
    return 0;
}
