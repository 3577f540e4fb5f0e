# shellcheck shell=sh
# Saves so many bytes of its input under a hidden name, renames that once the server agrees, and prints the name.
# It counts the bytes because the end of the input cannot be sent everywhere: a Windows pipe has no half-close.
folder=$1 name=$2 stem=$3 extension=$4 bytes=$5 if_exists=$6 part=./.sandterm-upload-$7 versions=$8

check_name() {
  case $if_exists in
    refuse) ! taken "$name" || refuse exists ;;
    replace) [ ! -e "./$name" ] || [ -f "./$name" ] || refuse notFile ;;
  esac
}
lacks_room() {
  df -Pk . | tail -n 1 | {
    read -r _ total_kib _ free_kib _
    [ "$total_kib" -gt 0 ] && [ "$free_kib" -lt $((bytes / 1024)) ]
  }
}

[ -z "$versions" ] || [ -f "$folder/$name" ] || refuse changed
enter_folder "$folder"
check_name
# Only a script that was killed outright leaves its part behind.
find . ! -name . -prune -name '.sandterm-upload-*' -mmin +10 -exec rm -f {} + 2>/dev/null
lacks_room 2>/dev/null && refuse noRoom

# The hang-up that ends the script reaches every process of its tree, so the clean-up ignores it.
trap 'trap "" HUP; rm -f "$part"' EXIT
trap 'exit 4' HUP INT TERM PIPE
# macOS's head refuses a count of 0, and busybox's would not say that the disk is full.
{ [ "$bytes" = 0 ] || head -c "$bytes"; } | cat >"$part" || exit 4
[ "$(size_of "$part")" = "$bytes" ] || refuse short
await_server || refuse short

# A hang-up from here on would leave the empty file that claims the name.
trap '' HUP
if [ "$if_exists" = replace ]; then
  check_name
  [ ! -f "./$name" ] || chmod "$(mode_of "./$name")" "$part"
  if [ -n "$versions" ]; then
    [ -f "./$name" ] || refuse changed
    version=$(version_of "./$name")
    [ -n "$version" ] || exit 4
    case $versions in *"$version"*) ;; *) refuse changed ;; esac
  fi
else
  # set -C claims a name atomically, which settles a race between two uploads, and needs no hard links.
  count=1
  until ! taken "$name" && (set -C && : >"./$name"); do
    taken "$name" || exit 4
    check_name
    count=$((count + 1))
    name=$stem-$count$extension
  done
fi
mv -f "$part" "./$name" || exit 4
printf %s "$name"
