/* The greeting. It comes again after each restore, to a guest whose clock and random numbers are
 * those of the day it was saved. */
#include "guest/agent/handlers.h"

#include <fcntl.h>
#include <linux/random.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define MAX_SEED_BYTES 64

/* Some kernels list their per-CPU symbols first. */
#define MAX_SYMBOLS_BEFORE_TEXT 20000

static void seed_random(const void *seed, size_t size)
{
    size = size < MAX_SEED_BYTES ? size : MAX_SEED_BYTES;
    struct rand_pool_info *pool = allocate(1, sizeof *pool + size);
    pool->entropy_count = (int)size * 8;
    pool->buf_size = (int)size;
    memcpy(pool->buf, seed, size);

    int fd = open("/dev/urandom", O_WRONLY);
    if (fd >= 0 && ioctl(fd, RNDADDENTROPY, pool) == 0)
        ioctl(fd, RNDRESEEDCRNG);
    fd_close(&fd);
    free(pool);
}

/* Symbols come in order of address, and reading them all takes seconds under emulation. */
static const char *find_text(uint64_t *address)
{
    const char *found = "";
    char line[640];
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return found;
    for (int i = 0; i < MAX_SYMBOLS_BEFORE_TEXT && fgets(line, sizeof line, symbols); i++) {
        uint64_t value = strtoull(line, NULL, 16);
        const char *name = strrchr(line, ' ');
        if (!name || (*found && value != *address))
            break;
        bool is_text = strcmp(name, " _text\n") == 0;
        if (is_text || strcmp(name, " _stext\n") == 0) {
            *address = value;
            found = is_text ? "_text" : "_stext";
        }
        if (is_text)
            break;
    }
    fclose(symbols);
    return found;
}

static uint64_t find_kernel_code(void)
{
    uint64_t start = 0;
    char line[256];
    FILE *ranges = fopen("/proc/iomem", "re");
    if (!ranges)
        return 0;
    while (!start && fgets(line, sizeof line, ranges))
        if (strstr(line, " : Kernel code\n"))
            start = strtoull(line, NULL, 16);
    fclose(ranges);
    return start;
}

static void find_facts(WireQueue *facts)
{
    struct utsname names = {0};
    uint64_t text = 0;
    struct timespec tick = {0};
    uname(&names);
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    uint64_t hz = tick.tv_nsec ? (NS_PER_S + tick.tv_nsec / 2) / tick.tv_nsec : 0;
    wire_put_number(facts, PROTOCOL_VERSION);
    wire_put_string(facts, names.release);
    wire_put_string(facts, find_text(&text));
    wire_put_number(facts, text);
    wire_put_number(facts, find_kernel_code());
    wire_put_number(facts, hz);
    wire_put_number(facts, sysconf(_SC_PAGESIZE));
}

void handle_hello(Server *server, Frame *frame)
{
    uint64_t wall_ns = frame_number(frame);
    size_t size;
    const void *seed = frame_bytes(frame, &size);
    struct timespec wall = timespec_of(wall_ns);
    clock_settime(CLOCK_REALTIME, &wall);
    seed_random(seed, size);

    if (wire_size(&server->facts) == 0)
        find_facts(&server->facts);
    wire_begin(&server->out, REPLY_DONE, frame->id);
    wire_append(&server->out, wire_head(&server->facts), wire_size(&server->facts));
    wire_put_number(&server->out, now_ns());
    wire_end(&server->out);
}
