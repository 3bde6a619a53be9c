#include "host/base/files.h"
#include "runner/base/json/writer.h"
#include "tests/support/process.h"

#include <math.h>

TEST(any_text_comes_back_from_json)
{
    GString *text = g_string_new("é\"\\");
    for (char c = 1; c < 127; c++)
        g_string_append_c(text, c);
    const char *original = test_keep(g_string_free(text, FALSE));
    g_autoptr(AtomicFile) file = atomic_file_new("out.json", NULL);
    g_autoptr(JsonOut) out = json_out_new(file->stream, 1);
    json_out_object(out, NULL);
    json_out_string(out, "text", original);
    json_out_string(out, "broken", "a\xff");
    json_out_number(out, "nan", NAN);
    json_out_int(out, "least", G_MININT64 + 1);
    json_out_end(out);
    ck_assert(!g_file_test("out.json", G_FILE_TEST_EXISTS));
    ck_assert(atomic_file_commit(file, NULL));

    JsonNode *root = json_load("out.json");
    ck_assert_str_eq(json_text(root, "text"), original);
    ck_assert_str_eq(json_text(root, "broken"), "a\xef\xbf\xbd");
    ck_assert(json_is_null(root, "nan"));
    ck_assert_int_eq(json_node_get_int(json_find(root, "least")), G_MININT64 + 1);
    assert_lacks(test_read("out.json"), "\033");
}
