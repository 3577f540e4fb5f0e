# shellcheck shell=sh disable=SC2034,SC2154
# Works out who a sandbox's user is, from inside its image. It comes before docker.sh or kubernetes.sh.
# Arguments: the uid, the gid, the image's USER if that is known, the image's id, and the home as programs see it.
uid=$1 gid=$2 image_user=${3%%:*} image=$4 home=$5
shift 5

lines_of() { [ ! -r "$1" ] || while IFS= read -r line || [ -n "$line" ]; do printf '%s\n' "$line"; done <"$1"; }
split_entry() {
  IFS=: read -r name password own_uid _ comment image_home own_shell <<END
$1
END
}

by_uid='' by_name='' people=0
while IFS= read -r entry; do
  split_entry "$entry"
  [ "$own_uid" != "$uid" ] || by_uid=${by_uid:-$entry}
  case $own_uid in '' | 0) continue ;; esac
  case $image_user in "$name" | "$own_uid") by_name=${by_name:-$entry} ;; esac
  case $image_home in /home/?*) [ ! -d "$image_home" ] || person=$entry people=$((people + 1)) ;; esac
done <<END
$(lines_of /etc/passwd)
END
[ "$people" = 1 ] || person=''
# 1000 is the default, so it does not choose between the image's users.
[ "$uid" != 1000 ] || by_uid=${by_name:-$by_uid}
# With x as its password, sudo would look for it in /etc/shadow.
old_entry=${by_uid:-${by_name:-${person:-'sandbox:*:::sandbox::'}}}
split_entry "$old_entry"

# useradd gives /bin/sh to a user for whom nobody chose a shell.
for shell in "$own_shell" "$(PATH=$image_path command -v bash)" /bin/sh; do
  case $shell in */nologin | */false | /bin/sh) ;; /*) [ ! -x "$shell" ] || break ;; esac
done
new_entry=$name:$password:$uid:$gid:$comment:$home:$shell

# The image's own path to the home is in its PATH and its scripts, so the home is mounted there too.
case $image_home in "$home" | "$home"/*) second_home='' ;; /home/?* | /root) second_home=$image_home ;; *) second_home='' ;; esac

without_name() { lines_of "$1" | while IFS= read -r line; do [ "${line%%:*}" = "$name" ] || printf '%s\n' "$line"; done; }
# Of two entries with one uid, the first counts.
print_passwd() { printf '%s\n' "$new_entry"; without_name /etc/passwd; }
has_group() {
  [ -r /etc/group ] && while IFS=: read -r _ _ id _; do [ "$id" != "$gid" ] || return 0; done </etc/group
  return 1
}
print_group() { if has_group; then lines_of /etc/group; else without_name /etc/group; echo "$name:x:$gid:"; fi; }
# /etc/profile resets PATH.
# shellcheck disable=SC2016
print_profile() { echo '[ -z "${SANDTERM_PATH-}" ] || PATH=$SANDTERM_PATH'; }

# Prints a UTF-8 locale that the image has, unless its maker chose one that works, or another encoding.
utf8_locale() {
  case $LANG in C.UTF-8) return ;; '' | C | POSIX | *.[Uu][Tt][Ff]*8) ;; *) return ;; esac
  command -v locale >/dev/null || { case $LANG in *8) ;; *) echo C.UTF-8 ;; esac; return; }
  for locale in "${LANG:-C}" C.UTF-8 en_US.UTF-8; do
    [ "$(LC_ALL=$locale locale charmap 2>/dev/null)" != UTF-8 ] || { echo "$locale"; return; }
  done
}
print_variables() {
  lang=$(utf8_locale)
  printf '%s\n' "USER=$name" "LOGNAME=$name" "SHELL=$shell" "SANDTERM_PATH=$image_path" ${lang:+"LANG=$lang"}
}

is_folder() { [ -d "$1" ] && [ ! -L "$1" ]; }
# Copies into the second folder what it lacks of the first. Each file arrives whole, and no link is followed.
add_missing() {
  for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    to=$2/${from##*/} partial=$2/.sandterm-partial
    [ -L "$from" ] || [ -r "$from" ] || continue
    # Bash would read these in place of the user's own .profile.
    case ${from##*/} in .bash_profile | .bash_login) [ ! -e "$2/.profile" ] || continue ;; esac
    if [ ! -e "$to" ] && [ ! -L "$to" ]; then
      rm -rf "$partial"
      cp -a "$from" "$partial" && chown -hR "$uid:$gid" "$partial" && mv "$partial" "$to" && continue
      rm -rf "$partial"
      { is_folder "$from" && mkdir "$to" && chown "$uid:$gid" "$to"; } || is_whole=''
    fi
    if is_folder "$from" && is_folder "$to"; then add_missing "$from" "$to"; fi
  done
}
# Once for each image, so that what the user deletes stays deleted. Argument: where the home is mounted now.
fill_home() {
  stamp=$1/.sandterm-image is_whole=1
  [ ! -f "$stamp" ] || [ -L "$stamp" ] || [ "$(head -c 1000 "$stamp")" != "$image" ] || return 0
  # A system account's home may be / or /bin.
  case $image_home in
    /workspace | /workspace/* | "$home") image_home='' ;;
    "$second_home") ;;
    *) [ "$(stat -c %u "$image_home")" = "$own_uid" ] && [ "$own_uid" != 0 ] || image_home='' ;;
  esac
  [ ! -d "$home" ] || add_missing "$home" "$1"
  if [ -d "$image_home" ]; then add_missing "$image_home" "$1"; elif [ ! -d "$home" ]; then add_missing /etc/skel "$1"; fi
  [ -n "$is_whole" ] && rm -f "$stamp" && (set -C; echo "$image" >"$stamp") && chown -h "$uid:$gid" "$stamp"
} 2>/dev/null
