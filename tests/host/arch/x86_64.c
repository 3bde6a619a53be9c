#include "host/arch/x86_64/x86_64.h"
#include "tests/support/test.h"

TEST(only_a_clock_that_stops_will_do_under_kvm)
{
    ck_assert_ptr_null(arch_x86_64.kvm->clock_fault("kvm-clock tsc acpi_pm \n", "kvm-clock\n"));
    ck_assert_ptr_null(arch_x86_64.kvm->clock_fault("kvm-clock tsc acpi_pm \n", "acpi_pm\n"));
    assert_contains(arch_x86_64.kvm->clock_fault("kvm-clock tsc \n", "tsc\n"), "TSC");
    assert_contains(arch_x86_64.kvm->clock_fault("tsc acpi_pm \n", "acpi_pm\n"),
                    "CONFIG_KVM_GUEST");
}
