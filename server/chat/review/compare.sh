# shellcheck shell=sh
# Lists the files that differ between two snapshots. With an empty first argument, all those of the second.
[ -z "$1" ] || git cat-file -e "$1" || refuse pruned
exec git diff-tree -r -z --raw --no-renames --no-abbrev "${1:-$(git hash-object -t tree /dev/null)}" "$2"
