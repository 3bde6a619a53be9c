/* Reads arguments, return values, binaries and cgroups into the scratch area's record. */
#pragma once

#include "guest/trace/bpf/maps.bpf.h"

#define PATH_END (TRACE_PATH_BYTES - 1)

/* In place of a text's length. A null pointer, or a kernel thread's binary, is no text. */
#define TEXT_NONE (-1)
#define TEXT_UNREADABLE (-2)

static __always_inline char *work_at(Scratch *s, __u32 position)
{
    return s->work + TRACE_TEXT_BYTES + below(position, TRACE_PATH_BYTES);
}

/* Puts the name at @address before the path so far. Fails if the path is too long. */
static __always_inline int prepend(Scratch *s, __u64 address, int with_slash)
{
    long size = bpf_probe_read_kernel_str(s->words, sizeof s->words, (void *)address);
    if (size <= 0 || size > s->start)
        return -1;
    s->start -= size - 1;
    bpf_probe_read_kernel(work_at(s, s->start), below(size - 1, TRACE_TEXT_BYTES), s->words);
    if (with_slash)
        *work_at(s, --s->start) = '/';
    return 0;
}

static __always_inline int climb_kernfs(Scratch *s)
{
    __u64 node = s->node;
    s->node = read_u64(node + config.at.node_parent);
    s->found = !s->node;
    return s->found || prepend(s, read_u64(node + config.at.node_name), 1);
}

static __always_inline int climb_mount(Scratch *s)
{
    __u64 mount = s->vfsmount - config.at.mount_vfsmount;
    __u64 parent = read_u64(mount + config.at.mount_parent);
    s->node = read_u64(mount + config.at.mount_point);
    s->vfsmount = parent + config.at.mount_vfsmount;
    s->found = parent == mount;
    return s->found || !parent;
}

/* One step towards the root. Returns whether the walk is over. */
__noinline int climb(__u32 slot)
{
    Scratch *s = element(&scratch, slot);
    if (!s || !config.uses_paths)
        return 1;
    if (s->walk == TRACE_FETCH_KERNFS)
        return climb_kernfs(s);
    __u64 dentry = s->node;
    if (s->vfsmount && dentry == read_u64(s->vfsmount + config.at.vfsmount_root))
        return climb_mount(s);
    s->node = read_u64(dentry + config.at.dentry_parent);
    /* A pipe, a socket or the like is its own parent, and has a name but no path. */
    int detached = s->node == dentry;
    /* So is the root of a file system, whose name "/" the path has already unless it is empty. */
    if (detached && s->walk == TRACE_FETCH_DENTRY && s->start != PATH_END) {
        s->found = 1;
        return 1;
    }
    if (prepend(s, read_u64(dentry + config.at.dentry_name), !detached))
        return 1;
    s->found = detached;
    return detached;
}

static long climb_step(UNUSED __u32 step, const __u32 *slot)
{
    /* clang 19 sees that climb() gives 0 or 1, and drops a plain test that the verifier needs. */
    return (long)below(climb(*slot) != 0, 2);
}

/* The running task's struct file with the number @fd, or 0. */
static __always_inline __u64 file_of(__u32 fd)
{
    __u64 files = read_u64(bpf_get_current_task() + config.at.task_files);
    __u64 table = read_u64(files + config.at.files_table);
    if (fd >= read_u32(table + config.at.table_size))
        return 0;
    return read_u64(read_u64(table + config.at.table_files) + fd * sizeof(__u64));
}

/* These leave a string in the work area at s->start, and return its length. */
static __always_inline long read_path(Scratch *s, __u32 slot, __u64 object, __u32 kind)
{
    s->walk = kind;
    s->node = object;
    s->vfsmount = 0;
    if (kind != TRACE_FETCH_DENTRY && kind != TRACE_FETCH_KERNFS) {
        __u64 path = kind == TRACE_FETCH_PATH ? object : object + config.at.file_path;
        s->node = read_u64(path + config.at.path_dentry);
        s->vfsmount = read_u64(path + config.at.path_mount);
        if (!s->node || !s->vfsmount)
            return TEXT_NONE;
    }
    s->found = 0;
    s->start = kind == TRACE_FETCH_KERNFS ? PATH_END - 1 : PATH_END;
    *work_at(s, PATH_END) = 0;
    *work_at(s, PATH_END - 1) = '/';
    bpf_loop(TRACE_PATH_BYTES, climb_step, &slot, 0);
    if (!s->found)
        return TEXT_UNREADABLE;
    /* The root has no name, and neither has a pipe; only the former's walk ends at a mount. */
    if (s->start == PATH_END && s->node == read_u64(s->vfsmount + config.at.vfsmount_root))
        s->start--;
    return PATH_END - s->start;
}

