#include "host/vm/domain_xml.h"
#include "host/vm/qemu/module/freeze.h"
#include "host/vm/qemu/module/protocol.h"

#define NODE_ALIGN_KIB 2048

/* The guest can read its own. */
#define EXACT_UUID "c01d4ead-0000-4000-8000-000000000000"

/* Escapes every argument. */
G_GNUC_PRINTF(2, 3) static void add(GString *xml, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(xml, text);
}

static void add_os(GString *xml, const VmConfig *config, const DomainPaths *paths)
{
    g_string_append_printf(xml, "<os><type %s>hvm</type>", config->arch->qemu->domain_type);
    if (paths->kernel)
        add(xml, "<kernel>%s</kernel><cmdline>%s</cmdline><initrd>%s</initrd>", paths->kernel,
            config->cmdline, paths->initramfs);
    g_string_append_printf(xml, "</os>%s<on_reboot>destroy</on_reboot>",
                           config->arch->qemu->domain_features);
}

/* libvirt starts QEMU with the slots up to the first empty one, and plugs in the rest before the
 * guest runs. */
static void add_vcpus(GString *xml, const VmShape *shape)
{
    guint cpus = vm_shape_cpus(shape), slots = vm_shape_slots(shape);
    add(xml, "<vcpu current='%u'>%u</vcpu>", cpus, slots);
    if (cpus == slots)
        return;
    add(xml, "<vcpus>");
    for (guint slot = 0, cpu = 0; slot < slots; slot++) {
        gboolean present = cpu < cpus && vm_shape_place(shape, cpu).slot == slot;
        add(xml, "<vcpu id='%u' enabled='%s' hotpluggable='%s'/>", slot, present ? "yes" : "no",
            present && cpu == slot ? "no" : "yes");
        cpu += present;
    }
    add(xml, "</vcpus>");
}

/* The empty sockets belong to the last node that has CPUs. */
static void add_nodes(GString *xml, const VmShape *shape, guint64 node_kib)
{
    guint per_node = shape->llcs * shape->cores * shape->threads;
    add(xml, "<numa>");
    for (guint node = 0; node < shape->nodes + shape->cpuless_nodes; node++) {
        guint end = node + 1 == shape->nodes ? vm_shape_slots(shape) : (node + 1) * per_node;
        add(xml, "<cell id='%u' ", node);
        if (node < shape->nodes)
            add(xml, "cpus='%u-%u' ", node * per_node, end - 1);
        add(xml, "memory='%" G_GUINT64_FORMAT "' unit='KiB'/>",
            vm_shape_node_has_memory(shape, node) ? node_kib : 0);
    }
    add(xml, "</numa>");
}

/* Each LLC is a socket: that is the unit whose cores QEMU gives one L3 cache. */
static void add_processors(GString *xml, const VmConfig *config, guint64 node_kib)
{
    const VmShape *shape = &config->shape;
    add_vcpus(xml, shape);
    if (config->pins) {
        add(xml, "<cputune>");
        for (guint cpu = 0; cpu < vm_shape_cpus(shape); cpu++)
            add(xml, "<vcpupin vcpu='%u' cpuset='%u'/>", vm_shape_place(shape, cpu).slot,
                g_array_index(config->pins, guint, cpu % config->pins->len));
        add(xml, "</cputune>");
    }
    add(xml, "<cpu check='none'><topology sockets='%u' dies='1' cores='%u' threads='%u'/>",
        vm_shape_sockets(shape), shape->cores, shape->threads);
    if (shape->nodes + shape->cpuless_nodes > 1)
        add_nodes(xml, shape, node_kib);
    add(xml, "</cpu>");
}

static void add_ninep(GString *xml, const VmShare *share)
{
    for (guint i = 0; share->ninep_folders[i]; i++) {
        add(xml,
            "<filesystem type='mount' accessmode='squash' multidevs='remap'>"
            "<source dir='%s'/><target dir='" VM_SHARE_TAG "%u'/>",
            share->ninep_folders[i], i);
        g_string_append(xml, share->ninep_writable >> i & 1 ? "</filesystem>"
                                                            : "<readonly/></filesystem>");
    }
}

static void add_devices(GString *xml, const VmConfig *config, const DomainPaths *paths)
{
    add(xml, "<devices><emulator>%s</emulator>", paths->emulator);
    add(xml, "<controller type='usb' model='none'/><memballoon model='none'/>"
             "<controller type='virtio-serial' ports='2'/>");
    add(xml, "<serial type='file'><source path='%s' append='on'/></serial>", paths->console);
    if (config->exact)
        add(xml, "<channel type='file'><source path='%s' append='on'/>", paths->agent_output);
    else
        add(xml, "<channel type='unix'><source mode='bind' path='%s'/>", paths->agent_socket);
    add(xml, "<target type='virtio' name='" VM_AGENT_PORT "'/></channel>");
    /* Unsafe, or each freeze would wait for a flush to the host's disk. */
    add(xml,
        "<disk type='file'><driver name='qemu' type='raw' cache='unsafe' "
        "error_policy='report'/><source file='%s'/><target dev='vda' bus='virtio'/></disk>",
        paths->scratch);
    if (config->share && config->share->ninep_folders)
        add_ninep(xml, config->share);
    add(xml, "</devices>");
}

static void add_option(GString *xml, const char *option, const char *value)
{
    add(xml, "<qemu:arg value='%s'/><qemu:arg value='%s'/>", option, value);
}

static void add_variable(GString *xml, const char *name, const char *value)
{
    add(xml, "<qemu:env name='%s' value='%s'/>", name, value);
}

static void add_number(GString *xml, const char *name, guint64 value)
{
    add(xml, "<qemu:env name='%s' value='%" G_GUINT64_FORMAT "'/>", name, value);
}

