#include "runner/machine/agent/payload.h"
#include "tests/runner/machine/agent/fake_guest.h"
#include "tests/support/process.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *folder, *name;
    guint type;
} entries[] = {
    {"/out", "a.txt", S_IFREG},
    {"/out", "b.log", S_IFREG},
    {"/out", "link", S_IFLNK},
    {"/out", "pipe", S_IFIFO},
    {"/out", "sub", S_IFDIR},
    {"/out/sub", "c.txt", S_IFREG},
    {"/parent", "..", S_IFDIR},
    {"/slash", "../../escaped", S_IFREG},
    {"/absolute", "/escaped", S_IFREG},
    {"/empty", "", S_IFDIR},
    {"/dot", ".", S_IFDIR},
    {"/mixed", "gone.txt", S_IFREG},
    {"/mixed", "gone", S_IFDIR},
    {"/mixed", "last.txt", S_IFREG},
    {"/twice", "x", S_IFREG},
    {"/twice", "x", S_IFDIR},
    {"/twice/x", "inside", S_IFREG},
    {"/twice", "y", S_IFDIR},
    {"/twice/y", "inside", S_IFREG},
    {"/twice", "y", S_IFREG},
    {"/twice", "last.txt", S_IFREG},
};

static void send_entry(FakeGuest *guest, guint32 id, const char *name, guint type)
{
    wire_begin(&guest->out, REPLY_DATA, id);
    wire_put_string(&guest->out, name);
    wire_put_number(&guest->out, type | S_ISUID | 0755);
    wire_end(&guest->out);
}

static char *longest_name(char letter)
{
    return test_keep(g_strnfill(NAME_MAX, letter));
}

static int list(FakeGuest *guest, guint32 id, const char *path)
{
    int cause = strchr(path, '.') ? ENOTDIR : ENOENT;
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        if (g_str_equal(entries[i].folder, path)) {
            send_entry(guest, id, entries[i].name, entries[i].type);
            cause = 0;
        }
    }
    if (g_str_has_prefix(path, "/endless")) {
        send_entry(guest, id, "deeper", S_IFDIR);
    } else if (g_str_has_prefix(path, "/long")) {
        send_entry(guest, id, longest_name('f'), S_IFREG);
        send_entry(guest, id, longest_name('d'), S_IFDIR);
    } else if (g_str_has_prefix(path, "/wide") && !g_str_has_suffix(path, "none")) {
        for (int i = 0; i < 200; i++)
            send_entry(guest, id, test_format("%d", i), S_IFDIR);
    } else {
        return cause;
    }
    return 0;
}

/* Each file holds its own path. */
static void serve(FakeGuest *guest, Frame *request)
{
    const char *path = frame_string(request);
    int cause = 0;
    if (request->type == REQUEST_LIST)
        cause = list(guest, request->id, path);
    else if (strstr(path, "gone"))
        cause = ENOENT;
    else if (strlen(path) > frame_number(request))
        cause = EFBIG;
    else
        fake_guest_data(guest, request->id, path);
    if (cause)
        fake_guest_refuse(guest, request->id, cause);
    else
        fake_guest_done(guest, request->id);
}

/* Returns the error's message, or "". */
static const char *collect(const char *pattern, CollectBudget budget)
{
    g_autoptr(GError) error = NULL;
    gboolean done =
        payload_collect(fake_guest_new(serve)->agent, pattern, test_path("a/b"), &budget, &error);
    ck_assert(done == !error);
    ck_assert_msg(!error || error->domain == AGENT_ERROR, "the host is blamed: %s",
                  error ? error->message : "");
    return error ? test_format("%s", error->message) : "";
}

static gboolean exists(const char *name)
{
    struct stat status;
    return lstat(name, &status) == 0;
}

TEST(takes_plain_files_and_folders_only)
{
    ck_assert_str_eq(collect("/out", COLLECT_BUDGET_DEFAULT), "");
    ck_assert_str_eq(test_read("a/b/out/a.txt"), "/out/a.txt");
    ck_assert_str_eq(test_read("a/b/out/sub/c.txt"), "/out/sub/c.txt");
    ck_assert(!exists("a/b/out/link") && !exists("a/b/out/pipe"));
    struct stat status;
    ck_assert(lstat("a/b/out/a.txt", &status) == 0 && S_ISREG(status.st_mode));
    ck_assert_uint_eq(status.st_mode & (S_ISUID | 0111), 0);
}

