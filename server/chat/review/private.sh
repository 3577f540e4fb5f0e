# shellcheck shell=sh disable=SC2154
# Prints the paths that only their owner could read when they were stored. git keeps no more of a mode than the x.
[ ! -f "$store/private" ] || cat "$store/private"
