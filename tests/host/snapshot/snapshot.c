#include "host/snapshot/snapshot.h"
#include "tests/support/fake/tasks.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#define NOISE_BYTES 300000

typedef struct {
    FakeTasks *fake;
    VirtAddr noise_addr;
    guint32 noise[NOISE_BYTES / 4];
    char *file;
    gsize file_size;
} Saved;

static Saved *save(void)
{
    Saved *saved = test_keep(g_new0(Saved, 1));
    saved->fake = fake_tasks_new(2);
    FakeKernel *kernel = saved->fake->kernel;
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    for (guint i = 0; i < G_N_ELEMENTS(saved->noise); i++)
        saved->noise[i] = g_rand_int(rand);
    saved->noise_addr = fake_alloc(kernel, NOISE_BYTES);
    fake_write(kernel, saved->noise_addr, saved->noise, NOISE_BYTES);

    g_autoptr(GArray) registers = g_array_new(FALSE, FALSE, sizeof(CpuRegisters));
    CpuRegisters cpu = {.pc = {0x1234}, .halted = TRUE, .count = 1, .all = {{"rax", 42}}};
    g_array_append_val(registers, cpu);
    SnapshotNotes notes = {.root = test_format("a/b"),
                           .reasons = (char *[]){test_format("not UTF-8: \xff"), NULL},
                           .clock_ns = 77};
    g_autoptr(GError) error = NULL;
    ck_assert(snapshot_write("saved", fake_target(kernel), registers, &notes, &error));
    ck_assert(g_file_get_contents("saved", &saved->file, &saved->file_size, NULL));
    return saved;
}

/* Why the file does not give all of its memory, or NULL. */
static char *complaint(const Saved *saved, const char *bytes, gsize size)
{
    ck_assert(g_file_set_contents_full("copy", bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_open("copy", &error);
    g_autofree char *noise = g_malloc(NOISE_BYTES);
    if (snapshot &&
        address_space_read(snapshot->target->space, saved->noise_addr, noise, NOISE_BYTES, &error))
        ck_assert_mem_eq(noise, saved->noise, NOISE_BYTES);
    return error ? test_format("%s", error->message) : NULL;
}

TEST(gives_back_what_was_saved)
{
    Saved *saved = save();
    ck_assert_ptr_null(complaint(saved, saved->file, saved->file_size));
    ck_assert_uint_lt(saved->file_size, 2 * NOISE_BYTES);
    GStatBuf status;
    ck_assert_int_eq(g_stat("saved", &status), 0);
    ck_assert_int_eq(status.st_mode & 0777, 0600);

    g_autoptr(Snapshot) snapshot = snapshot_open("saved", NULL);
    const CpuRegisters *cpu = &g_array_index(snapshot->registers, CpuRegisters, 0);
    ck_assert(cpu->halted && cpu->pc.value == 0x1234 && cpu->all[0].value == 42);
    ck_assert_str_eq(cpu->all[0].name, "rax");
    ck_assert_str_eq(snapshot->notes.root, "a/b");
    ck_assert_str_eq(snapshot->notes.reasons[0], "not UTF-8: \xff");
    ck_assert_ptr_null(snapshot->notes.scenario);
    ck_assert_uint_eq(snapshot->notes.clock_ns, 77);
    ck_assert_uint_eq(snapshot->target->cpu_count, 2);

    ck_assert(
        snapshot_write("again", snapshot->target, snapshot->registers, &snapshot->notes, NULL));
    ck_assert_mem_eq(test_read("again"), saved->file, saved->file_size);
}

TEST(says_what_is_wrong_with_a_file)
{
    Saved *saved = save();
    assert_contains(complaint(saved, "", 0), "copy is not a coldread snapshot");
    assert_contains(complaint(saved, "cgroups: {web: {}}\n", 19), "is not a coldread snapshot");
    assert_contains(complaint(saved, saved->file, 20), "copy is truncated");
    assert_contains(complaint(saved, saved->file, saved->file_size - 1), "copy is truncated");
    saved->file[saved->file_size / 2] ^= 1;
    assert_contains(complaint(saved, saved->file, saved->file_size), "is damaged: its memory");
    saved->file[saved->file_size - 9] ^= 1;
    assert_contains(complaint(saved, saved->file, saved->file_size), "is damaged: its manifest");
    saved->file[8] = 9;
    assert_contains(complaint(saved, saved->file, saved->file_size), "of format 9");

    g_autoptr(GError) error = NULL, senseless = NULL;
    ck_assert_ptr_null(snapshot_open("nowhere", &error));
    assert_contains(error->message, "cannot open nowhere");

    Target *target = fake_target(saved->fake->kernel);
    target->facts.hz = 0;
    ck_assert(snapshot_write("senseless", target, NULL, NULL, NULL));
    ck_assert_ptr_null(snapshot_open("senseless", &senseless));
    assert_contains(senseless->message, "cannot read the kernel in senseless: ");
}

TEST(damage_never_gives_wrong_memory)
{
    Saved *saved = save();
    g_autoptr(GRand) rand = g_rand_new_with_seed(3);
    guint noticed = 0;
    for (guint round = 0; round < 150; round++) {
        /* The header and the tail hold the structure. */
        gsize at = round < 32  ? round
                   : round % 2 ? saved->file_size - g_rand_int_range(rand, 1, 2000)
                               : (gsize)g_rand_int_range(rand, 0, (gint32)saved->file_size);
        char flip = (char)(1 << g_rand_int_range(rand, 0, 8));
        saved->file[at] ^= flip;
        noticed += complaint(saved, saved->file, saved->file_size) != NULL;
        saved->file[at] ^= flip;
    }
    ck_assert_uint_gt(noticed, 140);
}

TEST(a_failed_write_keeps_the_old_file)
{
    Saved *saved = save();
    Target *target = fake_target(saved->fake->kernel);
    g_autoptr(GError) full = NULL, folder = NULL, unnamed = NULL;
    ck_assert_int_eq(g_mkdir("out", 0700), 0);
    const char *old = "coldsnap, and then as many bytes as the header of a snapshot has";
    test_write("out/file", old);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){NOISE_BYTES / 2, RLIM_INFINITY}), 0);
    ck_assert(!snapshot_write("out/file", target, NULL, NULL, &full));
    assert_contains(full->message, "cannot write out/file: ");
    ck_assert_str_eq(test_read("out/file"), old);
    g_autoptr(GDir) out = g_dir_open("out", 0, NULL);
    ck_assert(g_dir_read_name(out) && !g_dir_read_name(out));

    ck_assert(!snapshot_write("out", target, NULL, NULL, &folder));
    assert_contains(folder->message, "not a regular file");
    ck_assert(!snapshot_write("", target, NULL, NULL, &unnamed));
    assert_contains(unnamed->message, "needs a file's name");
}

TEST(only_a_snapshot_is_replaced)
{
    Target *target = fake_target(save()->fake->kernel);
    g_autoptr(GError) error = NULL;
    test_write("notes", "mine");
    ck_assert(!snapshot_write("notes", target, NULL, NULL, &error));
    assert_contains(error->message, "is not a snapshot");
    ck_assert_str_eq(test_read("notes"), "mine");
    ck_assert_int_eq(symlink("saved", "link"), 0);
    ck_assert(!snapshot_write("link", target, NULL, NULL, NULL));
    ck_assert(snapshot_write("saved", target, NULL, NULL, NULL));
}
