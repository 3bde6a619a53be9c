#include "runner/machine/share/view.h"

#include "host/base/files.h"
#include "host/vm/workspace/home.h"
#include "kernels/kernel.h"
#include "runner/base/descriptor.h"
#include "runner/base/error.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define MAX_LINKS 40

typedef struct {
    char *folder; /* without links */
    gboolean writable;
    /* Paths below the folder, each of which gets a mount. A mount point cannot be renamed or
     * removed, so the guest cannot put a cache of its own in the place of the read-only one. */
    GPtrArray *pinned, *read_only;
    char *guarded;
} ViewFolder;

struct ShareView {
    GPtrArray *folders;
};

typedef struct {
    const ShareView *view;
    const ViewProgram *program;
    pid_t parent;
} ViewChild;

/* The rest of @path, which has no links, after @folder: "" for the folder itself, and NULL if the
 * path is not in it. It goes by inodes, since a folder can have many names. */
static const char *path_below(const char *path, const char *folder)
{
    struct stat wanted, status;
    if (stat(folder, &wanted) < 0)
        return NULL;
    for (const char *end = path + 1;; end = strchrnul(end + 1, '/')) {
        g_autofree char *start = g_strndup(path, end - path);
        if (stat(start, &status) == 0 && status.st_dev == wanted.st_dev &&
            status.st_ino == wanted.st_ino)
            return end + (*end == '/');
        if (!*end)
            return NULL;
    }
}

static void add_once(GPtrArray *paths, const char *path)
{
    if (!g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
        g_ptr_array_add(paths, g_strdup(path));
}

/* Follows @path from the folder @start as the kernel would, and pins each folder and link on the
 * way that lies in the share. Returns where it leads, or NULL if that is nowhere. */
static char *pin_way(ViewFolder *shared, const char *start, const char *path, guint links)
{
    g_autofree char *at = g_strdup(g_path_is_absolute(path) ? "/" : start);
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; at && *name; name++) {
        g_autofree char *parent = g_steal_pointer(&at);
        at = g_canonicalize_filename(*name, parent);
        const char *inside = path_below(parent, shared->folder);
        if (inside && strlen(at) > strlen(parent)) {
            /* What is missing, the guest could make. */
            g_autofree char *below = g_build_filename(inside, *name, NULL);
            if (mkdir(at, 0700) == 0 || errno == EEXIST)
                add_once(shared->pinned, below);
        }
        g_autofree char *target = g_file_read_link(at, NULL);
        if (target) {
            g_free(at);
            at = links < MAX_LINKS ? pin_way(shared, parent, target, links + 1) : NULL;
        }
    }
    return at && g_file_test(at, G_FILE_TEST_EXISTS) ? g_steal_pointer(&at) : NULL;
}

/* With @all_ours, nothing below @path may be shared writable either. */
static gboolean guard(ViewFolder *shared, const char *path, gboolean all_ours, GError **error)
{
    guint pinned_before = shared->pinned->len;
    g_autofree char *real = pin_way(shared, "/", path, 0);
    const char *share_in_it = real ? path_below(shared->folder, real) : NULL;
    if (share_in_it && (all_ours || !*share_in_it))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "cannot share %s writable: coldread keeps its own files in %s; share "
                           "another folder, or share it read-only",
                           shared->folder, path);
    const char *below = real ? path_below(real, shared->folder) : NULL;
    if (below)
        add_once(shared->read_only, below);
    if (!shared->guarded && shared->pinned->len > pinned_before)
        shared->guarded = g_strdup(path);
    return TRUE;
}

static gboolean guard_own_folders(ViewFolder *shared, const char *results, GError **error)
{
    g_autofree char *cache = kernel_cache_root();
    if (!guard(shared, cache, TRUE, error) || !guard(shared, HOME_RAM_FOLDER, FALSE, error))
        return FALSE;
    /* A part of the cache may have been moved to another disk. */
    g_autoptr(GDir) parts = g_dir_open(cache, 0, NULL);
    for (const char *name; parts && (name = g_dir_read_name(parts));) {
        g_autofree char *part = g_build_filename(cache, name, NULL);
        if (g_file_test(part, G_FILE_TEST_IS_SYMLINK) && !guard(shared, part, TRUE, error))
            return FALSE;
    }
    g_auto(GStrv) homes = home_candidates();
    for (char **home = homes; *home; home++) {
        if (!guard(shared, *home, TRUE, error))
            return FALSE;
    }
    return !results || guard(shared, results, TRUE, error);
}

static void folder_free(void *data)
{
    ViewFolder *shared = data;
    g_ptr_array_unref(shared->pinned);
    g_ptr_array_unref(shared->read_only);
    g_free(shared->folder);
    g_free(shared->guarded);
    g_free(shared);
}

ShareView *view_new(void)
{
    ShareView *view = g_new(ShareView, 1);
    view->folders = g_ptr_array_new_with_free_func(folder_free);
    return view;
}

void view_free(ShareView *view)
{
    g_ptr_array_unref(view->folders);
    g_free(view);
}

