/* The private folders of one VM. They go when it does, even if the process is killed. */
#pragma once

#include "host/vm/qemu/qemu.h"
#include "host/vm/workspace/janitor.h"

typedef struct {
    char *root;     /* the driver's: small, short for sockets' sake, and in RAM if possible */
    char *files;    /* on disk, for what is large */
    char *emulator; /* a lasting copy of the shim, which QEMU's account can run */
    char *probed;   /* a lasting folder for what libvirt has learnt about this QEMU */
    QemuAccount qemu;
    int locks[2];
    Janitor *janitor;
} Workspace;

Workspace *workspace_new(const Arch *arch, const char *shim_path, GError **error);
void workspace_free(Workspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_free)

/* FALSE once a folder has been removed from outside. */
gboolean workspace_is_intact(const Workspace *workspace);

/* Makes a file in @files that holds @content (or nothing), and is then extended to @size_bytes if
 * that is more. Returns its path; free it with g_free(). */
char *workspace_add_file(const Workspace *workspace, const char *name, GBytes *content,
                         guint64 size_bytes, GError **error);
