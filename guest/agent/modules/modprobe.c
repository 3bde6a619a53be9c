/* The guest's modprobe, with the options and the exit codes of kmod's. */
#include "guest/agent/modules/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define USAGE                                                                                      \
    "Usage: modprobe [-nqvDR] [--first-time] MODULE [PARAMETER=VALUE]...\n"                        \
    "       modprobe [-nqv] [--first-time] -a|-r MODULE...\n"                                      \
    "This is coldread's modprobe. It gets the kernel's modules from the host.\n"

typedef struct {
    bool all, remove, dry_run, quiet, verbose, first_time, show_depends, resolve_alias;
} Options;

static const struct option long_options[] = {
    {"all", no_argument, NULL, 'a'},
    {"remove", no_argument, NULL, 'r'},
    {"dry-run", no_argument, NULL, 'n'},
    {"show", no_argument, NULL, 'n'},
    {"quiet", no_argument, NULL, 'q'},
    {"verbose", no_argument, NULL, 'v'},
    {"first-time", no_argument, NULL, '1'},
    {"show-depends", no_argument, NULL, 'D'},
    {"resolve-alias", no_argument, NULL, 'R'},
    {"help", no_argument, NULL, 'h'},
    /* These have nothing to act on, since no configuration is read. */
    {"use-blacklist", no_argument, NULL, 'b'},
    {"ignore-install", no_argument, NULL, 'i'},
    {"ignore-remove", no_argument, NULL, 'i'},
    {"syslog", no_argument, NULL, 's'},
    {NULL},
};

