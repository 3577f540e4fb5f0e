# shellcheck shell=sh
# Prints the 512-byte blocks of files that are open and have no name left. Those that live in memory do not count.
find /proc/[0-9]*/fd -lname '* (deleted)' ! -lname '/memfd:*' ! -lname '/dev/*' \
  -exec stat -Lc '%h %d:%i %b' {} + 2>/dev/null | sort -u | {
  total=0
  while read -r links _ blocks; do [ "$links" != 0 ] || total=$((total + blocks)); done
  echo "$total"
}
