#include "host/vm/vm.h"

#include "host/base/files.h"
#include "host/memory/peek.h"
#include "host/vm/domain_xml.h"
#include "host/vm/exact.h"
#include "host/vm/libvirt/driver.h"
#include "host/vm/libvirt/probed.h"
#include "host/vm/libvirt/ram.h"
#include "host/vm/libvirt/saved.h"
#include "host/vm/private.h"
#include "host/vm/qemu/module/freeze.h"

#include <fcntl.h>
#include <libvirt/libvirt-qemu.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define ENDING_PATIENCE_US (2 * G_USEC_PER_SEC)

static void note_shutdown(G_GNUC_UNUSED virConnectPtr connection, G_GNUC_UNUSED virDomainPtr domain,
                          G_GNUC_UNUSED const char *event, G_GNUC_UNUSED long long seconds,
                          G_GNUC_UNUSED unsigned micros, const char *details, void *data)
{
    Vm *vm = data;
    if (details && strstr(details, "guest-reset"))
        g_atomic_pointer_set(&vm->guest_ending,
                             "the guest reset itself (a reboot or a triple fault)");
    else if (details && strstr(details, "guest-"))
        g_atomic_pointer_set(&vm->guest_ending, "the guest powered off");
}

/* QEMU makes these itself, so it needs a folder that it can write. */
static gboolean place_sockets(Vm *vm, GError **error)
{
    g_autofree char *folder = g_build_filename(vm->workspace->root, "gdb", NULL);
    vm->gdb_socket = g_build_filename(folder, "socket", NULL);
    vm->module_socket = g_build_filename(folder, "step", NULL);
    return (mkdir(folder, 0700) == 0 && chown(folder, vm->workspace->qemu.uid, -1) == 0) ||
           files_fail(error, "create", folder);
}

Vm *vm_new(const VmConfig *config, GError **error)
{
    g_autoptr(Vm) vm = g_new(Vm, 1);
    *vm = (Vm){.config = config,
               .workspace = workspace_new(config->arch, config->shim_path, error),
               .console_fd = -1,
               .scratch_fd = -1,
               .freezer = -1};
    if (!vm->workspace || !place_sockets(vm, error))
        return NULL;
    vm->agent_socket = g_build_filename(vm->workspace->root, "agent", NULL);
    vm->connection = driver_open(vm->workspace, error);
    if (!vm->connection)
        return NULL;
    vm->shutdown_callback = virConnectDomainQemuMonitorEventRegister(
        vm->connection, NULL, "SHUTDOWN", note_shutdown, vm, NULL, 0);
    return g_steal_pointer(&vm);
}

char *vm_driver_version(Vm *vm, GError **error)
{
    unsigned long version = 0;
    g_autofree char *found = virConnectGetDomainCapabilities(
        vm->connection, vm->workspace->emulator, NULL, NULL, "qemu", 0);
    if (!found || virConnectGetLibVersion(vm->connection, &version) != 0) {
        driver_fail(error, "libvirt cannot use QEMU");
        return NULL;
    }
    return g_strdup_printf("the embedded QEMU driver of libvirt %lu.%lu", version / 1000000,
                           version / 1000 % 1000);
}

gboolean vm_has_folders(const Vm *vm)
{
    return workspace_is_intact(vm->workspace);
}

static void *release_ram(void *files)
{
    g_array_unref(files);
    return NULL;
}

/* Left to end QEMU itself, libvirt asks politely and then polls for a fifth of a second. The RAM is
 * held until QEMU has gone, so that it can be freed while libvirt tidies up. */
static void destroy_domain(Vm *vm)
{
    GArray *ram = ram_open_files(supervisor_pid(vm->supervisor), O_RDONLY, NULL);
    driver_hide_ending(vm->workspace);
    g_clear_pointer(&vm->supervisor, supervisor_free);
    GThread *releasing = ram ? g_thread_new("release-ram", release_ram, ram) : NULL;
    virDomainDestroy(vm->domain);
    g_clear_pointer(&vm->domain, virDomainFree);
    g_clear_pointer(&releasing, g_thread_join);
}

