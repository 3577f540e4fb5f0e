# shellcheck shell=sh
# Succeeds if a folder is in a git repository with a commit. With more arguments, adds a worktree of that repository,
# and prints the path of the same folder in it.
folder=$1 parent=$HOME/$2 name=$3 lock=$4
case $folder in [~] | [~]/*) folder=$HOME${folder#?} ;; esac
cd -- "$folder" && top=$(git rev-parse --show-toplevel) && git rev-parse --quiet --verify HEAD >/dev/null || exit 3
[ -n "$name" ] || exit 0

worktree=$parent/${top##*/}-$name
prefix=$(git rev-parse --show-prefix)
mkdir -p "$parent" || exit
if ! git -c core.hooksPath=/dev/null worktree add --quiet ${lock:+--lock} -b "sandterm/$name" "$worktree" HEAD >&2; then
  git branch --quiet -d "sandterm/$name" 2>/dev/null
  exit 1
fi
mkdir -p "$worktree/$prefix" && cd "$worktree/$prefix" && printf %s "$PWD"
