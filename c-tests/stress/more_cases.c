/* The harms of cases.c tried through other routines, and the promises that it leaves out.
   These cases need the extensions, the LAPACK routines and every spelling. */
#include "runner.h"
#include "scenarios.h"
#include "sweep.h"

#include <fenv.h>
#include <signal.h>
#include <sys/resource.h>

#define EXTRAS "extensions lapack"
#define FOR_EACH_SPEC(spec, specs) for (const Spec *spec = specs; spec->name; spec++)

/* One call for each way of sharing out work, each large enough for threads. */
static const Spec VECTOR_PRODUCT = {"dgemv", .m = 900, .n = 800};
static const Spec PRODUCT = {"dgemm", .m = 200, .n = 190, .k = 600};
static const Spec SOLVE = {"strsm", .m = 230, .n = 260, .side = 'R', .trans = 'T'};
static const Spec BATCH = {"dgemm_batch", .m = 70, .n = 850, .k = 90};
static const Spec LU = {"dgetrf", .m = 330, .n = 310};
static const Spec CHOLESKY = {"zpotrf", .n = 260, .uplo = 'L'};

#define MAIN_KINDS SPECS(VECTOR_PRODUCT, SOLVE, BATCH, LU)

/* Everything that may want scratch memory or workers. */
#define ALL_KINDS                                                                                 \
    SPECS(VECTOR_PRODUCT, SOLVE, BATCH, LU, CHOLESKY, {"zdotc_sub", .n = 200003},                     \
          {"sasum", .n = 600011}, {"cgemv", .m = 500, .n = 450, .trans = 'C', .incx = -2},        \
          {"dsymv", .n = 700, .incx = 2, .incy = 3}, {"zhpmv", .n = 400},                         \
          {"dgbmv", .m = 700, .n = 700, .kl = 200, .ku = 250, .incy = 2},                         \
          {"dtrsv", .n = 600, .incx = 2}, {"ctrmv", .n = 500, .incx = -1},                        \
          {"dsyr2", .n = 600, .incx = 2}, {"zgemm", .m = 130, .n = 110, .k = 300, .trans = 'C'},  \
          {"sgemm", .m = 9, .n = 11, .k = 30011, .trans = 'T'}, {"chemm", .m = 170, .n = 130},    \
          {"zher2k", .n = 110, .k = 290}, {"dtrmm", .m = 290, .n = 150, .uplo = 'L'},             \
          {"sgemmtr", .n = 210, .k = 400}, {"cgemm_batch_strided", .m = 40, .n = 600, .k = 50},   \
          {"dimatcopy", .m = 500, .n = 310, .trans = 'T'}, {"cgesv", .m = 200, .n = 60},          \
          {"dtrtri", .n = 300}, {"slauum", .n = 280})

/* Right answers */

static void every_extra_routine(void)
{
    sweep((Sweep){EXTRAS, .rounds = 3, .min_size = 1, .max_size = 50});
    rotg_at_scale(1); /* valgrind's long double is too narrow for rotation_setup */
    rotmg_eliminates();
}

static void every_spelling(void)
{
    for (Spelling spelling = 0; spelling < SPELLING_COUNT; spelling++)
        sweep((Sweep){"* " EXTRAS, .rounds = 12, .min_size = 1, .max_size = 9,
                      .spelling = spelling, .seed = spelling});
}

/* The life of the host process */

static void fork_after_any_call(void)
{
    FOR_EACH_SPEC(spec, MAIN_KINDS)
        fork_after(*spec, 1);
}

static void fork_during_any_call(void)
{
    fork_during(LU, SOLVE, 3);
    fork_during(VECTOR_PRODUCT, BATCH, 1);
    fork_during(BATCH, LU, 2);
}

static void child_uses_threads_again(void)
{
    threads_return_after_fork(PRODUCT);
}

static void exit_during_any_call(void)
{
    FOR_EACH_SPEC(spec, MAIN_KINDS)
        exit_during(*spec);
}

static void reload_around_lapack(void)
{
    reload_repeatedly(LU);
    unload_before_caller_exits(CHOLESKY);
}

