#include "kernels/image/hollow.h"

#include "kernels/image/image.h"

#include <gio/gio.h>
#include <lzma.h>
#include <zstd.h>

/* Each writes at most @room bytes to @out, and says whether that was enough. */
typedef gboolean (*Packer)(const void *bytes, gsize size, void *out, gsize room);

static gboolean pack_zstd(const void *bytes, gsize size, void *out, gsize room)
{
    return !ZSTD_isError(ZSTD_compress(out, room, bytes, size, 1));
}

/* The kernel knows no other check than CRC32. */
static gboolean pack_xz(const void *bytes, gsize size, void *out, gsize room)
{
    return lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, bytes, size, out, &(size_t){0},
                                   room) == LZMA_OK;
}

static gboolean pack_gzip(const void *bytes, gsize size, void *out, gsize room)
{
    g_autoptr(GZlibCompressor) gzip = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, 1);
    return g_converter_convert(G_CONVERTER(gzip), bytes, size, out, room, G_CONVERTER_INPUT_AT_END,
                               &(gsize){0}, &(gsize){0}, NULL) == G_CONVERTER_FINISHED;
}

/* The kernel's decoders of these ignore what follows a stream. LZ4 is quick enough as it is. */
static Packer find_packer(const guint8 *payload, gsize size)
{
    static const struct {
        const char *magic;
        Packer pack;
    } formats[] = {
        {.magic = "\x28\xb5\x2f\xfd", .pack = pack_zstd},
        {.magic = "\3757zXZ", .pack = pack_xz},
        {.magic = "\x1f\x8b", .pack = pack_gzip},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        gsize length = strlen(formats[i].magic);
        if (size > length && memcmp(payload, formats[i].magic, length) == 0)
            return formats[i].pack;
    }
    return NULL;
}

GBytes *hollow_image_new(const Arch *arch, GBytes *image)
{
    const ArchImage *format = arch->image;
    gsize image_size, offset, size;
    const guint8 *bytes = g_bytes_get_data(image, &image_size);
    if (!format->loader->make_stand_in || !kernel_image_is_packed(format, image) ||
        !format->find_payload(image, &offset, &size))
        return NULL;
    Packer pack = find_packer(bytes + offset, size);
    g_autoptr(GBytes) loader = pack ? format->loader->make_stand_in(image) : NULL;
    if (!loader)
        return NULL;

    /* The payload keeps its size, since the code on either side of it is linked across it. */
    g_autofree guint8 *hollow = g_malloc0(image_size);
    memcpy(hollow, bytes, offset);
    memcpy(hollow + offset + size, bytes + offset + size, image_size - offset - size);
    if (!pack(g_bytes_get_data(loader, NULL), g_bytes_get_size(loader), hollow + offset, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&hollow), image_size);
}
