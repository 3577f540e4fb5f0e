# shellcheck shell=sh disable=SC2154,SC2016
# Stores the paths of the input as they are now. Prints records, each a letter and a value: see snapshots.ts.
# With `whole`, they update the folder's last snapshot. With `part`, the snapshot holds these paths alone.
extent=$1 room_kb=$3
export max_bytes="$2"
enter_folder
make_scratch || exit
[ "$extent" = whole ] || export GIT_INDEX_FILE="$scratch/index"
export extent

read_input >"$scratch/paths" || exit
each "$scratch/paths" '
  for path; do
    up=$path
    while [ "$up" != . ]; do
      up=${up%/*}
      if [ -L "$up" ] || { [ ! -d "$up" ] && [ -e "$up" ]; }; then
        printf "B%s\0" "$up" && printf "%s\0" "$path" >&3 && continue 2
      fi
    done
    if [ -L "$path" ] || { [ -f "$path" ] && [ -r "$path" ]; }; then printf "%s\0" "$path" >&4 && continue; fi
    printf "%s\0" "$path" >&3 || exit
    if [ -d "$path" ]; then
      [ "$extent" = whole ] || find "$path" ! -type d -exec printf "B%s\0" {} +
    elif [ -e "$path" ]; then printf "U%s\0" "$path"; fi
  done' 3>"$scratch/gone" 4>"$scratch/found" || exit

# A file may go at any moment, so that is no failure here.
each "$scratch/found" '
  find "$@" -prune ! -size "+${max_bytes}c" -print0 >&3
  find "$@" -prune -size "+${max_bytes}c" -print0 >&4
  find "$@" -prune -type f ! -perm -040 ! -perm -004 -print0 >&5' \
  3>"$scratch/small" 4>"$scratch/large" 5>>"$store/private" 2>/dev/null
each "$scratch/large" '
  printf "L%s\0" "$@"
  { stat -c S%s.%Y "$@" || stat -f S%z.%m "$@"; } 2>/dev/null | tr "\n" "\0"'

if [ -s "$scratch/small" ]; then
  needed_kb=$(each "$scratch/small" 'du -k "$@"' 2>/dev/null | awk '{ sum += $1 } END { printf "%.0f", sum }')
  [ "$needed_kb" -le "$room_kb" ] || refuse tooMuch
  # It never takes the last of the disk from the work itself.
  free_kb=$(df -Pk "$store" | awk 'NR == 2 { print $4 }')
  [ "$((needed_kb * 2))" -le "${free_kb:-$((needed_kb * 2))}" ] || refuse noRoom
fi

cat "$scratch/large" >>"$scratch/gone" || exit
[ ! -s "$scratch/gone" ] || git update-index -z --force-remove --stdin <"$scratch/gone" || exit
# From version 2.38, git writes all "big" files into one pack. For many files, that takes a fraction of the time and room.
set --
if [ "${needed_kb:-0}" -gt 4000 ]; then
  case $(git version) in *' 2.'[0-9].* | *' 2.'[12][0-9].* | *' 2.3'[0-7].*) ;; *) set -- -c core.bigFileThreshold=1 ;; esac
fi
[ ! -s "$scratch/small" ] || git "$@" update-index -z --add --remove --replace --stdin <"$scratch/small" || exit
tree=$(git write-tree) || exit
commit=$(printf 'tree %s\nauthor s <s> 0 +0000\ncommitter s <s> 0 +0000\n\n' "$tree" |
  git hash-object -t commit -w --stdin) || exit
[ "$extent" = part ] || git update-ref --no-deref HEAD "$commit" || exit
printf 'C%s\0' "$commit"
