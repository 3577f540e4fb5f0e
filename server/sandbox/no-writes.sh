# shellcheck shell=sh
# Runs its arguments with a hard limit of 0 on the size of files. A write then fails, and does not kill the writer.
trap '' XFSZ
ulimit -f 0 && exec "$@"
