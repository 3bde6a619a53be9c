#include "runner/machine/system/users.h"
#include "runner/base/error.h"
#include "tests/support/test.h"

#include <pwd.h>

#define PASSWD "not an entry\nweb:x:900:901::/srv/web:/bin/sh"
#define GROUP "web:x:901:web\nlogs:x:902:other,web\nother:x:903:webber\n"

/* "NAME HOME UID:GID GROUP...", or the error. */
static char *resolve_in(const char *spec, GString *passwd)
{
    g_autoptr(GString) group = g_string_new(GROUP);
    g_autoptr(GError) error = NULL;
    g_autoptr(SpawnUser) user = user_resolve(spec, passwd, group, &error);
    if (!user) {
        ck_assert(error_is_usage(error));
        return test_format("%s", error->message);
    }
    char *text = test_format("%s %s %u:%u", user->name, user->home, user->uid, user->gid);
    for (guint i = 0; i < user->groups->len; i++)
        text = test_format("%s %u", text, g_array_index(user->groups, guint, i));
    return text;
}

static char *resolve(const char *spec)
{
    g_autoptr(GString) passwd = g_string_new(PASSWD);
    return resolve_in(spec, passwd);
}

TEST(takes_names_and_numbers)
{
    ck_assert_str_eq(resolve("web"), "web /srv/web 900:901 901 902");
    ck_assert_str_eq(resolve("900"), "web /srv/web 900:901 901 902");
    ck_assert_str_eq(resolve("web:other"), "web /srv/web 900:903 903");
    ck_assert_str_eq(resolve("77"), "77 / 77:77 77");
    ck_assert_str_eq(resolve("77:5"), "77 / 77:5 5");
    ck_assert_str_eq(resolve("77:root"), "77 / 77:0 0");
}

TEST(refuses_what_names_nobody)
{
    const char *const users[] = {"", ":5", "no-such-user", "-1", "4294967295", "12x"};
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++)
        assert_contains(resolve(users[i]), "has a user");
    assert_contains(resolve("web:no-such-group"), "has a group \"no-such-group\"");
    assert_contains(resolve("web:"), "has a group \"\"");
}

TEST(adds_a_user_that_only_the_host_has)
{
    g_autoptr(GString) passwd = g_string_new(PASSWD);
    char *home = test_format("%s", getpwnam("root")->pw_dir);
    assert_contains(resolve_in("root", passwd), test_format("root %s 0:0 0", home));
    ck_assert_str_eq(passwd->str, test_format(PASSWD "\nroot:x:0:0::%s:/bin/sh\n", home));
}
