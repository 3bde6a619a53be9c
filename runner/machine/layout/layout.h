/* Which of the host's folders a guest is shown, and where: its userland, the working directory and
 * the shares. This is only the plan; runner/machine/share/ carries it out. */
#pragma once

#include "runner/scenario/scenario.h"

typedef enum {
    EXPORT_OVERLAID, /* read-only on the host; the guest's changes stay in its RAM */
    EXPORT_READ_ONLY,
    EXPORT_WRITABLE,
} ExportAccess;

typedef struct {
    char *host_path; /* without links */
    char *guest_path;
    ExportAccess access;
    guint mode;           /* of the host's folder */
    gboolean public_only; /* the guest gets a copy of what any user may read */
    char **parts;         /* if not NULL, only these of its folders are shown */
} Export;

typedef struct {
    char *guest_path, *target;
} GuestLink;

/* In each array, a parent comes before what lies in it. */
typedef struct {
    char *userland;     /* USERLAND_HOST, a folder, or NULL for the minimal guest */
    GPtrArray *exports; /* Export: those of the userland, and then the others */
    guint system_count; /* how many of those are the userland's own folders */
    GPtrArray *links;   /* GuestLink: such as /lib, and those on the way to an export */
    char *results;      /* a host folder that no writable share may change; or NULL */
    gint64 made_at_us;  /* on the wall clock */
} Layout;

/* Errors are RUNNER_ERROR_USAGE. @results may be NULL. Every function below takes a NULL layout for
 * that of the minimal guest with no shares. */
Layout *layout_new(const Scenario *scenario, const char *results, GError **error);
Layout *layout_ref(Layout *layout);
void layout_unref(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_unref)

/* Leaves only the shares. */
void layout_drop_userland(Layout *layout);

/* The innermost export that holds @guest_path, or NULL. */
const Export *layout_export_at(const Layout *layout, const char *guest_path);

/* The host's file that the guest sees at @guest_path, or NULL. Free it with g_free(). */
char *layout_host_path(const Layout *layout, const char *guest_path);

/* Whether the userland is a root file system other than the host's. */
gboolean layout_is_foreign(const Layout *layout);

/* Whether that root has something at @guest_path. A link at the end counts only if @follow is
 * FALSE, or if it leads to something. */
gboolean layout_root_has(const Layout *layout, const char *guest_path, gboolean follow);

/* Where that root has the program @name, by the guest's PATH; or NULL. Free it with g_free(). */
char *layout_find_in_root(const Layout *layout, const char *name);

/* Where the host's PATH has the program @name, or NULL. Free it with g_free(). */
char *layout_find_on_host(const Layout *layout, const char *name);

/* The arguments that run @script in the guest's shell, or that open the shell if it is NULL. Free
 * them with g_strfreev(). */
char **layout_shell_argv(const Layout *layout, const char *script);

/* The rest of @path after @folder: "" for the folder itself, and NULL if @path is not in it. It
 * goes by the text alone. */
const char *layout_path_below(const char *path, const char *folder);
