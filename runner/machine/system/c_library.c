#include "runner/machine/system/c_library.h"

#include "runner/machine/agent/payload.h"

#include <stdlib.h>
#include <sys/stat.h>

FileList *c_library_find(void)
{
    g_autoptr(FileList) files = file_list_new(NULL);
    g_autofree char *shell = realpath("/bin/sh", NULL);
    return shell && file_list_add_libraries(files, shell, NULL) ? g_steal_pointer(&files)
                                                                : file_list_new(NULL);
}

DigestText c_library_digest(const FileList *files)
{
    g_autoptr(Digest) digest = digest_new();
    for (guint i = 0; i < files->items->len; i++) {
        const ListedFile *file = files->items->pdata[i];
        digest_add_text(digest, file->guest_path);
        digest_add_text(digest, file->source);
        if (S_ISREG(file->mode))
            digest_add_file(digest, file->source, file->size_bytes);
    }
    return digest_text(digest);
}

gboolean c_library_install(const FileList *files, Agent *agent, GError **error)
{
    g_autoptr(Payload) payload = payload_new(agent, NULL);
    return payload_add_listed(payload, files, error);
}
