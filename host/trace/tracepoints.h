/* The signatures of tracepoints. */
#pragma once

#include "host/kernel/target.h"
#include "host/trace/signature.h"

/* From the BTF. Where the kernel lacks it, the error is HOST_ERROR_MISSING, with near names. */
Signature *signature_of_raw_tracepoint(const Target *target, const char *event, GError **error);

/* From the text of its @format file in tracefs. Never NULL. */
Signature *signature_of_tracepoint(const Types *types, const char *event, const char *format);
