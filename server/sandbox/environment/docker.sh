# shellcheck shell=sh disable=SC2154
# Gives the sandbox's folders to its user, fills the home, and prints what the container needs, each line after its kind.
# Arguments: the folders, with the home last.
for folder; do
  # Only where the top folder shows that it is needed. -h leaves the targets of links alone.
  [ "$(stat -c %u:%g "$folder")" = "$uid:$gid" ] || chown -hR "$uid:$gid" "$folder" || exit
done
fill_home "$folder"

as() { while IFS= read -r line; do printf '%s %s\n' "$1" "$line"; done; }
print_variables | as variable
[ "$new_entry" = "$old_entry" ] || print_passwd | as /etc/passwd
has_group || print_group | as /etc/group
profile=/etc/profile.d/00-sandterm.sh
[ ! -e /etc/profile ] || [ -e "$profile" ] || print_profile | as "$profile"
echo "home $second_home"
