# shellcheck shell=sh
# Fills a folder with the supervisor and this image's Node.js. The supervisor's files come as an archive on the input.
[ ! -d "$1/runtime" ] || exit 0
command -v node >/dev/null || { echo 'it has none' >&2; exit 1; }
source=$1/source.$$
trap 'rm -rf "$source"' EXIT
mkdir "$source" && tar -xf - -C "$source" && NODE_OPTIONS='' node "$source/supervisor/install.js" "$1"
