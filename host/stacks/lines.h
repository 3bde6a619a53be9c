/* The source lines of BPF programs, from the tables that the kernel keeps of its JIT's output.
 * symbolizer_line() finds the line of any address. */
#pragma once

#include "host/kernel/reader.h"

/* Its strings are the guest's bytes. */
typedef struct {
    char *function; /* as it was compiled, with whatever was inlined into it */
    char *file;     /* as the compiler was given it */
    guint number;
    char *text; /* without its indentation; "" if the compiler could not read the file */
    /* BTF does not record inlining. For a line from another file than its function's, this is the
     * nearest line before it in the code that is from the function's file. Otherwise NULL. */
    char *near_file;
    guint near_number;
} SourceLine;

/* The line of the instruction that holds @addr, in the function whose struct bpf_ksym is at @ksym.
 * NULL for a trampoline, for a program built without -g, and for code that has no one line. */
SourceLine *source_line_read(Target *target, VirtAddr ksym, VirtAddr addr);
void source_line_free(SourceLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceLine, source_line_free)

/* "mine.bpf.c:24", or "compat.bpf.h:90 (inlined near mine.bpf.c:24)". Free with g_free(). */
char *source_line_place(const SourceLine *line);

/* That, then " in enqueue: " and the line's text. Free with g_free(). */
char *source_line_describe(const SourceLine *line);
