#include "host/arch/x86_64/x86_64.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <errno.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define CPUID_VMX (1u << 5)
#define CPUID_SVM (1u << 2)
#define RESET_PAGE 0xfffff000u
#define RESET_OFFSET 0xff0
#define PAGE_BYTES 4096

/* A /dev/kvm without either is a software one, such as PVM. It opens, and runs a few instructions,
 * but a stock kernel stops on it with an emulation error. */
static gboolean check_host(GError **error)
{
    unsigned a, b, c, d;
    if ((__get_cpuid(1, &a, &b, &c, &d) && (c & CPUID_VMX)) ||
        (__get_cpuid(0x80000001, &a, &b, &c, &d) && (c & CPUID_SVM)))
        return TRUE;
    return host_fail(error, HOST_ERROR_MISSING, "the CPU shows neither vmx nor svm");
}

static gboolean run_to_halt(int kvm, int vm)
{
    int vcpu = ioctl(vm, KVM_CREATE_VCPU, 0), size = ioctl(kvm, KVM_GET_VCPU_MMAP_SIZE, 0);
    if (vcpu < 0)
        return FALSE;
    struct kvm_run *run = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, vcpu, 0);
    gboolean halted =
        run != MAP_FAILED && ioctl(vcpu, KVM_RUN, 0) == 0 && run->exit_reason == KVM_EXIT_HLT;
    if (run != MAP_FAILED)
        munmap(run, size);
    close(vcpu);
    return halted;
}

static gboolean try_guest(int kvm_fd, GError **error)
{
    int vm = ioctl(kvm_fd, KVM_CREATE_VM, 0);
    if (vm < 0)
        return host_fail(error, HOST_ERROR_FAILED,
                         "KVM cannot create a VM: %s; is another hypervisor running?",
                         g_strerror(errno));
    guint8 *page = g_aligned_alloc0(1, PAGE_BYTES, PAGE_BYTES);
    page[RESET_OFFSET] = 0xf4; /* hlt */
    struct kvm_userspace_memory_region region = {
        .guest_phys_addr = RESET_PAGE, .memory_size = PAGE_BYTES, .userspace_addr = (guintptr)page};
    ioctl(vm, KVM_SET_TSS_ADDR, 0xfffbd000UL);
    gboolean works = ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region) == 0 && run_to_halt(kvm_fd, vm);
    close(vm);
    g_aligned_free(page);
    return works || host_fail(error, HOST_ERROR_FAILED, "KVM failed to run one instruction");
}
#else
static gboolean check_host(GError **error)
{
    return host_fail(error, HOST_ERROR_FAILED, "guests are x86-64, and this host is not");
}

static gboolean try_guest(G_GNUC_UNUSED int kvm_fd, GError **error)
{
    return check_host(error);
}
#endif

static const char *clock_fault(const char *available, const char *current)
{
    if (!strstr(available, "kvm-clock"))
        return "build the kernel with CONFIG_KVM_GUEST=y and leave kvm-clock on";
    return g_str_has_prefix(current, "tsc") ? "do not make the TSC its clocksource" : NULL;
}

const ArchKvm x86_64_kvm = {
    .modules = "kvm_intel or kvm_amd",
    .check_host = check_host,
    .try_guest = try_guest,
    .clock_fault = clock_fault,
};
