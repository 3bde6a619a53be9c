/* Keeps a server of shared files from making set-user-ID and set-group-ID files. It is the kernel
 * that refuses, so nothing is left to be cleaned up, and it does not matter what the guest sends.
 * The shim links this too, so it uses no GLib. */
#pragma once

/* Binds this process and all that it starts, for good. Returns 0, or -1 with errno set. */
int setid_forbid(void);
