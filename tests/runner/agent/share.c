#include "runner/exec/share/share.h"
#include "runner/util/error.h"
#include "tests/support/process.h"

/* What of @shared is kept from the guest for the sake of results in @folder. */
static const char *guarded(const char *shared, const char *folder)
{
    g_autoptr(Share) share = share_new(shared, TRUE, NULL, NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *path = share_guard(share, folder, &error);
    if (!path)
        return error_is_usage(error) ? "refused" : test_format("%s", error->message);
    ck_assert_str_eq(path, test_keep(realpath(folder, NULL)));
    return share->guarded ? test_format("%s", share->guarded) : "nothing";
}

TEST(results_in_a_writable_share_are_guarded_by_any_name)
{
    assert_status(run_shell("mkdir work far && ln -s work alias && ln -s ../far work/away"), 0);
    ck_assert_str_eq(guarded("work", "work/a/b"), "a/b");
    ck_assert_str_eq(guarded("alias", "work/out/"), "out");
    ck_assert_str_eq(guarded("work:/mnt", "alias/a/../out"), "out");
    ck_assert_str_eq(guarded("work", "work-results"), "nothing");
    ck_assert_str_eq(guarded("work", "work/away/out"), "nothing");
    ck_assert_str_eq(guarded("work", "."), "nothing");
    ck_assert_str_eq(guarded("work", "alias"), "refused");
    ck_assert(g_str_has_suffix(guarded("/:/host", "far"), "/far"));
}

TEST(an_unknown_transport_is_refused_before_a_kernel_is_opened)
{
    Outcome *outcome = coldread("exec", "-k", "none", "--share", ".", "--share-via", "nfs", "true");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "takes virtiofs or 9p");
}