void vm_stop(Vm *vm)
{
    checkpoints_clear(&vm->checkpoints);
    g_clear_pointer(&vm->stub, stub_free);
    if (vm->domain)
        destroy_domain(vm);
    g_clear_pointer(&vm->supervisor, supervisor_free);
    g_clear_pointer(&vm->pacer, pacer_free);
    if (vm->console_fd >= 0)
        close(vm->console_fd);
    if (vm->scratch_fd >= 0)
        close(vm->scratch_fd);
    if (vm->freezer >= 0)
        close(vm->freezer);
    vm->console_fd = vm->scratch_fd = vm->freezer = -1;
    vm->share_plugged = FALSE;
    g_atomic_pointer_set(&vm->guest_ending, NULL);
}

void vm_free(Vm *vm)
{
    vm_stop(vm);
    if (vm->connection) {
        virConnectDomainQemuMonitorEventDeregister(vm->connection, vm->shutdown_callback);
        virConnectClose(vm->connection);
        probed_drop_cpu_models(vm->workspace->probed);
    }
    g_clear_pointer(&vm->workspace, workspace_free);
    g_free(vm->agent_socket);
    g_free(vm->gdb_socket);
    g_free(vm->module_socket);
    g_free(vm);
}

/* QEMU has them open, or has read them, by the time that the domain exists. It opens the scratch
 * disk again when it is saved. */
