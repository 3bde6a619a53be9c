#!/usr/bin/env bash
# install.sh BUILD PREFIX: installs a finished build below PREFIX, whichever one meson was given.
set -euo pipefail
umask 022
build=$1 prefix=$2

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
meson install -C "$build" --no-rebuild --quiet --destdir "$stage"
program=$(find "$stage" -path '*/bin/coldread')
staged=${program%/bin/coldread}

if ! mkdir -p "$prefix/bin" 2>/dev/null || [ ! -w "$prefix/bin" ]; then
    echo "Cannot write to $prefix. Use sudo, or: make install PREFIX=~/.local" >&2
    exit 1
fi
# What an earlier version shipped would otherwise still be run as part of the suite.
rm -rf "$prefix/lib/coldread" "$prefix/share/coldread" "$prefix/share/doc/coldread"
while IFS= read -r -d '' file; do
    install -D -m "$(stat -c %a "$staged/$file")" "$staged/$file" "$prefix/$file"
done < <(find "$staged" -type f -printf '%P\0')
echo "Installed $prefix/bin/coldread"
