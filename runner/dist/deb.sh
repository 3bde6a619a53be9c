#!/usr/bin/env bash
# deb.sh BUILD FOLDER: packs a finished build as a Debian package in FOLDER.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
build=$1 folder=$2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
"$here/install.sh" "$build" "$root/usr" >/dev/null
strip "$root/usr/bin/coldread" "$root/usr/lib/coldread/coldread-agent"
gzip -9n "$root/usr/share/man/man1/coldread.1"

# dpkg-shlibdeps wants to be in a source package.
mkdir "$work/debian" "$root/DEBIAN"
touch "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O root/usr/bin/coldread \
    root/usr/lib/coldread/coldread-{loader,qemu})
programs=$(sed '0,/^# To run/d; s/#.*//' "$here/../../.setup/run.packages" | xargs)
programs=${programs// /, }
# Until version 8, QEMU had a virtiofsd of its own.
programs=${programs/virtiofsd/qemu-system-common (<< 1:8) | virtiofsd}
version=$("$root/usr/bin/coldread" --version)

cat >"$root/DEBIAN/control" <<END
Package: coldread
Version: ${version#coldread }
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-coldread} <${DEBEMAIL:-coldread@localhost}>
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
Depends: ${libraries#*=}, $programs, passwd
Suggests: make, gcc, flex, bison, bc, pahole, lz4, libelf-dev, libssl-dev, git, gdb, stress-ng,
 e2fsprogs, xfsprogs, btrfs-progs
Section: devel
Priority: optional
Description: tests Linux kernels and schedulers in a VM, reading them from outside
 Boots a kernel under QEMU, runs workloads in cgroups, and reads their pressure
 and the scheduler's state from the frozen guest's memory.
END
install -m 755 "$here/../../.setup/qemu-account" "$root/DEBIAN/postinst"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
mkdir -p "$folder"
dpkg-deb --root-owner-group --build "$root" "$folder"
