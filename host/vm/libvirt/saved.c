#include "host/vm/libvirt/saved.h"

#include "host/base/files.h"
#include "host/vm/libvirt/driver.h"
#include "host/vm/libvirt/ram.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

#define FORMAT_MAGIC "CRSAVEVM"
#define FORMAT_VERSION 1
#define DEVICES_FILE G_MAXUINT32
#define CHUNK_BYTES (256 * 1024)
#define GRAIN_BYTES 4096
#define MIGRATION_POLL_US 1000

/* The file is a run of extents, each followed by its bytes, and then a trailer. */
typedef struct {
    guint32 file; /* which RAM file, or DEVICES_FILE */
    guint32 size;
    guint64 offset;
} SavedExtent;

typedef struct {
    guint64 checksum; /* of all before the trailer */
    guint64 version;
    char magic[8];
} SavedTrailer;

typedef struct {
    FILE *file; /* or NULL */
    XXH3_state_t *hash;
    gboolean by_page; /* so that the extents do not depend on where the file has holes */
} ChecksumWriter;

struct SavedLoad {
    GBytes *saved;
    Supervisor *supervisor;
    GThread *thread; /* returns a GError, or NULL */
    gint started;    /* QEMU has all the RAM files that it will ever have */
    int devices;     /* a memfd, for the state of QEMU's devices */
};

static int new_devices_file(GError **error)
{
    int fd = memfd_create("devices", MFD_CLOEXEC);
    if (fd < 0)
        files_fail(error, "create", "a memfd");
    return fd;
}

gboolean saved_leave_out_ram(virDomainPtr domain, GError **error)
{
    return driver_tell(domain,
                       "{\"execute\":\"migrate-set-capabilities\",\"arguments\":{\"capabilities\":"
                       "[{\"capability\":\"x-ignore-shared\",\"state\":true}]}}",
                       -1, error);
}

/* Has QEMU write its devices' state to the socket @fd, or read it, leaving shared RAM alone. */
static gboolean run_migration(virDomainPtr domain, const char *command, int fd, GError **error)
{
    g_autofree char *start =
        g_strdup_printf("{\"execute\":\"%s\",\"arguments\":{\"uri\":\"fd:state\"}}", command);
    if (!saved_leave_out_ram(domain, error) ||
        !driver_tell(domain, "{\"execute\":\"getfd\",\"arguments\":{\"fdname\":\"state\"}}", fd,
                     error) ||
        !driver_tell(domain, start, -1, error))
        return FALSE;
    for (;; g_usleep(MIGRATION_POLL_US)) {
        g_autofree char *reply = driver_qmp(domain, "{\"execute\":\"query-migrate\"}", -1, error);
        if (!reply || strstr(reply, "\"completed\""))
            return reply != NULL;
        if (strstr(reply, "\"failed\""))
            return host_fail(error, HOST_ERROR_FAILED, "QEMU's %s failed: %s", command, reply);
    }
}

typedef struct {
    int from, to;
} StreamCopy;

/* Returns whether all of it was copied. */
static void *copy_stream(void *data)
{
    const StreamCopy *ends = data;
    sigset_t signals;
    sigfillset(&signals); /* SIGPIPE among them */
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    g_autofree guint8 *chunk = g_malloc(CHUNK_BYTES);
    ssize_t size;
    while ((size = TEMP_FAILURE_RETRY(read(ends->from, chunk, CHUNK_BYTES))) > 0) {
        for (ssize_t done = 0, part; done < size; done += part) {
            part = TEMP_FAILURE_RETRY(write(ends->to, chunk + done, size - done));
            if (part < 0) {
                shutdown(ends->from, SHUT_RDWR);
                return GINT_TO_POINTER(FALSE);
            }
        }
    }
    shutdown(ends->to, SHUT_WR);
    return GINT_TO_POINTER(size == 0);
}

/* QEMU 11 takes no file's descriptor, so the state goes through a socket. A thread serves that,
 * because QEMU's monitor does not answer while the socket is full. */
static gboolean migrate(virDomainPtr domain, gboolean incoming, int file, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return files_fail(error, "create", "a socket");
    StreamCopy copy = {.from = incoming ? file : ends[0], .to = incoming ? ends[0] : file};
    GThread *thread = g_thread_new("migration", copy_stream, &copy);
    gboolean migrated =
        run_migration(domain, incoming ? "migrate-incoming" : "migrate", ends[1], error);
    shutdown(ends[1], SHUT_RDWR);
    gboolean copied = GPOINTER_TO_INT(g_thread_join(thread));
    close(ends[0]);
    close(ends[1]);
    /* QEMU need not read an incoming stream to its end. */
    return migrated && (incoming || copied ||
                        host_fail(error, HOST_ERROR_FAILED, "cannot copy the VM's devices"));
}

static void put(ChecksumWriter *writer, const void *bytes, size_t size)
{
    if (writer->file)
        fwrite(bytes, 1, size, writer->file);
    XXH3_64bits_update(writer->hash, bytes, size);
}

static void put_chunk(ChecksumWriter *writer, guint32 file, guint64 offset, const guint8 *bytes,
                      size_t size)
{
    for (size_t start = 0; start < size;) {
        size_t end = start;
        while (end < size && !(writer->by_page && end > start) &&
               (file == DEVICES_FILE || !bytes_are_zero(bytes + end, MIN(GRAIN_BYTES, size - end))))
            end = MIN(end + GRAIN_BYTES, size);
        if (end > start) {
            put(writer, &(SavedExtent){.file = file, .size = end - start, .offset = offset + start},
                sizeof(SavedExtent));
            put(writer, bytes + start, end - start);
        }
        start = end > start ? end : end + GRAIN_BYTES;
    }
}

