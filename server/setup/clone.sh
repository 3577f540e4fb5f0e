# shellcheck shell=sh
# Clones $SANDTERM_GIT_URL into the folder $1. Exits with 3 if there is no git, and with 4 if the folder is taken.
url=$SANDTERM_GIT_URL folder=./$1
unset SANDTERM_GIT_URL
command -v git >/dev/null || exit 3
if [ -e "$folder" ] || [ -L "$folder" ]; then
  # The index is written last, so a clone that was cut short has none.
  if [ -f "$folder/.git/index" ] && [ "$(git config --file "$folder/.git/config" remote.origin.url)" = "$url" ]; then
    echo 'This repository is already cloned there. Nothing was changed.'
    exit 0
  fi
  [ -d "$folder" ] && [ -z "$(ls -A "$folder")" ] || exit 4
fi
GIT_ALLOW_PROTOCOL=http:https:ssh:git exec git clone --progress -- "$url" "$folder"