static __always_inline long read_string(Scratch *s, __u64 address, __u64 limit_bytes)
{
    char *out = s->work + TRACE_TEXT_BYTES;
    __u64 room = below(limit_bytes, TRACE_PATH_BYTES) + 1;
    long size = bpf_probe_read_kernel_str(out, room, (void *)address);
    if (size < 0)
        size = bpf_probe_read_user_str(out, room, (void *)address);
    s->start = 0;
    return size > 0 ? size - 1 : TEXT_UNREADABLE;
}

static __always_inline long read_buffer(Scratch *s, __u32 source, __u64 address, __s64 size)
{
    /* Only a filter on its end needs more of it than a record holds. */
    __s64 most = config.uses_tails ? PATH_END : TRACE_TEXT_BYTES;
    __u64 length = below(size < 0 ? 0 : size < most ? size : most, TRACE_PATH_BYTES);
    char *out = s->work + TRACE_TEXT_BYTES;
    if (bpf_probe_read_kernel(out, length, (void *)address) &&
        bpf_probe_read_user(out, length, (void *)address))
        return TEXT_UNREADABLE;
    s->start = 0;
    *work_at(s, length) = 0;
    if (bpf_probe_read_kernel_str(s->words, sizeof s->words, out) <= (long)length)
        s->binary |= 1U << (source & 15);
    return (long)length;
}

/* Makes the keys that match the string's head and, reversed, its tail. */
__noinline int keep_text(__u32 slot, __u32 text, __u32 length)
{
    Scratch *s = element(&scratch, slot);
    if (!s)
        return 0;
    TraceText *head = &s->record.texts[below(text, TRACE_SOURCES)];
    __u32 kept = length < TRACE_TEXT_BYTES ? length : TRACE_TEXT_BYTES - 1;
    head->bits = 8 * (kept + 1);
    bpf_probe_read_kernel(head->bytes, below(kept, TRACE_TEXT_BYTES) + 1, work_at(s, s->start));
    if (!config.uses_tails)
        return 0;

    TraceText *tail = &s->tails[below(text, TRACE_SOURCES)];
    const __u64 *end = (void *)work_at(s, s->start + length);
#pragma unroll
    for (int i = 0; i < TRACE_TEXT_BYTES / 8; i++)
        s->words[i] = __builtin_bswap64(end[-1 - i]);
    bpf_probe_read_kernel(tail->bytes, sizeof tail->bytes, s->words);
    tail->bits = 8 * kept;
    return 0;
}

static __always_inline int locate(const Scratch *s, const TraceFetch *from, __u64 *address,
                                  __u64 *holder)
{
    __u64 base = from->from_task ? s->task : s->context;
    __u32 hop = 0;
    for (; hop < from->hops && hop < TRACE_MAX_HOPS - 1 && base; hop++)
        base = read_u64(base + from->offsets[hop]);
    *address = base + from->offsets[hop];
    *holder = base;
    return base != 0;
}

/* Fetches a source as a number, or as the pointer that leads to it. Returns whether it could. */
__noinline int fetch_number(__u32 slot, __u32 source)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    if (!probe)
        return 0;
    const TraceFetch *from = &probe->fetches[below(source, TRACE_SOURCES)];
    __u64 address, holder, value = 0;
    if (!locate(s, from, &address, &holder))
        return 0;
    if (from->kind == TRACE_FETCH_CHARS || from->in_place) {
        value = address;
    } else {
        if (bpf_probe_read_kernel(&value, below(from->size, 9), (void *)address))
            return 0;
        __u32 spare_bits = (64 - 8 * from->size) & 63;
        if (from->is_signed)
            value = (__s64)(value << spare_bits) >> spare_bits;
        if (from->high)
            value = (__u32)value | (__u64)read_u32(holder + from->high) << 32;
    }
    s->record.values[below(source, TRACE_SOURCES)] = value;
    return 1;
}

