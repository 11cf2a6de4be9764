# Completion of sysgate for bash. sysgate itself says what fits, from its tables of options.
# shellcheck shell=bash

# Hands over to the completion of the command that starts at COMP_WORDS[$1].
_sysgate_command() {
    if declare -F _comp_command_offset >/dev/null; then
        _comp_command_offset "$1"
    elif declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
        compopt -o default
    fi
}

_sysgate() {
    local line=${COMP_LINE:0:COMP_POINT} typed=() starts=() answer=() i piece

    # Bash splits words at "=" and ":". Pieces with no space between them are joined again.
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if [[ $i == 0 || $line == [[:space:]]* ]]; then
            typed+=('') starts+=("$i")
        fi
        line=${line#"${line%%[![:space:]]*}"}
        piece=${COMP_WORDS[i]}
        ((i < COMP_CWORD)) || piece=$line
        typed[-1]+=${piece//[\"\']/}
        line=${line:${#piece}}
    done

    mapfile -t answer < <("${1/#\~\//$HOME/}" __complete "${typed[@]:1}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    files*) compopt -o default ;;
    folders*) compopt -o dirnames ;;
    command*) _sysgate_command "${starts[${answer[0]#* } + 1]}" "$2" ;;
    words)
        # Only the last piece, $2, is replaced.
        for piece in "${answer[@]:1}"; do
            piece=${piece%%$'\t'*}
            COMPREPLY+=("${piece:${#typed[-1]}-${#2}}")
        done
        [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
        ;;
    esac
}

complete -F _sysgate sysgate
