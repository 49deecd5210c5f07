#compdef llmhist
# llmhist's completion for zsh. `make generate` writes completions/_llmhist from template.zsh.

# Takes the kind of name, then options for compadd.
_llmhist_names() {
    local -a names expl
    names=(${(f)"$(command llmhist __names $1 2>/dev/null)"})
    _wanted $1 expl $1 compadd "${@[2,-1]}" -a names
}

# Every name, and each short name with its session's title. Takes options for compadd.
_llmhist_readable() {
    local -a short titles expl
    local ret=1
    _llmhist_names sessions "$@" && ret=0
    titles=(${(f)"$(command llmhist __names titles 2>/dev/null)"})
    short=(${titles%%$'\t'*})
    titles=(${titles/$'\t'/  -- })
    _wanted short-names expl 'short name' compadd "$@" -l -d titles -a short && ret=0
    return ret
}

_llmhist_sessions() {
    if [[ $PREFIX == */* ]]; then _files; else _llmhist_readable; fi
}

_llmhist_refs() {
    if [[ $PREFIX == */* ]]; then _files; else _llmhist_readable -S :; fi
}

_llmhist_exact_sessions() {
    if [[ $PREFIX == */* ]]; then _files; else _llmhist_names sessions; fi
}

_llmhist_exact_refs() {
    if [[ $PREFIX == */* ]]; then _files; else _llmhist_names sessions -S :; fi
}

_llmhist_projects() {
    if [[ $PREFIX == (*/*|[.~]*) ]]; then _files -/; else _llmhist_names projects; fi
}

_llmhist_branches() {
    _llmhist_names branches
}

_llmhist_providers() {
    _llmhist_names providers -S :
}

_llmhist() {
    local -a specs subcommands
    local name curcontext=$curcontext
    if ((CURRENT > 2)); then
        name=$words[2]
        curcontext=${curcontext%:*:*}:llmhist-$name:
        shift words
        ((CURRENT--))
    fi
    case $name in
        # COMMANDS
    esac
    if [[ -z $name && $PREFIX != -* ]]; then
        _describe -t commands command subcommands
    else
        _arguments -s -S : $specs
    fi
}

_llmhist "$@"
