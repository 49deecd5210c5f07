# llmhist's completion for bash 4.4 or newer. `make generate` writes completions/llmhist.bash from template.bash.

# Sets flags, and what completes each flag's value, each argument, and the rest of the arguments.
_llmhist_command() {
    case $1 in
        '')
            flags=(--version -h --help)
            values=()
            arguments=('words send list next find show browse sessions stats append import export check redact delete trim doctor')
            ;;
        send)
            flags=(-s --session -m --model --base-url --temperature --max-tokens --timeout --no-stream --system --context --new --retry --no-stdin --history-size --json --refs --format --color -h --help)
            values=([-s]=sessions [--session]=sessions [-m]=providers [--model]=providers [--base-url]=words [--temperature]=words [--max-tokens]=words [--timeout]=words [--system]=words [--context]=words [--history-size]=words [--format]=words [--color]='words auto always never')
            arguments=(words)
            ;;
        list)
            flags=(-s --session --last --model --since --until --project --git-branch --source --kind --tool --failed --file --reverse -c --count --json --refs --format --color --no-pager -h --help)
            values=([-s]=sessions [--session]=sessions [--last]=words [--model]=words [--since]=words [--until]=words [--project]=words [--git-branch]=words [--source]=words [--kind]=words [--tool]=words [--file]=files [--format]=words [--color]='words auto always never')
            arguments=()
            ;;
        next)
            flags=(-s --session --prompt --response --cursor --first --reset --peek --after --json --refs --format --color -h --help)
            values=([-s]=sessions [--session]=sessions [--cursor]=words [--after]=words [--format]=words [--color]='words auto always never')
            arguments=()
            ;;
        find)
            flags=(-s --session --prompt --response --in -t --with-calls --start-id -e --pattern --all -v --invert-match -i --ignore-case -F --literal --regex -E --extended --model --since --until --project --git-branch --source --kind --tool --failed --file -m --max-count --sort --reverse -c --count -q --quiet -l --sessions-with-matches -o --only-matching --json --refs --format --color -h --help)
            values=([-s]=sessions [--session]=sessions [--in]=words [--start-id]=words [-e]=words [--pattern]=words [--model]=words [--since]=words [--until]=words [--project]=words [--git-branch]=words [--source]=words [--kind]=words [--tool]=words [--file]=files [-m]=words [--max-count]=words [--sort]='words session time' [--format]=words [--color]='words auto always never')
            arguments=(words)
            rest=files
            ;;
        show)
            flags=(-s --session --prompt --response -C --context --code --json --refs --format --color --no-pager -h --help)
            values=([-s]=sessions [--session]=sessions [-C]=words [--context]=words [--format]=words [--color]='words auto always never')
            arguments=()
            rest=refs
            ;;
        browse)
            flags=(-s --session --prompt --response -i --ignore-case -F --literal --regex -E --extended --model --since --until --project --git-branch --source --kind --tool --failed --file -h --help)
            values=([-s]=sessions [--session]=sessions [--model]=words [--since]=words [--until]=words [--project]=words [--git-branch]=words [--source]=words [--kind]=words [--tool]=words [--file]=files)
            arguments=(words)
            rest=files
            ;;
        sessions)
            flags=(-i --ignore-case -F --literal --regex -E --extended --json --color --no-pager -h --help)
            values=([--color]='words auto always never')
            arguments=(words)
            ;;
        stats)
            flags=(-s --session --model --since --until --project --git-branch --source --kind --tool --failed --file --json --color -h --help)
            values=([-s]=sessions [--session]=sessions [--model]=words [--since]=words [--until]=words [--project]=words [--git-branch]=words [--source]=words [--kind]=words [--tool]=words [--file]=files [--color]='words auto always never')
            arguments=()
            rest=files
            ;;
        append)
            flags=(-s --session -m --model --history-size --json --refs --format -h --help)
            values=([-s]=sessions [--session]=sessions [-m]=words [--model]=words [--history-size]=words [--format]=words)
            arguments=(words words)
            ;;
        import)
            flags=(--from -s --session --dry-run --json -h --help)
            values=([--from]='words chatgpt claude-ai claude-code codex gemini-cli jsonl llm open-webui openai sharegpt' [-s]=sessions [--session]=sessions)
            arguments=()
            rest=files
            ;;
        export)
            flags=(-s --session --to --format --model --since --until --project --git-branch --source --kind --tool --failed --file -h --help)
            values=([-s]=sessions [--session]=sessions [--to]='words markdown jsonl openai' [--format]='words markdown jsonl openai' [--model]=words [--since]=words [--until]=words [--project]=words [--git-branch]=words [--source]=words [--kind]=words [--tool]=words [--file]=files)
            arguments=()
            ;;
        check)
            flags=(--forbid --require --require-each --secrets --complete --allow-empty -s --session --prompt --response -i --ignore-case -F --literal --regex -E --extended --model --since --until --project --git-branch --source --kind --tool --failed --file --json --junit --github --no-github -h --help)
            values=([--forbid]=words [--require]=words [--require-each]=words [-s]=sessions [--session]=sessions [--model]=words [--since]=words [--until]=words [--project]=words [--git-branch]=words [--source]=words [--kind]=words [--tool]=words [--file]=files [--junit]=files)
            arguments=()
            rest=files
            ;;
        redact)
            flags=(-s --session --secrets -i --ignore-case -F --literal --regex -E --extended --dry-run -y --yes -h --help)
            values=([-s]=sessions [--session]=sessions)
            arguments=(words)
            rest=files
            ;;
        delete)
            flags=(-s --session --whole-session --dry-run -y --yes -h --help)
            values=([-s]=sessions [--session]=sessions [--whole-session]=sessions)
            arguments=()
            rest=refs
            ;;
        trim)
            flags=(--keep -s --session --dry-run -y --yes -h --help)
            values=([--keep]=words [-s]=sessions [--session]=sessions)
            arguments=()
            ;;
        doctor)
            flags=(-s --session --repair -h --help)
            values=([-s]=sessions [--session]=sessions)
            arguments=()
            ;;
    esac
}

