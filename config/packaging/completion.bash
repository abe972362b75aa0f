# Bash completion for vmctop. It asks vmctop for commands, options, tables, fields and VMs, so it
# is never out of date. VM names are untrusted, so they never pass through `compgen -W` or eval.

# Offers each line of stdin that starts with $current, after the prefix $1.
_vmctop_offer() {
    local line
    while IFS= read -r line; do
        if [[ $line && $1$line == "$current"* ]]; then
            printf -v line %q "$line"
            COMPREPLY+=("$1$line")
        fi
    done
}

# usage: _vmctop_offer_files -f|-d
_vmctop_offer_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$current")
}

_vmctop_ask() {
    "$program" "$@" 2>/dev/null </dev/null
}

# usage: _vmctop_column TABLE FIELDS
_vmctop_column() {
    _vmctop_ask show "$1" --format csv --fields "$2" "${source[@]}" | sed '1d; s/\r$//'
}

_vmctop_pids() {
    _vmctop_column vms pid,state | awk -F, '$2 != "exited" && $2 != "died" { print $1 }'
}

_vmctop_fields() {
    local table="$command ${operands[0]-}${part:+ --part $part}"
    [[ $command == show ]] && table=${operands[0]-}
    [[ $command == plan || $command == compare ]] && table=$command
    _vmctop_column fields table,key | awk -F, -v table="${table% --part jumps}" '$1 == table { print $2 }'
}

_vmctop_value() {
    case $1 in
    --fields) _vmctop_offer "${current%"${current##*,}"}" < <(_vmctop_fields; [[ $current == *,* ]] || echo all) ;;
    --sort) _vmctop_offer "${current%%[!-]*}" < <(_vmctop_fields) ;;
    --by) _vmctop_offer "" < <([[ $command == heap ]] && echo holder || echo service) ;;
    --format) _vmctop_offer "" < <(printf '%s\n' table csv json; [[ $command == profile ]] && echo folded) ;;
    --part) _vmctop_offer "" < <(echo jumps; _vmctop_column fields table | sed -n 's/.* --part //p' | uniq) ;;
    --vm) _vmctop_offer "" < <({ _vmctop_column vms name; _vmctop_column vms service; } | sort -u | sed 's/^"\(.*\)"$/\1/; s/""/"/g'; _vmctop_pids) ;;
    --from | --config | --output) _vmctop_offer_files -f ;;
    esac
}

_vmctop_operand() {
    case $command:${#operands[@]} in
    :0) _vmctop_offer "" < <(sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p' <<<"$help") ;;
    show:0 | heap:0 | pool:0) _vmctop_offer "" < <(sed -n '1s/.*OPTIONS] \([^ ]*\).*/\1/p' <<<"$help" | tr '|' '\n') ;;
    profile:0) _vmctop_offer "" < <(_vmctop_column fields table | sed -n 's/^profile \([a-z]*\)$/\1/p' | uniq) ;;
    attach:* | doctor:0 | profile:1) _vmctop_offer "" < <(_vmctop_pids) ;;
    explain:0) _vmctop_offer "" < <(_vmctop_column vms pid) && _vmctop_offer_files -f ;;
    heap:1) [[ ${operands[0]} == diff ]] || _vmctop_offer "" < <(_vmctop_pids); _vmctop_offer_files -f ;;
    heap:2) [[ ${operands[0]} == diff ]] && _vmctop_offer "" < <(_vmctop_pids) && _vmctop_offer_files -f ;;
    pool:1) _vmctop_offer "" < <(_vmctop_column pools pool) ;;
    compare:0 | compare:1) _vmctop_offer_files -f ;;
    record:0) _vmctop_offer_files -d ;;
    run:0) _vmctop_offer_files -c ;;
    run:*) _vmctop_offer_files -f ;;
    esac
}

_vmctop() {
    local program=${1/#\~\//$HOME/} current=${COMP_WORDS[COMP_CWORD]}
    local command='' operands=() source=() part='' option='' options_ended='' help word at
    COMPREPLY=()
    help=$(_vmctop_ask --help)
    for ((at = 1; at < COMP_CWORD; at++)); do
        word=${COMP_WORDS[at]}
        if [[ $word == = ]]; then
            continue # bash splits --format=csv into three words
        elif [[ $option ]]; then
            [[ $option == --segment ]] && source=(--segment "$word")
            [[ $option == --part ]] && part=$word
            option=
        elif [[ $word == -- && ! $options_ended ]]; then
            options_ended=yes
        elif [[ $word == -* && ! $options_ended ]]; then
            [[ $help == *$'\n'"  $word "[!\ ]* ]] && option=$word
        elif [[ ! $command ]]; then
            command=$word
            help=$(_vmctop_ask "$command" --help)
        else
            operands+=("$word")
            [[ $command == run ]] && options_ended=yes
        fi
    done
    [[ $current == = ]] && current=
    if [[ $option ]]; then
        _vmctop_value "$option"
    elif [[ $current == -* && ! $options_ended ]]; then
        _vmctop_offer "" < <(sed -n 's/^  \(--[a-z-]*\) .*/\1/p' <<<"$help")
    else
        _vmctop_operand
    fi
    return 0
}

complete -F _vmctop vmctop
