# shellcheck shell=bash
#
# Chooses the PostgreSQL to work with, and sets PG_CONFIG.  PG=18 asks for a
# major version: Debian's if it is installed, otherwise conda-forge's, which
# scripts/setup keeps in $cache_dir.  PG=cassert asks for the server with
# assertions that it builds there.

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Root's servers run as another user, who cannot read root's home.
if [ "$(id -u)" = 0 ]; then
	cache_dir=/var/cache/matview_ch
else
	cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/matview_ch
fi

# Prints where the pg_config of a major version is, or will be once installed.
pg_config_of() {
	if [ -x "/usr/lib/postgresql/$1/bin/postgres" ]; then
		echo "/usr/lib/postgresql/$1/bin/pg_config"
	else
		echo "$cache_dir/pg$1/bin/pg_config"
	fi
}

major_version() {
	"$PG_CONFIG" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'
}

# Prints the major version that this release of Debian has.
release_major() {
	apt-cache depends postgresql 2>/dev/null | sed -n 's/.*Depends: postgresql-//p' | grep . || echo 15
}

case ${PG:-} in
'') PG_CONFIG=${PG_CONFIG:-pg_config} ;;
15 | 16 | 17 | 18 | cassert) PG_CONFIG=$(pg_config_of "$PG") ;;
*) die "PG must be 15, 16, 17, 18 or cassert, not \"$PG\"" ;;
esac
# The default PostgreSQL has one build, whichever way it was asked for.
if [ "$PG_CONFIG" = "$(pg_config --bindir 2>/dev/null)/pg_config" ]; then
	PG_CONFIG=pg_config
fi