static void discard_files(DomainPaths *paths)
{
    char *files[] = {paths->kernel, paths->initramfs, paths->console, paths->agent_output};
    g_free(paths->scratch);
    for (guint i = 0; i < G_N_ELEMENTS(files); i++) {
        if (files[i])
            unlink(files[i]);
        g_free(files[i]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DomainPaths, discard_files)

/* Copies, because under root libvirt hands these files over to QEMU's account. */
static gboolean add_files(Vm *vm, gboolean restoring, DomainPaths *paths, GError **error)
{
    const struct {
        char **path;
        const char *name;
        GBytes *content;
        guint64 size_bytes;
    } files[] = {
        {.path = &paths->scratch, .name = "scratch", .size_bytes = SCRATCH_BYTES},
        {.path = &paths->console, .name = "console"},
        {.path = &paths->kernel, .name = "kernel", .content = vm->config->kernel},
        {.path = &paths->initramfs, .name = "initramfs", .content = vm->config->initramfs},
    };
    for (guint i = 0; i < G_N_ELEMENTS(files); i++) {
        if (i >= 2 && (restoring || !files[i].content))
            continue;
        *files[i].path = workspace_add_file(vm->workspace, files[i].name, files[i].content,
                                            files[i].size_bytes, error);
        if (!*files[i].path)
            return FALSE;
    }
    vm->has_kernel = !restoring;
    vm->console_fd = open(paths->console, O_RDWR | O_CLOEXEC);
    vm->scratch_fd = open(paths->scratch, O_RDWR | O_CLOEXEC);
    return (vm->console_fd >= 0 && vm->scratch_fd >= 0) ||
           files_fail(error, "open the files in", vm->workspace->files);
}

/* The module listens by the time that QEMU answers libvirt. */
static gboolean start_pacer(Vm *vm, const char *output_path, GError **error)
{
    int module = vm_connect_to(vm->module_socket, error);
    unlink(vm->module_socket);
    if (module < 0)
        return FALSE;
    int output = open(output_path, O_RDWR | O_CLOEXEC);
    vm->pacer = pacer_new(module, output);
    return output >= 0 || files_fail(error, "open", output_path);
}

static gboolean create_domain(Vm *vm, gboolean restoring, GError **error)
{
    g_auto(DomainPaths) paths = {.emulator = vm->workspace->emulator,
                                 .agent_socket = vm->agent_socket,
                                 .gdb_socket = vm->gdb_socket,
                                 .module_socket = vm->module_socket,
                                 .runner = getpid()};
    if (!add_files(vm, restoring, &paths, error))
        return FALSE;
    if (vm->config->exact &&
        !(paths.agent_output = workspace_add_file(vm->workspace, "agent", NULL, 0, error)))
        return FALSE;
    g_autofree char *xml = domain_xml(vm->config, &paths);
    supervisor_begin_call(vm->supervisor);
    vm->domain = driver_create_domain(vm->connection, xml, restoring ? VIR_DOMAIN_START_PAUSED : 0);
    supervisor_end_call(vm->supervisor);
    vm->paused = restoring;
    /* libvirt only logs a failed probe. */
    if (!vm->domain && !driver_has_cause())
        return host_fail(error, HOST_ERROR_FAILED,
                         "cannot start QEMU: libvirt could not probe it; see that QEMU runs by "
                         "itself, or set LIBVIRT_LOG_OUTPUTS=2:stderr for the cause");
    if (!vm->domain)
        return driver_fail(error, "cannot start QEMU");
    if (vm->config->exact)
        return start_pacer(vm, paths.agent_output, error);
    vm->freezer = vm_connect_to(vm->module_socket, NULL);
    unlink(vm->module_socket);
    return TRUE;
}

gboolean vm_start(Vm *vm, GBytes *saved, GError **error)
{
    vm_stop(vm);
    g_autofree char *pid_path =
        g_build_filename(vm->workspace->root, "run", "qemu", DOMAIN_NAME ".pid", NULL);
    vm->supervisor = supervisor_new(pid_path);
    SavedLoad *load = saved ? saved_load_start(saved, vm->supervisor) : NULL;
    gboolean created = create_domain(vm, saved != NULL, error);
    if (!saved)
        return created;
    supervisor_begin_call(vm->supervisor);
    gboolean loaded = saved_load_finish(load, created ? vm->domain : NULL, error);
    supervisor_end_call(vm->supervisor);
    return loaded && (vm->pacer ? vm_advance(vm, 0, error) : vm_resume(vm, error));
}

static gboolean set_paused(Vm *vm, gboolean paused, GError **error)
{
    supervisor_begin_call(vm->supervisor);
    int status = paused ? virDomainSuspend(vm->domain) : virDomainResume(vm->domain);
    supervisor_end_call(vm->supervisor);
    if (status != 0)
        return driver_fail(error, paused ? "cannot freeze the VM" : "cannot resume the VM");
    vm->paused = paused;
    return TRUE;
}

gboolean vm_pause(Vm *vm, GError **error)
{
    return vm->paused || set_paused(vm, TRUE, error);
}

/* FALSE if the order is left to QEMU itself, which also explains any failure. */
static gboolean tell_freezer(Vm *vm, FreezeOrder order)
{
    if (vm->freezer < 0 || vm->paused)
        return FALSE;
    guint8 byte = order;
    supervisor_begin_call(vm->supervisor);
    gboolean answered = send(vm->freezer, &byte, 1, MSG_NOSIGNAL) == 1 &&
                        TEMP_FAILURE_RETRY(recv(vm->freezer, &byte, 1, 0)) == 1;
    supervisor_end_call(vm->supervisor);
    return answered && byte == FREEZE_DONE;
}

gboolean vm_save(Vm *vm, FILE *file, GError **error)
{
    if (!vm_pause(vm, error))
        return FALSE;
    supervisor_begin_call(vm->supervisor);
    gboolean saved = saved_write(vm->domain, supervisor_pid(vm->supervisor), file, error);
    supervisor_end_call(vm->supervisor);
    return saved;
}

gboolean vm_freeze(Vm *vm, GError **error)
{
    return vm->pacer || tell_freezer(vm, FREEZE_HOLD) || set_paused(vm, TRUE, error);
}

gboolean vm_resume(Vm *vm, GError **error)
{
    return vm->pacer || tell_freezer(vm, FREEZE_RELEASE) || vm_unpause(vm, error);
}

gboolean vm_unpause(Vm *vm, GError **error)
{
    if (!vm->stub)
        return set_paused(vm, FALSE, error);
    if (!vm_is_trapped(vm)) {
        /* Once QEMU has answered, the guest runs, and libvirt has heard that it does. */
        supervisor_begin_call(vm->supervisor);
        g_autofree char *status =
            stub_continue(vm->stub, error)
                ? driver_qmp(vm->domain, "{\"execute\":\"query-status\"}", -1, error)
                : NULL;
        supervisor_end_call(vm->supervisor);
        if (!status)
            return FALSE;
    }
    vm->paused = FALSE;
    return TRUE;
}

/* What QEMU printed last, which is where it explains itself. */
static char *qemu_last_words(const Vm *vm)
{
    g_autofree char *log = files_read_text(vm->workspace->root, "log/qemu/" DOMAIN_NAME ".log");
    const char *start = log ? g_strrstr(log, "timestamp=on") : NULL;
    g_auto(GStrv) lines = g_strsplit(start ? start : "", "\n", -1);
    for (guint i = 1; lines[0] && lines[i]; i++) {
        if (strstr(lines[i], "error") ||
            (strstr(lines[i], "qemu-system") && !strstr(lines[i], "warning")))
            return g_strdup_printf(": %.200s", lines[i]);
    }
    return g_strdup("");
}

VmState vm_state(Vm *vm, char **why)
{
    int state = VIR_DOMAIN_NOSTATE;
    virDomainGetState(vm->domain, &state, NULL, 0);
    gboolean may_pause = vm->paused || vm->config->gdb || vm_is_trapped(vm);
    gboolean alive = state == VIR_DOMAIN_RUNNING || (state == VIR_DOMAIN_PAUSED && may_pause);
    /* Without its daemon, whatever touches the share would wait for ever. The daemon also ends
     * when QEMU does, and may be seen to end first. */
    const VmShare *share = vm->config->share;
    siginfo_t child = {0};
    gboolean lost_daemon = share && share->daemon &&
                           waitid(P_PID, share->daemon, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                           child.si_pid;
    g_autofree char *ending =
        supervisor_ending(vm->supervisor, alive && !lost_daemon ? 0 : ENDING_PATIENCE_US);
    if (!ending && lost_daemon)
        ending = g_strdup("virtiofsd, which served the shared folder, has died");
    const char *guest_ending = g_atomic_pointer_get(&vm->guest_ending);
    if (alive && !ending && !guest_ending)
        return VM_RUNNING;
    if (why) {
        g_autofree char *words = qemu_last_words(vm);
        *why = guest_ending ? g_strdup(guest_ending)
                            : g_strconcat(ending ? ending : "QEMU stopped the guest", words, NULL);
    }
    return guest_ending ? VM_OFF : VM_FAILED;
}

gboolean vm_was_killed(Vm *vm)
{
    if (!vm->supervisor)
        return FALSE;
    g_free(supervisor_ending(vm->supervisor, ENDING_PATIENCE_US / 4));
    return supervisor_saw_kill(vm->supervisor);
}

int vm_connect_to(const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;
    files_fail(error, "connect to", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

int vm_connect_agent(Vm *vm, GError **error)
{
    return vm->pacer ? pacer_connect_agent(vm->pacer, error)
                     : vm_connect_to(vm->agent_socket, error);
}

gboolean vm_watch(Vm *vm, VirtAddr addr, guint size_bytes, GError **error)
{
    if (!vm_pause(vm, error))
        return FALSE;
    if (!vm->stub) {
        int fd = vm_connect_to(vm->gdb_socket, error);
        if (fd < 0)
            return FALSE;
        vm->stub = stub_new(fd);
    }
    supervisor_begin_call(vm->supervisor);
    gboolean set = stub_watch(vm->stub, addr, size_bytes, error);
    supervisor_end_call(vm->supervisor);
    if (!stub_is_watching(vm->stub))
        g_clear_pointer(&vm->stub, stub_free);
    return set;
}

gboolean vm_unwatch(Vm *vm, VirtAddr addr, GError **error)
{
    if (!vm->stub)
        return TRUE;
    if (!vm_pause(vm, error))
        return FALSE;
    supervisor_begin_call(vm->supervisor);
    gboolean removed = stub_unwatch(vm->stub, addr, error);
    supervisor_end_call(vm->supervisor);
    if (!stub_is_watching(vm->stub))
        g_clear_pointer(&vm->stub, stub_free);
    return removed;
}

gboolean vm_is_watching(const Vm *vm)
{
    return vm->stub != NULL;
}

gboolean vm_is_trapped(Vm *vm)
{
    return vm->stub && stub_poll(vm->stub) == STUB_TRAPPED;
}

StubHit vm_trap_hit(Vm *vm)
{
    return vm_is_trapped(vm) ? stub_hit(vm->stub) : (StubHit){0};
}

void vm_release_trap(Vm *vm)
{
    if (!vm_is_trapped(vm))
        return;
    /* It may have come just as the module began a freeze. */
    vm->paused = TRUE;
    stub_forget_trap(vm->stub);
}

int vm_trap_fd(const Vm *vm)
{
    return vm->stub ? stub_fd(vm->stub) : -1;
}

int vm_console_fd(const Vm *vm)
{
    return vm->console_fd;
}

const char *vm_gdb_socket(const Vm *vm)
{
    return vm->gdb_socket;
}

gint64 vm_vcpu_wait_us(const Vm *vm)
{
    return supervisor_vcpu_wait_us(vm->supervisor);
}

static RamFiles *open_ram(Vm *vm, int flags, GError **error)
{
    supervisor_begin_call(vm->supervisor);
    RamFiles *ram =
        ram_locate(vm->config->arch, vm->domain, supervisor_pid(vm->supervisor), flags, error);
    supervisor_end_call(vm->supervisor);
    return ram;
}

RamFiles *vm_open_ram(Vm *vm, GError **error)
{
    return open_ram(vm, O_RDWR, error);
}

Memory *vm_map_memory(Vm *vm, GError **error)
{
    g_autoptr(RamFiles) ram = open_ram(vm, O_RDONLY, error);
    return ram ? ram_files_map(ram, error) : NULL;
}

static gboolean peek(void *data, PhysAddr addr, void *out, size_t size, GError **error)
{
    Vm *vm = data;
    supervisor_begin_call(vm->supervisor);
    int status = virDomainMemoryPeek(vm->domain, addr.value, size, out, VIR_MEMORY_PHYSICAL);
    supervisor_end_call(vm->supervisor);
    return status == 0 || driver_fail(error, "cannot peek at the guest's memory");
}

Memory *vm_peek_memory(Vm *vm, GError **error)
{
    supervisor_begin_call(vm->supervisor);
    g_autoptr(GArray) ranges = ram_ranges(vm->config->arch, vm->domain, error);
    supervisor_end_call(vm->supervisor);
    return ranges ? peek_memory_new((MemoryRange *)ranges->data, ranges->len, peek, vm) : NULL;
}

gboolean vm_cpu_has_feature(Vm *vm, const char *name, gboolean *present, GError **error)
{
    supervisor_begin_call(vm->supervisor);
    gboolean answered = driver_cpu_has_feature(vm->domain, name, present, error);
    supervisor_end_call(vm->supervisor);
    return answered;
}

GArray *vm_read_registers(Vm *vm, GError **error)
{
    supervisor_begin_call(vm->supervisor);
    g_autofree char *text = driver_ask(vm->domain, "info registers -a", error);
    supervisor_end_call(vm->supervisor);
    if (!text)
        return NULL;
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(CpuRegisters));
    g_auto(GStrv) sections = g_strsplit(text, "CPU#", -1);
    for (guint i = 1; sections[0] && sections[i]; i++) {
        CpuRegisters cpu = vm->config->arch->qemu->parse_registers(sections[i]);
        g_array_append_val(cpus, cpu);
    }
    return cpus;
}
