#include "guest/wire.h"

#include <stdlib.h>
#include <string.h>

void wire_clear(WireQueue *queue)
{
    free(queue->bytes);
    *queue = (WireQueue){0};
}

size_t wire_size(const WireQueue *queue)
{
    return queue->end - queue->start;
}

uint8_t *wire_head(const WireQueue *queue)
{
    return queue->bytes ? queue->bytes + queue->start : NULL;
}

void wire_consume(WireQueue *queue, size_t size)
{
    queue->start += size;
    if (queue->start == queue->end)
        queue->start = queue->end = 0;
}

uint8_t *wire_reserve(WireQueue *queue, size_t size)
{
    size_t used = wire_size(queue);
    if (queue->bytes && size <= queue->capacity - queue->end)
        return queue->bytes + queue->end;

    if (queue->bytes && queue->start > 0)
        memmove(queue->bytes, queue->bytes + queue->start, used);
    queue->start = 0;
    queue->end = used;
    /* Leaving as much room again as is in use keeps the moves rare. */
    if (!queue->bytes || queue->capacity < 2 * used + size) {
        queue->capacity = 2 * used + size + 64;
        uint8_t *larger = realloc(queue->bytes, queue->capacity);
        if (!larger)
            abort();
        queue->bytes = larger;
    }
    return queue->bytes + queue->end;
}

void wire_append(WireQueue *queue, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    memcpy(wire_reserve(queue, size), bytes, size);
    queue->end += size;
}

void wire_begin(WireQueue *queue, FrameType type, uint32_t id)
{
    FrameHeader header = {.magic = PROTOCOL_MAGIC, .type = type, .id = id};
    queue->frame = wire_size(queue);
    wire_append(queue, &header, sizeof header);
}

void wire_put_number(WireQueue *queue, uint64_t value)
{
    wire_append(queue, &value, sizeof value);
}

void wire_put_bytes(WireQueue *queue, const void *bytes, size_t size)
{
    wire_put_number(queue, size);
    wire_append(queue, bytes, size);
}

void wire_put_string(WireQueue *queue, const char *text)
{
    wire_put_bytes(queue, text ? text : "", (text ? strlen(text) : 0) + 1);
}

bool wire_end(WireQueue *queue)
{
    size_t size = wire_size(queue) - queue->frame - sizeof(FrameHeader);
    if (size > PROTOCOL_MAX_PAYLOAD) {
        queue->end = queue->start + queue->frame;
        return false;
    }
    uint32_t field = size;
    memcpy(wire_head(queue) + queue->frame + offsetof(FrameHeader, size), &field, sizeof field);
    return true;
}

WireResult wire_take(WireQueue *queue, Frame *frame)
{
    FrameHeader header;
    if (wire_size(queue) < sizeof header)
        return WIRE_INCOMPLETE;
    memcpy(&header, wire_head(queue), sizeof header);
    if (header.magic != PROTOCOL_MAGIC || header.type >= FRAME_TYPE_COUNT ||
        header.size > PROTOCOL_MAX_PAYLOAD)
        return WIRE_GARBAGE;
    if (wire_size(queue) < sizeof header + header.size)
        return WIRE_INCOMPLETE;

    *frame = (Frame){.type = header.type,
                     .id = header.id,
                     .next = wire_head(queue) + sizeof header,
                     .left = header.size};
    wire_consume(queue, sizeof header + header.size);
    return WIRE_FRAME;
}

static const void *advance(Frame *frame, uint64_t size)
{
    if (frame->bad || size > frame->left) {
        frame->bad = true;
        return NULL;
    }
    const uint8_t *field = frame->next;
    frame->next += size;
    frame->left -= size;
    return field;
}

uint64_t frame_number(Frame *frame)
{
    uint64_t value = 0;
    const void *field = advance(frame, sizeof value);
    if (field)
        memcpy(&value, field, sizeof value);
    return value;
}

const void *frame_bytes(Frame *frame, size_t *size)
{
    uint64_t length = frame_number(frame);
    const void *field = advance(frame, length);
    *size = field ? length : 0;
    return field ? field : "";
}

const char *frame_string(Frame *frame)
{
    size_t size;
    const char *text = frame_bytes(frame, &size);
    if (size > 0 && text[size - 1] == '\0')
        return text;
    frame->bad = true;
    return "";
}

size_t frame_count(Frame *frame)
{
    uint64_t count = frame_number(frame);
    if (count <= frame->left / sizeof(uint64_t))
        return count;
    frame->bad = true;
    return 0;
}
