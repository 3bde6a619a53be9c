#include "host/vm/qemu/ticks.h"

#include "host/base/files.h"
#include "host/vm/qemu/proc.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Its name, instance and version, before the counter, 8 unused bytes and the virtual clock. */
#define TIMER_SECTION "\5timer\0\0\0\0\0\0\0\2"

/* How far after the counter the virtual clock may lie in TimersState. */
#define CLOCK_WITHIN_WORDS 32

#define MAX_DATA_BYTES (64 << 20)

struct TickCounter {
    int memory; /* QEMU's */
    off_t address;
};

typedef struct {
    gint64 ticks, unused, clock_ns;
} SavedTimers;

static gboolean read_saved(GBytes *saved, SavedTimers *out)
{
    gsize size, heading = sizeof TIMER_SECTION - 1;
    const char *bytes = g_bytes_get_data(saved, &size);
    const char *section =
        size > sizeof *out ? memmem(bytes, size - sizeof *out, TIMER_SECTION, heading) : NULL;
    if (!section)
        return FALSE;
    memcpy(out, section + heading, sizeof *out);
    out->ticks = GINT64_FROM_BE(out->ticks);
    out->clock_ns = GINT64_FROM_BE(out->clock_ns);
    return TRUE;
}

/* Returns the address of the Ticks between @start and @end, or 0. */
static off_t search(int memory, off_t start, off_t end, const SavedTimers *saved)
{
    size_t size = MIN(end - start, MAX_DATA_BYTES);
    g_autofree gint64 *words = g_malloc(size);
    ssize_t count = pread(memory, words, size, start) / (ssize_t)sizeof *words;
    for (ssize_t i = 1; i < count; i++) {
        if (words[i] != saved->ticks || words[i - 1] <= 0 || words[i - 1] > words[i])
            continue;
        for (ssize_t later = i + 1; later < MIN(i + CLOCK_WITHIN_WORDS, count); later++)
            if (words[later] == saved->clock_ns)
                return start + (i - 1) * (off_t)sizeof *words;
    }
    return 0;
}

/* A program's variables are in the writable mapping of its file, and the nameless one after that.
 */
static off_t search_variables(int memory, pid_t qemu, const SavedTimers *saved)
{
    g_autofree char *maps = proc_read_maps(qemu);
    g_autoptr(GRegex) data =
        g_regex_new("^(\\w+)-(\\w+) rw-p \\S+ \\S+ [1-9].*\n(?:\\2-(\\w+) rw-p \\S+ \\S+ 0 *$)?",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    off_t found = 0;
    for (g_regex_match(data, maps, 0, &match); !found && g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *start = g_match_info_fetch(match, 1);
        g_autofree char *end = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
        found =
            search(memory, g_ascii_strtoll(start, NULL, 16), g_ascii_strtoll(end, NULL, 16), saved);
    }
    return found;
}

static int open_memory(pid_t qemu, GError **error)
{
    g_auto(ProcAccess) access = proc_enter(qemu);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", (int)qemu);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        files_fail(error, "take QEMU's clock back through", path);
    return fd;
}

TickCounter *tick_counter_find(pid_t qemu, GBytes *saved, GError **error)
{
    TickCounter counter = {.memory = open_memory(qemu, error)};
    if (counter.memory < 0)
        return NULL;
    SavedTimers timers;
    if (read_saved(saved, &timers))
        counter.address = search_variables(counter.memory, qemu, &timers);
    if (counter.address)
        return g_memdup2(&counter, sizeof counter);
    close(counter.memory);
    return host_fail_null(error, HOST_ERROR_MISSING, "this QEMU's clock cannot be taken back");
}

void tick_counter_free(TickCounter *counter)
{
    close(counter->memory);
    g_free(counter);
}

gboolean tick_counter_read(const TickCounter *counter, Ticks *out, GError **error)
{
    return pread(counter->memory, out, sizeof *out, counter->address) == sizeof *out ||
           files_fail(error, "read", "QEMU's clock");
}

gboolean tick_counter_write(const TickCounter *counter, const Ticks *ticks, GError **error)
{
    return pwrite(counter->memory, ticks, sizeof *ticks, counter->address) == sizeof *ticks ||
           files_fail(error, "set", "QEMU's clock");
}
