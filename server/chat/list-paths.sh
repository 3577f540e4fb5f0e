# shellcheck shell=sh
# Prints the files below this folder that git would not ignore, each ended by NUL, up to $1 bytes in all.
# ripgrep comes first, since it also reads .gitignore outside a repository, and in repositories inside this folder.
if command -v rg >/dev/null; then
  rg --no-config --files --null --hidden --no-require-git --no-ignore-dot --glob '!.git' .
elif [ "$(git rev-parse --is-inside-work-tree)" = true ]; then
  git -c core.fsmonitor=false ls-files -z --cached --others --exclude-standard
else
  find . \( -name .git -o -name node_modules \) -prune -o ! -type d -print0
fi 2>/dev/null | head -c "$1"
