/* --verify: checks coldread's figures against the kernel's own, and map against peek. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/run/run.h"

typedef struct Verification Verification;

/* Needs the work to have been stopped. A difference is RUNNER_ERROR_BROKEN. */
G_GNUC_WARN_UNUSED_RESULT gboolean verify_run(Run *run, GError **error);

void verification_free(Verification *verification);

/* Adds `verify` to result.json; null if @verification is. */
void verification_write(const Verification *verification, JsonOut *out);
void verification_print(const Verification *verification, FILE *stream);
