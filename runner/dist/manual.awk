# Turns one command's --help into a subsection of the man page.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/…/, "...", text)
    sub(/^ +/, "", text)
    return "\\&" text
}

BEGIN { print ".SS " title }

/^(Usage|Commands|.*Options):$/ { section = $0; next }
/^$/ { section = ""; in_paragraph = 0; next }
section ~ /^(Help Options|Commands)/ || /^ +-h, --help / { next }
section == "Usage:" { print "\\fB" roff($0) "\\fR"; next }

section ~ /Options/ && match($0, /^ +(-., )?--[^ ]+/) {
    print ".TP\n\\fB" roff(substr($0, 1, RLENGTH)) "\\fR\n" roff(substr($0, RLENGTH + 1))
    next
}

{
    if (!in_paragraph++)
        print ".PP"
    else if (/^ /)
        print ".br"
    print roff($0)
}
