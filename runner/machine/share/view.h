/* What the server of the shares sees: a folder in which each shared one is mounted under its
 * number, in a namespace of the server's own, with whatever the guest must not change made
 * read-only. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct ShareView ShareView;

ShareView *view_new(void);
void view_free(ShareView *view);

/* Adds @folder to the plan. If it is @writable, coldread's cache and temporary folders in it stay
 * read-only, and so does the folder @results unless that is NULL. A @folder that lies in one of
 * those is RUNNER_ERROR_USAGE. */
G_GNUC_WARN_UNUSED_RESULT
gboolean view_add(ShareView *view, const char *folder, gboolean writable, const char *results,
                  GError **error);

/* One of coldread's own folders that only the view keeps the guest from; or NULL. */
const char *view_guarded_folder(const ShareView *view);

/* A program to run with the view mounted on the empty folder @place, which is also its working
 * directory. It has a process group of its own, and dies with this process. */
typedef struct {
    const char *const *argv;
    const char *variable; /* NAME=VALUE, which is its whole environment; or NULL */
    const char *place;
    int log_fd;                 /* an empty file, for its output */
    int passed_fd;              /* becomes VIEW_PASSED_FD, unless it is -1 */
    gboolean (*restrain)(void); /* or NULL; called in the child, in the view; sets errno */
} ViewProgram;

#define VIEW_PASSED_FD 3

/* Returns its pid, for view_stop(); or 0. */
GPid view_spawn(const ShareView *view, const ViewProgram *program, GError **error);

/* What the program has printed to @log_fd since the last call. Free it with g_free(). */
char *view_take_log(int log_fd);

/* Enters a new user namespace, as @uid and @gid there, with a copy of the mounts. Sets errno. */
gboolean view_unshare_as(uid_t uid, gid_t gid);

/* Kills and reaps the process at @pid, if that is not 0, and sets it to 0. */
void view_stop(GPid *pid);
