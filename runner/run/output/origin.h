/* Which scenario the run in a folder came from. A scenario stays the same one when it is edited, so
 * it is known by its file, and not by its text or its name. */
#pragma once

#include "runner/base/inventory/inventory.h"
#include "runner/scenario/scenario.h"

/* Its text, in the folder. */
#define SCENARIO_FILE "scenario.yaml"

/* The members are NULL where they are not known. */
typedef struct {
    char *name;
    char *file;     /* an absolute path, or else the name of a shipped scenario or of a command */
    char *relative; /* the way from the folder to the file, for when both have moved together */
} Origin;

Origin origin_read(const Inventory *inventory);
void origin_clear(Origin *origin);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)

G_GNUC_WARN_UNUSED_RESULT
gboolean origin_write(Inventory *inventory, const Scenario *scenario, GError **error);

/* In these, @origin has a file. A scenario is also its own copy in the folder. */
gboolean origin_is_of(const Origin *origin, const Inventory *inventory, const Scenario *scenario);
gboolean origin_is_gone(const Origin *origin, const Inventory *inventory);
