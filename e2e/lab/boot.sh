#!/bin/sh
# Boots systemd in a container that has this machine's files under a layer of its own, and the caller's network.
# Run it in a mount namespace of its own. Usage: boot.sh LAB_DIR HOST_NAME NETWORK_NAMESPACE [NSPAWN_FLAG...]
set -e
lab=$1 name=$2 network=$3
layer=$lab/$name.layer
root=$layer/root
mkdir -p "$layer" /run/systemd/nspawn
mount -t tmpfs none /run/systemd/nspawn
mount -t tmpfs none "$layer"
mkdir "$layer/upper" "$layer/work" "$root"
mount -t overlay -o "lowerdir=/,upperdir=$layer/upper,workdir=$layer/work" none "$root"

# None of this machine's services may start there, nor its Salt config show.
rm -rf "$root"/etc/systemd/system/* "$root"/usr/lib/systemd/system/*.wants "$root"/lib/systemd/system/*.wants \
	"$root/etc/salt" "$root/etc/resolv.conf" "$root/etc/default/saltlink" "$root/var/lib/saltlink"
echo "$name" >"$root/etc/hostname"
systemd-id128 new >"$root/etc/machine-id"
printf '[Unit]\nRequires=systemd-journald.socket\n' >"$root/etc/systemd/system/lab.target"

# Two containers cannot share a control group. The reaper removes this one.
for tree in $(findmnt -n -o TARGET -t cgroup2) $(findmnt -n -o TARGET -t cgroup -O name=systemd); do
	mkdir "$tree/$network"
	echo $$ >"$tree/$network/cgroup.procs"
done

shift 3
for file in hosts nsswitch.conf resolv.conf; do
	set -- "$@" --bind-ro="/etc/netns/$network/$file:/etc/$file"
done
exec systemd-nspawn --quiet -D "$root" --machine="$network" --hostname="$name" --bind="$lab:$lab:norbind" "$@" \
	--capability=CAP_NET_ADMIN --resolv-conf=off --timezone=off --link-journal=no --register=no --keep-unit \
	--console=pipe /lib/systemd/systemd --unit=lab.target
