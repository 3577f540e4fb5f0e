# shellcheck shell=sh disable=SC2154
# Drops all but the last snapshot and those of the input, one on each line. With `all`, drops the store.
if [ "$1" = all ] || [ ! -d "$store" ]; then exec rm -rf "$store"; fi
cd "$store" || exit
read_input | git cat-file --batch-check | awk '$2 == "commit" { print $1, "refs/kept/" $1 }' | sort -u >kept &&
  mv kept packed-refs || exit
if [ -s private ]; then tr '\n\0' '\0\n' <private | sort -u | tr '\n\0' '\0\n' >kept && mv kept private; fi
# Pruning comes first, since it frees room and takes none.
git prune --expire=now && git repack -a -d -q -n --window=0
