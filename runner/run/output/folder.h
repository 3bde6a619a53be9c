/* The folder of one run's results. docs/folders.md gives the rules. */
#pragma once

#include "runner/base/inventory/inventory.h"
#include "runner/scenario/scenario.h"

/* The scenario's text, in the folder. */
#define SCENARIO_FILE "scenario.yaml"

/* Whose results a folder holds. */
typedef enum {
    FOLDER_FREE,   /* none, or none that tell their scenario */
    FOLDER_OWN,    /* this scenario's, perhaps from before it was edited */
    FOLDER_ORPHAN, /* those of a scenario whose file is gone, which this one may be, moved */
    FOLDER_OTHER,
} FolderOwner;

/* Sets @origin to the file of the scenario that was run there, if that is known. */
G_GNUC_WARN_UNUSED_RESULT
gboolean folder_find_owner(const char *folder, const Scenario *scenario, FolderOwner *owner,
                           char **origin, GError **error);

/* Fails, as bad usage, if a run of @scenario in @folder would be refused. Makes no folder. */
G_GNUC_WARN_UNUSED_RESULT
gboolean folder_check(const char *folder, const Scenario *scenario, GError **error);

/* Removes what the run before wrote there, with the reports on it, and nothing else. */
G_GNUC_WARN_UNUSED_RESULT gboolean folder_clear(const char *folder, GError **error);

/* Does both, makes the folder and saves the scenario in it. The run writes every file through the
 * result, and no other run can use the folder until that is closed. */
Inventory *folder_prepare(const char *folder, const Scenario *scenario, GError **error);
