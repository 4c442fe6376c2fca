#!/bin/bash
# Starts a worker on each node of the allocation, runs a client, and ends with its status:
#
#   sbatch --nodes=2 --gpus-per-node=8 deploy/farhand.sbatch python train.py
#
# The client calls connect() with no addresses. farhand-worker must be on PATH, and
# the folder that you submit from must be shared by the nodes; it is their --data_dir.
#SBATCH --job-name=farhand
set -euo pipefail

# Jobs that share a node need ports of their own.
export FARHAND_PORT="${FARHAND_PORT:-$((20000 + SLURM_JOB_ID % 10000))}"
unset FARHAND_WORKERS TF_CONFIG FARHAND_TOKEN FARHAND_TLS_CERT FARHAND_TLS_KEY

# A token and a certificate for this job alone. FARHAND_SECRETS_DIR must be shared too.
secrets="$(mktemp -d "${FARHAND_SECRETS_DIR:-$HOME}/.farhand-job-XXXXXX")"
trap 'rm -rf "$secrets"' EXIT
names="$(scontrol show hostnames | sed 's/^/DNS:/' | paste -sd,)"
openssl rand -hex 32 >"$secrets/token"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=farhand \
  -addext "subjectAltName=$names" -keyout "$secrets/key.pem" -out "$secrets/cert.pem"
export FARHAND_TOKEN_FILE="$secrets/token" FARHAND_TLS_CA="$secrets/cert.pem"

srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole --overlap \
  farhand-worker --listen="0.0.0.0:$FARHAND_PORT" --data_dir="$SLURM_SUBMIT_DIR" \
  --token_file="$secrets/token" --tls_cert="$secrets/cert.pem" --tls_key="$secrets/key.pem" &
workers=$!

farhand ls --timeout=120s >/dev/null # Waits until all are up.
status=0
"$@" || status=$?
scancel --signal=TERM "$SLURM_JOB_ID"
wait "$workers" || true
exit "$status"
