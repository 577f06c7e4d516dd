# shellcheck shell=sh

# newer A B prints the newer of two versions of the form MAJOR.MINOR.
newer() {
	major_a=${1%.*} minor_a=${1#*.}
	major_b=${2%.*} minor_b=${2#*.}
	if [ "$major_a" -gt "$major_b" ] || [ "$minor_a" -gt "$minor_b" ]; then
		echo "$1"
	else
		echo "$2"
	fi
}
