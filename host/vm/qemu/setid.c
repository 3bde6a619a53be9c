#include "host/vm/qemu/setid.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <sys/stat.h>

/* The same on every architecture, and newer than Debian 12's headers. */
#define SYSCALL_FCHMODAT2 452

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define REFUSE SCMP_ACT_ERRNO(EPERM)
#define HAS_BITS(argument, bits) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bits, bits)

/* A system call, and which of its arguments is the mode. */
typedef struct {
    int number;
    unsigned mode;
} ModeSyscall;

static const ModeSyscall opens[] = {{.number = SCMP_SYS(open), .mode = 2},
                                    {.number = SCMP_SYS(openat), .mode = 3}};
static const ModeSyscall makes[] = {{.number = SCMP_SYS(creat), .mode = 1},
                                    {.number = SCMP_SYS(mknod), .mode = 1},
                                    {.number = SCMP_SYS(mknodat), .mode = 2}};
static const ModeSyscall chmods[] = {{.number = SCMP_SYS(chmod), .mode = 1},
                                     {.number = SCMP_SYS(fchmod), .mode = 1},
                                     {.number = SCMP_SYS(fchmodat), .mode = 2},
                                     {.number = SYSCALL_FCHMODAT2, .mode = 2}};

/* mkdir needs no rule: the kernel drops both bits from its mode. */
static int refuse_new_files(scmp_filter_ctx filter, unsigned bit)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT(makes); i++)
        status = seccomp_rule_add(filter, REFUSE, makes[i].number, 1, HAS_BITS(makes[i].mode, bit));
    /* The mode counts only with one of these flags, which are the argument before it. */
    static const unsigned creating[] = {O_CREAT, O_TMPFILE};
    for (size_t i = 0; i < COUNT(opens); i++) {
        for (size_t j = 0; status == 0 && j < COUNT(creating); j++)
            status = seccomp_rule_add(filter, REFUSE, opens[i].number, 2,
                                      HAS_BITS(opens[i].mode - 1, creating[j]),
                                      HAS_BITS(opens[i].mode, bit));
    }
    return status;
}

/* In a set-group-ID folder, 9p follows each mkdir with a chmod that repeats the inherited bit. That
 * mode, unlike the one of a guest's own chmod, has no file type. It is skipped, not refused. */
static int refuse_chmod(scmp_filter_ctx filter, const ModeSyscall *call)
{
    int status = seccomp_rule_add(filter, REFUSE, call->number, 1, HAS_BITS(call->mode, S_ISUID));
    for (unsigned type = 0; status == 0 && type <= S_IFMT; type += S_IFIFO)
        status = seccomp_rule_add(
            filter, type ? REFUSE : SCMP_ACT_ERRNO(0), call->number, 1,
            SCMP_CMP(call->mode, SCMP_CMP_MASKED_EQ, S_IFMT | S_ISUID | S_ISGID, type | S_ISGID));
    return status;
}

int setid_forbid(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    /* A filter cannot see this call's mode. Its users go back to openat. */
    int status =
        filter ? seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2), 0) : -ENOMEM;
    if (status == 0)
        status = refuse_new_files(filter, S_ISUID);
    if (status == 0)
        status = refuse_new_files(filter, S_ISGID);
    for (size_t i = 0; status == 0 && i < COUNT(chmods); i++)
        status = refuse_chmod(filter, &chmods[i]);
    if (status == 0)
        status = seccomp_load(filter);
    seccomp_release(filter);
    errno = -status;
    return status == 0 ? 0 : -1;
}
