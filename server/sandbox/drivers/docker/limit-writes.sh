# shellcheck shell=sh
# Gives every process in sight the limit on the size of files that the argument names: 0 or unlimited.
# A process may fork before its turn, so this goes round until it finds none to change.
limit=$1
for _ in 1 2 3 4 5 6 7 8 9 10; do
  files=$(grep -Ls "^Max file size  *$limit  *$limit " /proc/[0-9]*/limits)
  changed=
  for file in $files; do
    pid=${file#/proc/}
    # That of a process which has just ended is empty, or gone.
    grep -qs . "$file" || continue
    prlimit --pid "${pid%/limits}" --fsize="$limit:$limit"
    changed=1
  done
  [ "$changed" ] || { echo "[done]"; exit; }
done
