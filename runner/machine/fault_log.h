/* Follows the kernel's log in the guest's memory, from its first line, and tells of each fault. No
 * setting of the console hides one there. The taint flags give away some that the log lacks. */
#pragma once

#include "host/kernel/target.h"
#include "runner/machine/console.h"
#include "runner/machine/fault_report.h"

typedef struct FaultLog FaultLog;

/* Borrows @target. */
FaultLog *fault_log_new(Target *target, FaultListener listener, void *data, GError **error);
void fault_log_free(FaultLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FaultLog, fault_log_free)

/* Reads what is new. The guest may be running. */
void fault_log_follow(FaultLog *log);

/* Reads to the very end. Fails if any of the log went unread, since that may have held a fault. */
G_GNUC_WARN_UNUSED_RESULT gboolean fault_log_finish(FaultLog *log, GError **error);

/* What a console at every level would have shown. */
const Console *fault_log_lines(const FaultLog *log);
