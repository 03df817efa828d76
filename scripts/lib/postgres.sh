# shellcheck shell=bash
#
# Builds the extension and runs throw-away servers with it.  Sourced from the
# top of the checkout.
#
# Nothing is installed into the system.  PostgreSQL finds its files relative to
# its own executable, so a "stage" is a private copy of its programs, links to
# its other files, and the extension installed over them with DESTDIR.
#
# VARIANT names a build that is kept apart, under build/, with BUILD_FLAGS as
# its extra compiler flags and COMPILER as its compiler.  So is a build for any
# but the default PostgreSQL.  SERVER_WRAPPER is a command to run servers under.

. scripts/lib/version.sh

command -v "$PG_CONFIG" >/dev/null || die "there is no $PG_CONFIG; run: ${PG:+PG=$PG }scripts/setup"
variant=${VARIANT:-}
if [ "$PG_CONFIG" != pg_config ]; then
	variant=pg${PG:-$(major_version)}${variant:+-$variant}
fi

# PostgreSQL refuses to run as root, so root borrows an unprivileged account.
if [ "$(id -u)" != 0 ]; then
	server_user=$(id -un)
	as_server_user=()
else
	server_user=nobody
	if getent passwd postgres >/dev/null; then
		server_user=postgres
	fi
	as_server_user=(setpriv --reuid "$server_user" --regid "$(id -g "$server_user")" --clear-groups)
fi

