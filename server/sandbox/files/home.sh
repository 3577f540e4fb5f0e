# shellcheck shell=sh
# Prints the home folder, which only the sandbox knows.
[ -n "$HOME" ] || refuse missing
printf %s "$HOME"
