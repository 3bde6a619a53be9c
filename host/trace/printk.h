/* What BPF programs print with bpf_printk(). The kernel puts it in ftrace's ring buffer, which is
 * read here without taking anything out of it. */
#pragma once

#include "host/kernel/reader.h"

typedef struct {
    guint64 time_ns; /* on the scheduler's clock; 0 if ftrace has been given another */
    guint cpu;
    gint32 pid; /* that was running */
    char *text; /* the guest's bytes */
} PrintkLine;

/* Remembers how far it has read. It may be kept from freeze to freeze. */
typedef struct PrintkReader PrintkReader;

/* Borrows @target. HOST_ERROR_MISSING if the kernel has no bpf_printk(). */
PrintkReader *printk_reader_new(Target *target, GError **error);
void printk_reader_free(PrintkReader *printk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PrintkReader, printk_reader_free)

/* The PrintkLines since the last call, oldest first. Free with g_array_unref(). */
GArray *printk_reader_read(PrintkReader *printk, GError **error);

/* Whether ftrace's event for these lines was on at some read. */
gboolean printk_reader_is_on(const PrintkReader *printk);

/* Records that were overwritten, or taken by a reader in the guest, before they could be read. If
 * other trace events are on, they may be among these. */
guint64 printk_reader_lost(const PrintkReader *printk);
