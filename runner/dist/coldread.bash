# Completion for coldread. Commands and options come from the program's own --help.

# The names of the files that ship in the folder $2, for the program $1.
_coldread_shipped() {
    local program file
    program=$(readlink -f "$(command -v "$1")")
    for file in "${program%/*}"/../{share,lib}/coldread/"$2"/*; do
        file=${file##*/}
        [[ $file == \* ]] || echo "${file%%.*}"
    done
}

_coldread_kernels() {
    echo default host debian:stable debian:latest debian:6.1 debian:6.12 debian:6.18 debian:7.3
    "$1" kernel list 2>/dev/null | awk 'NR > 1 && !/\// { print $NF }'
}

# What may follow the option $3 in the command $2.
_coldread_words() {
    case $3 in
    -k | --kernel) _coldread_kernels "$1" ;;
    --accel) echo auto kvm tcg ;;
    --userland) echo host minimal ;;
    --share-via) echo virtiofs 9p ;;
    --reader) echo map peek ;;
    --scheduler) _coldread_shipped "$1" schedulers ;;
    --trace) _coldread_shipped "$1" policies ;;
    --config) _coldread_shipped "$1" configs ;;
    *)
        case $2 in
        run | check | shrink | debug)
            _coldread_shipped "$1" scenarios
            _coldread_shipped "$1" recipes
            ;;
        "kernel get" | "kernel info" | "kernel rm") _coldread_kernels "$1" ;;
        esac
        ;;
    esac
}

_coldread() {
    local line=${COMP_LINE:0:COMP_POINT} typed command=() help commands words word
    # Split on spaces alone: bash's own words break at the colon of debian:6.18.
    read -r -a typed <<<"$line"
    [[ $line != *' ' ]] || typed+=("")
    local program=${1/#\~\//$HOME/} current=${typed[-1]} previous=${typed[-2]}
    [[ $current != --*=* ]] || previous=${current%%=*} current=${current#*=}
    COMPREPLY=()
    [[ $line != *' -- '* ]] || return 0

    for word in "${typed[@]:1:${#typed[@]}-2}" ""; do
        help=$("$program" "${command[@]}" --help 2>/dev/null)
        commands=$(sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p' <<<"$help")
        grep -qxF -e "${word:-?}" <<<"$commands" || break
        command+=("$word")
    done

    if [[ $current == -* ]]; then
        words=$(sed -n 's/^ \+\(-., \)\?\(--[a-z-]\+\).*/\2/p' <<<"$help")
    else
        words=${commands:-$(_coldread_words "$program" "${command[*]}" "$previous")}
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current" | sort -u)
    [[ $COMP_WORDBREAKS != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${current%"${current##*:}"}"}")
}

complete -o default -F _coldread coldread
