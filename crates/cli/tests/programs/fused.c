// Fused multiply-adds on operands that are hard to round, and every half. Prints a checksum of the
// results and exceptions for each form, in each mode.
//   fused [ROUNDS]
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t state = 1;

static uint64_t draw(uint64_t count) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint64_t)((__uint128_t)state * count >> 64);
}

// Long runs of ones or zeros put a product and a sum near to a boundary of rounding.
static double number(int digits, int exponent) {
    uint64_t one = 1ull << (digits - 1), bits = draw(2) ? one : 2 * one - 1;
    for (int runs = draw(4); runs > 0; runs--) bits ^= (1ull << draw(digits)) - 1;
    if (draw(4) == 0) bits ^= draw(one) >> draw(digits) << draw(2);
    return ldexp(draw(2) ? (double)(bits | one) : -(double)(bits | one), exponent - digits + 1);
}

// Mostly of ordinary sizes, so that few vectors have a lane for the emulator.
static void triple(double out[3], int digits, int range) {
    static const double ODD[] = {0.0, -0.0, 0.0, -0.0, INFINITY, -INFINITY, NAN, 0x1p-1060, 0x1p-140};
    int spread = draw(16) ? 20 : range, first = draw(2 * spread) - spread, second = draw(2 * spread) - spread;
    int shift = draw(4) ? (int)draw(4 * digits + 8) - 2 * digits - 4 : (int)draw(5) - 2 + digits * ((int)draw(3) - 1);
    out[0] = number(digits, first), out[1] = number(digits, second), out[2] = number(digits, first + second + shift);
    if (draw(8) == 0) out[2] = out[0] * out[1] * (draw(2) ? 1 : -1);
    while (draw(40) == 0) out[draw(3)] = ODD[draw(sizeof ODD / sizeof *ODD)];
}

typedef union {
    float singles[8];
    double doubles[4];
    uint64_t words[4];
    __m256 vector;
} Vector;

#define FORM(name, instruction)                                                                       \
    static unsigned name(Vector v[3], unsigned mxcsr) {                                               \
        __asm__ volatile("ldmxcsr %1; " instruction "; stmxcsr %1"                                    \
                         : "+x"(v[2].vector), "+m"(mxcsr) : "x"(v[0].vector), "m"(v[1].vector));      \
        _mm_setcsr(0x1f80);                                                                           \
        return mxcsr;                                                                                 \
    }
#define FORMS(s)                                                                                      \
    FORM(add_##s, "vfmadd231p" #s " %3, %2, %0") FORM(negate_##s, "vfnmsub231p" #s " %3, %x2, %x0")   \
    FORM(alternate_##s, "vfmaddsub231p" #s " %3, %2, %0") FORM(scalar_##s, "vfmsub231s" #s " %3, %x2, %x0")
FORMS(s)
FORMS(d)
FORM(widen, "vcvtph2ps %x2, %0")

static uint64_t mixed(uint64_t sum, unsigned mxcsr, const Vector *v) {
    for (int i = 0; i < 4; i++) sum = (sum ^ sum >> 29) * 1000003 + v->words[i] + mxcsr;
    return sum;
}

int main(int count, char **arguments) {
    unsigned (*const forms[])(Vector *, unsigned) = {add_s, negate_s, alternate_s, scalar_s, add_d, negate_d, alternate_d, scalar_d};
    // Nearest with and without an earlier inexact result, the three directions, and no subnormals.
    const unsigned modes[] = {0x1fa0, 0x1f80, 0x3fa0, 0x5f80, 0x7fa0, 0x9fe0};
    int rounds = count > 1 ? atoi(arguments[1]) : 2000;
    Vector v[3] = {0};
    for (int mode = 0; mode < 6; mode++) {
        for (int form = 0; form < 8; form++) {
            uint64_t sum = 0;
            for (int round = 0; round < (mode ? rounds : 10 * rounds); round++) {
                // One hard lane among plain ones is the likeliest to stay in the translation.
                int lanes = form < 4 ? 8 : 4, only = draw(2) ? (int)draw(lanes) : -1;
                for (int lane = 0; lane < lanes; lane++) {
                    double x[3] = {3, 5, 7};
                    if (only < 0 || lane == only || lane == 0) triple(x, form < 4 ? 24 : 53, form < 4 ? 80 : 550);
                    for (int i = 0; i < 3; i++) form < 4 ? (v[i].singles[lane] = x[i]) : (v[i].doubles[lane] = x[i]);
                }
                sum = mixed(sum, forms[form](v, modes[mode]), &v[2]);
            }
            printf("%04x %d %016lx\n", modes[mode], form, sum);
        }
        uint64_t sum = 0;
        for (unsigned first = 0; first < 1 << 16; first += 8) {
            for (uint16_t lane = 0; lane < 8; lane++) memcpy((char *)v + 2 * lane, &(uint16_t){first + lane}, 2);
            sum = mixed(sum, widen(v, modes[mode]), &v[2]);
        }
        printf("%04x halves %016lx\n", modes[mode], sum);
    }
}
