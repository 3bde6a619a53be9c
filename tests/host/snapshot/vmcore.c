#include "host/snapshot/vmcore.h"
#include "host/base/files.h"
#include "tests/support/fake/kernel.h"
#include "tests/support/process.h"

static const char own_info[] = "OSRELEASE=6.18.0\nPAGESIZE=4096\n";

static FakeKernel *kernel_with_info(void)
{
    FakeKernel *fake = fake_kernel_new(2);
    VirtAddr text = fake_string(fake, own_info);
    const guint64 size = strlen(own_info);
    fake_write(fake, fake_symbol(fake, "vmcoreinfo_data", sizeof text), &text, sizeof text);
    fake_write(fake, fake_symbol(fake, "vmcoreinfo_size", sizeof size), &size, sizeof size);
    const guint64 direct_map = 0xffffa00000000000;
    fake_write(fake, fake_symbol(fake, "page_offset_base", sizeof direct_map), &direct_map,
               sizeof direct_map);
    return fake;
}

/* Why it was not written, or NULL. */
static char *write_core(FakeKernel *fake, const char *path)
{
    const CpuRegisters registers[] = {{.count = 1, .all = {{"rip", 0x1111}}},
                                      {.count = 2, .all = {{"rip", 0x2222}, {"r12", 42}}}};
    g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(VmcoreCpu));
    for (guint i = 0; i < G_N_ELEMENTS(registers); i++)
        g_array_append_vals(cpus, &(VmcoreCpu){.registers = &registers[i], .thread = i + 1}, 1);
    g_autoptr(GError) error = NULL;
    VmcoreFacts facts;
    return vmcore_write(path, fake_target(fake), cpus, &facts, &error)
               ? NULL
               : test_format("%s", error->message);
}

TEST(gdb_finds_the_registers_and_scattered_pages)
{
    if (!test_keep(g_find_program_in_path("gdb")))
        test_skip("gdb is not on PATH");
    FakeKernel *fake = kernel_with_info();
    VirtAddr across = virt_add(fake_alloc_pages(fake, 2), 4090);
    fake_write(fake, across, "across two pages", sizeof "across two pages");
    ck_assert_pstr_eq(write_core(fake, "core"), NULL);
    Outcome *outcome = run_program("gdb", "-nx", "-batch", "-c", "core", "-ex",
                                   test_format("x/s " ADDR_FORMAT, across.value), "-ex", "thread 2",
                                   "-ex", "printf \"%x %d\\n\", $rip, $r12");
    assert_contains(outcome->out, "\"across two pages\"");
    assert_contains(outcome->out, "2222 42\n");
    assert_contains(run_program("readelf", "-n", "core")->out, "VMCOREINFO           0x0000001f");
}

TEST(replaces_only_its_own_core)
{
    FakeKernel *fake = kernel_with_info();
    ck_assert_pstr_eq(write_core(fake, "core"), NULL);
    ck_assert_pstr_eq(write_core(fake, "core"), NULL);
    GStatBuf status;
    ck_assert_int_eq(g_stat("core", &status), 0);
    ck_assert_uint_eq(status.st_mode & 0777, 0600);

    assert_status(run_shell("head -c 8192 core >kdump"), 0);
    assert_contains(write_core(fake, "kdump"), "is not a core that coldread wrote");
    assert_contains(write_core(fake, "nowhere/core"), "cannot write nowhere/core");
}

TEST(says_why_there_is_no_vmcoreinfo)
{
    assert_contains(write_core(fake_kernel_new(1), "core"), "init_uts_ns");
    ck_assert(!g_file_test("core", G_FILE_TEST_EXISTS));
}
