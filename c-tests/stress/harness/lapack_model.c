/* What the factorisations should compute, by the textbook's unblocked loops. */
#include "model.h"
#include "process.h"

#include <math.h>

static void swap_rows(Matrix a, int i, int other)
{
    for (int j = 0; j < a.cols; j++) {
        Number kept = AT(a, i, j);
        AT(a, i, j) = AT(a, other, j);
        AT(a, other, j) = kept;
    }
}

/* A arrives diagonally dominant. Shuffling its rows forces pivots that no rounding can change. */
void lapack_prepare(Problem *p, uint64_t *state)
{
    Matrix a = p->a.before;
    Family family = p->routine->family;
    if (family == POTRF || family == LAUUM)
        for (int i = 0; i < a.rows; i++)
            AT(a, i, i) = fabs(creal(AT(a, i, i))) + (family == POTRF);
    if (!routine_takes(p->routine, "I"))
        return;

    p->pivot_count = a.rows < a.cols ? a.rows : a.cols;
    p->pivots = allocate(p->pivot_count, sizeof(int64_t));
    p->expected_pivots = allocate(p->pivot_count, sizeof(int));
    for (int i = 0; i < p->pivot_count; i++) {
        int other = i + random_below(state, a.rows - i);
        if (family == GETRS)
            p->expected_pivots[i] = other + 1;
        else
            swap_rows(a, i, other);
    }
}

static void factor_lu(Matrix a, int *pivots, int steps)
{
    for (int s = 0; s < steps; s++) {
        int largest = s;
        for (int i = s; i < a.rows; i++)
            if (cabs(AT(a, i, s)) > cabs(AT(a, largest, s)))
                largest = i;
        pivots[s] = largest + 1;
        swap_rows(a, s, largest);
        for (int i = s + 1; i < a.rows; i++)
            AT(a, i, s) /= AT(a, s, s);
        for (int j = s + 1; j < a.cols; j++)
            for (int i = s + 1; i < a.rows; i++)
                AT(a, i, j) -= times(AT(a, s, j), AT(a, i, s));
    }
}

static void solve_lu(Matrix lu, const int *pivots, char trans, Matrix b)
{
    bool plain = trans == 'N';
    for (int i = 0; plain && i < lu.rows; i++)
        swap_rows(b, i, pivots[i] - 1);
    solve_triangle(lu, plain ? 'L' : 'U', trans, plain, b, true);
    solve_triangle(lu, plain ? 'U' : 'L', trans, !plain, b, true);
    for (int i = lu.rows - 1; !plain && i >= 0; i--)
        swap_rows(b, i, pivots[i] - 1);
}

/* Leaves L below the diagonal and its adjoint above, so either triangle can be compared. */
static void factor_cholesky(Matrix a)
{
    for (int s = 0; s < a.rows; s++) {
        AT(a, s, s) = sqrt(creal(AT(a, s, s)));
        for (int i = s + 1; i < a.rows; i++) {
            AT(a, i, s) /= creal(AT(a, s, s));
            AT(a, s, i) = conj(AT(a, i, s));
        }
        for (int j = s + 1; j < a.rows; j++)
            for (int i = j; i < a.rows; i++)
                AT(a, i, j) -= times(AT(a, s, j), AT(a, i, s));
    }
}

void lapack_predict(Problem *p)
{
    Matrix given = p->a.before, a = p->a.after;
    bool upper = p->spec.uplo == 'U';
    switch (p->routine->family) {
    case GETRF:
        factor_lu(a, p->expected_pivots, p->pivot_count);
        break;
    case GESV:
        factor_lu(a, p->expected_pivots, p->pivot_count);
        solve_lu(a, p->expected_pivots, 'N', p->b.after);
        break;
    case GETRS:
        solve_lu(given, p->expected_pivots, p->spec.trans, p->b.after);
        break;
    case POTRF:
        factor_cholesky(a);
        break;
    case LAUUM:
        matrix_scale(a, 0);
        matrix_add_product(a, 1, given, upper ? 'N' : 'C', given, upper ? 'C' : 'N');
        break;
    default:
        FOR_EACH_ENTRY(a, i, j)
            AT(a, i, j) = i == j;
        solve_triangle(given, p->spec.uplo, 'N', false, a, true);
    }
}
