# shellcheck shell=sh disable=SC3045 # dash, bash and busybox all have -S.
# Runs a command with a limit of 0 on the size of files: soft or hard. A write then fails, and does not kill the writer.
if [ "$1" = soft ]; then ulimit -S -f 0; else ulimit -f 0; fi || exit
shift
trap '' XFSZ
# An interactive bash handles even a signal that it found ignored, but it leaves a blocked one blocked.
if env --block-signal=XFSZ true 2>/dev/null; then exec env --block-signal=XFSZ "$@"; fi
exec "$@"
