# shellcheck shell=sh
# Makes a folder, and prints its name.
folder=$2 name=$3 stem=$4 if_exists=$5

enter_folder "$folder"
count=1
# mkdir claims a name atomically.
until ! taken "$name" && mkdir "./$name"; do
  taken "$name" || exit 4
  case $if_exists in
    refuse) refuse exists ;;
    replace) if [ -d "./$name" ]; then break; else refuse underFile; fi ;;
  esac
  count=$((count + 1))
  name=$stem-$count
done
printf %s "$name"