# Prints the path of a new private directory, short enough to hold a socket.
make_work_dir() {
	local parent=${TMPDIR:-/tmp}
	if [ ${#parent} -gt 40 ] || ! "${as_server_user[@]}" test -x "$parent"; then
		parent=/tmp
	fi
	mktemp -d "$parent/matview_ch.XXXXXX"
}

give_to_server_user() {
	if [ "$(id -u)" = 0 ]; then
		chown -hR "$server_user:" "$@"
	fi
}

# make_in DIR [ARGUMENT...].  If ccache is installed, all copies of the source
# share what it has, since their objects do not name the directory.
make_in() {
	local dir
	dir=$(realpath "$1")
	shift
	MAKEFLAGS='' PATH=/usr/lib/ccache:$PATH make -s -C "$dir" -j "${JOBS:-1}" PG_CONFIG="$PG_CONFIG" \
		COPT="-fdebug-prefix-map=$dir=. ${BUILD_FLAGS:-}" ${COMPILER:+"CC=$COMPILER"} PWD="$dir" "$@"
}

# Runs make in the directory that holds this variant's objects.
make_variant() {
	local dir=.
	if [ -n "$variant" ]; then
		dir=build/$variant
		mkdir -p "$dir"
		find "$dir" -xtype l -delete
		local file
		for file in Makefile matview_ch.control sql/[0-9]*.sql sql/update/*.sql src/*.map src/*/*.* src/*/*/*.*; do
			if [[ $file != *.[od] && ! -L $dir/$file ]]; then
				mkdir -p "$dir/$(dirname "$file")"
				ln -s "$PWD/$file" "$dir/$file"
			fi
		done
	fi
	make_in "$dir" "$@"
}

# conda-forge's programs hold their installation's paths, with room after each
# for a longer one, and do not look beside themselves.  Put DIR before those.
relocate_conda_build() {
	root=$1 prefix=$2 perl -0777 -pi -e '
		my $room = length $ENV{root};
		s{(\Q$ENV{prefix}\E/(?:lib|share)\0)\0{$room}}{$ENV{root}$1}g' "$bindir"/{postgres,pg_config}
}

# Through pg_ctl, because its "restart" runs the program that the server
# recorded as its own, which would be the one inside the wrapper.
wrap_server() {
	mv "$bindir/pg_ctl" "$bindir/pg_ctl.real"
	cat >"$bindir/pg_ctl" <<-EOF
		#!/bin/sh
		case \$1 in -V | --version) exec "\$0.real" "\$@" ;; esac
		exec "\$0.real" -p "$bindir/wrapped" "\$@"
	EOF
	cat >"$bindir/wrapped" <<-EOF
		#!/bin/sh
		exec $SERVER_WRAPPER "$bindir/postgres" "\$@"
	EOF
	chmod +x "$bindir"/{pg_ctl,wrapped}
}

# asan_preload RUNTIME DIR: prints the LD_PRELOAD that brings AddressSanitizer
# into a server built without it.  Left to start at the first malloc, which comes
# inside gettext, it deadlocks; so a stub that is initialised first starts it.
asan_preload() {
	cc -shared -fPIC -Wl,-z,initfirst -x c - -o "$2/asan_first.so" <<<'void __asan_init(void);
		__attribute__((constructor)) static void start(void) { __asan_init(); }'
	chmod 755 "$2/asan_first.so"
	echo "$1:$2/asan_first.so"
}

# stage_postgres DIR: installs PostgreSQL under DIR; sets $bindir.
stage_postgres() {
	local root=$1 from dir
	from=$("$PG_CONFIG" --bindir)
	bindir=$root$from
	rm -rf "$root"
	(
		umask 022
		mkdir -p "$bindir"
		cp "$from"/{postgres,initdb,psql,pgbench,createdb,dropdb,vacuumdb,pg_*} "$bindir"
		for dir in "$("$PG_CONFIG" --pkglibdir)" "$("$PG_CONFIG" --sharedir)"; do
			mkdir -p "$root$dir"
			find "$dir" -mindepth 1 -maxdepth 1 ! -name extension ! -name 'matview_ch*' \
				-exec ln -s -t "$root$dir" {} +
		done
		mkdir "$root$dir/extension"
		find "$dir/extension" -mindepth 1 -maxdepth 1 ! -name 'matview_ch*' \
			-exec ln -s -t "$root$dir/extension" {} +
		if [[ $("$bindir/pg_config" --sharedir) != "$root"/* ]]; then
			relocate_conda_build "$root" "${from%/bin}"
		fi
		if [ -n "${SERVER_WRAPPER:-}" ]; then
			wrap_server
		fi
	)
}

# stage DIR: the same, with this checkout's extension.
stage() {
	make_variant all >&2 || die "the build failed"
	stage_postgres "$1"
	(umask 022 && make_variant install DESTDIR="$1" >&2)
}

# Points client programs at the server in DIR, and at no other.
use_server() {
	unset "${!PG@}"
	PG_CONFIG=$bindir/pg_config
	export PGHOST=$1 PGPORT=5432 PGUSER=postgres PGDATABASE=postgres PATH=$bindir:$PATH
}

server_ctl() {
	local dir=$1
	shift
	(cd "$dir" && "${as_server_user[@]}" "$bindir/pg_ctl" -s -w -t 300 -D data -l server.log "$@")
}

# init_cluster DIR [SETTING=VALUE...]: a new cluster, reached by a socket in DIR.
init_cluster() {
	local dir=$1 setting
	shift
	mkdir -p "$dir"
	give_to_server_user "$dir"
	(cd "$dir" && "${as_server_user[@]}" "$bindir/initdb" -D data -U postgres -A trust \
		--no-locale -E UTF8 --no-sync >/dev/null)
	for setting in listen_addresses= port=5432 "unix_socket_directories=$dir" fsync=off \
		timezone=UTC max_prepared_transactions=10 max_worker_processes=16 \
		shared_preload_libraries=matview_ch "$@"; do
		echo "${setting%%=*} = '${setting#*=}'"
	done >>"$dir/data/postgresql.conf"
}

# start_server DIR [SETTING=VALUE...]
start_server() {
	init_cluster "$@"
	if ! server_ctl "$1" start; then
		tail -n 20 "$1/server.log" >&2
		die "the server did not start"
	fi
}

# Stops every server whose data directory is under DIR, then removes DIR.
remove_work_dir() {
	local pid_file
	while IFS= read -r pid_file; do
		(cd / && "${as_server_user[@]}" "$bindir/pg_ctl" -s -D "${pid_file%/*}" -m immediate stop) \
			2>/dev/null || true
	done < <(find "$1" -name postmaster.pid 2>/dev/null)
	rm -rf "$1"
}
