# shellcheck shell=sh disable=SC2154
# Prints the start of the patch between two blobs. An empty argument is an empty file. The second may be in another store.
cd "$store" 2>/dev/null || refuse pruned
export GIT_ALTERNATE_OBJECT_DIRECTORIES="../$3/objects"
[ -n "$1" ] && [ -n "$2" ] || empty=$(git hash-object -w /dev/null) || exit
set -- "${1:-$empty}" "${2:-$empty}" "$4"
{ git cat-file -e "$1" && git cat-file -e "$2"; } || refuse pruned
git diff --no-ext-diff --no-textconv --no-color "$1" "$2" | head -c "$3"
