#compdef sysgate
# Completion of sysgate for zsh. sysgate itself says what fits, from its tables of options.

_sysgate() {
    local program=${(Q)words[1]}
    local -a answer offers ending
    answer=("${(@f)$(${program/#\~\//$HOME/} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
    local detail=${answer[1]#* }

    case $answer[1] in
    files*) compset -p $#detail; _files ;;
    folders*) compset -p $#detail; _files -/ ;;
    command*)
        shift $((detail + 1)) words
        ((CURRENT -= detail + 1))
        _normal
        ;;
    words)
        offers=(${${${answer[2,-1]//\\/\\\\}%$'\t'}/$'\t'/:})
        [[ $offers[1] == *= ]] && ending=(-S '')
        _describe -V sysgate offers "${ending[@]}"
        ;;
    esac
}

# From a folder in fpath this file is the function's body; otherwise it was sourced.
if [[ $funcstack[1] == _sysgate ]]; then
    _sysgate "$@"
else
    compdef _sysgate sysgate
fi
