# shellcheck shell=sh
# Starts a program by exec, and first reports its pid or why it cannot start.
# Arguments: its folder, its rows and columns or two empty ones, the commands that must exist, --, and the command.
fail() { printf '[sandterm %s]' "$1"; exit 127; }
CDPATH='' cd -- "$1" 2>/dev/null || fail cwd
# An engine applies the size only after the program has started. iutf8 makes Backspace erase a whole character.
[ -z "$2" ] || stty rows "$2" cols "$3" iutf8 || stty rows "$2" cols "$3"
shift 3
while [ "$1" != -- ]; do command -v "$1" >/dev/null || fail "missing$#"; shift; done
shift
printf '[sandterm %s]' $$
exec "$@"
