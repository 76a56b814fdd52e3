#!/usr/bin/env bash
# Runs a small study through a one-node Slurm of its own, and compares the CSV
# files with those of an undisturbed run. Needs Linux, root, iproute2, and
# Debian's slurmctld, slurmd and slurm-client.
set -euo pipefail

if (($# != 1)); then
	echo "usage: $0 TUNEREG" >&2
	exit 2
fi
for program in "$1" unshare ip slurmctld slurmd sbatch; do
	command -v "$program" >/dev/null || { echo "$0: cannot find $program" >&2 && exit 1; }
done
((EUID == 0)) || { echo "$0: slurmd needs root" >&2 && exit 1; }

# This Slurm authenticates no one, so it gets a network of its own. It also gets
# its own process tree, which ends with the script.
if [[ -z ${SLURM_TEST_DIR-} ]]; then
	SLURM_TEST_DIR=$(mktemp -d)
	export SLURM_TEST_DIR
	trap 'rm -rf "$SLURM_TEST_DIR"' EXIT
	unshare --net --pid --mount-proc --kill-child "$0" "$@"
	exit
fi
tunereg=$1 dir=$SLURM_TEST_DIR node=$(hostname -s)

fail() {
	tail -n 20 "$dir"/*.log "$dir"/*/logs/*.log >&2 || true
	echo "$0: $1" >&2
	exit 1
}

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, Slurm's look-ups find no IPv4

export SLURM_CONF=$dir/slurm.conf
mkdir "$dir/state" "$dir/spool"
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=2048
PartitionName=test Nodes=ALL Default=YES State=UP
CONF
slurmctld -D >"$dir/slurmctld.log" 2>&1 &
slurmd -D >"$dir/slurmd.log" 2>&1 &

study=(--problem coins --runs 7 --budget 12)
"$tunereg" figure3 "${study[@]}" --reference "" --out "$dir/undisturbed" >"$dir/undisturbed.log" 2>&1 ||
	fail "the undisturbed run failed"

out="$dir/through slurm"
merge=$("$(dirname -- "$0")/slurm-submit.sh" "$tunereg" "$out" 3 "${study[@]}") || fail "Slurm refused the jobs"
while [[ -n $(squeue --noheader --jobs="$merge") ]]; do
	((SECONDS < 180)) || fail "the jobs did not end in three minutes"
	sleep 1
done

completed=$(squeue --noheader --array --states=COMPLETED | wc -l)
((completed == 4)) || fail "$completed jobs completed, of three shards and a merge"
for file in "$dir"/undisturbed/figure3.csv "$dir"/undisturbed/verdicts.csv "$dir"/undisturbed/figures/*.csv; do
	cmp "$file" "$out/${file#"$dir/undisturbed/"}" || fail "the results differ"
done
echo "Three shards and a merge through Slurm gave the CSV files of an undisturbed run."