__attribute__((format(printf, 2, 3))) static bool fail(const Options *options, const char *format,
                                                       ...)
{
    if (options->quiet)
        return false;
    va_list arguments;
    va_start(arguments, format);
    fputs("modprobe: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

/* Whether a loaded module's file in sysfs holds @value. */
static bool state_is(const char *name, const char *file, const char *value)
{
    char folder[PATH_MAX], text[32];
    return path_join(folder, "/sys/module", name) &&
           file_read_start(folder, file, text, sizeof text) && strcmp(text, value) == 0;
}

static bool is_loaded(const char *name)
{
    return state_is(name, "initstate", "live\n");
}

static const char *insert_failure(int cause)
{
    if (cause == ENOENT)
        return "Unknown symbol in module, or unknown parameter (see dmesg)";
    return cause == ENOEXEC ? "Invalid module format (see dmesg)" : strerror(cause);
}

static bool insert(const Options *options, const ListedModule *module, const char *parameters)
{
    bool must_be_new = options->first_time && module->wanted;
    if (!options->show_depends && is_loaded(module->name))
        return !must_be_new ||
               fail(options, "could not insert '%s': Module already in kernel", module->name);
    if (options->verbose || options->show_depends)
        printf("insmod %s.ko %s\n", module->name, parameters);
    if (options->dry_run || options->show_depends)
        return true;

    char problem[MODULE_PROBLEM_BYTES];
    WireQueue image = {0};
    bool good = module_fetch(module->name, &image, problem) || fail(options, "%s", problem);
    if (good && !module_insert(module->name, wire_head(&image), wire_size(&image), parameters) &&
        (errno != EEXIST || must_be_new))
        good = fail(options, "could not insert '%s': %s", module->name, insert_failure(errno));
    wire_clear(&image);
    return good;
}

/* A dependency may be a soft one, so its failure is left for the module that needs it to show. */
static bool insert_all(const Options *options, const char *name, const ModuleList *list,
                       const char *parameters)
{
    if (list->count == 0 && options->show_depends)
        printf("builtin %s\n", name);
    if (list->count == 0 && options->first_time)
        return fail(options, "could not insert '%s': Module already in kernel", name);
    bool good = true;
    for (const ListedModule *module = list->items; module < list->items + list->count; module++) {
        if (options->resolve_alias && module->wanted)
            puts(module->name);
        if (!options->resolve_alias)
            good &= insert(options, module, module->wanted ? parameters : "") || !module->wanted;
    }
    return good;
}

static bool remove_one(const Options *options, const char *name)
{
    if (options->verbose)
        printf("rmmod %s\n", name);
    return options->dry_run || syscall(SYS_delete_module, name, O_NONBLOCK) == 0;
}

/* The dependencies go too, if nothing else uses them. */
static bool remove_all(const Options *options, const char *name, const ModuleList *list)
{
    if (list->count == 0)
        return fail(options, "Module %s is builtin.", name);
    for (size_t i = list->count; i-- > 0;) {
        const ListedModule *module = &list->items[i];
        if (!module->wanted) {
            if (state_is(module->name, "refcnt", "0\n"))
                remove_one(options, module->name);
        } else if (!is_loaded(module->name)) {
            if (options->first_time)
                return fail(options, "Module %s is not in kernel.", module->name);
        } else if (!remove_one(options, module->name)) {
            return errno == EAGAIN
                       ? fail(options, "Module %s is in use.", module->name)
                       : fail(options, "could not remove '%s': %s", module->name, strerror(errno));
        }
    }
    return true;
}

/* For a module that the host does not know, but insmod has loaded. */
static bool list_if_loaded(const char *name, ModuleList *list)
{
    ListedModule module = {.wanted = true};
    snprintf(module.name, sizeof module.name, "%s", name);
    for (char *dash; (dash = strchr(module.name, '-'));)
        *dash = '_';
    if (!is_loaded(module.name))
        return false;
    free(list->items);
    *list = (ModuleList){.items = allocate(1, sizeof module), .count = 1};
    *list->items = module;
    return true;
}

static bool probe(const Options *options, const char *name, const char *parameters)
{
    char problem[MODULE_PROBLEM_BYTES];
    ModuleList list;
    bool good = module_find(name, &list, problem) || list_if_loaded(name, &list) ||
                fail(options, "%s", problem);
    if (good)
        good = options->remove ? remove_all(options, name, &list)
                               : insert_all(options, name, &list, parameters);
    free(list.items);
    return good;
}

/* The kernel splits the parameters at spaces again, except within quotes. */
static void join_parameters(WireQueue *text, char **words)
{
    for (; *words; words++) {
        const char *equals = strchr(*words, '=');
        size_t quoted = equals && strchr(equals, ' ') && !strchr(equals, '"') ? 1 : 0;
        size_t head = quoted ? (size_t)(equals + 1 - *words) : 0;
        wire_append(text, *words, head);
        wire_append(text, "\"", quoted);
        wire_append(text, *words + head, strlen(*words + head));
        wire_append(text, "\"", quoted);
        wire_append(text, " ", words[1] ? 1 : 0);
    }
    wire_append(text, "", 1);
}

int modprobe_main(int argc, char **argv)
{
    Options options = {0};
    for (int key; (key = getopt_long(argc, argv, "arnqvDRhbis", long_options, NULL)) != -1;) {
        if (key == 'h' || key == '?') {
            fputs(USAGE, key == 'h' ? stdout : stderr);
            return key != 'h';
        }
        options.all |= key == 'a';
        options.remove |= key == 'r';
        options.dry_run |= key == 'n';
        options.quiet |= key == 'q';
        options.verbose |= key == 'v';
        options.first_time |= key == '1';
        options.show_depends |= key == 'D';
        options.resolve_alias |= key == 'R';
    }
    if (optind == argc) {
        fputs(USAGE, stderr);
        return 1;
    }

    bool good = true;
    if (options.all || options.remove) {
        for (int i = optind; i < argc; i++)
            good &= probe(&options, argv[i], "");
        return !good;
    }
    WireQueue parameters = {0};
    join_parameters(&parameters, argv + optind + 1);
    good = probe(&options, argv[optind], (const char *)wire_head(&parameters));
    wire_clear(&parameters);
    return !good;
}
