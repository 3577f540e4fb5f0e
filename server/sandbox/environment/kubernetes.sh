# shellcheck shell=sh disable=SC2154
# Makes the sandbox's folders, fills the home, and writes the files that the Pod mounts over the image's.
# Arguments: the claim's folder, a folder for those files, the second path to the home that this Pod was made for,
# and the folders in the claim that lead to mounts.
if [ -n "$second_home" ] && [ "$second_home" != "$3" ]; then
  printf 'home %s' "$second_home"
  exit 1
fi
# The kubelet would make these folders itself, but as root, and git distrusts a folder of root's.
mkdir -p "$1/workspace" "$1/home" || exit
fill_home "$1/home"
print_passwd >"$2/passwd" && print_group >"$2/group" && print_profile >"$2/profile" && print_variables >"$2/variables" &&
  cd "$1" || exit
shift 3
# The user may have put a file in their way.
for way; do mkdir -p "$way" || true; done
