/* Hot loops for the compiler to vectorise with newer instructions, among many live registers. */
#include <stdint.h>
#include <stdio.h>

#ifdef __x86_64__
typedef float real;
#else
typedef _Float16 real;
#endif

enum { N = 256 };
static int8_t bytes[N];
static int32_t words[N];
static real reals[N];

int main(void) {
    uint64_t hash = 1;
    for (int round = 0; round < 400; round++) {
        int32_t dot = 0;
        for (int i = 0; i < N; i++) bytes[i] = (hash = hash * 6364136223846793005u + 1) >> 56;
        for (int i = 0; i < N; i++) dot += bytes[i] * bytes[N - 1 - i];
        for (int i = 0; i < N; i++) words[i] = (words[i] > dot ? words[i] : dot) % 1000 * bytes[i];
        for (int i = 0; i < N; i++) reals[i] = reals[i] * (real)0.37 + (real)bytes[i] / (real)3;
        for (int i = 0; i < N; i += 16)
            hash += __builtin_popcountl(hash) + words[i] + (int)__builtin_rintf(reals[i]);
        __atomic_fetch_xor(&hash, dot, __ATOMIC_SEQ_CST);
    }
    printf("%lx\n", hash);
    return 0;
}
