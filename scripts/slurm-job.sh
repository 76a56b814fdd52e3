#!/bin/sh
# The batch script of slurm-submit.sh. It is called in one of two ways:
#   shard TUNEREG OUT [FIGURE3-FLAG...]  makes one shard of the runs
#   merge TUNEREG OUT ARRAY SHARDS       merges them, and fails unless every shard finished
#
# A shard leaves a mark when it succeeds. The stored trials alone cannot tell of
# an array that never started, in a folder that holds an earlier study.
set -eu
export GOMAXPROCS="$SLURM_CPUS_PER_TASK"
role=$1 tunereg=$2 out=$3 logs=$3/logs
shift 3

if [ "$role" = shard ]; then
	"$tunereg" figure3 --out "$out" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" "$@"
	: >"$logs/shard-$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID.done"
	exit
fi

array=$1 shards=$2
status=0
"$tunereg" report --complete --out "$out" || status=$?
for shard in $(seq 0 $((shards - 1))); do
	if [ ! -e "$logs/shard-$array-$shard.done" ]; then
		echo "Shard $shard/$shards did not finish: see $logs/shard-$array-$shard.log, and submit the same line again." >&2
		status=1
	fi
done
exit "$status"
