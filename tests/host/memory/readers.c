#include "host/memory/map.h"
#include "host/memory/peek.h"
#include "tests/support/test.h"

#include <sys/mman.h>
#include <unistd.h>

#define MIB (1024 * 1024)
#define HIGH 0x100000000ULL

static const MemoryRange ranges[] = {{{0}, 16 * MIB}, {{HIGH}, MIB + 4096}};

typedef struct {
    guint calls;
    guint8 salt;
    gboolean broken;
} Guest;

static guint8 byte_at(guint64 addr, guint8 salt)
{
    return (guint8)(addr * 31 + (addr >> 12) + (addr >> 32) + salt);
}

static gboolean fetch(void *data, PhysAddr addr, void *out, size_t size, GError **error)
{
    Guest *guest = data;
    guest->calls++;
    ck_assert(size <= PEEK_MAX_BYTES);
    ck_assert(addr.value + size <= 16 * MIB ||
              (addr.value >= HIGH && addr.value + size <= HIGH + MIB + 4096));
    for (size_t i = 0; i < size; i++)
        ((guint8 *)out)[i] = byte_at(addr.value + i, guest->salt);
    return !guest->broken || host_fail(error, HOST_ERROR_FAILED, "short read");
}

static void check_read(Memory *memory, guint64 addr, size_t size, guint8 salt)
{
    g_autofree guint8 *copy = g_malloc(size);
    ck_assert(memory_read(memory, phys(addr), copy, size, NULL));
    size_t same = 0;
    while (same < size && copy[same] == byte_at(addr + same, salt))
        same++;
    ck_assert_uint_eq(same, size);
}

TEST(peek_reads_any_span_and_never_past_ram)
{
    Guest guest = {0};
    g_autoptr(Memory) memory = peek_memory_new(ranges, 2, fetch, &guest);
    check_read(memory, PEEK_BLOCK_BYTES - 3, 7, 0);
    check_read(memory, 5, 9 * MIB, 0);
    check_read(memory, HIGH + MIB - 1, 4097, 0);
    guint8 copy[2];
    ck_assert(!memory_read(memory, phys(HIGH + MIB + 4095), copy, 2, NULL));
    ck_assert(!memory_read(memory, phys(16 * MIB), copy, 1, NULL));
}

TEST(peek_caches_within_a_freeze_and_batches_the_next)
{
    Guest guest = {0};
    g_autoptr(Memory) memory = peek_memory_new(ranges, 2, fetch, &guest);
    const guint expected_calls[] = {12, 1};
    for (guint freeze = 0; freeze < 2; freeze++) {
        guest = (Guest){.salt = freeze};
        memory_invalidate(memory);
        for (guint i = 0; i < 120; i++)
            check_read(memory, (i * 5 % 12) * 4 * PEEK_BLOCK_BYTES + i, 8, freeze);
        ck_assert_uint_eq(guest.calls, expected_calls[freeze]);
    }
}

TEST(a_failed_peek_is_not_cached)
{
    Guest guest = {.salt = 9, .broken = TRUE};
    g_autoptr(Memory) memory = peek_memory_new(ranges, 2, fetch, &guest);
    guint8 byte;
    ck_assert(!memory_read(memory, phys(100), &byte, 1, NULL));
    guest = (Guest){0};
    check_read(memory, 100, 1, 0);
}

TEST(map_follows_file_offsets_and_refuses_a_short_file)
{
    int fd = memfd_create("ram", MFD_CLOEXEC);
    const MapSource sources[] = {{fd, 0}, {fd, 16 * MIB}};
    ck_assert(ftruncate(fd, 17 * MIB) == 0);
    ck_assert_ptr_null(map_memory_new(ranges, sources, 2, NULL));

    ck_assert(ftruncate(fd, 17 * MIB + 4096) == 0 && pwrite(fd, "high", 5, 16 * MIB + 4094) == 5);
    g_autoptr(Memory) memory = map_memory_new(ranges, sources, 2, NULL);
    close(fd);
    char text[5];
    ck_assert(memory_is_blank(memory, phys(0), 8 * MIB));
    ck_assert(!memory_is_blank(memory, phys(HIGH), MIB));
    ck_assert(memory_read(memory, phys(HIGH + 4094), text, 5, NULL));
    ck_assert_str_eq(text, "high");
}
