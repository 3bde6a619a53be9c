#include "runner/agent/payload.h"
#include "tests/runner/agent/fake_guest.h"

#include <errno.h>
#include <sys/stat.h>

static const struct {
    const char *folder, *name;
    guint type;
} entries[] = {
    {"/out", "a.txt", S_IFREG},         {"/out", "b.log", S_IFREG},
    {"/out", "link", S_IFLNK},          {"/out", "pipe", S_IFIFO},
    {"/out", "sub", S_IFDIR},           {"/out/sub", "c.txt", S_IFREG},
    {"/parent", "..", S_IFDIR},         {"/slash", "../../escaped", S_IFREG},
    {"/absolute", "/escaped", S_IFREG}, {"/empty", "", S_IFDIR},
};

static void send_entry(FakeGuest *guest, guint32 id, const char *name, guint type)
{
    wire_begin(&guest->out, REPLY_DATA, id);
    wire_put_string(&guest->out, name);
    wire_put_number(&guest->out, type | 0755);
    wire_end(&guest->out);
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
    if (!g_str_has_prefix(path, "/endless"))
        return cause;
    send_entry(guest, id, "deeper", S_IFDIR);
    return 0;
}

/* Each file holds its own path. */
static void serve(FakeGuest *guest, Frame *request)
{
    const char *path = frame_string(request);
    int cause = 0;
    if (request->type == REQUEST_LIST)
        cause = list(guest, request->id, path);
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
    ck_assert(!g_file_test("a/b/out/a.txt", G_FILE_TEST_IS_EXECUTABLE));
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

TEST_EACH(a_name_cannot_lead_outside, "/parent", "/slash", "/absolute", "/empty")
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
}
