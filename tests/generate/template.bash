# llmhist's completion for bash 4.4 or newer. `make generate` writes completions/llmhist.bash from template.bash.

# Sets flags, and what completes each flag's value, each argument, and the rest of the arguments.
_llmhist_command() {
    case $1 in
        # COMMANDS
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
    [[ $kind == *sessions || $kind == *refs ]] && [[ $word == */* ]] && kind=files
    [[ $kind == projects && ($word == */* || $word == [.~]*) ]] && kind=folders
    case $kind in
        files) compopt -o default ;;
        folders) compopt -o dirnames ;;
        words*) IFS=' ' read -ra names <<<"${kind#words}" ;;
        list*)
            IFS=' ' read -ra names <<<"${kind#list}"
            [[ $word == *,* ]] && lead=${word%,*},
            ;;
        exact_*) mapfile -t names < <(command llmhist __names sessions 2>/dev/null) ;;
        sessions | refs) mapfile -t names < <(command llmhist __names readable 2>/dev/null) ;;
        ?*) mapfile -t names < <(command llmhist __names "$kind" 2>/dev/null) ;;
    esac
    if [[ $kind == *refs || $kind == providers ]]; then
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