TEST(matches_patterns)
{
    ck_assert_str_eq(collect("/out/*.txt", COLLECT_BUDGET_DEFAULT), "");
    ck_assert(exists("a/b/out/a.txt") && !exists("a/b/out/b.log") && !exists("a/b/out/sub"));
    ck_assert_str_eq(collect("/../../out/s?b/c.txt", COLLECT_BUDGET_DEFAULT), "");
    ck_assert(exists("a/b/out/sub/c.txt"));
    assert_contains(collect("/out/*.none", COLLECT_BUDGET_DEFAULT), "no such file");
    assert_contains(collect("/missing", COLLECT_BUDGET_DEFAULT), "no such file");
}

TEST_EACH(a_name_cannot_lead_outside, "/parent", "/slash", "/absolute", "/empty", "/dot")
{
    assert_contains(collect(param, COLLECT_BUDGET_DEFAULT), "malformed");
    ck_assert(!exists("a"));
}

TEST(the_budget_holds)
{
    assert_contains(collect("/out", (CollectBudget){.bytes = 15, .files = 99}),
                    "/out/b.log: it is larger than");
    ck_assert(exists("a/b/out/a.txt") && !exists("a/b/out/b.log"));
    assert_contains(collect("/out", (CollectBudget){.bytes = 999, .files = 3}), "too many files");
    assert_contains(collect("/endless", COLLECT_BUDGET_DEFAULT), "folders deep");
    assert_contains(collect("/wide/*/*/*/none", COLLECT_BUDGET_DEFAULT), "too many files");
}

TEST(a_file_that_a_wildcard_matches_counts_once)
{
    ck_assert_str_eq(collect("/out/?.*", (CollectBudget){.bytes = 999, .files = 2}), "");
    ck_assert(exists("a/b/out/a.txt") && exists("a/b/out/b.log"));
}

TEST(what_cannot_be_read_spares_the_rest)
{
    assert_contains(collect("/mixed", COLLECT_BUDGET_DEFAULT), "No such file");
    ck_assert(exists("a/b/mixed/last.txt") && !exists("a/b/mixed/gone.txt"));
}

TEST(a_name_that_is_both_file_and_folder_is_left_out)
{
    assert_contains(collect("/twice", COLLECT_BUDGET_DEFAULT), "cannot collect /twice/x");
    ck_assert(exists("a/b/twice/y/inside") && exists("a/b/twice/last.txt"));
}

TEST(long_names_are_taken_until_the_path_is_too_long)
{
    assert_contains(collect("/long", COLLECT_BUDGET_DEFAULT), "File name too long");
    ck_assert(exists(test_format("a/b/long/%s", longest_name('f'))));
    assert_status(run_program("rm", "-r", "a"), 0);
}

TEST(a_link_in_the_way_is_replaced_and_not_followed)
{
    char *outside = test_write("outside", "untouched");
    test_write("a/b/out/b.log", "old");
    ck_assert_int_eq(symlink(outside, "a/b/out/a.txt"), 0);
    ck_assert_str_eq(collect("/out", COLLECT_BUDGET_DEFAULT), "");
    ck_assert_str_eq(test_read(outside), "untouched");
    ck_assert_str_eq(test_read("a/b/out/b.log"), "/out/b.log");
}

static void serve_without_limit(FakeGuest *guest, Frame *request)
{
    if (request->type == REQUEST_LIST) {
        serve(guest, request);
        return;
    }
    for (int i = 0; i < 100; i++)
        fake_guest_data(guest, request->id, "more");
    fake_guest_done(guest, request->id);
}

TEST(a_guest_that_ignores_the_budget_leaves_no_file)
{
    g_autoptr(GError) error = NULL;
    ck_assert(!payload_collect(fake_guest_new(serve_without_limit)->agent, "/out/a.txt", "a",
                               &(CollectBudget){.bytes = 10, .files = 1}, &error));
    assert_agent_error(error, AGENT_ERROR_PROTOCOL);
    ck_assert(exists("a/out") && !exists("a/out/a.txt"));
}
