# shellcheck shell=sh
# What the scenarios are written with.
set -e

# record NAME ARG... keeps all that a run gives. $launcher, if set, starts the profiler.
record() {
	name=$1 status=0
	shift
	${launcher:-} profile -o "$name.folded" --stats "$name.stats" "$@" \
		>"$name.out" 2>"$name.err" || status=$?
	echo $status >"$name.status"
}

# beside COMMAND... runs until stop.
beside() {
	"$@" >/dev/null &
	background="$background $!"
}

stop() {
	for pid in $background; do kill "$pid" || true; done
	wait
	background=
}

# as_nobody CAPABILITIES COMMAND... has a copy of root's cache, to save time.
as_nobody() {
	capabilities=$1
	shift
	[ -d /tmp/nobody ] || { cp -a /tmp/.cache /tmp/nobody && chown -R 65534 /tmp/nobody; }
	chmod 777 /work
	XDG_CACHE_HOME=/tmp/nobody /work/setpriv --reuid 65534 --regid 65534 --clear-groups \
		--inh-caps "$capabilities" --ambient-caps "$capabilities" "$@"
}

# limited OPTION VALUE COMMAND... runs under that ulimit.
limited() (
	ulimit "$1" "$2"
	shift 2
	"$@"
)

count_files() { find "/tmp/$1" -type f ! -name '.*' | wc -l; }

await_files() {
	wanted=$(($(count_files "$1") + $2))
	while [ "$(count_files "$1")" -lt $wanted ]; do
		kill -0 "$daemon"
		sleep 0.2
	done
}

start_daemon() {
	name=$1
	shift
	mkdir "/tmp/$name"
	profile daemon -F 99 --interval 500ms --dir "/tmp/$name" --stats "$name.stats" "$@" \
		2>"$name.err" &
	daemon=$!
	await_files "$name" 1
}

stop_daemon() {
	status=0
	kill "$daemon"
	wait "$daemon" || status=$?
	echo $status >"$1.status"
	profile report -f "/tmp/$1" >"$1.folded"
}
