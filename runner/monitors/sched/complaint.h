/* Picks out of a scheduler's standard error what explains its failure. Free with g_free(). */
#pragma once

#include <glib.h>

/* The last @count lines of @text that are not empty, joined by @separator. */
char *scheduler_last_lines(const char *text, guint count, const char *separator);

/* The verifier's log, as libbpf frames it among @errors; or NULL. */
char *scheduler_verifier_log(const char *errors);

/* Such a @log up to the end of its error, without the advice and the statistics that follow. */
char *scheduler_verifier_trace(const char *log);

/* What best explains a failure, on one line: the verifier's complaint, or else the last lines of
 * @errors. NULL if there is nothing. */
char *scheduler_complaint(const char *errors);
