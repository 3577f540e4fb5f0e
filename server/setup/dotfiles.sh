# shellcheck shell=sh
# Clones or updates $SANDTERM_GIT_URL in ~/.dotfiles, and installs it as Codespaces does: by its script, or by links.
# Whatever is in the way goes to ~/.dotfiles-backup. Exits with 3 if there is no git, 5 if git fails, 6 if the script does.
url=$SANDTERM_GIT_URL repo=$HOME/.dotfiles backup=$HOME/.dotfiles-backup/$(date +%Y-%m-%d-%H%M%S)-$$
unset SANDTERM_GIT_URL
command -v git >/dev/null || exit 3

taken() { [ -e "$1" ] || [ -L "$1" ]; }
fetch() { GIT_TERMINAL_PROMPT=0 LC_MESSAGES=C LANGUAGE=en git "$@"; }
tell_kept() { printf 'Kept your ~/%s in %s\n' "$1" "$backup"; }
set_aside() { mkdir -p "$(dirname "$backup/$1")" && mv "$HOME/$1" "$backup/$1" && tell_kept "$1"; }

# Folders are made and not linked, so that what programs save in ~/.ssh or ~/.config never lands in the repository.
link() (
  # shellcheck disable=SC3013
  if [ "$HOME/$1" -ef "$repo/$1" ]; then
    exit 0
  elif [ -d "$repo/$1" ] && [ ! -L "$repo/$1" ]; then
    [ -d "$HOME/$1" ] || { { ! taken "$HOME/$1" || set_aside "$1"; } && mkdir "$HOME/$1"; } || exit 1
    for path in "$repo/$1"/* "$repo/$1"/.[!.]*; do
      [ ! -e "$path" ] || [ "${path##*/}" = .git ] || link "${path#"$repo"/}" || exit 1
    done
  else
    { ! taken "$HOME/$1" || set_aside "$1"; } && ln -s "$repo/$1" "$HOME/$1" && printf 'Linked ~/%s\n' "$1"
  fi
)

# Install scripts overwrite files freely. Those at the top of the home folder are copied first, and kept if they changed.
run_script() {
  mkdir -p "$backup" || exit 1
  for file in "$HOME"/.[!.]*; do
    # Running programs rewrite these all the time.
    case $file in *_history | */.claude.json*) continue ;; esac
    [ ! -f "$file" ] || [ -L "$file" ] || cp -p "$file" "$backup/" || exit 1
  done
  printf 'Running %s\n' "$1"
  chmod +x "$1" && "./$1"
  code=$?
  for file in "$backup"/.[!.]*; do
    if [ ! -f "$file" ] || [ "${file##*/}" = .dotfiles ]; then continue; fi
    if cmp -s "$file" "$HOME/${file##*/}"; then rm -f "$file"; else tell_kept "${file##*/}"; fi
  done
  rmdir "$backup" "${backup%/*}" 2>/dev/null
  [ $code = 0 ] || { printf '%s exited with code %s\n' "$1" $code; exit 6; }
}

files_before=$(git --git-dir="$repo/.git" -c core.quotePath=false ls-files 2>/dev/null)
outcome=0
if [ "$(git config --file "$repo/.git/config" remote.origin.url 2>/dev/null)" = "$url" ]; then
  # An update never overwrites the user's edits. If it fails, a new container still gets what is there.
  fetch -C "$repo" -c core.fileMode=false pull --ff-only --no-rebase --recurse-submodules || outcome=5
else
  partial=$HOME/.dotfiles.sandterm-partial
  rm -rf "$partial"
  fetch clone --recurse-submodules --config core.fileMode=false -- "$url" "$partial" || { rm -rf "$partial"; exit 5; }
  { ! taken "$repo" || set_aside .dotfiles; } && mv "$partial" "$repo" || exit 1
fi

printf '%s\n' "$files_before" | while IFS= read -r name; do
  [ -e "$HOME/$name" ] || [ "$(readlink "$HOME/$name")" != "$repo/$name" ] || rm -f "$HOME/$name"
done

cd "$repo" || exit 1
for script in install.sh install bootstrap.sh bootstrap script/bootstrap setup.sh setup script/setup; do
  [ ! -f $script ] || { run_script $script; exit $outcome; }
done
for name in .[!.]*; do
  case $name in .git | .github | .gitmodules | .DS_Store | .dotfiles*) continue ;; esac
  [ ! -e "$name" ] || link "$name" || exit 1
done
exit $outcome