static void signals_and_any_call(void)
{
    blocked_signal_stays_pending(BATCH, SIGTERM);
    FOR_EACH_SPEC(spec, MAIN_KINDS)
        interrupt_repeatedly(*spec);
}

/* Threads */

static void many_mixed_callers(void)
{
    call_concurrently(SPECS({"dgetrf", .m = 90, .n = 80}, {"ctrsm", .m = 60, .n = 70},
                            {"dgemv", .m = 150, .n = 140, .incx = 2, .incy = 2},
                            {"sgemm_batch", .m = 40, .n = 200, .k = 40}, {"dpotrf", .n = 100},
                            {"zherk", .n = 60, .k = 50}),
                      300, 3);
}

static void callers_do_not_multiply(void)
{
    callers_share_workers(SPECS(PRODUCT, BATCH, LU), 9);
}

static void short_lived_lapack_callers(void)
{
    churn_callers((Spec){"dgesv", .m = 130, .n = 20});
}

static void absurd_thread_counts(void)
{
    static const char *const counts[] = {"100000", "4294967297", "99999999999999999999999", "-3"};
    for (size_t i = 0; i < COUNT(counts); i++)
        absurd_thread_count_is_clamped((Spec){"sgemm", .m = 200, .n = 200, .k = 120}, counts[i]);
}

static void one_thread_for_any_call(void)
{
    library_set_threads(1);
    require_workers_at_most(0, ALL_KINDS);
}

static void idle_after_lapack(void)
{
    require_idle_after(LU);
}

/* Resource limits */

static void threads_refused_for_a_time(void)
{
    forbid_new_threads();
    FOR_EACH_SPEC(spec, ALL_KINDS)
        check(*spec);
    allow_new_threads();
    require_workers_started(problem_create(PRODUCT));
}

static void data_segment_tight(void)
{
    starve_of_memory(RLIMIT_DATA, MAIN_KINDS);
}

static void small_stack_for_any_call(void)
{
    FOR_EACH_SPEC(spec, ALL_KINDS)
        run_on_small_stack(problem_create(*spec));
    sweep((Sweep){"* " EXTRAS, .rounds = 2, .min_size = 1, .max_size = 90,
                  .run = run_on_small_stack});
}

/* Memory bounds */

static void guard_extras(void)
{
    sweep((Sweep){EXTRAS, .rounds = 60, .min_size = 1, .max_size = 26, .guarded = true});
    sweep((Sweep){EXTRAS, .rounds = 24, .min_size = 0, .max_size = 2, .guarded = true});
}

static void guard_any_threaded_call(void)
{
    FOR_EACH_SPEC(spec, ALL_KINDS) {
        Spec guarded = *spec;
        guarded.placement = ENDS_AT_GUARD;
        check(guarded);
    }
}

static void huge_strides_for_any_call(void)
{
    const int far = 1 << 25; /* column 65 starts beyond element 2^31 */
    FOR_EACH_SPEC(spec, SPECS({"ssymv"}, {"sgbmv", .kl = 3, .ku = 4}, {"strsv"}, {"ssyr2"},
                              {"ssymm"}, {"ssyr2k"}, {"strmm"}, {"sgemmtr"}, {"sgemm_batch"},
                              {"somatcopy", .trans = 'T'}, {"sgesv"}, {"spotrf"}, {"strtri"})) {
        Spec sparse = *spec;
        sparse.m = sparse.n = sparse.k = 70;
        sparse.padding = far;
        check(sparse);
    }
}

/* Reproducibility */

static void same_bits_threads_any_call(void)
{
    same_bits_for_any_thread_count(ALL_KINDS);
}

static void same_bits_short_of_memory(void)
{
    same_bits_when_starved(ALL_KINDS);
}

static void same_bits_while_busy(void)
{
    same_bits_when_busy(SPECS(VECTOR_PRODUCT, PRODUCT, SOLVE, BATCH, LU, {"ddot", .n = 600011},
                              {"dsymv", .n = 700}));
}

