# Makes a library's page from its public header. The first comment is "libNAME: purpose." and the
# description; `/* ---- Title ---- */` starts a subsection; any other comment at the margin tells of
# the declarations under it.

function print_comment(text,    lines, count, at, is_in_list) {
    count = split(text, lines, "\n")
    for (at = 1; at <= count; at++) {
        if (lines[at] == "" || (is_in_list && lines[at] !~ /^ /))
            print ".PP"
        is_in_list = lines[at] ~ /^ /
        item_or_text(lines[at])
    }
}

function print_code(text,    lines, count, at, line) {
    print ".nf"
    count = split(text, lines, "\n")
    for (at = 1; at <= count; at++) {
        sub(/ +\\$/, " \\", lines[at])
        line = escaped(lines[at])
        if (line ~ /^[a-z]/ && match(line, /vmc_[a-z_0-9]+(\(| \{)/))
            sub(/vmc_[a-z_0-9]+ ?[({]/, "\\fB" substr(line, RSTART, RLENGTH - 1) "\\fR" substr(line, RSTART + RLENGTH - 1, 1), line)
        print line
    }
    print ".fi"
}

function end_block() {
    if (code != "" || comment != "") {
        codes[++blocks] = code
        comments[blocks] = comment
    }
    code = comment = ""
}

/^\/\*/ { end_block(); is_in_comment = 1 }

is_in_comment {
    is_in_comment = !sub(/ *\*\/$/, "")
    sub(/^(\/\*| \*) ?/, "")
    if (is_in_comment || $0 != "")
        comment = comment (comment == "" ? "" : "\n") $0
    if (!is_in_comment && (!blocks || comment ~ /^---- /))
        end_block()
    next
}

/^#(ifdef|ifndef|endif|include|pragma|define VMC_[A-Z]+_H$)|^extern "C"|^}$|^$/ { end_block(); next }

{
    code = code (code == "" ? "" : "\n") $0
    if (/^[a-z]/ && match($0, /vmc_[a-z_0-9]+\(/))
        functions = functions ", " substr($0, RSTART, RLENGTH - 1)
}

END {
    library = page
    sub(/\.3$/, "", library)
    match(comments[1], /\.\n\n/)
    purpose = substr(comments[1], length("lib" library ": ") + 1, RSTART - length("lib" library ": ") - 1)
    description = substr(comments[1], RSTART + RLENGTH)
    title()
    print ".SH NAME"
    fill(library functions " - " purpose)
    print ".SH SYNOPSIS\n.nf\n.B #include <vmc/" substr(library, 4) ".h>\n"
    print escaped("cc program.c $(pkg-config --cflags --libs " library ")") "\n.fi\n.SH DESCRIPTION"
    print_comment(description)
    for (block = 2; block <= blocks; block++) {
        text = comments[block]
        if (match(text, /^---- [^\n]* ----[ \n]?/)) {
            heading = substr(text, 6, RLENGTH - 5)
            text = substr(text, RLENGTH + 1)
            sub(/ ----[ \n]?$/, "", heading)
            print ".SS " escaped(heading)
            print_comment(text)
            is_at_heading = text == ""
            continue
        }
        if (!is_at_heading)
            print ".PP"
        is_at_heading = 0
        if (codes[block] != "")
            print_code(codes[block])
        if (text != "") {
            print ".RS 4"
            print_comment(text)
            print ".RE"
        }
    }
    print ".SH SEE ALSO\n.BR vmctop (1),\n.BR " (library == "vmcstats" ? "vmcpool" : "vmcstats") " (3)"
}