static gboolean put_file(ChecksumWriter *writer, guint32 file, int fd, GError **error)
{
    g_autofree guint8 *chunk = g_malloc(CHUNK_BYTES);
    for (off_t offset = 0; (offset = lseek(fd, offset, SEEK_DATA)) >= 0;) {
        ssize_t size = pread(fd, chunk, CHUNK_BYTES, offset);
        if (size <= 0)
            return files_fail(error, "read", "the VM's memory");
        put_chunk(writer, file, offset, chunk, size);
        offset += size;
    }
    return errno == ENXIO || files_fail(error, "read", "the VM's memory");
}

gboolean saved_write(virDomainPtr domain, pid_t qemu, FILE *file, GError **error)
{
    g_autoptr(GArray) ram = ram_open_files(qemu, O_RDONLY, error);
    int devices = ram ? new_devices_file(error) : -1;
    if (devices < 0)
        return FALSE;

    ChecksumWriter writer = {.file = file, .hash = XXH3_createState()};
    XXH3_64bits_reset(writer.hash);
    gboolean done =
        migrate(domain, FALSE, devices, error) && put_file(&writer, DEVICES_FILE, devices, error);
    close(devices);
    for (guint i = 0; done && i < ram->len; i++)
        done = put_file(&writer, i, g_array_index(ram, int, i), error);

    SavedTrailer trailer = {.checksum = XXH3_64bits_digest(writer.hash), .version = FORMAT_VERSION};
    memcpy(trailer.magic, FORMAT_MAGIC, sizeof(trailer.magic));
    put(&writer, &trailer, sizeof(trailer));
    XXH3_freeState(writer.hash);
    return done;
}

gboolean saved_digest_ram(pid_t qemu, guint64 *digest, GError **error)
{
    g_autoptr(GArray) ram = ram_open_files(qemu, O_RDONLY, error);
    ChecksumWriter writer = {.hash = XXH3_createState(), .by_page = TRUE};
    XXH3_64bits_reset(writer.hash);
    gboolean done = ram != NULL;
    for (guint i = 0; done && i < ram->len; i++)
        done = put_file(&writer, i, g_array_index(ram, int, i), error);
    *digest = XXH3_64bits_digest(writer.hash);
    XXH3_freeState(writer.hash);
    return done;
}

static gboolean check_whole(GBytes *saved, GError **error)
{
    gsize size;
    const guint8 *bytes = g_bytes_get_data(saved, &size);
    SavedTrailer trailer = {0};
    if (size > sizeof(trailer))
        memcpy(&trailer, bytes + size - sizeof(trailer), sizeof(trailer));
    if (memcmp(trailer.magic, FORMAT_MAGIC, sizeof(trailer.magic)) != 0 ||
        trailer.version != FORMAT_VERSION ||
        trailer.checksum != XXH3_64bits(bytes, size - sizeof(trailer)))
        return host_fail(error, HOST_ERROR_CORRUPT, "it is damaged, or of another version");
    return TRUE;
}

/* Replaces @ram until it has the file @index, which the shim may be about to make. */
static gboolean await_ram_file(SavedLoad *load, GArray **ram, guint32 index, GError **error)
{
    for (gboolean last = FALSE; !*ram || index >= (*ram)->len;) {
        if (last)
            return host_fail(error, HOST_ERROR_FAILED, "QEMU has no RAM file %u to fill", index);
        g_usleep(MIGRATION_POLL_US);
        last = g_atomic_int_get(&load->started);
        g_clear_pointer(ram, g_array_unref);
        *ram = ram_open_files(supervisor_pid(load->supervisor), O_RDWR, NULL);
    }
    return TRUE;
}

static gboolean unpack(SavedLoad *load, GError **error)
{
    g_autoptr(GArray) ram = NULL;
    gsize size;
    const guint8 *at = g_bytes_get_data(load->saved, &size),
                 *end = at + size - sizeof(SavedTrailer);
    while ((size_t)(end - at) >= sizeof(SavedExtent)) {
        SavedExtent extent;
        memcpy(&extent, at, sizeof(extent));
        at += sizeof(extent);
        if (extent.size > end - at)
            return host_fail(error, HOST_ERROR_CORRUPT, "it is cut short");
        if (extent.file != DEVICES_FILE && !await_ram_file(load, &ram, extent.file, error))
            return FALSE;
        int fd = extent.file == DEVICES_FILE ? load->devices : g_array_index(ram, int, extent.file);
        if (pwrite(fd, at, extent.size, extent.offset) != (ssize_t)extent.size)
            return files_fail(error, "fill", "the VM's memory");
        at += extent.size;
    }
    return TRUE;
}

static void *fill_files(void *data)
{
    SavedLoad *load = data;
    GError *error = NULL;
    load->devices = new_devices_file(&error);
    return load->devices >= 0 && check_whole(load->saved, &error) && unpack(load, &error) ? NULL
                                                                                          : error;
}

SavedLoad *saved_load_start(GBytes *saved, Supervisor *supervisor)
{
    SavedLoad *load = g_new(SavedLoad, 1);
    *load = (SavedLoad){.saved = saved, .supervisor = supervisor};
    load->thread = g_thread_new("saved-vm", fill_files, load);
    return load;
}

gboolean saved_load_finish(SavedLoad *load, virDomainPtr domain, GError **error)
{
    g_atomic_int_set(&load->started, TRUE);
    g_autoptr(GError) failure = g_thread_join(load->thread);
    gboolean loaded = domain && !failure && migrate(domain, TRUE, load->devices, error);
    if (domain && failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    if (load->devices >= 0)
        close(load->devices);
    g_free(load);
    return loaded;
}
