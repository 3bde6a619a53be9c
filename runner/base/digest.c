#include "runner/base/digest.h"

#include "host/base/files.h"

Digest *digest_new(void)
{
    Digest *digest = XXH3_createState();
    if (!digest)
        g_error("out of memory");
    XXH3_128bits_reset(digest);
    return digest;
}

void digest_add(Digest *digest, const void *bytes, size_t size)
{
    XXH3_128bits_update(digest, bytes, size);
}

void digest_add_bytes(Digest *digest, GBytes *bytes)
{
    digest_add(digest, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

void digest_add_text(Digest *digest, const char *text)
{
    digest_add(digest, text ? text : "", text ? strlen(text) + 1 : 1);
}

gboolean digest_add_file(Digest *digest, const char *path, guint64 size_bytes)
{
    g_autoptr(FILE) file = fopen(path, "re");
    char chunk[65536];
    for (size_t got; file && (got = fread(chunk, 1, MIN(sizeof chunk, size_bytes), file));) {
        digest_add(digest, chunk, got);
        size_bytes -= got;
    }
    return file && size_bytes == 0;
}

DigestText digest_text(const Digest *digest)
{
    XXH128_hash_t hash = XXH3_128bits_digest(digest);
    DigestText text;
    g_snprintf(text.digits, sizeof text.digits,
               "%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", hash.high64, hash.low64);
    return text;
}
