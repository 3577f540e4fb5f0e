# shellcheck shell=sh
# Prints a file, or a folder as a .tar.gz.
path=$1 kind=$2
if [ "$kind" = file ]; then
  cat "$path"
else
  { cd -P "$path" && name=${PWD##*/} && cd ..; } || exit 4
  if [ -e "./$name/lost+found" ]; then set -- --exclude lost+found; else set --; fi
  # GNU tar would read a backslash in the name as an escape, and macOS would add ._ files.
  TAR_OPTIONS=--no-unquote COPYFILE_DISABLE=1 tar -czf - "$@" "./$name"
fi
code=$?

# Docker holds up a container's other execs while a dead process's output goes unread, and drops it after two seconds:
# an archive cut so would look whole. So this stays alive until its output has reached the server, however slowly.
await_server
exit "$code"
