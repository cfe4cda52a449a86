/* Makes one product as a batch of narrower ones, so that gemm's model can judge it. */
#include "call.h"

#include <string.h>

enum { MEMBERS = 12, GROUPS = 2 };

typedef intptr_t Word;

static int transpose_code(char letter)
{
    static const char letters[] = "NTC";
    return FIRST_TRANS + (strchr(letters, letter) - letters);
}

/* Where column `j` of op(operand) starts. */
static char *column(const Operand *op, char trans, int j)
{
    return trans == 'N' ? operand_address(op, 0, j) : operand_address(op, j, 0);
}

/* MEMBERS products of equal width, then a second group with one for the columns left over. */
static void call_grouped(const Problem *p)
{
    const Spec *s = &p->spec;
    int width = s->n / MEMBERS;
    char *a[MEMBERS + 1], *b[MEMBERS + 1], *c[MEMBERS + 1];
    for (int i = 0; i <= MEMBERS; i++) {
        a[i] = p->a.data;
        b[i] = column(&p->b, s->trans_b, i * width);
        c[i] = column(&p->c, 'N', i * width);
    }

    int trans_a[GROUPS], trans_b[GROUPS];
    int64_t m[GROUPS], n[GROUPS], k[GROUPS], lda[GROUPS], ldb[GROUPS], ldc[GROUPS], size[GROUPS];
    Number alpha[GROUPS], beta[GROUPS];
    for (int g = 0; g < GROUPS; g++) {
        trans_a[g] = transpose_code(s->trans);
        trans_b[g] = transpose_code(s->trans_b);
        write_integer(p, m, g, s->m);
        write_integer(p, n, g, g == 0 ? width : s->n % MEMBERS);
        write_integer(p, k, g, s->k);
        write_integer(p, lda, g, p->a.stride);
        write_integer(p, ldb, g, p->b.stride);
        write_integer(p, ldc, g, p->c.stride);
        write_integer(p, size, g, g == 0 ? MEMBERS : 1);
        write_number(p->type, (char *)alpha + g * element_size(p->type), p->alpha);
        write_number(p->type, (char *)beta + g * element_size(p->type), p->beta);
    }
    typedef void Grouped(int, int *, int *, void *, void *, void *, void *, char **, void *,
                         char **, void *, void *, char **, void *, Word, void *);
    ((Grouped *)p->entry)(s->api == CBLAS_ROWS ? ROW_MAJOR : COLUMN_MAJOR, trans_a, trans_b, m, n,
                          k, alpha, a, lda, b, ldb, beta, c, ldc, GROUPS, size);
}

/* As many equal products as divide n. They share A, by a stride of zero. */
static void call_strided(const Problem *p)
{
    const Spec *s = &p->spec;
    Word count = MEMBERS;
    while (s->n % count)
        count--;
    Word width = s->n / count;
#define CALL(Scalar, alpha, beta)                                                                  \
    ((void (*)(int, int, int, Word, Word, Word, Scalar, char *, Word, Word, char *, Word, Word,    \
               Scalar, char *, Word, Word, Word))p->entry)(                                        \
        COLUMN_MAJOR, transpose_code(s->trans), FIRST_TRANS, s->m, width, s->k, alpha, p->a.data,  \
        p->a.stride, 0, p->b.data, p->b.stride, width * p->b.stride, beta, p->c.data, p->c.stride, \
        width * p->c.stride, count)
    if (is_complex(p->type)) {
        Number alpha, beta;
        write_number(p->type, &alpha, p->alpha);
        write_number(p->type, &beta, p->beta);
        CALL(void *, &alpha, &beta);
    } else if (is_single(p->type)) {
        CALL(float, creal(p->alpha), creal(p->beta));
    } else {
        CALL(double, creal(p->alpha), creal(p->beta));
    }
}

void call_as_batch(const Problem *p)
{
    (p->routine->batching == GROUPED ? call_grouped : call_strided)(p);
}
