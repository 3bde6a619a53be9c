#include "runner/run/guest/transcript.h"

#include "host/base/files.h"
#include "runner/base/text.h"

#include <unistd.h>

#define LAST_WORDS_BYTES 400

Transcript *transcript_new(Inventory *inventory, guint number, const char *name, GError **error)
{
    g_autofree char *stem = text_file_name(name);
    g_autoptr(Transcript) transcript = g_new(Transcript, 1);
    *transcript = (Transcript){.inventory = inventory,
                               .stdout_name = g_strdup_printf("output/%u-%s.out", number, stem),
                               .stderr_name = g_strdup_printf("output/%u-%s.err", number, stem),
                               .last_words = g_string_new(NULL)};
    /* They are not kept open: there may be more commands than descriptors. */
    g_autoptr(FILE) out = inventory_create(inventory, transcript->stdout_name, error);
    g_autoptr(FILE) err = out ? inventory_create(inventory, transcript->stderr_name, error) : NULL;
    return err ? g_steal_pointer(&transcript) : NULL;
}

void transcript_free(Transcript *transcript)
{
    g_free(transcript->stdout_name);
    g_free(transcript->stderr_name);
    g_string_free(transcript->last_words, TRUE);
    g_free(transcript);
}

gboolean transcript_add(Transcript *transcript, int stream, const void *bytes, size_t size,
                        GError **error)
{
    if (stream == STDERR_FILENO) {
        GString *words = g_string_append_len(transcript->last_words, bytes, size);
        if (words->len > LAST_WORDS_BYTES)
            g_string_erase(words, 0, words->len - LAST_WORDS_BYTES);
    }
    const char *name = stream == STDERR_FILENO ? transcript->stderr_name : transcript->stdout_name;
    return inventory_append(transcript->inventory, name, bytes, size, error);
}
