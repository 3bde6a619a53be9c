/* Finds the files that ship with coldread, from where the program itself lies: in a build
 * tree, or installed under any prefix. Free the results with g_free(). */
#pragma once

#include <glib.h>

/* @installed is relative to lib/coldread or share/coldread; @in_tree is relative to the build
 * folder or the source folder. Either may name a folder of data; name built files singly:
 * resource_find("schedulers/fifo.bpf.o", "guest/schedulers/fifo.bpf.o", &error). */
char *resource_find(const char *installed, const char *in_tree, GError **error);

/* The programs and BPF objects that were built with it. Free with g_strfreev(). */
char **resource_list_built(void);

/* The running program. */
char *resource_self(void);

/* Replaces this process with `coldread @command --second-attempt @arguments`, since libvirt lets a
 * process have only one VM. Returns only on failure. */
void resource_start_second_attempt(const char *command, char *const *arguments, GError **error);
