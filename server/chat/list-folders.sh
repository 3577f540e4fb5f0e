# shellcheck shell=sh
# Prints the path of the folder $1 and then the names of up to $2 folders in it, each ended by NUL.
# Exits with 3 if there is no such folder.
# shellcheck disable=SC2088
case $1 in '~' | '~/'*) dir=$HOME${1#?} ;; /*) dir=$1 ;; *) dir=./$1 ;; esac
cd "$dir" 2>/dev/null || exit 3
printf '%s\0' "$PWD"
left=$2
[ "$left" = 0 ] || for name in */ .[!.]*/ ..?*/; do
  [ -d "$name" ] && printf '%s\0' "${name%/}" && [ $((left -= 1)) = 0 ] && break
done
exit 0
