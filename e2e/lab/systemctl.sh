#!/bin/sh
# Stands in for systemctl, so that no test reaches the machine's own. The lab answers through two named pipes.
service=$(dirname "$0")/../service
if [ ! -p "$service/request" ]; then
	echo "This host has no systemd." >&2
	exit 1
fi
exec 3>"$service/lock"
flock 3
echo "$*" >"$service/request"
# An empty reply is a failure.
grep '' "$service/reply"
