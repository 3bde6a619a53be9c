/* A fast 128-bit digest, for telling whether something has changed. It is not cryptographic. */
#pragma once

#include <glib.h>
#include <xxhash.h>

#define DIGEST_DIGITS 32

typedef XXH3_state_t Digest;

Digest *digest_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Digest, XXH3_freeState)

void digest_add(Digest *digest, const void *bytes, size_t size);
void digest_add_bytes(Digest *digest, GBytes *bytes);

/* With its NUL, so that texts in a row cannot run together. NULL counts as "". */
void digest_add_text(Digest *digest, const char *text);

/* Adds the first @size_bytes of a file. FALSE if it has fewer, or cannot be read. */
gboolean digest_add_file(Digest *digest, const char *path, guint64 size_bytes);

typedef struct {
    char digits[DIGEST_DIGITS + 1];
} DigestText;

/* Of what has been added so far. More may be added afterwards. */
DigestText digest_text(const Digest *digest);
