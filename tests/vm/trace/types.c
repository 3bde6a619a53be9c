/* Tetragon's types of argument, lists and labels give what the guest really did. */
#include "tests/vm/trace/traced.h"

static const char paths_policy[] =
    "kprobes:\n"
    "- {call: vfs_truncate, args: [{index: 0, type: path, label: path}, {index: 1, type: nop}],\n"
    "   message: it shrinks, tags: [files, observability.filesystem],\n"
    "   selectors: &in_mount [{matchArgs: [{args: [0], operator: Prefix, values: [/mnt/in/]}]}]}\n"
    "- {call: do_truncate, args: [{index: dentry, type: dentry}],\n"
    "   selectors: &in_cgroup [{matchCgroups: [{operator: In, values: [paths]}]}]}\n"
    "- {call: vfs_fallocate, args: [{index: 0, resolve: f_path, type: path, label: inner},\n"
    "   {index: 0, resolve: f_path.mnt.mnt_root, type: dentry, label: root}]}\n"
    "- {call: sys_fallocate, args: [{index: 0, type: fd, label: file}], selectors: *in_mount}\n"
    "- {call: sys_readlinkat, args: [{index: 0, type: fd, label: file}], selectors: *in_cgroup}\n"
    "- {call: filename_lookup, args: [{index: 1, type: filename}], selectors: *in_mount}\n"
    "tracepoints:\n"
    "- {subsystem: sched, event: sched_process_exec, raw: true,\n"
    "   args: [{index: 2, type: linux_binprm, label: program}], selectors: *in_mount}\n";

static const char paths_script[] =
    "mkdir -p /mnt/in; mount -t tmpfs none /mnt/in; mkdir /mnt/in/sub\n"
    "echo 12345 > /mnt/in/sub/file; cp /usr/bin/cat /mnt/in/cat; ln -s cat /mnt/in/link\n"
    "enter paths; $CALLER paths /mnt/in/sub/../sub/file; /mnt/in/link /dev/null\n";

static JsonNode *only_event(const Outcome *outcome, const char *function)
{
    GPtrArray *events = events_of(outcome, function);
    ck_assert_msg(events->len == 1, "%s has %u events", function, events->len);
    return events->pdata[0];
}

static void check_paths(const char *kernel)
{
    Outcome *outcome = run_traced(kernel, paths_policy, paths_script);
    JsonNode *truncation = only_event(outcome, "vfs_truncate");
    ck_assert_str_eq(json_text(truncation, "args path"), "/mnt/in/sub/file");
    ck_assert_uint_eq(json_object_get_size(json_node_get_object(json_find(truncation, "args"))), 1);
    ck_assert_str_eq(json_text(truncation, "message"), "it shrinks");
    ck_assert_uint_eq(json_length(truncation, "tags"), 2);
    ck_assert_str_eq(json_text(truncation, "tags[1]"), "observability.filesystem");
    ck_assert_str_eq(json_text(only_event(outcome, "do_truncate"), "args dentry"), "/sub/file");

    JsonNode *allocation = only_event(outcome, "vfs_fallocate");
    ck_assert_str_eq(json_text(allocation, "args inner"), "/mnt/in/sub/file");
    ck_assert_str_eq(json_text(allocation, "args root"), "/");
    ck_assert_ptr_null(json_find(allocation, "message"));
    /* The file is descriptor 0 there. */
    ck_assert_str_eq(json_text(only_event(outcome, "sys_fallocate"), "args file"),
                     "/mnt/in/sub/file");
    GPtrArray *not_open = events_of(outcome, "sys_readlinkat");
    ck_assert_uint_ge(not_open->len, 3);
    for (guint i = 0; i < not_open->len; i++)
        ck_assert(json_is_null(not_open->pdata[i], "args file"));

    gboolean as_written = FALSE;
    GPtrArray *lookups = events_of(outcome, "filename_lookup");
    for (guint i = 0; i < lookups->len; i++)
        as_written |=
            g_str_equal(json_text(lookups->pdata[i], "args name"), "/mnt/in/sub/../sub/file");
    ck_assert(as_written);
    ck_assert_str_eq(json_text(only_event(outcome, "sched_process_exec"), "args program"),
                     "/mnt/in/cat");
}

