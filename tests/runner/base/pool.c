#include "runner/base/process/pool.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* A job is a letter, which is its kind. A capital crashes, "!" hangs, and "?" prints a random
 * number. Each prints how many jobs its worker has had. */
typedef struct {
    const char *jobs;
    GString *seen;
} Script;

static int run(PoolJob *job, void *data)
{
    char letter = ((Script *)data)->jobs[job->index];
    if (g_ascii_isupper(letter))
        raise(SIGKILL);
    if (letter == '!')
        pause();
    if (letter == '?')
        printf("%08x", g_random_int());
    job->kept = GUINT_TO_POINTER(GPOINTER_TO_UINT(job->kept) + 1);
    printf("%u", GPOINTER_TO_UINT(job->kept));
    return (int)job->index;
}

static void note_leaving(void *kept)
{
    FILE *file = fopen("left", "ae");
    fprintf(file, "%u\n", GPOINTER_TO_UINT(kept));
    fclose(file);
}

static char *kind(guint job, void *data)
{
    char letter = ((Script *)data)->jobs[job];
    return g_strdup_printf("%c", letter == '!' ? 'a' : g_ascii_tolower(letter));
}

static gint64 timeout_us(guint job, void *data)
{
    return ((Script *)data)->jobs[job] == '!' ? 1000 : 0;
}

static gboolean ended(guint job, const JobEnd *end, void *data)
{
    GString *seen = ((Script *)data)->seen;
    if (WIFSIGNALED(end->status))
        g_string_append_c(seen, end->timed_out ? 't' : 'k');
    else
        ck_assert_int_eq(WEXITSTATUS(end->status), job);
    g_string_append_len(seen, g_bytes_get_data(end->output, NULL),
                        (gssize)g_bytes_get_size(end->output));
    return TRUE;
}

static char *play(const char *jobs, guint parallel)
{
    signal(SIGTERM, SIG_DFL); /* Check would pass it on to the whole group */
    Script script = {.jobs = jobs, .seen = g_string_new(NULL)};
    ck_assert_int_eq(pool_run(&(Pool){.job_count = strlen(jobs),
                                      .parallel = parallel,
                                      .run = run,
                                      .free_kept = note_leaving,
                                      .capture = TRUE,
                                      .kind = kind,
                                      .timeout_us = timeout_us,
                                      .ended = ended,
                                      .data = &script}),
                     0);
    return test_keep(g_string_free(script.seen, FALSE));
}

TEST(jobs_run_in_order_and_those_of_a_kind_share_a_worker)
{
    ck_assert_str_eq(play("aababca", 1), "1213214");
    ck_assert_uint_eq(strlen(test_read("left")), strlen("1\n2\n4\n"));
}

TEST(a_worker_that_dies_or_hangs_costs_only_its_job)
{
    ck_assert_str_eq(play("aaAaa!aa", 1), "12k12t12");
}

TEST(the_worker_that_would_wait_longest_is_the_one_to_go)
{
    ck_assert_str_eq(play("abcdefedcba", 1), "11111122221");
}

TEST(every_job_runs_once_when_several_run_at_a_time)
{
    ck_assert_uint_eq(strlen(play("aabbaabbccaabb", 3)), 14);
    guint total = 0;
    for (const char *count = test_read("left"); *count; count += 2)
        total += *count - '0';
    ck_assert_uint_eq(total, 14);
}

TEST(workers_do_not_inherit_the_random_numbers)
{
    g_random_set_seed(1);
    ck_assert_str_ne(play("?", 1), play("?", 1));
}

/* Lane 0 has four jobs, of which the second crashes, and lane 1 has one. */
static gboolean offer(guint lane, void *data)
{
    guint *offered = data;
    if (offered[lane] == (lane ? 1 : 4))
        return FALSE;
    offered[lane]++;
    return TRUE;
}

static int run_offered(PoolJob *job, G_GNUC_UNUSED void *data)
{
    job->kept = GUINT_TO_POINTER(GPOINTER_TO_UINT(job->kept) + 1);
    if (GPOINTER_TO_UINT(job->kept) == 2 && !g_file_test("crashed", G_FILE_TEST_EXISTS)) {
        test_write("crashed", "");
        raise(SIGKILL);
    }
    return 0;
}

TEST(each_lane_keeps_its_worker_while_jobs_are_offered)
{
    guint offered[2] = {0};
    Pool pool = {.parallel = 2,
                 .run = run_offered,
                 .free_kept = note_leaving,
                 .offer = offer,
                 .data = offered};
    ck_assert_int_eq(pool_run(&pool), 0);
    const char *left = test_read("left");
    ck_assert_msg(g_str_equal(left, "1\n2\n") || g_str_equal(left, "2\n1\n"), "%s", left);
}