/* Follows the pointer that fetch_number() left. Returns the text's length. */
__noinline int fetch_text(__u32 slot, __u32 source)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    if (!probe)
        return TEXT_NONE;
    const TraceFetch *from = &probe->fetches[below(source, TRACE_SOURCES)];
    __u64 *value = &s->record.values[below(source, TRACE_SOURCES)];
    __u64 address = *value, limit_bytes = PATH_END;
    if (config.uses_paths && from->kind == TRACE_FETCH_FD)
        address = file_of(address);
    if (!address)
        return TEXT_NONE;
    if (from->kind >= TRACE_FETCH_FILE)
        return config.uses_paths ? read_path(s, slot, address, from->kind) : TEXT_NONE;
    if (config.uses_buffers && from->kind == TRACE_FETCH_BUFFER) {
        if (from->size_source == TRACE_SOURCE_RETURN && probe->role != TRACE_ROLE_EXIT)
            return TEXT_UNREADABLE;
        __s64 size = (__s64)s->record.values[below(from->size_source, TRACE_SOURCES)];
        return read_buffer(s, source, address, size);
    }
    if (from->kind == TRACE_FETCH_TASK) {
        *value = (__u64)read_u32(address + config.at.task_tgid) << 32 |
                 read_u32(address + config.at.task_pid);
        address = comm_of(address);
    } else if (from->kind == TRACE_FETCH_DATA_LOC) {
        address = s->context + (address & 0xffff);
    } else if (from->kind == TRACE_FETCH_CHARS) {
        limit_bytes = from->size;
    }
    return read_string(s, address, limit_bytes);
}

/* Fetches a text into the record, or notes there why it could not. */
static __always_inline int take_text(Scratch *s, __u32 slot, const TraceFetch *from, __u32 source)
{
    __u32 bit = 1U << (source & 15);
    int length = fetch_text(slot, source);
    if (length == TEXT_UNREADABLE)
        s->record.unread |= bit;
    if (length < 0)
        return 0;
    keep_text(slot, from->text, length);
    if (length >= TRACE_TEXT_BYTES)
        s->record.too_long |= bit;
    if (length >= PATH_END)
        s->cut |= bit;
    s->record.unread &= ~bit;
    s->record.missing &= ~bit;
    return 1;
}

/* Fetches @source unless that has been done. Returns whether it could be read. */
__noinline int fetch(__u32 slot, __u32 source)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    if (!probe)
        return 0;
    __u32 bit = 1U << (source & 15);
    if (s->fetched & bit)
        return !(s->record.missing & bit);
    s->fetched |= bit;
    s->record.missing |= bit;
    if (!fetch_number(slot, source))
        return 0;
    const TraceFetch *from = &probe->fetches[below(source, TRACE_SOURCES)];
    if (config.uses_buffers && from->kind == TRACE_FETCH_BUFFER &&
        !fetch_number(slot, from->size_source))
        return 0;
    if (from->kind != TRACE_FETCH_NUMBER)
        return take_text(s, slot, from, source);
    s->record.missing &= ~bit;
    return 1;
}

/* At a return: follows again the pointer to a string or a buffer that was not read at the entry. */
__noinline int fetch_again(__u32 slot, __u32 source)
{
    Scratch *s = element(&scratch, slot);
    const TraceProbe *probe = probe_of(s);
    if (!config.uses_pairs || !probe)
        return 0;
    const TraceFetch *from = &probe->fetches[below(source, TRACE_SOURCES)];
    __u32 bit = 1U << (source & 15);
    int is_buffer = config.uses_buffers && from->kind == TRACE_FETCH_BUFFER;
    if (is_buffer && from->size_source == TRACE_SOURCE_RETURN)
        fetch_number(slot, TRACE_SOURCE_RETURN);
    if ((is_buffer || from->kind == TRACE_FETCH_STRING) && (s->record.unread & bit) &&
        take_text(s, slot, from, source))
        s->fetched |= bit;
    return 0;
}
