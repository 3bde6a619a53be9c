/* The keys `after`, `scratch` and `user`. */
#include "tests/runner/scenario/fixture.h"

static char *with_work(const char *work)
{
    return test_format(
        "cgroups: {a: {work: [{name: server, run: x}, {name: load, kind: spin}, %s]}}", work);
}

TEST(a_wait_has_a_timeout_unless_it_is_for_an_exit)
{
    const Scenario *scenario = load_good(
        with_work("{run: x, after: {work: server, port: 80}, user: 5}, {run: x, after: server}"));
    const Work *client = scenario->work->pdata[2], *next = scenario->work->pdata[3];
    ck_assert_uint_eq(client->after->port, 80);
    ck_assert_uint_eq(client->after->timeout_us, 30000000);
    ck_assert_str_eq(client->user, "5");
    ck_assert_str_eq(next->after->name, "server");
    ck_assert_uint_eq(next->after->timeout_us, 0);
}

TEST(a_wait_that_cannot_end_well_is_refused)
{
    const char *const cases[][2] = {
        {"{run: x, after: sever}", "\"sever\", but no work has that name"},
        {"{run: x, after: load}", "only a command can be waited for"},
        {"{name: me, run: x, after: me}", "waits for itself"},
        {"{name: a, run: x, after: b}, {name: b, run: x, after: a}", "waits for itself"},
        {"{run: x, after: {port: 80}}", "\"work\" is missing"},
        {"{run: x, after: {work: server, port: 80, line: up}}", "just one of"},
        {"{run: x, after: {work: server, port: 65536}}", "65535"},
        {"{run: x, after: {work: server, file: here}}", "must be absolute"},
        {"{run: x, after: {work: server, line: '('}}", "no regular expression"},
        {"{run: x, after: {work: server, timeout: 0s}}", "cannot be zero"},
        {"{run: x, after: [server, load]}", "found a list"},
        {"{kind: spin, user: nobody}", "\"user\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *message = load_bad(with_work(cases[i][0]));
        assert_contains(message, "s.yaml:1:");
        assert_contains(message, cases[i][1]);
    }
}

TEST(the_scratch_disk_is_mounted_or_raw)
{
    ck_assert_ptr_null(load_good("cgroups:")->scratch.path);
    ck_assert_int_eq(load_good("scratch: /s\ncgroups:")->scratch.type, SCRATCH_EXT4);
    ck_assert_int_eq(load_good("scratch: {at: /s, type: xfs}\ncgroups:")->scratch.type,
                     SCRATCH_XFS);
    assert_contains(load_bad("scratch: {at: /s, type: zfs}\ncgroups:"), "zfs");
    assert_contains(load_bad("scratch: true\ncgroups:"), "must be absolute");
    assert_contains(load_bad("scratch: /s\ncgroups: {a: {work: [{kind: io}]}}"), "as a raw device");
}
