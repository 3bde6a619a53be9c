/* The sections of a post-mortem, which are also the debugger's views of a guest. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/inspect/guest_view.h"

/* Where a section goes. Either of @text and @json may be NULL. */
typedef struct {
    GString *text;   /* gets whole lines, safe for a terminal */
    JsonOut *json;   /* gets one value */
    const char *key; /* of that value; NULL at the top or in an array */
} SectionOut;

typedef struct {
    const char *name;     /* "rq": the debugger's command, and the member in postmortem.json */
    const char *argument; /* "PID", or NULL if it takes none. A post-mortem has those with none. */
    const char *summary;  /* one line, lower case, no full stop */
    /* Writes nothing when it fails. A bad @argument is RUNNER_ERROR_USAGE. */
    gboolean (*write)(GuestView *guest, const char *argument, const SectionOut *out,
                      GError **error);
} Section;

/* All of them, ended by one with a NULL name. */
const Section *sections_all(void);
const Section *section_find(const char *name);

/* The lines of the diagnosis, not yet safe for a terminal. Never empty. Free with g_strfreev(). */
char **guest_view_diagnose(GuestView *guest);
