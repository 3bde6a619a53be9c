#include "runner/base/units.h"
#include "runner/base/text.h"
#include "tests/support/test.h"

TEST(durations)
{
    const struct {
        const char *text;
        guint64 us;
    } cases[] = {{"0", 0},
                 {"100ms", 100000},
                 {"1.5 s", 1500000},
                 {"2MIN", 120000000},
                 {"1m30s", 90000000},
                 {"5 \u00b5s", 5},
                 {"2000ns", 2},
                 {".5s", 500000},
                 {"1h", 3600000000}};
    guint64 us;

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        ck_assert_msg(units_parse_duration(cases[i].text, &us, NULL), "%s", cases[i].text);
        ck_assert_uint_eq(us, cases[i].us);
    }
    for (const char *const *bad =
             WORDS("", "3", "-1s", "s", "1,5s", "1e99s", "1ns", "nan s", "1s 2", "3 parsecs");
         *bad; bad++)
        ck_assert_msg(!units_parse_duration(*bad, &us, NULL), "%s", *bad);
}

TEST(sizes_and_shares)
{
    guint64 bytes;
    double share;

    for (const char *const *text =
             WORDS("512m", "512M", "512 MiB", "512MB", "512Mi", "0.5g", "536870912");
         *text; text++) {
        ck_assert_msg(units_parse_size(*text, &bytes, NULL), "%s", *text);
        ck_assert_uint_eq(bytes, 512 << 20);
    }
    for (const char *const *text = WORDS("90%", "90 %", "0.9", ".9"); *text; text++) {
        ck_assert(units_parse_share(*text, &share, NULL));
        ck_assert_double_eq_tol(share, 0.9, 1e-12);
    }
    ck_assert(!units_parse_size("512 Mbit", &bytes, NULL));
    ck_assert(!units_parse_size("99999999T", &bytes, NULL));
    ck_assert(!units_parse_share("90", &share, NULL));
    ck_assert(!units_parse_share("101%", &share, NULL));
}

TEST(cpu_lists_come_back_as_they_went)
{
    for (const char *const *text = WORDS("0", "0-3,8", "5,2-3", "8191"); *text; text++)
        ck_assert_str_eq(test_keep(units_format_cpus(test_keep(units_parse_cpus(*text, NULL)))),
                         *text);
    for (const char *const *bad = WORDS("", "1,", "3-1", "-1", "a", "0-99999"); *bad; bad++)
        ck_assert_msg(!units_parse_cpus(*bad, NULL), "%s", *bad);
}
