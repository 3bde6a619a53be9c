/* coldread-virtiofsd.so, which is preloaded into QEMU's virtiofsd in C.
 *
 * The guest's overlayfs opens every lower file with O_NOATIME, and that daemon passes the flag on.
 * The host refuses it with EPERM to anyone but the file's owner, so an ordinary user's guest could
 * open nothing in /usr. The daemon in Rust drops the flag by itself. */
#include <linux/fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/* <fcntl.h> is left out, because it may define these inline. */
int openat64(int folder, const char *path, int flags, ...);
int __openat64_2(int folder, const char *path, int flags); // NOLINT: glibc's name

int openat64(int folder, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    unsigned mode = flags & (O_CREAT | __O_TMPFILE) ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    return (int)syscall(SYS_openat, folder, path, flags & ~O_NOATIME, mode);
}

/* What _FORTIFY_SOURCE makes of a call without a mode. */
int __openat64_2(int folder, const char *path, int flags) // NOLINT: glibc's name
{
    return openat64(folder, path, flags, 0U);
}
