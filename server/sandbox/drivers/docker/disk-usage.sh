# shellcheck shell=sh
# Prints the KiB that each argument takes, and its path. du complains of files that go while it counts, which is no fault.
du -skx "$@" 2>/dev/null