# Splits the line up to the cursor into words, without their quoting. COMP_WORDS won't do: it is also split at colons.
# Sets quote to the one that is still open, and kept to the start of the last word that readline will leave in place.
_llmhist_split() {
    local line=${COMP_LINE:0:COMP_POINT} word='' started='' before_quote='' char i
    for ((i = 0; i < ${#line}; i++)); do
        char=${line:i:1}
        if [[ $char == "$quote" ]]; then
            quote=''
        elif [[ $char == \\ && (! $quote || ($quote == \" && ${line:i+1:1} == [\"\$\`\\])) ]]; then
            ((++i))
            word+=${line:i:1}
        elif [[ $quote ]]; then
            word+=$char
        elif [[ $char == [\'\"] ]]; then
            quote=$char before_quote=$word
        elif [[ $char == [[:blank:]] ]]; then
            [[ $started ]] && words+=("$word")
            word='' kept='' started=''
            continue
        else
            word+=$char
            # Readline breaks words before an @, and after the other characters.
            [[ $COMP_WORDBREAKS == *"$char"* ]] && kept=${word%@}
        fi
        started=yes
    done
    [[ $quote ]] && kept=$before_quote
    words+=("$word")
}

# Offers those of its arguments that continue the word. Bash inserts an offer as it is, so each is quoted here.
_llmhist_offer() {
    local offer
    for offer; do
        offer=$lead$offer
        [[ $offer == "$word"* ]] || continue
        offer=${offer:${#kept}}
        case $quote in
            \') offer=${offer//\'/"'\\''"} ;;
            \")
                offer=${offer//\\/'\\'} offer=${offer//\"/'\"'} offer=${offer//\$/'\$'} offer=${offer//\`/'\`'}
                offer=${offer//!/'"\!"'}
                ;;
            *) [[ $offer ]] && printf -v offer %q "$offer" ;;
        esac
        # Readline closes an open quote, except after that same character.
        [[ $quote && $offer == *"$quote" ]] && offer+=$quote
        COMPREPLY+=("$offer")
    done
}

_llmhist_value() {
    local -a names=()
    local kind=$1
    [[ $kind == sessions || $kind == refs ]] && [[ $word == */* ]] && kind=files
    case $kind in
        files) compopt -o default ;;
        words*) IFS=' ' read -ra names <<<"${kind#words}" ;;
        sessions | refs) mapfile -t names < <(command llmhist __names sessions 2>/dev/null) ;;
        providers) mapfile -t names < <(command llmhist __names providers 2>/dev/null) ;;
    esac
    if [[ $kind == refs || $kind == providers ]]; then
        names=("${names[@]/%/:}")
        compopt -o nospace
    fi
    _llmhist_offer "${names[@]}"
}

_llmhist() {
    local -a words=() flags=() arguments=()
    local -A values=()
    local quote='' kept='' lead='' rest='' pending='' flags_ended='' position=0 word
    COMPREPLY=()
    _llmhist_split
    if ((${#words[@]} > 2)); then _llmhist_command "${words[1]}"; else _llmhist_command ''; fi
    for word in "${words[@]:2:${#words[@]} > 3 ? ${#words[@]} - 3 : 0}"; do
        if [[ $pending ]]; then
            pending=''
        elif [[ $flags_ended || $word != -?* ]]; then
            ((++position))
        elif [[ $word == -- ]]; then
            flags_ended=yes
        else
            # In a cluster such as -is, the last flag may take a value.
            [[ $word =~ ^-[[:alpha:]]+$ && ! ${values[${word:0:2}]-} ]] && word=-${word: -1}
            pending=${values[$word]-}
        fi
    done
    word=${words[-1]}
    if [[ $pending ]]; then
        _llmhist_value "$pending"
    elif [[ $flags_ended || $word != -* ]]; then
        _llmhist_value "${arguments[position]-$rest}"
    elif [[ $word == --*=* ]]; then
        lead=${word%%=*}=
        _llmhist_value "${values[${lead%=}]-}"
    else
        _llmhist_offer "${flags[@]}"
    fi
}

complete -F _llmhist llmhist
