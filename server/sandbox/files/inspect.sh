# shellcheck shell=sh
# Prints a file's size, or nothing for a folder.
path=$1
[ -e "$path" ] || refuse missing
[ -f "$path" ] || [ -d "$path" ] || refuse special
[ -r "$path" ] || refuse unreadable
if [ -f "$path" ]; then
  size_of "$path"
  exit
fi

# A download that has begun can no longer say why it fails, so a folder is first searched for anything that tar could
# not read. Only root can read a volume's lost+found.
cd "$path" || refuse unreadable
culprit=$(find . -path ./lost+found -prune -o \( -type f -o -type d \) \( ! -user "$(id -u)" -o ! -perm -400 \) \
  -exec sh -c 'for each; do [ -r "$each" ] || echo "$each"; done' sh {} + 2>/dev/null | head -n 1)
[ -z "$culprit" ] || refuse unreadable "${path%/}/${culprit#./}"
