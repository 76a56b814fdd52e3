#!/usr/bin/env bash
# Submits Figure 3 to Slurm as an array of shards, and a merge that waits for it.
# Prints the ID of the merge job. See docs/studies.md.
set -euo pipefail

if (($# < 3)) || [[ ! $3 =~ ^[1-9][0-9]*$ ]]; then
	echo "usage: $0 TUNEREG OUT SHARDS [FIGURE3-FLAG...]" >&2
	exit 2
fi
tunereg=$1 out=$2 shards=$3
shift 3

for flag in "$@"; do
	case $flag in
	--out | --out=* | --shard | --shard=* | --dry-run | --dry-run=* | --help | -h)
		echo "$0: $flag is not for the shards: this script sets their folder and numbers, and they must train" >&2
		exit 2
		;;
	--) break ;; # a trainer's own flags follow
	esac
done
# A mistake fails here, not in the queue.
"$tunereg" figure3 --dry-run --out "$out" --shard "0/$shards" "$@" >&2
mkdir -p -- "$out/logs"

submit() {
	local id
	id=$(sbatch --parsable --cpus-per-task="${CPUS:-1}" --mem="${MEMORY:-1G}" "$@") || return
	echo "${id%%;*}" # without the cluster's name
}
job=$(dirname -- "$0")/slurm-job.sh
logs=${out//%/%%}/logs

array=$(submit --job-name=tunereg-shard --array="0-$((shards - 1))" --output="$logs/shard-%A-%a.log" \
	"$job" shard "$tunereg" "$out" "$@")
# The merge also follows a shard that failed, and then names it and fails too.
merge=$(submit --job-name=tunereg-merge --dependency="afterany:$array" --output="$logs/merge-%j.log" \
	"$job" merge "$tunereg" "$out" "$array" "$shards")
echo "Submitted $shards shards as job $array, and their merge as job $merge. Logs are in $out/logs." >&2
echo "$merge"
