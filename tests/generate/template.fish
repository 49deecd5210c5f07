# llmhist's completion for fish. `make generate` writes completions/llmhist.fish from template.fish.

# Whether the line has this command; with no argument, whether it has none yet.
function __llmhist_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

function __llmhist_sessions
    set -l word (commandline -ct | string replace -r -- '^--[a-z-]+=' '')
    if string match -q -- '*/*' $word
        __fish_complete_path $word
    else
        command llmhist __names sessions 2>/dev/null
    end
end

function __llmhist_refs
    command llmhist __names sessions 2>/dev/null | string replace -r '$' :
end

function __llmhist_providers
    command llmhist __names providers 2>/dev/null | string replace -r '$' :
end

complete -c llmhist -f
# COMMANDS