static void same_bits_alignment_any_call(void)
{
    same_bits_for_any_alignment(SPECS({"cdotc_sub", .n = 1003}, {"scnrm2", .n = 1003},
                                      {"zhemv", .n = 67}, {"strsv", .n = 131, .trans = 'T'},
                                      {"ssbmv", .n = 131, .ku = 40}, {"cherk", .n = 45, .k = 83},
                                      {"dtrsm", .m = 67, .n = 45}, {"sgesv", .m = 67, .n = 3},
                                      {"dpotrf", .n = 67}));
}

/* Processor state and bad arguments */

static void fp_flags_honest_any_call(void)
{
    sweep((Sweep){"[cz]* i[cz]amax " EXTRAS, .rounds = 10, .min_size = 1, .max_size = 40,
                  .run = run_raising_no_fp_flags});
}

static void fp_modes_reach_any_worker(void)
{
    static const int modes[] = {FE_UPWARD, FE_TONEAREST, FE_UPWARD};
    FOR_EACH_SPEC(spec, SPECS(PRODUCT, VECTOR_PRODUCT, BATCH, {"dsyrk", .n = 250, .k = 200})) {
        flushing_follows_caller(*spec);
        rounding_follows_caller(*spec, modes, COUNT(modes));
    }
}

static void reject_every_argument(Problem *problem)
{
    reject_each_illegal_argument(SPECS(problem->spec));
}

static void illegal_arguments_any_call(void)
{
    sweep((Sweep){"level2 level3 lapack", .rounds = 2, .min_size = 2, .max_size = 6,
                  .fortran_only = true, .run = reject_every_argument});
}

const Case cases[] = {
    CASE(every_extra_routine, "the extensions and LAPACK routines give right answers"),
    CASE(every_spelling, "every routine is right under each of its names"),

    CASE(fork_after_any_call, "parent and child compute after a fork, in gemv, trsm, batch and LU"),
    CASE(fork_during_any_call, "a fork harms no side while several threads are inside calls"),
    CASE(child_uses_threads_again, "a child and a grandchild start workers of their own"),
    CASE(exit_during_any_call, "exit() is clean during gemv, trsm, a batch and LU"),
    CASE(reload_around_lapack, "loading, factorising and unloading repeats without harm"),
    CASE(signals_and_any_call, "signals avoid workers and disturb no call"),

    CASE(many_mixed_callers, "300 threads call six different routines at once"),
    CASE(callers_do_not_multiply, "nine busy callers share one set of workers"),
    CASE(short_lived_lapack_callers, "400 passing threads solve systems and leave nothing behind"),
    CASE(absurd_thread_counts, "an absurd thread count is clamped"),
    CASE(one_thread_for_any_call, "asked for one thread, no routine starts another"),
    CASE(idle_after_lapack, "workers sleep once a factorisation has returned"),

    CASE(threads_refused_for_a_time, "right answers without threads, and threads again afterwards"),
    CASE(data_segment_tight, "right answers with 40 MiB down to nothing left of RLIMIT_DATA"),
    CASE(small_stack_for_any_call, "every routine works on a 64 KiB stack"),

    CASE(guard_extras, "the extensions and LAPACK routines stay inside their operands"),
    CASE(guard_any_threaded_call, "threaded calls of every kind stay inside their operands"),
    CASE(huge_strides_for_any_call, "lda * n beyond 2^31 is indexed rightly in 13 more routines"),

    CASE(same_bits_threads_any_call, "25 routines give the same bits on 1, 2, 3 and 7 threads"),
    CASE(same_bits_short_of_memory, "they give the same bits with no address space left"),
    CASE(same_bits_while_busy, "the same bits while another caller holds the workers"),
    CASE(same_bits_alignment_any_call, "the same bits wherever the operands lie"),

    CASE(fp_flags_honest_any_call, "complex, extension and LAPACK routines raise no false flag"),
    CASE(fp_modes_reach_any_worker, "every thread rounds and flushes to zero as the caller does"),
    CASE(illegal_arguments_any_call, "each illegal argument of each routine is refused"),
};
const size_t case_count = COUNT(cases);
