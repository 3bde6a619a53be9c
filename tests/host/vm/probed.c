#include "host/vm/libvirt/probed.h"
#include "tests/support/test.h"

#define MACHINE "<machine name=\"pc\" defaultCPU=\"qemu64-x86_64-cpu\"/>"
#define DESCRIPTION                                                                                \
    "<qemuCaps><flag name='kvm'/>"                                                                 \
    "<cpu name='EPYC' typename='EPYC-x86_64-cpu'><blocker name='sha-ni'/></cpu>"                   \
    "<cpu name='qemu64' typename='qemu64-x86_64-cpu'><blocker name='svm'/></cpu>" MACHINE

TEST(only_the_machines_default_cpu_models_stay)
{
    const char *path = test_write("probed/a.xml", DESCRIPTION "</qemuCaps>");
    probed_drop_cpu_models("probed");
    assert_contains(test_read(path),
                    "<qemuCaps><flag name=\"kvm\"/>"
                    "<cpu name=\"qemu64\" typename=\"qemu64-x86_64-cpu\"/>" MACHINE "</qemuCaps>");
}

TEST(a_description_that_is_being_written_is_left_alone)
{
    const char *path = test_write("probed/a.xml", DESCRIPTION);
    probed_drop_cpu_models("probed");
    ck_assert_str_eq(test_read(path), DESCRIPTION);
}