/* Devices must act on the vCPUs' thread, and read no clock but the guest's. A request to the disk
 * takes at least three descriptors, so a queue of four holds one. */
static void add_exact_options(GString *xml, const VmConfig *config, const DomainPaths *paths)
{
    static const char *const properties[] = {
        "virtio-serial-pci.ioeventfd=off", "virtio-blk-pci.ioeventfd=off",
        "virtio-blk-pci.num-queues=1", "virtio-blk-pci.queue-size=4",
        "virtio-blk-pci.indirect_desc=off"};
    for (guint i = 0; i < G_N_ELEMENTS(properties); i++)
        add_option(xml, "-global", properties[i]);
    add_option(xml, "-seed", "1");
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(VM_EXACT_EPOCH_S);
    g_autofree char *rtc = g_date_time_format(epoch, "base=%FT%T,clock=vm");
    add_option(xml, "-rtc", rtc);
    add_variable(xml, LOCKSTEP_SOCKET, paths->module_socket);
    add_variable(xml, LOCKSTEP_OUTPUT, paths->agent_output);
    add_variable(xml, LOCKSTEP_READER, config->arch->qemu->register_reader);
    add_number(xml, LOCKSTEP_REGISTERS, config->arch->qemu->integer_registers);
    add_number(xml, LOCKSTEP_PC, config->arch->qemu->pc_register);
    const char *pause = config->arch->qemu->pause_instruction;
    g_autofree char *pause_text = g_base64_encode((const guchar *)pause, strlen(pause));
    add_variable(xml, LOCKSTEP_PAUSE, pause_text);
    add_number(xml, LOCKSTEP_SLOTS, vm_shape_slots(&config->shape));
    add_number(xml, LOCKSTEP_SEED, paths->kernel ? 0 : config->seed);
}

static void add_qemu_options(GString *xml, const VmConfig *config, const DomainPaths *paths)
{
    add(xml, "<qemu:commandline>");
    g_autofree char *cpu =
        vm_shape_qemu_cpu(&config->shape, config->arch, config->accel == ACCEL_KVM);
    add_option(xml, "-cpu", cpu);
    if (config->accel != ACCEL_KVM && config->shape.possible_cpus > vm_shape_cpus(&config->shape)) {
        for (const char *const *word = config->arch->qemu->absent_cpu_options; *word; word += 2)
            add_option(xml, word[0], word[1]);
    }
    if (config->icount)
        add_option(xml, "-icount",
                   config->exact ? "shift=" G_STRINGIFY(VM_ICOUNT_SHIFT) ",sleep=off"
                                 : "shift=" G_STRINGIFY(VM_ICOUNT_SHIFT) ",sleep=on");
    if (config->exact)
        add_exact_options(xml, config, paths);
    else if (paths->module_socket && !config->gdb)
        add_variable(xml, FREEZE_SOCKET, paths->module_socket);
    if (!paths->kernel)
        add_option(xml, "-incoming", "defer");
    if (paths->gdb_socket) {
        g_autofree char *stub = g_strdup_printf("unix:%s,server=on,wait=off", paths->gdb_socket);
        add_option(xml, "-gdb", stub);
    }
    if (config->share && config->share->namespace_of)
        add_number(xml, "COLDREAD_NAMESPACE_OF", config->share->namespace_of);
    add_number(xml, "COLDREAD_RUNNER", paths->runner);
    add(xml, "</qemu:commandline>");
    /* With this, libvirt asks QEMU about each of 400 CPU features, in a command of its own. */
    add(xml, "<qemu:capabilities><qemu:del capability='cpu-unavailable-features'/>"
             "</qemu:capabilities>");
}

char *domain_xml(const VmConfig *config, const DomainPaths *paths)
{
    const VmShape *shape = &config->shape;
    guint memory_nodes = shape->nodes - shape->memoryless_nodes + shape->cpuless_nodes;
    guint64 node_kib = shape->memory_bytes / 1024 / memory_nodes;
    node_kib -= node_kib % NODE_ALIGN_KIB;

    GString *xml = g_string_new(NULL);
    add(xml,
        "<domain type='%s' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>"
        "<name>" DOMAIN_NAME "</name>",
        config->accel == ACCEL_KVM ? "kvm" : "qemu");
    if (config->exact)
        add(xml, "<uuid>" EXACT_UUID "</uuid>");
    /* A memfd has no name to leave behind, and does not count against the size of /dev/shm. */
    add(xml,
        "<memory unit='KiB'>%" G_GUINT64_FORMAT "</memory>"
        "<memoryBacking><source type='memfd'/><access mode='shared'/></memoryBacking>",
        node_kib * memory_nodes);
    add_os(xml, config, paths);
    add_processors(xml, config, node_kib);
    add_devices(xml, config, paths);
    add_qemu_options(xml, config, paths);
    add(xml, "</domain>");
    return g_string_free(xml, FALSE);
}

char *vm_describe(const VmConfig *config)
{
    VmConfig hardware = *config;
    hardware.cmdline = "";
    hardware.pins = NULL;
    char none[] = "";
    VmShare share = {0};
    g_autofree char **folders = NULL;
    if (config->share && config->share->ninep_folders) {
        guint count = g_strv_length(config->share->ninep_folders);
        share.ninep_folders = folders = g_new0(char *, count + 1);
        share.ninep_writable = config->share->ninep_writable;
        while (count > 0)
            folders[--count] = none;
    }
    hardware.share = &share;
    return domain_xml(&hardware, &(DomainPaths){.emulator = none,
                                                .kernel = none,
                                                .initramfs = none,
                                                .scratch = none,
                                                .console = none,
                                                .agent_socket = none,
                                                .agent_output = none,
                                                .module_socket = none});
}
