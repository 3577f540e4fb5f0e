# shellcheck shell=sh disable=SC2016,SC3013
# Runs a command with the PATH, locale and time zone that the user's login shell ends up with.
# Arguments: `fresh`, or `cached` to keep the last answer until a startup file changes; and the command.
# Names begin with sandterm_ so that none is one of the user's variables.
sandterm_file=/dev/shm/.sandterm-startup
sandterm_given="$PATH $LANG $LC_ALL $TZ"

is_current() {
  IFS= read -r sandterm_line <"$sandterm_file" && [ "$sandterm_line" = "$sandterm_given" ] || return
  for sandterm_each in .profile .bash_profile .bash_login .bashrc .zshenv .zprofile .zshrc .config/fish/config.fish bin .local/bin; do
    [ ! -e "$HOME/$sandterm_each" ] || [ "$sandterm_file" -nt "$HOME/$sandterm_each" ] || return
  done
}

# The shell is interactive, since most .bashrc files do nothing otherwise. setsid keeps it away from the terminal.
# It answers in a file, because what it leaves running would hold a pipe open.
ask_shell() (
  export SANDTERM_ANSWER="$sandterm_file.$$"
  export SANDTERM_QUESTION='printf "%s\n" "PATH=$PATH" "TZ=$TZ" "LANG=$LANG" "LANGUAGE=$LANGUAGE" "LC_ALL=$LC_ALL" \
    "LC_CTYPE=$LC_CTYPE" "LC_COLLATE=$LC_COLLATE" "LC_MESSAGES=$LC_MESSAGES" "LC_NUMERIC=$LC_NUMERIC" \
    "LC_TIME=$LC_TIME" >>"$SANDTERM_ANSWER"'
  printf '%s\n' "$sandterm_given" >"$SANDTERM_ANSWER" || { rm -f "$SANDTERM_ANSWER"; exit; }
  setsid timeout -s KILL 5 "${SHELL:-sh}" -l -i -c '/bin/sh -c "$SANDTERM_QUESTION"' &
  wait $! || kill -9 -$!
  # One slow start must not hide the user's tools until the next change.
  grep -q ^PATH= "$SANDTERM_ANSWER" || grep ^PATH= "$sandterm_file" >>"$SANDTERM_ANSWER"
  mv -f "$SANDTERM_ANSWER" "$sandterm_file"
)

take_answer() {
  IFS= read -r sandterm_line && [ "$sandterm_line" = "$sandterm_given" ] || return
  sandterm_rest=$PATH:
  while IFS= read -r sandterm_line; do
    case ${sandterm_line%%=*} in *[!A-Z_]*) ;; PATH | TZ | LANG* | LC_*) [ -z "${sandterm_line#*=}" ] || export "${sandterm_line?}" ;; esac
  done
  # A startup file that drops folders from PATH must not hide the command.
  while [ -n "$sandterm_rest" ]; do
    sandterm_each=${sandterm_rest%%:*} sandterm_rest=${sandterm_rest#*:}
    case :$PATH: in *:"$sandterm_each":*) ;; *) PATH=$PATH:$sandterm_each ;; esac
  done
}

{
  { [ "$1" = cached ] && is_current; } || ask_shell </dev/null >/dev/null
  take_answer <"$sandterm_file"
} 2>/dev/null
shift
exec "$@"
