#pragma once

#include "runner/commands/debug/debugger.h"

/* The value of @result on @cpu, which is 0 unless it has one for each, as `print` shows it. Free
 * with g_free(). */
char *print_value_text(GuestView *guest, const ExprResult *result, guint cpu, gboolean hex);