gboolean view_add(ShareView *view, const char *folder, gboolean writable, const char *results,
                  GError **error)
{
    ViewFolder *shared = g_new(ViewFolder, 1);
    *shared = (ViewFolder){.folder = realpath(folder, NULL),
                           .writable = writable,
                           .pinned = g_ptr_array_new_with_free_func(g_free),
                           .read_only = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(view->folders, shared);
    if (!shared->folder)
        return files_fail(error, "find", folder);
    return !writable || guard_own_folders(shared, results, error);
}

const char *view_guarded_folder(const ShareView *view)
{
    for (guint i = 0; i < view->folders->len; i++) {
        const ViewFolder *shared = view->folders->pdata[i];
        if (shared->guarded)
            return shared->guarded;
    }
    return NULL;
}

static gboolean write_setting(const char *path, const char *text)
{
    g_auto(Descriptor) fd = open(path, O_WRONLY);
    return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

gboolean view_unshare_as(uid_t uid, gid_t gid)
{
    char uid_map[32], gid_map[32];
    snprintf(uid_map, sizeof uid_map, "%u %u 1", uid, geteuid());
    snprintf(gid_map, sizeof gid_map, "%u %u 1", gid, getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", uid_map) &&
           write_setting("/proc/self/gid_map", gid_map);
}

static gboolean enter_namespaces(void)
{
    return (unshare(CLONE_NEWNS) == 0 || view_unshare_as(0, 0)) &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

/* Unlike mount(2), this takes a link for itself. */
static int copy_mounts(const char *path)
{
    return open_tree(AT_FDCWD, path,
                     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_SYMLINK_NOFOLLOW);
}

static gboolean attach_mounts(int tree, const char *path)
{
    g_auto(Descriptor) owned = tree;
    return owned >= 0 && move_mount(owned, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

static gboolean make_read_only(const char *path, unsigned flags)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    return mount_setattr(AT_FDCWD, path, flags, &change, sizeof change) == 0;
}

static gboolean mount_folder(const ViewFolder *shared, int tree, const char *place)
{
    gboolean done = mkdir(place, 0755) == 0 && attach_mounts(tree, place) && chdir(place) == 0;
    for (guint i = 0; done && i < shared->pinned->len; i++)
        done = attach_mounts(copy_mounts(shared->pinned->pdata[i]), shared->pinned->pdata[i]);
    for (guint i = 0; done && i < shared->read_only->len; i++)
        done = make_read_only(shared->read_only->pdata[i], AT_RECURSIVE);
    return done && (shared->writable || make_read_only(".", AT_RECURSIVE));
}

static gboolean mount_view(const ShareView *view, const char *place)
{
    /* All are taken first, since one of them may hold the place. */
    g_autofree int *trees = g_new(int, view->folders->len);
    for (guint i = 0; i < view->folders->len; i++) {
        trees[i] = copy_mounts(((const ViewFolder *)view->folders->pdata[i])->folder);
        if (trees[i] < 0)
            return FALSE;
    }
    gboolean done = mount("coldread", place, "tmpfs", 0, "mode=755") == 0;
    for (guint i = 0; done && i < view->folders->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/%u", place, i);
        done = mount_folder(view->folders->pdata[i], trees[i], path);
    }
    return done && chdir(place) == 0 && make_read_only(".", 0);
}

/* Runs in the child, whose standard error is the log. */
static void confine(void *data)
{
    const ViewChild *child = data;
    setsid();
    const char *failed = "tie the server to coldread";
    if (!enter_namespaces())
        failed = "make a mount namespace";
    else if (!mount_view(child->view, child->program->place))
        failed = "mount the folders in a namespace";
    else if (child->program->restrain && !child->program->restrain())
        failed = "limit the server's rights";
    else if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == child->parent)
        return;
    dprintf(STDERR_FILENO, "cannot %s: %m", failed);
    _exit(1);
}

GPid view_spawn(const ShareView *view, const ViewProgram *program, GError **error)
{
    ViewChild child = {.view = view, .program = program, .parent = getpid()};
    GPid pid = 0;
    /* Without our environment: the program may run under another account. */
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, program->argv, (const char *[]){program->variable, NULL},
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDIN_FROM_DEV_NULL, confine, &child, -1,
            program->log_fd, program->log_fd, &program->passed_fd, &(int){VIEW_PASSED_FD},
            program->passed_fd >= 0, &pid, NULL, NULL, NULL, error))
        return 0;
    /* The spawn returns once the child has called exec or has given up. */
    char said[256] = "";
    if (pread(program->log_fd, said, sizeof said - 1, 0) > 0 && g_str_has_prefix(said, "cannot ")) {
        g_set_error_literal(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN, g_strchomp(said));
        view_stop(&pid);
    }
    return pid;
}

char *view_take_log(int log_fd)
{
    char log[1024] = "";
    gboolean taken = pread(log_fd, log, sizeof log - 1, 0) > 0 && ftruncate(log_fd, 0) == 0;
    return g_strdup(taken ? g_strstrip(log) : "");
}

void view_stop(GPid *pid)
{
    if (*pid) {
        kill(-*pid, SIGKILL);
        waitpid(*pid, NULL, 0);
    }
    *pid = 0;
}
