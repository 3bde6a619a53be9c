#include "host/kernel/log.h"
#include "tests/support/fake/kernel.h"
#include "tests/support/test.h"

#include <string.h>

#define COUNT_BITS 2
#define SIZE_BITS 7
#define SIZE (1U << SIZE_BITS)
#define COMMITTED (G_GUINT64_CONSTANT(1) << 62)
#define FINALIZED (G_GUINT64_CONSTANT(2) << 62)

typedef struct {
    FakeKernel *kernel;
    VirtAddr ring, descriptors, infos, data;
    guint64 next_id, position;
} Log;

static void set(Log *log, const char *member, guint64 value)
{
    fake_set(log->kernel, log->ring, "printk_ringbuffer", member, value);
}

static Log log_new(void)
{
    FakeKernel *kernel = fake_kernel_new(1);
    fake_struct(kernel, "prb_data_blk_lpos", "u64 begin; u64 next");
    fake_struct(kernel, "prb_desc", "u64 state_var; prb_data_blk_lpos text_blk_lpos");
    fake_struct(kernel, "printk_info", "u64 seq; u64 ts_nsec; u16 text_len; u8 level");
    fake_struct(kernel, "descs", "u32 count_bits; ptr descs; ptr infos; u64 head_id; u64 tail_id");
    fake_struct(kernel, "texts", "u32 size_bits; ptr data");
    fake_struct(kernel, "printk_ringbuffer", "descs desc_ring; texts text_data_ring");
    Log log = {kernel, fake_new(kernel, "printk_ringbuffer"), fake_alloc(kernel, 256),
               fake_alloc(kernel, 256), fake_alloc(kernel, SIZE)};
    fake_write(kernel, fake_symbol(kernel, "prb", 8), &log.ring, 8);
    set(&log, "desc_ring.count_bits", COUNT_BITS);
    set(&log, "desc_ring.descs", log.descriptors.value);
    set(&log, "desc_ring.infos", log.infos.value);
    set(&log, "text_data_ring.size_bits", SIZE_BITS);
    set(&log, "text_data_ring.data", log.data.value);
    return log;
}

static void log_add(Log *log, const char *text, guint64 state)
{
    FakeKernel *kernel = log->kernel;
    guint64 id = log->next_id++, slot = id % (1 << COUNT_BITS), begin = log->position;
    guint64 size = 8 + (strlen(text) + 7) / 8 * 8;
    if (begin % SIZE + size > SIZE)
        log->position += SIZE - begin % SIZE;
    fake_write(kernel, virt_add(log->data, log->position % SIZE + 8), text, strlen(text));
    log->position += size;

    VirtAddr descriptor =
        virt_add(log->descriptors, slot * fake_field(kernel, "prb_desc", "").size);
    fake_set(kernel, descriptor, "prb_desc", "state_var", state | id);
    fake_set(kernel, descriptor, "prb_desc", "text_blk_lpos.begin", begin);
    fake_set(kernel, descriptor, "prb_desc", "text_blk_lpos.next", log->position);
    VirtAddr info = virt_add(log->infos, slot * fake_field(kernel, "printk_info", "").size);
    fake_set(kernel, info, "printk_info", "seq", id);
    fake_set(kernel, info, "printk_info", "text_len", strlen(text));
    set(log, "desc_ring.head_id", id);
    set(log, "desc_ring.tail_id", id < 3 ? 0 : id - 3);
}

static char *log_text(Log *log, guint limit)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) records = kernel_log_read(fake_target(log->kernel), limit, &error);
    if (!records)
        return test_format("%s", error->message);
    char *text = test_format("%s", "");
    for (guint i = 0; i < records->len; i++)
        text = test_format("%s%s|", text, g_array_index(records, LogRecord, i).text);
    return text;
}

TEST(follows_both_rings_round)
{
    Log log = log_new();
    for (guint i = 0; i < 40; i++) {
        log_add(&log, test_format("line %u%.*s", i, i % 3 * 4, "........"), FINALIZED);
        assert_contains(log_text(&log, 1), test_format("line %u", i));
    }
    ck_assert_str_eq(log_text(&log, 100), "line 36|line 37....|line 38........|line 39|");
    ck_assert_str_eq(log_text(&log, 2), "line 38........|line 39|");
}

TEST(skips_a_record_that_is_being_written)
{
    Log log = log_new();
    log_add(&log, "before", FINALIZED);
    log_add(&log, "half", 0);
    log_add(&log, "after", FINALIZED);
    ck_assert_str_eq(log_text(&log, 100), "before|after|");
}

TEST_EACH(a_corrupt_ring_is_an_error, "desc_ring.count_bits", "desc_ring.descs",
          "text_data_ring.size_bits", "text_data_ring.data")
{
    Log log = log_new();
    log_add(&log, "line", FINALIZED);
    set(&log, param, 0x6b6b6b6b);
    assert_contains(log_text(&log, 100), "the kernel's log: ");
}

static char *advance(LogCursor *cursor, gboolean last)
{
    g_autoptr(GArray) records = log_cursor_advance(cursor, last, NULL);
    char *text = test_format("%s", "");
    for (guint i = 0; i < records->len; i++)
        text = test_format("%s%s|", text, g_array_index(records, LogRecord, i).text);
    return text;
}

TEST(a_cursor_gives_each_record_once_and_counts_those_overwritten)
{
    Log log = log_new();
    log_add(&log, "a", FINALIZED);
    log_add(&log, "b", FINALIZED);
    g_autofree LogCursor *cursor = log_cursor_new(fake_target(log.kernel), NULL);
    ck_assert_str_eq(advance(cursor, FALSE), "a|b|");
    ck_assert_str_eq(advance(cursor, FALSE), "");
    for (guint i = 0; i < 4; i++)
        log_add(&log, test_format("%u", i), FINALIZED);
    ck_assert_str_eq(advance(cursor, FALSE), "0|1|2|3|");
    ck_assert_uint_eq(log_cursor_lost(cursor), 0);

    for (guint i = 0; i < 7; i++)
        log_add(&log, test_format("%u", i), FINALIZED);
    ck_assert_str_eq(advance(cursor, FALSE), "3|4|5|6|");
    ck_assert_uint_eq(log_cursor_lost(cursor), 3);
}

TEST(a_cursor_waits_for_an_unfinished_record_until_the_last_call)
{
    Log log = log_new();
    log_add(&log, "whole", FINALIZED);
    log_add(&log, "to be continued", COMMITTED);
    g_autofree LogCursor *cursor = log_cursor_new(fake_target(log.kernel), NULL);
    ck_assert_str_eq(advance(cursor, FALSE), "whole|");
    ck_assert(!log_cursor_is_at_end(cursor));
    ck_assert_str_eq(advance(cursor, TRUE), "to be continued|");
    ck_assert(log_cursor_is_at_end(cursor));
}
