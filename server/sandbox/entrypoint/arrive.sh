# shellcheck shell=sh
# The command that an entrypoint is given: notes the variables that it was left with, and waits for ever.
# Argument: a folder for notes.
exec >/dev/null 2>&1
mkdir -p "$1" && cat "/proc/$$/environ" >"$1/partial" && mv "$1/partial" "$1/variables"
# An entrypoint may have closed the input that nobody writes to.
read -r _ || while :; do sleep 86400; done
