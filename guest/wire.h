/* Encodes and decodes the frames of guest/protocol.h, for the host and the guest alike. A number
 * is 8 bytes; bytes follow their length; a string is bytes that end in a NUL. */
#pragma once

#include "guest/protocol.h"

#include <stdbool.h>
#include <stddef.h>

/* A queue of bytes. Zero is empty. Running out of memory aborts. */
typedef struct {
    uint8_t *bytes;
    size_t start, end, capacity;
    size_t frame; /* of the frame being written, from @start */
} WireQueue;

void wire_clear(WireQueue *queue);
size_t wire_size(const WireQueue *queue);
uint8_t *wire_head(const WireQueue *queue);
void wire_append(WireQueue *queue, const void *bytes, size_t size);

/* What was consumed stays where it is until something is next added. */
void wire_consume(WireQueue *queue, size_t size);

/* Room for @size more bytes. Add what was put there to @end. */
uint8_t *wire_reserve(WireQueue *queue, size_t size);

void wire_begin(WireQueue *queue, FrameType type, uint32_t id);
void wire_put_number(WireQueue *queue, uint64_t value);
void wire_put_bytes(WireQueue *queue, const void *bytes, size_t size);
void wire_put_string(WireQueue *queue, const char *text); /* NULL is sent as "" */

/* Takes the frame back, and returns false, if it is too large. */
bool wire_end(WireQueue *queue);

/* A frame being read. Reading past its end gives 0 or "", and sets @bad. */
typedef struct {
    FrameType type;
    uint32_t id;
    const uint8_t *next;
    size_t left;
    bool bad;
} Frame;

typedef enum { WIRE_FRAME, WIRE_INCOMPLETE, WIRE_GARBAGE } WireResult;

/* Consumes the first frame of @queue, which @frame then points into. */
WireResult wire_take(WireQueue *queue, Frame *frame);

uint64_t frame_number(Frame *frame);
const void *frame_bytes(Frame *frame, size_t *size);
const char *frame_string(Frame *frame);

/* The count of a list, which cannot be more than the frame has room for. */
size_t frame_count(Frame *frame);
