/* What a few of the kernel's variables say of its state. */
#pragma once

#include "host/kernel/target.h"

/* The bits of /proc/sys/kernel/tainted. The guest need not be frozen. */
G_GNUC_WARN_UNUSED_RESULT gboolean kernel_read_taints(Target *target, guint64 *out, GError **error);

/* Whether the kernel is known to have panicked, and on which @cpu. */
gboolean kernel_has_panicked(Target *target, guint *cpu);

/* The kernel's last word on why it panicked, or NULL. Free it with g_free(). */
char *kernel_panic_message(Target *target);

/* Whether real-time tasks are known to be allowed all of a CPU. */
gboolean kernel_rt_throttling_is_off(Target *target);

/* Each loaded struct module (as VirtAddr) that can be reached. Never NULL. */
GArray *kernel_list_modules(Target *target);
