# shellcheck shell=sh source=/dev/null
. ./version.sh

failures=0
expect() {
	got=$(newer "$1" "$2")
	if [ "$got" = "$3" ]; then
		echo "ok    newer $1 $2"
	else
		echo "FAIL  newer $1 $2: got $got, want $3"
		failures=$((failures + 1))
	fi
}

expect 2.0 1.0 2.0
expect 1.10 1.9 1.10
expect 1.9 2.0 2.0
[ "$failures" -eq 0 ]
