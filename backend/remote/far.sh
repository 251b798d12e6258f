# What a Unix host's sh is given on standard input. It is one command that ends in exit,
# so nothing that the client sends later, be it a password or a binary, is ever read as a script.
{
	exec 2>&1
	LC_ALL=C uid=$(id -u) program=
	say() { printf '\n@saltlink:%s\n' "$*"; }

	# fits makes $1 the program to run, if it speaks the protocol.
	fits() {
		case $1 in /*) ;; *) return 1 ;; esac
		spoken=$("$1" far-side --protocol </dev/null) && [ "$spoken" = "$protocol" ] && program=$1
	}

	# trusted tells that each step of the paths is ours or root's, and that nobody else can replace one.
	trusted() {
		for step; do
			while step=${step%/*} && [ -n "$step" ]; do set -- "$@" "$step"; done
		done
		[ -z "$(find "$@" -prune \( ! -user 0 ! -user "$uid" -o -type d \( -perm -002 -o -perm -020 \) ! -perm -1000 \) -print 2>&1)" ]
	}

	# within runs "$@" in the directory $1, by its real path in $real, if the way there is trusted.
	within() {
		cd -P "$1" 2>/dev/null && real=$PWD && trusted "$1" "$real" && shift && "$@"
	}

	# each_cache runs "$@" with each place for a cache until it succeeds.
	each_cache() {
		for cache in "${XDG_CACHE_HOME:-$HOME/.cache}/saltlink" "${TMPDIR:-/var/tmp}/saltlink-$uid" \
			"/var/tmp/saltlink-$uid" "/tmp/saltlink-$uid" "${XDG_RUNTIME_DIR:+$XDG_RUNTIME_DIR/saltlink}"; do
			case $cache in /*) "$@" "$cache" && return ;; esac
		done
		return 1
	}

	# private tells that the working directory is ours alone.
	private() {
		[ -n "$(find . -prune -user "$uid" -perm -700 ! -perm -001 ! -perm -010 ! -perm -002 ! -perm -020)" ]
	}

	# holds makes $1 in the cache $3 the program to run, if it still has its $2 bytes. It was tried when it came.
	holds() {
		[ -x "$3/$1" ] && [ ! -h "$3" ] && within "$3" private &&
			[ -n "$(find "$1" -prune -type f -user "$uid" -size "$2c")" ] && program=$real/$1
	}

	make_dir() { [ -e "$1" ] || [ -h "$1" ] || within "${1%/*}/." mkdir -m 700 "${1##*/}" 2>/dev/null || [ -d "$1" ]; }

	# usable enters the cache $2, if it has room for $1 bytes and programs can run from it.
	usable() {
		if ! { make_dir "${2%/*}" && make_dir "$2" && [ ! -h "$2" ] && within "$2" private; }; then
			why="$why, $2 cannot be made private"
		elif ! df -Pk . | { read -r _ && read -r _ _ _ free _ && [ "$free" -gt $(($1 / 1024)) ]; } 2>/dev/null; then
			why="$why, $2 is full"
		elif ! { part=$(mktemp "$real/part-XXXXXXXX") && echo '#!/bin/sh' >"$part" && chmod 700 "$part" && "$part"; } 2>/dev/null; then
			rm -f "$part"
			why="$why, $2 is noexec or read-only"
		else
			return 0
		fi
		return 1
	}

	checksum() { { sha256sum || sha256 || shasum -a 256 || openssl dgst -sha256; } <"$1" 2>/dev/null; }

	# put takes $2 bytes, and keeps them as $1 if they have the checksum $3 and speak the protocol.
	put() {
		why=
		each_cache usable "$2" || { say failed "there is no place for it: ${why#, }" && exit 1; }
		trap 'rm -f "$part"' EXIT
		trap 'exit 1' HUP INT TERM PIPE
		say ready
		head -c "$2" >"$part" || exit
		case $(checksum "$part") in
		*"$3"*) ;;
		'') say failed 'there is no sha256sum, sha256, shasum or openssl to verify it' && exit 1 ;;
		*) rm -f "$part" && say garbled && exit 1 ;;
		esac
		# Hosts may share a home, so a good copy that has come meanwhile stays: another may be running it.
		[ -h "$1" ] && rm -f "$1"
		if fits "$part" && ! cmp -s "$part" "$1"; then mv -f "$part" "$1"; else chmod 700 "$1" 2>/dev/null; rm -f "$part"; fi || exit
		find . -type f \( -name 'saltlink-*' -mtime +30 -o -name 'part-*' -mtime +0 \) -exec rm -f {} +
		say stored
	}

	# run starts in the login directory, to which a relative -c refers. $1 is sudo's flag: -n not to ask, -S to ask the client.
	run() {
		cd "$start" 2>/dev/null || cd /
		if [ -n "$1" ] && [ "$uid" != 0 ]; then
			exec sudo "$1" -p '@saltlink:password %p
' -- "$program" far-side
		fi
		exec "$program" far-side
	}

	start=$PWD
	say host "$(uname -sm)"
	while read -r verb one two three; do
		case $verb in
		installed) protocol="$one $two $three" && { fits "$(command -v saltlink)" || { [ -x /usr/local/bin/saltlink ] && fits /usr/local/bin/saltlink; }; } ;;
		cached) each_cache holds "$one" "$two" ;;
		put) put "$one" "$two" "$three" && continue ;;
		run) run "$one" ;;
		*) exit 1 ;;
		esac && say yes || say no
	done
	exit
}
