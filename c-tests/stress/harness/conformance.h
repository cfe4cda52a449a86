/* What crates/conformance gives this suite: its catalogue of routines, and calls that its tests
   prepare and judge. src/spec.rs and src/stress.rs there hold the same types in Rust. */
#pragma once

#include "library.h"

#include <complex.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef double complex Number;

typedef struct {
    char name[32];
    char group[16]; /* level1, level2, level3, extensions or lapack */
    bool is_single, is_complex;
} Routine;

/* Returns false when `index` is past the last routine. */
bool catalogue_routine(size_t index, Routine *routine);

/* A routine that lacks the interface asked for is called through one that it has. */
typedef enum { FORTRAN, CBLAS_COLUMNS, CBLAS_ROWS, API_COUNT } Api;

/* dgemm_, scipy_dgemm_, then with 64-bit integers dgemm_64_ and scipy_dgemm_64_. Netlib's
   differs from OpenBLAS's only in CBLAS: cblas_dgemm_64 for cblas_dgemm64_. */
typedef enum { PLAIN, SCIPY, OPENBLAS_64, SCIPY_64, NETLIB_64, SPELLING_COUNT } Spelling;

/* With a zero alpha or beta, the operands that Netlib then ignores are filled with NaN. */
typedef enum { ORDINARY, BOTH_ONE, BETA_ZERO, ALPHA_ZERO, BOTH_ZERO, ONE_AND_ZERO } Scalars;

typedef enum { ROOMY, STARTS_AT_GUARD, ENDS_AT_GUARD } Placement;

enum { INC_ZERO = INT_MIN }; /* an increment of 0; leaving the field out means 1 */

/* One entry of an operand. Operands count from 0 in the order of the arguments, leaving out a
   triangular matrix, and rows and columns count from 0 too. */
typedef struct {
    int operand, i, j;
    Number value;
} Element;

/* What to call. Only the name and the sizes that the routine takes need be given. */
typedef struct {
    const char *name;
    int m, n, k;                           /* LAPACK's solvers have order m and n right sides */
    int kl, ku;                            /* a symmetric or triangular band has width ku */
    char side, uplo, trans, trans_b, diag; /* L, U, N, N, N if left out */
    int incx, incy;
    unsigned padding; /* added to every leading dimension */
    Api api;
    Spelling spelling;
    Scalars scalars;
    /* Small integers give one exact answer in any order of summation; fractions expose the order.
       Routines that divide always get fractions. */
    bool fractions;
    Placement placement;
    unsigned misalignment; /* shifts ROOMY operands by multiples of this many real scalars */
    unsigned seed;
    /* May change each value. It is asked again when the call is judged, and must answer alike. */
    void (*edit)(const void *context, Element *element);
    const void *edit_context;
} Spec;

/* A call with its operands. problem.h wraps it for the scenarios. */
typedef struct Trial Trial;

/* Returns NULL and a reason on failure. The reason starts with "SKIP " if the system is at fault. */
Trial *trial_create(const Spec *spec, size_t spec_size, const char **why_not);
void trial_destroy(Trial *trial);

const char *trial_symbol(const Trial *trial);
const char *trial_label(const Trial *trial);

void trial_reset(Trial *trial);

/* Calls `entry` with an illegal value for the argument at position `illegal`, counted from 1 as
   in the Fortran interface, or with none for 0. Returns false, without calling, if that argument
   has no illegal value. */
bool trial_call(Trial *trial, Entry entry, size_t illegal);

/* Returns NULL if the outputs are right, and otherwise what is wrong. */
const char *trial_judge(Trial *trial);

/* A hash of the bits of the result and of every output but LAPACK's INFO. */
uint64_t trial_hash(const Trial *trial);

/* Returns false if the routine has no INFO. */
bool trial_info(const Trial *trial, int64_t *info);

/* How many entries of the outputs have a real part outside [least, most]. */
int trial_count_outside(const Trial *trial, double least, double most);
