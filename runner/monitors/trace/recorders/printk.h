/* The monitor that keeps the output of bpf_printk(). */
#pragma once

#include "runner/run/view.h"

/* Readies ftrace for a scheduler that is yet to be loaded. A kernel without ftrace is no error. */
G_GNUC_WARN_UNUSED_RESULT gboolean printk_set_up(const RunView *run, GError **error);
