#include "runner/run/output/transcript.h"

#include "runner/util/files.h"
#include "runner/util/text.h"

#include <unistd.h>

#define LAST_WORDS_BYTES 400

Transcript *transcript_new(const char *folder, guint number, const char *name, GError **error)
{
    g_autofree char *output = g_build_filename(folder, "output", NULL);
    g_autofree char *stem = text_file_name(name);
    g_autoptr(Transcript) transcript = g_new(Transcript, 1);
    *transcript =
        (Transcript){folder, g_strdup_printf("output/%u-%s.out", number, stem),
                     g_strdup_printf("output/%u-%s.err", number, stem), g_string_new(NULL)};
    gboolean made = files_make_folder(output, error) &&
                    transcript_add(transcript, STDOUT_FILENO, "", 0, error) &&
                    transcript_add(transcript, STDERR_FILENO, "", 0, error);
    return made ? g_steal_pointer(&transcript) : NULL;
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
    /* Opened each time: there may be more commands than descriptors. */
    const char *name = stream == STDERR_FILENO ? transcript->stderr_name : transcript->stdout_name;
    g_autofree char *path = g_build_filename(transcript->folder, name, NULL);
    g_autoptr(FILE) file = fopen(path, "ae");
    return (file && fwrite(bytes, 1, size, file) == size && fflush(file) == 0) ||
           files_fail(error, "write", path);
}
