/* QEMU's gdb stub, for a machine started with MachineOptions.gdb. */
#pragma once

#include "runner/run/run.h"

/* The shell command that attaches gdb, with symbols at this boot's addresses. For a kernel with
 * no vmlinux they come from its kallsyms, and have no types. Free with g_free(). */
char *gdb_command_line(Machine *machine, GError **error);

/* How far this boot has moved the kernel from the addresses in its vmlinux; 0 if it has none. */
G_GNUC_WARN_UNUSED_RESULT
gboolean gdb_symbol_offset(const Machine *machine, guint64 *offset, GError **error);

/* FALSE too for a machine that has no stub. */
gboolean gdb_is_attached(const Machine *machine);

/* run_turn(), but while gdb is attached the run stands aside: a freeze would look to gdb like a
 * stop of its own, and the resume would run the guest past gdb's breakpoint. */
gboolean gdb_run_turn(Run *run, guint64 hold_at_us, GPollFD *fds, guint fd_count);
