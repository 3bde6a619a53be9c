#include "runner/machine/system/users.h"

#include "host/base/files.h"
#include "runner/base/error.h"

#include <grp.h>
#include <pwd.h>

#define PASSWD_FILE "/etc/passwd"
#define GROUP_FILE "/etc/group"
#define MAX_GROUPS 1024

/* The kernel takes the next one for "leave it as it is". */
#define MAX_ID (G_MAXUINT32 - 1)

void user_free(SpawnUser *user)
{
    g_free(user->name);
    g_free(user->home);
    g_array_unref(user->groups);
    g_free(user);
}

static gboolean parse_id(const char *text, guint *id)
{
    guint64 number = 0;
    gboolean is_number = g_ascii_string_to_unsigned(text, 10, 0, MAX_ID, &number, NULL);
    *id = number;
    return is_number;
}

static FILE *open_text(const GString *text)
{
    return fmemopen(text->str, text->len, "r");
}

static void start_line(GString *text)
{
    if (text->len > 0 && text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');
}

static void take_entry(SpawnUser *user, const struct passwd *entry)
{
    user->uid = entry->pw_uid;
    user->gid = entry->pw_gid;
    user->name = g_strdup(entry->pw_name);
    user->home = g_strdup(entry->pw_dir);
}

/* By name, or by number if @word is one. */
static gboolean find_user(const GString *passwd, const char *word, SpawnUser *user)
{
    guint uid;
    gboolean by_id = parse_id(word, &uid);
    g_autoptr(FILE) file = open_text(passwd);
    for (const struct passwd *entry; file && !user->name && (entry = fgetpwent(file));)
        if (by_id ? entry->pw_uid == uid : g_str_equal(entry->pw_name, word))
            take_entry(user, entry);
    return user->name != NULL;
}

static gboolean find_group(const GString *group, const char *name, guint *gid)
{
    g_autoptr(FILE) file = open_text(group);
    for (const struct group *entry; file && (entry = fgetgrent(file));) {
        if (g_str_equal(entry->gr_name, name)) {
            *gid = entry->gr_gid;
            return TRUE;
        }
    }
    return FALSE;
}

static void add_group(SpawnUser *user, guint gid)
{
    for (guint i = 0; i < user->groups->len; i++)
        if (g_array_index(user->groups, guint, i) == gid)
            return;
    g_array_append_val(user->groups, gid);
}

static void add_memberships(const GString *group, SpawnUser *user)
{
    g_autoptr(FILE) file = open_text(group);
    for (const struct group *entry;
         file && user->groups->len < MAX_GROUPS && (entry = fgetgrent(file));)
        if (g_strv_contains((const char *const *)entry->gr_mem, user->name))
            add_group(user, entry->gr_gid);
}

/* @entry is the host's, or NULL. */
static gboolean import_group(GString *group, const struct group *entry, const char *member)
{
    if (!entry)
        return FALSE;
    start_line(group);
    g_string_append_printf(group, "%s:x:%u:%s\n", entry->gr_name, entry->gr_gid, member);
    return TRUE;
}

/* Only the names, the numbers and the home folder's path leave the host. */
static gboolean import_user(GString *passwd, GString *group, const char *name, SpawnUser *user)
{
    const struct passwd *entry = getpwnam(name);
    if (!entry)
        return FALSE;
    take_entry(user, entry);
    start_line(passwd);
    g_string_append_printf(passwd, "%s:x:%u:%u::%s:/bin/sh\n", user->name, user->uid, user->gid,
                           user->home);

    gid_t gids[MAX_GROUPS];
    int count = MAX_GROUPS;
    getgrouplist(user->name, user->gid, gids, &count);
    for (int i = 0; i < MIN(count, MAX_GROUPS); i++)
        import_group(group, getgrgid(gids[i]), user->name);
    return TRUE;
}

SpawnUser *user_resolve(const char *spec, GString *passwd, GString *group, GError **error)
{
    g_auto(GStrv) words = g_strsplit(*spec ? spec : ":", ":", 2);
    g_autoptr(SpawnUser) user = g_new0(SpawnUser, 1);
    user->groups = g_array_new(FALSE, FALSE, sizeof(guint));

    if (find_user(passwd, words[0], user) || import_user(passwd, group, words[0], user)) {
        /* As with `docker run --user`, a group that is asked for is the only one. */
        if (!words[1])
            add_memberships(group, user);
    } else if (parse_id(words[0], &user->uid)) {
        user->gid = user->uid;
        user->name = g_strdup(words[0]);
        user->home = g_strdup("/");
    } else {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "neither the guest nor the host has a user \"%s\"; give a name that one of "
                    "them has, or UID[:GID]",
                    words[0]);
        return NULL;
    }

    if (words[1] && !parse_id(words[1], &user->gid) && !find_group(group, words[1], &user->gid) &&
        !(import_group(group, getgrnam(words[1]), "") && find_group(group, words[1], &user->gid))) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "neither the guest nor the host has a group \"%s\"", words[1]);
        return NULL;
    }
    add_group(user, user->gid);
    return g_steal_pointer(&user);
}

static void put_if_changed(AgentBatch *batch, const char *path, const GString *text, gsize before)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text->str, text->len);
    if (text->len != before)
        agent_batch_put(batch, path, 0644, bytes);
}

SpawnUser *user_find(Agent *agent, const char *spec, GError **error)
{
    g_autoptr(AgentBatch) reads = agent_batch_new(), writes = agent_batch_new();
    guint passwd_item = agent_batch_read(reads, PASSWD_FILE);
    agent_batch_allow_refusal(reads);
    guint group_item = agent_batch_read(reads, GROUP_FILE);
    agent_batch_allow_refusal(reads);
    if (!agent_batch_run(agent, reads, NULL, error))
        return NULL;

    g_autoptr(GString) passwd = g_string_new(agent_batch_text(reads, passwd_item));
    g_autoptr(GString) group = g_string_new(agent_batch_text(reads, group_item));
    gsize passwd_size = passwd->len, group_size = group->len;
    g_autoptr(SpawnUser) user = user_resolve(spec, passwd, group, error);
    put_if_changed(writes, PASSWD_FILE, passwd, passwd_size);
    put_if_changed(writes, GROUP_FILE, group, group_size);
    return user && agent_batch_run(agent, writes, NULL, error) ? g_steal_pointer(&user) : NULL;
}
