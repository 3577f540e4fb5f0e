# shellcheck shell=sh disable=SC2154
# Prints the user to log in as, and the public host key.
echo "$user"
ssh-keygen -y -f "$host_key"
