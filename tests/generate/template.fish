# llmhist's completion for fish. `make generate` writes completions/llmhist.fish from template.fish.

# Whether the line has this command; with no argument, whether it has none yet.
function __llmhist_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

function __llmhist_word
    commandline -ct | string replace -r -- '^--[a-z-]+=' ''
end

# Takes the kinds of name. A path is completed in their place.
function __llmhist_names
    set -l word (__llmhist_word)
    if string match -q -- '*/*' $word
        __fish_complete_path $word
    else
        for kind in $argv
            command llmhist __names $kind 2>/dev/null
        end
    end
end

function __llmhist_sessions
    __llmhist_names sessions titles
end

function __llmhist_exact_sessions
    __llmhist_names sessions
end

function __llmhist_refs
    __llmhist_exact_refs
    command llmhist __names titles 2>/dev/null | string replace \t :\t
end

function __llmhist_exact_refs
    command llmhist __names sessions 2>/dev/null | string replace -r '$' :
end

function __llmhist_projects
    set -l word (__llmhist_word)
    if string match -qr -- '/|^[.~]' $word
        __fish_complete_directories $word
    else
        command llmhist __names projects 2>/dev/null
    end
end

function __llmhist_branches
    command llmhist __names branches 2>/dev/null
end

# Takes the words that may follow each comma.
function __llmhist_list
    set -l before (__llmhist_word | string match -r -- '.*,')
    printf '%s\n' "$before"$argv
end

function __llmhist_providers
    command llmhist __names providers 2>/dev/null | string replace -r '$' :
end

complete -c llmhist -f
# COMMANDS
