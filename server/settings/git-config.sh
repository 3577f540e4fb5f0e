# shellcheck shell=sh
# Writes the file that git reads as its system config, which all the user's own config overrides.
# Arguments: the file, and its [user] section.
[ "${GIT_CONFIG_SYSTEM-}" != "$1" ] || unset GIT_CONFIG_SYSTEM
# The real one is included. Where it is depends on how git was built, and every version tells its editor.
real=$(GIT_EDITOR='echo' git config --system --edit 2>/dev/null)
case $real in /*) ;; *) real=/etc/gitconfig ;; esac
printf '[include]\n\tpath = "%s"\n%s\n' "$real" "$2" >"$1.new" && exec mv -f "$1.new" "$1"
