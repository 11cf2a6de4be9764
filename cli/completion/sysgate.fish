# Completion of sysgate for fish. sysgate itself says what fits, from its tables of options.

function __sysgate_complete
    set -l typed (commandline --tokenize --current-process --cut-at-cursor)
    set -l word (commandline --current-token --cut-at-cursor)
    set -l plain (string unescape -- "$word")
    set -l program (string replace --regex -- '^~/' "$HOME/" $typed[1])
    set -l answer (command $program __complete $typed[2..] "$plain" 2>/dev/null)
    set -l verdict (string split --max 1 -- ' ' "$answer[1]")
    set -l rest (string sub --start (math (string length -- "$verdict[2]") + 1) -- "$word")

    switch $verdict[1]
        case files
            # For a command that it does not know, fish offers files.
            string join \n -- "$verdict[2]"(complete --do-complete "__sysgate_files $rest")
        case folders
            string join \n -- "$verdict[2]"(__fish_complete_directories "$rest" '')
        case command
            set -e typed[1..(math $verdict[2] + 1)]
            complete --do-complete (string join -- ' ' (string escape -- $typed) "$word")
        case words
            string join \n -- $answer[2..]
    end
end

complete --command sysgate --no-files --keep-order --arguments '(__sysgate_complete)'
