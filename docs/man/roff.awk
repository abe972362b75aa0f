# What the man pages' generators share. They get the variables page, version and date.

function title(    name, section) {
    name = section = page
    sub(/\.[0-9]$/, "", name)
    sub(/.*\./, "", section)
    printf ".TH %s %s %s \"vmctop %s\"\n.ad l\n.nh\n", toupper(name), section, date, version
}

# Text as roff prints it back, with the hyphens and quotes that a shell takes.
function escaped(text,    result, at, letter) {
    for (at = 1; at <= length(text); at++) {
        letter = substr(text, at, 1)
        result = result (letter == "\\" ? "\\e" : letter == "-" ? "\\-" : letter == "`" ? "\\(ga" : \
                         letter == "'" ? "\\(aq" : letter)
    }
    return (result ~ /^\./ ? "\\&" : "") result
}

# Running text, in lines short enough for mandoc's lint.
function fill(text,    words, count, at, line, word) {
    count = split(text, words, " ")
    for (at = 1; at <= count; at++) {
        word = escaped(words[at])
        if (line != "" && length(line word) > 76) {
            print line
            line = ""
        }
        line = line (line == "" ? "" : " ") word
    }
    if (line != "")
        print line
}

# A line of the form "  term  meaning" becomes a list item. Any other goes on with the text.
function item_or_text(line) {
    if (match(line, /^ +[^ ]+  +/)) {
        print ".TP"
        printf ".B "
        fill(substr(line, 1, RLENGTH))
        line = substr(line, RLENGTH + 1)
    }
    fill(line)
}
