#include "host/memory/peek.h"

#include <string.h>

#define BATCH_BLOCKS (PEEK_MAX_BYTES / PEEK_BLOCK_BYTES)

/* A call costs as much as about 700 KiB more in the same call, so smaller gaps are read over. */
#define GAP_BLOCKS 8

/* A reader of all RAM must not make the cache as large as the guest. */
#define CACHE_MAX_BYTES (48 * 1024 * 1024)

typedef struct {
    const guint8 *bytes; /* NULL unless it is cached */
    guint32 used_in;     /* the last generation that read it */
} PeekBlock;

typedef struct {
    MemoryRange range;
    PeekBlock *blocks;
    guint64 block_count;
} PeekRange;

typedef struct {
    PeekFetch fetch;
    void *data;
    PeekRange *areas;
    guint area_count;
    GPtrArray *buffers;
    size_t cached_bytes;
    guint32 generation;
} PeekCache;

static void drop_cache(PeekCache *peek)
{
    for (guint a = 0; a < peek->area_count; a++) {
        for (guint64 b = 0; b < peek->areas[a].block_count; b++)
            peek->areas[a].blocks[b].bytes = NULL;
    }
    g_ptr_array_set_size(peek->buffers, 0);
    peek->cached_bytes = 0;
}

/* One freeze reads much the same blocks as the freeze before. This gives the furthest such block
 * from @from, in the direction @step, that is worth fetching in the same call. */
static guint64 extend(const PeekCache *peek, const PeekRange *area, guint64 from, int step,
                      guint64 budget)
{
    guint64 reach = from, gap = 0;
    for (guint64 b = from + step; b < area->block_count && budget > 0; b += step, budget--) {
        if (area->blocks[b].bytes || gap > GAP_BLOCKS)
            break;
        gap++;
        if (area->blocks[b].used_in == peek->generation - 1) {
            reach = b;
            gap = 0;
        }
    }
    return reach;
}

/* Fetches the blocks from @first, as far towards @last as one call goes, and their neighbours. */
static gboolean fetch_blocks(PeekCache *peek, PeekRange *area, guint64 first, guint64 last,
                             GError **error)
{
    if (peek->cached_bytes >= CACHE_MAX_BYTES)
        drop_cache(peek);
    last = MIN(last, first + BATCH_BLOCKS - 1);
    last = extend(peek, area, last, 1, BATCH_BLOCKS - 1 - (last - first));
    first = extend(peek, area, first, -1, BATCH_BLOCKS - 1 - (last - first));

    guint64 offset = first * PEEK_BLOCK_BYTES;
    size_t size = MIN((last + 1) * PEEK_BLOCK_BYTES, area->range.size_bytes) - offset;
    g_autofree guint8 *buffer = g_malloc(size);
    if (!peek->fetch(peek->data, phys(area->range.start.value + offset), buffer, size, error))
        return FALSE;
    for (guint64 b = first; b <= last; b++)
        area->blocks[b].bytes = buffer + (b - first) * PEEK_BLOCK_BYTES;
    g_ptr_array_add(peek->buffers, g_steal_pointer(&buffer));
    peek->cached_bytes += size;
    return TRUE;
}

static gboolean peek_read(void *state, guint range, guint64 offset, void *out, size_t size,
                          GError **error)
{
    PeekCache *peek = state;
    PeekRange *area = &peek->areas[range];
    guint64 last = (offset + size - 1) / PEEK_BLOCK_BYTES;
    for (size_t done = 0; done < size;) {
        guint64 b = (offset + done) / PEEK_BLOCK_BYTES, skip = (offset + done) % PEEK_BLOCK_BYTES;
        if (!area->blocks[b].bytes && !fetch_blocks(peek, area, b, last, error))
            return FALSE;
        size_t part = MIN(size - done, PEEK_BLOCK_BYTES - skip);
        memcpy((guint8 *)out + done, area->blocks[b].bytes + skip, part);
        area->blocks[b].used_in = peek->generation;
        done += part;
    }
    return TRUE;
}

static void peek_invalidate(void *state)
{
    PeekCache *peek = state;
    if (peek->buffers->len == 0)
        return;
    drop_cache(peek);
    peek->generation++;
}

static void peek_free(void *state)
{
    PeekCache *peek = state;
    for (guint a = 0; a < peek->area_count; a++)
        g_free(peek->areas[a].blocks);
    g_free(peek->areas);
    g_ptr_array_unref(peek->buffers);
    g_free(peek);
}

static const MemoryBackend backend = {
    .name = "peek", .read = peek_read, .invalidate = peek_invalidate, .free = peek_free};

Memory *peek_memory_new(const MemoryRange *ranges, guint count, PeekFetch fetch, void *data)
{
    PeekCache *peek = g_new(PeekCache, 1);
    /* Generation 2, so that no block seems to have been used in the one before. */
    *peek = (PeekCache){.fetch = fetch,
                        .data = data,
                        .areas = g_new(PeekRange, count),
                        .area_count = count,
                        .buffers = g_ptr_array_new_with_free_func(g_free),
                        .generation = 2};
    for (guint a = 0; a < count; a++) {
        guint64 blocks = (ranges[a].size_bytes + PEEK_BLOCK_BYTES - 1) / PEEK_BLOCK_BYTES;
        peek->areas[a] = (PeekRange){
            .range = ranges[a], .blocks = g_new0(PeekBlock, blocks), .block_count = blocks};
    }
    return memory_new(&backend, peek, ranges, count);
}
