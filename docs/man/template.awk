# Fills in a page's template: @TITLE@, @COMMANDS@ from each `vmctop COMMAND --help`, and @FILE PATH@.

# Also notes the commands that the help lists.
function describe(command,    reader, line, part, words, usage) {
    reader = vmctop " " command " --help"
    while ((reader | getline line) > 0) {
        split(line, words, " ")
        if (sub(/^Usage: /, "", line)) {
            sub(/ +$/, "", line)
            print ".SS " escaped(line)
        } else if (line ~ /^(Options|Commands.*):$/) {
            part = words[1]
        } else if (part == "") {
            item_or_text(line)
        } else if (part != "Options:") {
            if (line != "")
                commands[++command_count] = words[1]
        } else if (line != "" && (command == "" || words[1] !~ /^--(help|version)$/)) {
            match(line, /^  [^ ]+( [^ ]+)?/)
            usage = "\\fB" escaped(words[1]) "\\fR"
            print ".TP\n" usage (RLENGTH > length(words[1]) + 2 ? " \\fI" escaped(words[2]) "\\fR" : "")
            fill(substr(line, RLENGTH + 1))
        }
    }
    if (close(reader) != 0 || part == "") {
        print "cannot make " page ": `" reader "` failed" >"/dev/stderr"
        exit 1
    }
}

$1 == "@TITLE@" { title(); next }

$1 == "@COMMANDS@" {
    describe("")
    for (at = 1; at <= command_count; at++)
        describe(commands[at])
    next
}

$1 == "@FILE" {
    sub(/@$/, "", $2)
    while ((getline line <$2) > 0)
        print escaped(line)
    next
}

{ print }
