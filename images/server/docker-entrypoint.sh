#!/bin/bash
# Makes a cluster on first start, from the variables that the official postgres
# image documents, then runs the server. Unlike that image, it asks for the
# password on loopback TCP too: the Flight SQL gateway logs in from there.
set -Eeo pipefail

fail() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# setting NAME DEFAULT exports NAME, from the file that NAME_FILE names if set.
setting() {
	local name=$1 default=$2 file=$1_FILE
	if [[ -n ${!file} ]]; then
		[[ -z ${!name} ]] || fail "set $name or $file, not both"
		default=$(<"${!file}")
	fi
	export "$name=${!name:-$default}"
	unset "$file"
}

become_postgres() {
	mkdir -p "$PGDATA"
	find "$PGDATA" ! -user postgres -exec chown --no-dereference postgres {} +
	HOME=~postgres exec setpriv --reuid=postgres --regid=postgres --init-groups "$0" "$@"
}

create_cluster() {
	if [[ -z $POSTGRES_PASSWORD && $POSTGRES_HOST_AUTH_METHOD != trust ]]; then
		fail "the superuser needs a password: add -e POSTGRES_PASSWORD=... to docker run," \
			"or -e POSTGRES_HOST_AUTH_METHOD=trust to let anyone in without one"
	fi
	local options=(--username="$POSTGRES_USER" --auth-local=trust --auth-host=scram-sha-256 --no-instructions)
	[[ -z $POSTGRES_INITDB_WALDIR ]] || options+=(--waldir="$POSTGRES_INITDB_WALDIR")
	# POSTGRES_INITDB_ARGS is a piece of a command line, quotes and all.
	eval "options+=($POSTGRES_INITDB_ARGS)"
	if [[ -n $POSTGRES_PASSWORD ]]; then
		initdb --pwfile=<(printf '%s\n' "$POSTGRES_PASSWORD") "${options[@]}"
	else
		initdb "${options[@]}"
	fi
	cat >"$PGDATA/pg_hba.conf" <<-HBA
		local all         all              trust
		local replication all              trust
		host  all         all all          $POSTGRES_HOST_AUTH_METHOD
		host  replication all 127.0.0.1/32 $POSTGRES_HOST_AUTH_METHOD
		host  replication all ::1/128      $POSTGRES_HOST_AUTH_METHOD
	HBA
}

run_sql() {
	PGHOST='' PGHOSTADDR='' psql --no-psqlrc --no-password --set=ON_ERROR_STOP=1 \
		--username="$POSTGRES_USER" --dbname="$POSTGRES_DB" "$@"
}

run_init_file() {
	echo "running $1"
	case $1 in
	*.sh) if [[ -x $1 ]]; then "$1"; else source "$1"; fi ;;
	*.sql) run_sql --file="$1" ;;
	*.sql.gz) gunzip --stdout "$1" | run_sql ;;
	*.sql.xz) xz --decompress --stdout "$1" | run_sql ;;
	*.sql.zst) zstd --decompress --stdout "$1" | run_sql ;;
	*) echo "ignored: not a .sh, .sql, .sql.gz, .sql.xz or .sql.zst file" ;;
	esac
}

# The server that runs the init files opens neither port, so that no client
# takes it for the real one.
populate_cluster() {
	local files=(/docker-entrypoint-initdb.d/*) file
	[[ -e ${files[0]} ]] || files=()
	[[ ${#files[@]} -gt 0 || $POSTGRES_DB != postgres ]] || return 0

	pg_ctl --wait start --options="$(printf '%q ' -c shared_preload_libraries= "$@" -c listen_addresses= -p "${PGPORT:-5432}")"
	run_sql --dbname=postgres --set=name="$POSTGRES_DB" <<-'SQL'
		SELECT format('CREATE DATABASE %I', :'name')
		WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec
	SQL
	for file in "${files[@]}"; do
		run_init_file "$file"
	done
	pg_ctl --wait --mode=fast stop
}

only_asks_for_help() {
	local argument
	for argument; do
		case $argument in '-?' | --help | -V | --version | --describe-config) return 0 ;; esac
	done
	return 1
}

[[ $1 != -* ]] || set -- postgres "$@"
if [[ $1 == postgres ]] && ! only_asks_for_help "$@"; then
	setting POSTGRES_PASSWORD ''
	setting POSTGRES_USER postgres
	setting POSTGRES_DB "$POSTGRES_USER"
	setting POSTGRES_INITDB_ARGS ''
	setting POSTGRES_HOST_AUTH_METHOD scram-sha-256
	[[ $EUID -ne 0 ]] || become_postgres "$@"
	if [[ ! -s $PGDATA/PG_VERSION ]]; then
		create_cluster
		populate_cluster "${@:2}"
	fi
	unset POSTGRES_PASSWORD
fi
exec "$@"
