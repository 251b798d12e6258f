#!/bin/sh
# Removes the labs of one slot: at once, for what a dead owner left, and again when standard input closes,
# which happens however the owner ends. Usage: reaper.sh NAME_PREFIX
prefix=${1:?}

remove_labs() {
	for path in /run/netns/"$prefix"*; do
		[ -e "$path" ] || continue
		namespace=${path##*/}
		# A daemon may fork between the listing and the signal.
		for _ in $(seq 100); do
			pids=$(ip netns pids "$namespace")
			[ -n "$pids" ] || break
			kill -KILL $pids
			sleep 0.05
		done
		ip netns delete "$namespace"
	done
	find /sys/fs/cgroup/"$prefix"* /sys/fs/cgroup/*/"$prefix"* -depth -type d -exec rmdir {} + 2>/dev/null
	rm -rf /etc/netns/"$prefix"* /tmp/"$prefix"*
}

remove_labs
echo swept
read -r _
remove_labs
