# shellcheck shell=sh
# Writes files into a folder, and prints the image's NODE_OPTIONS. Arguments: the folder, then each name and its text.
set -e
mkdir -p "$1"
cd "$1"
shift
while [ $# -gt 0 ]; do
  printf %s "$2" >"$1.new"
  mv "$1.new" "$1"
  shift 2
done
printf %s "${NODE_OPTIONS-}"
