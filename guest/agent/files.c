/* Requests about files. */
#include "guest/agent/handlers.h"
#include "guest/agent/processes/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_QUOTED_BYTES 200

void handle_write(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    size_t size;
    const char *value = frame_bytes(frame, &size);
    purge_note_write(server->spawns, path);
    /* A control file ignores a write of nothing; `echo >` is how one is emptied. */
    server_answer(server, frame->id, file_write(path, size ? value : "\n", size ? size : 1),
                  "cannot write \"%.*s\" to %s",
                  size < MAX_QUOTED_BYTES ? (int)size : MAX_QUOTED_BYTES, value, path);
}

static bool send_file(Server *server, uint32_t id, int fd, uint64_t limit)
{
    char chunk[PROTOCOL_CHUNK];
    for (uint64_t total = 0;;) {
        ssize_t size = read(fd, chunk, sizeof chunk);
        if (size <= 0)
            return size == 0 || errno == EAGAIN;
        total += size;
        if (total > limit) {
            errno = EFBIG;
            return false;
        }
        wire_begin(&server->out, REPLY_DATA, id);
        wire_put_bytes(&server->out, chunk, size);
        wire_end(&server->out);
        server_make_room(server);
    }
}

void handle_read(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    uint64_t limit = frame_number(frame);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    server_answer(server, frame->id, fd >= 0 && send_file(server, frame->id, fd, limit),
                  "cannot read %s", path);
    fd_close(&fd);
}

void handle_list(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        wire_begin(&server->out, REPLY_DATA, frame->id);
        wire_put_string(&server->out, entry->d_name);
        wire_put_number(&server->out, status.st_mode);
        wire_end(&server->out);
        server_make_room(server);
    }
    server_answer(server, frame->id, folder != NULL, "cannot list %s", path);
    if (folder)
        closedir(folder);
}

void handle_mkdir(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    mode_t mode = frame_number(frame);
    server_answer(server, frame->id, folder_make(path) && (!mode || chmod(path, mode) == 0),
                  "cannot make %s", path);
}

void handle_rmdir(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    server_answer(server, frame->id, rmdir(path) == 0, "cannot remove %s", path);
}

static void find_parent(const char *path, char parent[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    snprintf(parent, PATH_MAX, "%.*s", slash > path ? (int)(slash - path) : 1, slash ? path : ".");
}

/* Frees the name @path, in a folder that exists. */
static bool prepare_path(const char *path)
{
    if (unlink(path) == 0)
        return true;
    if (errno != ENOENT)
        return false;
    char parent[PATH_MAX];
    find_parent(path, parent);
    return folder_make(parent);
}

static bool write_at(int fd, const char *bytes, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, bytes + done, size - done, offset + done);
        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

void handle_put(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    mode_t mode = frame_number(frame);
    off_t offset = frame_number(frame);
    size_t size;
    const char *bytes = frame_bytes(frame, &size);

    int fd = -1;
    if (offset > 0)
        fd = open(path, O_WRONLY | O_NOFOLLOW);
    else if (prepare_path(path))
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
    server_answer(server, frame->id, fd >= 0 && write_at(fd, bytes, size, offset),
                  "cannot write %s", path);
    fd_close(&fd);
}

void handle_symlink(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    const char *target = frame_string(frame);
    server_answer(server, frame->id, prepare_path(path) && symlink(target, path) == 0,
                  "cannot link %s", path);
}

void handle_mknod(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    mode_t mode = frame_number(frame);
    dev_t device = frame_number(frame);
    char parent[PATH_MAX];
    find_parent(path, parent);
    server_answer(server, frame->id,
                  folder_make(parent) && mknod(path, mode, device) == 0 && chmod(path, mode) == 0,
                  "cannot make %s", path);
}

void handle_exists(Server *server, Frame *frame)
{
    const char *path = frame_string(frame);
    server_answer(server, frame->id, access(path, F_OK) == 0, "cannot find %s", path);
}

/* A link of the guest's own, such as /bin, gives way to a folder. */
void handle_mount(Server *server, Frame *frame)
{
    const char *path = frame_string(frame), *source = frame_string(frame),
               *type = frame_string(frame);
    unsigned long flags = frame_number(frame);
    const char *options = frame_string(frame);
    struct stat status;
    struct statfs holder;
    char parent[PATH_MAX];
    find_parent(path, parent);
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && statfs(parent, &holder) == 0 &&
        (holder.f_type == TMPFS_MAGIC || holder.f_type == RAMFS_MAGIC))
        unlink(path);
    server_answer(server, frame->id,
                  folder_make(path) && mount(source, path, type, flags, options) == 0,
                  "cannot mount %s on %s", *type ? type : "a folder", path);
}
