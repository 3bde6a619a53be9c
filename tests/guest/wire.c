#include "guest/wire.h"
#include "tests/support/test.h"

TEST(frames_survive_being_cut_anywhere)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    WireQueue sent = {0}, received = {0};
    for (guint32 id = 0; id < 500; id++) {
        g_autofree char *text = g_strnfill(id * 7, 'x');
        wire_begin(&sent, REQUEST_WRITE, id);
        wire_put_string(&sent, text);
        wire_put_number(&sent, G_MAXUINT64 - id);
        ck_assert(wire_end(&sent));
    }

    guint32 next = 0;
    while (wire_size(&sent) > 0) {
        size_t size = g_rand_int_range(random, 1, g_rand_boolean(random) ? 9 : 9000);
        size = MIN(size, wire_size(&sent));
        wire_append(&received, wire_head(&sent), size);
        wire_consume(&sent, size);
        for (Frame frame; wire_take(&received, &frame) == WIRE_FRAME; next++) {
            ck_assert_uint_eq(frame.id, next);
            ck_assert_uint_eq(strlen(frame_string(&frame)), next * 7);
            ck_assert_uint_eq(frame_number(&frame), G_MAXUINT64 - next);
            ck_assert(!frame.bad && frame.left == 0);
        }
    }
    ck_assert_uint_eq(next, 500);
    wire_clear(&sent);
    wire_clear(&received);
}

TEST(a_bad_header_is_garbage_before_its_payload_comes)
{
    static const FrameHeader headers[] = {
        {0x1234, REPLY_DONE, 1, 8},
        {PROTOCOL_MAGIC, FRAME_TYPE_COUNT, 1, 8},
        {PROTOCOL_MAGIC, REPLY_DONE, 1, PROTOCOL_MAX_PAYLOAD + 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        WireQueue queue = {0};
        Frame frame;
        wire_append(&queue, &headers[i], sizeof headers[i]);
        ck_assert_int_eq(wire_take(&queue, &frame), WIRE_GARBAGE);
        wire_clear(&queue);
    }
}

TEST(fields_cannot_reach_past_the_frame)
{
    guint64 huge[] = {G_MAXUINT64, 0}, unterminated[] = {8, G_MAXUINT64};
    size_t size;
    Frame frame = {.next = (guint8 *)huge, .left = sizeof huge};
    frame_bytes(&frame, &size);
    ck_assert(frame.bad && size == 0);

    frame = (Frame){.next = (guint8 *)huge, .left = sizeof huge};
    ck_assert(frame_count(&frame) == 0 && frame.bad);

    frame = (Frame){.next = (guint8 *)huge, .left = 7};
    ck_assert(frame_number(&frame) == 0 && frame.bad);

    frame = (Frame){.next = (guint8 *)unterminated, .left = sizeof unterminated};
    ck_assert_str_eq(frame_string(&frame), "");
    ck_assert(frame.bad);
}

TEST(a_frame_that_is_too_long_is_taken_back)
{
    WireQueue queue = {0};
    g_autofree char *text = g_strnfill(PROTOCOL_MAX_PAYLOAD, 'x');
    wire_begin(&queue, REQUEST_PING, 1);
    wire_end(&queue);
    wire_begin(&queue, REQUEST_WRITE, 2);
    wire_put_string(&queue, text);
    ck_assert(!wire_end(&queue));
    ck_assert_uint_eq(wire_size(&queue), sizeof(FrameHeader));
    wire_clear(&queue);
}
