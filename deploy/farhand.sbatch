#!/bin/bash
# Starts a worker on each node of the allocation, runs a client, and ends with its status:
#
#   sbatch --nodes=2 --cpus-per-task=32 --gpus-per-node=8 deploy/farhand.sbatch python train.py
#
# The client calls connect() with no addresses. farhand-worker must be on PATH, and
# the folder that you submit from must be shared by the nodes; it is their --data_dir.
# A worker may use all that the job has on its node. Options to sbatch override those below.
#SBATCH --job-name=farhand
#SBATCH --cpus-per-task=4
set -euo pipefail

# Jobs that share a node need ports of their own.
export FARHAND_PORT="${FARHAND_PORT:-$((20000 + SLURM_JOB_ID % 10000))}"
unset TF_CONFIG FARHAND_TOKEN FARHAND_TLS_CERT FARHAND_TLS_KEY

# A node's name need not resolve; its NodeAddr is where Slurm itself reaches it. If the
# site hides its nodes from users, the names have to do.
declare -A node_addr
while read -r line; do
  if [[ "$line" =~ ^NodeName=([^ ]+) ]]; then node="${BASH_REMATCH[1]}"; fi
  if [[ " $line" =~ \ NodeAddr=([^ ]+) ]]; then node_addr["$node"]="${BASH_REMATCH[1]}"; fi
done < <(scontrol --oneliner show node "$SLURM_JOB_NODELIST")

addresses=""
certificate_names=""
nodes="$(scontrol show hostnames)"
for node in $nodes; do
  host="${node_addr[$node]:-$node}"
  if [[ "$host" == *:* ]]; then host="[$host]"; fi
  certificate_names+="+$node+$host"
  addresses+=",$host:$FARHAND_PORT"
done
export FARHAND_WORKERS="${addresses#,}"

# A token and a certificate for this job alone. FARHAND_SECRETS_DIR must be shared too.
secrets="$(mktemp -d "${FARHAND_SECRETS_DIR:-$HOME}/.farhand-job-XXXXXX")"
trap 'rm -rf "$secrets"' EXIT
# All nodes run one command, so they share one certificate, which is named after the first.
farhand certs "$secrets" "${certificate_names#+}" >/dev/null
first="${nodes%%$'\n'*}"
certificate="$secrets/${first,,}"
export FARHAND_TOKEN_FILE="$secrets/token" FARHAND_TLS_CA="$secrets/ca.pem"

(
  # srun takes these as options, and would give the worker one task's share despite --whole.
  unset SRUN_CPUS_PER_TASK SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_CPUS_PER_GPU SLURM_EXACT \
    SLURM_GPUS_PER_TASK SLURM_NTASKS_PER_GPU SLURM_GPU_BIND SLURM_TRES_BIND
  # The third line keeps the other workers running when one dies, whatever the site's defaults.
  exec srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
    --whole --overlap --cpu-bind=none \
    --kill-on-bad-exit=0 --wait=0 --no-kill \
    farhand-worker --listen="0.0.0.0:$FARHAND_PORT" --data_dir="$SLURM_SUBMIT_DIR" \
    --token_file="$secrets/token" --tls_cert="$certificate.pem" --tls_key="$certificate.key"
) &
workers=$!

farhand ls --timeout=120s >/dev/null # Waits until all are up.
status=0
"$@" || status=$?

# One element of a job array has the array's own id, which scancel takes to mean every element.
job="$SLURM_JOB_ID"
if [[ -n "${SLURM_ARRAY_JOB_ID:-}" ]]; then job="${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"; fi
scancel --signal=TERM "$job" || kill "$workers" || true
wait "$workers" || true
exit "$status"
