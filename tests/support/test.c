#include "host/base/files.h"
#include "runner/base/process/resources.h"
#include "runner/base/text.h"
#include "runner/build_info.h"
#include "tests/support/harness/registry.h"

#include <stdlib.h>

#define SHOWN_BYTES 6000

static GPtrArray *registry;
static GPtrArray *kept;

const GPtrArray *test_registry(void)
{
    if (!registry)
        registry = g_ptr_array_new();
    return registry;
}

void test_register(const char *file, const char *name, TestBody body, gboolean slow,
                   const char *const *params)
{
    const char *path = g_strrstr(file, "tests/") + strlen("tests/");
    test_registry();
    for (guint i = 0; i == 0 || (params[0] && params[i]); i++) {
        TestEntry *test = g_new(TestEntry, 1);
        *test = (TestEntry){NULL, body, params[i], slow};
        test->name = g_strdup_printf("%.*s/%s%s%s", (int)(strlen(path) - strlen(".c")), path, name,
                                     params[i] ? "/" : "", params[i] ? params[i] : "");
        g_ptr_array_add(registry, test);
    }
}

void *test_keep(void *pointer)
{
    if (!kept)
        kept = g_ptr_array_new();
    g_ptr_array_add(kept, pointer);
    return pointer;
}

char *test_format(const char *format, ...)
{
    return test_keep(TEXT_FORMAT_REST(format));
}

void test_skip(const char *format, ...)
{
    ck_abort_msg(SKIP_PREFIX "%s", (char *)test_keep(TEXT_FORMAT_REST(format)));
    abort();
}

void test_report(const char *format, ...)
{
    g_autofree char *text = TEXT_FORMAT_REST(format);
    g_autoptr(FILE) file = fopen(REPORT_FILE, "ae");
    ck_assert_ptr_nonnull(file);
    fprintf(file, "    %s\n", text);
}

char *test_path(const char *name)
{
    return test_keep(g_canonicalize_filename(name, NULL));
}

char *test_write(const char *name, const char *text)
{
    char *path = test_path(name);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    if (files_make_folder(folder, 0777, &error))
        g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error);
    assert_no_error(error);
    return path;
}

char *test_read(const char *path)
{
    char *text = NULL;
    g_autoptr(GError) error = NULL;
    g_file_get_contents(path, &text, NULL, &error);
    assert_no_error(error);
    return test_keep(text);
}

char *test_build_path(const char *name)
{
    g_autofree char *self = resource_self();
    g_autofree char *path = g_build_filename(self, "..", "..", name, NULL);
    return test_path(path);
}

char *test_source_path(const char *name)
{
    return test_build_path(test_format(COLDREAD_BUILD_TO_SOURCE "/%s", name));
}

void test_assert_contains(const char *text, const char *part, gboolean wanted, const char *file,
                          int line)
{
    ck_assert_msg(text && (strstr(text, part) != NULL) == wanted, "%s:%d: \"%s\" is %s:\n%.*s",
                  file, line, part, wanted ? "not in" : "in", SHOWN_BYTES, text ? text : "(null)");
}

void test_assert_between(double value, double low, double high, const char *what, const char *file,
                         int line)
{
    ck_assert_msg(value >= low && value <= high, "%s:%d: %s is %.10g, outside %.10g to %.10g", file,
                  line, what, value, low, high);
}