static const char buffers_policy[] =
    "lists:\n"
    "- {name: ids, type: syscalls, values: [sys_getsid, sys_getpgid]}\n"
    "- {name: plain, values: [ksys_dup3, no_such_function]}\n"
    "- {name: matching, type: generated_ftrace, pattern: '^do_pipe\\d$'}\n"
    "kprobes:\n"
    "- {call: 'list:ids', args: [{index: 0, type: int, label: pid}],\n"
    "   selectors: [&ours {matchCgroups: [{operator: In, values: [buffers]}]}]}\n"
    "- {call: 'list:plain', ignore: {callNotFound: true},\n"
    "   selectors: [{matchArgs: [{index: 1, operator: Equal, values: [40]}]}]}\n"
    "- {call: 'list:matching', selectors: [*ours]}\n"
    "- {name: written, call: sys_write, selectors: [*ours],\n"
    "   args: &data [{index: 1, type: char_buf, sizeArgIndex: 3, label: data}]}\n"
    "- {name: equal, call: sys_write, args: *data,\n"
    "   selectors: &hello [{<<: *ours, matchArgs: [{index: 1, operator: Equal, values: hello}]}]}\n"
    "- {name: prefix, call: sys_write, args: *data,\n"
    "   selectors: [{<<: *ours, matchArgs: [{index: 1, operator: Prefix, values: hello}]}]}\n"
    "- {name: postfix, call: sys_write, args: *data,\n"
    "   selectors: [{<<: *ours, matchArgs: [{index: 1, operator: Postfix, values: xxend}]}]}\n"
    "- {name: read, call: sys_read, selectors: *hello,\n"
    "   args: [{index: 1, type: char_buf, returnCopy: true, label: data}]}\n";

static void check_buffers(const Outcome *outcome)
{
    GPtrArray *written = events_of(outcome, "written");
    ck_assert_uint_eq(written->len, 3);
    ck_assert_str_eq(json_text(written->pdata[0], "args data text"), "hello");
    ck_assert_int_eq(json_integer(written->pdata[0], "args data size"), 5);
    ck_assert(json_is_null(written->pdata[1], "args data text"));
    ck_assert_str_eq(json_text(written->pdata[1], "args data base64"), "aGVsbG8A/w==");
    ck_assert_int_eq(json_integer(written->pdata[2], "args data size"), 1000);
    ck_assert_str_eq(json_text(written->pdata[2], "args data text"),
                     test_keep(g_strnfill(255, 'x')));

    ck_assert_int_eq(json_integer(only_event(outcome, "equal"), "args data size"), 5);
    ck_assert_uint_eq(events_of(outcome, "prefix")->len, 2);
    ck_assert_int_eq(json_integer(only_event(outcome, "postfix"), "args data size"), 1000);
    ck_assert_str_eq(json_text(only_event(outcome, "read"), "args data text"), "hello");
    ck_assert_double_eq(json_number(outcome->result, "trace lost_by unreadable"), 0);
}

static void check_buffers_and_lists(const char *kernel)
{
    Outcome *outcome = run_traced(kernel, buffers_policy, "enter buffers; exec $CALLER buffers");
    check_buffers(outcome);
    ck_assert_int_eq(json_integer(only_event(outcome, "sys_getsid"), "args pid"), 41);
    ck_assert_int_eq(json_integer(only_event(outcome, "sys_getpgid"), "args pid"), 42);
    ck_assert_int_eq(json_integer(only_event(outcome, "sys_getpgid"), "hook"), 0);
    ck_assert_int_eq(json_integer(only_event(outcome, "ksys_dup3"), "hook"), 1);
    ck_assert_int_eq(json_integer(only_event(outcome, "do_pipe2"), "hook"), 2);
}

TEST(paths_are_read_from_each_kind_of_object)
{
    check_paths("default");
}

TEST(buffers_and_lists_are_read_and_filtered)
{
    check_buffers_and_lists("default");
}

SLOW_TEST_EACH(other_kernels_give_the_same, "debian:6.1", "debian:7.3")
{
    check_paths(param);
    check_buffers_and_lists(param);
}

SLOW_TEST(a_list_can_have_every_system_call)
{
    static const char policy[] =
        "lists: [{name: all, type: generated_syscalls}]\n"
        "kprobes:\n"
        "- {call: 'list:all', selectors: [{matchCgroups: [{operator: In, values: [buffers]}]}]}\n";
    Outcome *outcome = run_traced("default", policy, "enter buffers; exec $CALLER buffers");
    only_event(outcome, "sys_getsid");
    only_event(outcome, "sys_dup3");
    ck_assert_uint_eq(events_of(outcome, "sys_write")->len, 3);
}
