#include "host/memory/ram_files.h"
#include "tests/support/test.h"

#include <sys/mman.h>
#include <unistd.h>

#define PAGE ((size_t)4096)
#define RANGE (4 * PAGE)

/* Two ranges that meet, and lie the other way round in a file that is full of ones. */
static RamFiles *make_ram(void)
{
    int fd = memfd_create("ram", MFD_CLOEXEC);
    g_autofree char *ones = g_strnfill(2 * RANGE, 1);
    ck_assert_int_eq(write(fd, ones, 2 * RANGE), 2 * RANGE);
    const MemoryRange ranges[] = {{{0}, RANGE}, {{RANGE}, RANGE}};
    const MapSource sources[] = {{fd, RANGE}, {fd, 0}};
    RamFiles ram = {.files = g_array_new(FALSE, FALSE, sizeof(int)),
                    .ranges = g_array_new(FALSE, FALSE, sizeof(MemoryRange)),
                    .sources = g_memdup2(sources, sizeof sources)};
    g_array_append_vals(ram.ranges, ranges, G_N_ELEMENTS(ranges));
    return g_memdup2(&ram, sizeof ram);
}

TEST(a_write_changes_just_its_bytes)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(RamFiles) ram = make_ram();
    g_autoptr(Memory) memory = ram_files_map(ram, NULL);
    g_autofree char *expected = g_strnfill(2 * RANGE, 1), *found = g_malloc(2 * RANGE);
    for (guint round = 0; round < 300; round++) {
        gint32 start = g_rand_int_range(random, 0, 2 * RANGE);
        gint32 end = g_rand_int_range(random, start, 2 * RANGE) + 1;
        memset(expected + start, 0, end - start);
        for (guint i = 0; i < round % 6; i++)
            expected[g_rand_int_range(random, start, end)] = (char)round;
        ck_assert(ram_files_write(ram, phys(start), expected + start, end - start, NULL));
        ck_assert(memory_read(memory, phys(0), found, RANGE, NULL) &&
                  memory_read(memory, phys(RANGE), found + RANGE, RANGE, NULL));
        ck_assert(memcmp(found, expected, 2 * RANGE) == 0);
    }
}

TEST(pages_of_zeros_take_no_memory)
{
    g_autoptr(RamFiles) ram = make_ram();
    g_autoptr(Memory) memory = ram_files_map(ram, NULL);
    g_autofree char *bytes = g_malloc0(3 * PAGE);
    bytes[PAGE] = 2;
    ck_assert(ram_files_write(ram, phys(0), bytes, 3 * PAGE, NULL));
    for (guint page = 0; page < 4; page++)
        ck_assert_int_eq(memory_is_blank(memory, phys(page * PAGE), PAGE), page % 2 == 0);
}

TEST(a_write_past_the_end_fails)
{
    g_autoptr(RamFiles) ram = make_ram();
    g_autoptr(GError) error = NULL;
    ck_assert(!ram_files_write(ram, phys(2 * RANGE - 1), "ab", 2, &error));
    assert_contains(error->message, "no RAM at 0x8000");
}
