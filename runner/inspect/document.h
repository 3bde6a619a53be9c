/* A whole post-mortem: the diagnosis, what the run knew, then every section. */
#pragma once

#include "runner/inspect/sections.h"

/* Appends it to @text, and writes it to @json as one object. A section that cannot be read is
 * there with the reason. @snapshot is the name of the snapshot that goes with it, or NULL. */
void document_write(GuestView *guest, const char *snapshot, GString *text, JsonOut *json);
