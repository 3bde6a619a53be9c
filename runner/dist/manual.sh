#!/usr/bin/env bash
# Run by `meson install`: writes the man page, with each command as its own --help describes it.
set -euo pipefail
here=$(dirname "$0")
program=$MESON_INSTALL_DESTDIR_PREFIX/bin/coldread
page=$MESON_INSTALL_DESTDIR_PREFIX/share/man/man1/coldread.1

# Describes the command that the arguments name, then the commands below it.
describe() {
    local help word
    help=$(LC_ALL=C.UTF-8 "$program" "$@" --help)
    [ $# -eq 0 ] || awk -v title="$*" -f "$here/manual.awk" <<<"$help"
    for word in $(sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p' <<<"$help" | xargs); do
        describe "$@" "$word"
    done
}

version=$("$program" --version)
mkdir -p "$(dirname "$page")"
while IFS= read -r line; do
    if [ "$line" = @COMMANDS@ ]; then
        describe
    else
        printf '%s\n' "${line//@VERSION@/$version}"
    fi
done <"$here/coldread.1.in" >"$page"
chmod 644 "$page"
