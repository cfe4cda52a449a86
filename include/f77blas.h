/* The Fortran names, under OpenBLAS's name for their header. SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef OPENBLAS_F77BLAS_H
#define OPENBLAS_F77BLAS_H

#ifndef __cplusplus
#include <complex.h>
#endif

#define KEELBLAS_NATIVE_COMPLEX
#include "keelblas_fortran.h"

#endif
