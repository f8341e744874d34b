# shellcheck shell=bash
# Sourced by a local task before its container starts. Waits for a card that no other task on this machine holds, and
# makes it the only visible one. The lock ends with the task, however that ends.

claim_card() {
    local cards card name lock
    # With no card to claim, the task goes on, and pygpu says why there is none.
    cards=${CUDA_VISIBLE_DEVICES-$(nvidia-smi --query-gpu=index --format=csv,noheader 2>/dev/null)} || return 0
    [[ $cards ]] || return 0
    while true; do
        for card in ${cards//,/ }; do
            # Two jobs on one node may each call their own card 0.
            name=$(nvidia-smi --id="$card" --query-gpu=uuid --format=csv,noheader 2>/dev/null) && card=$name
            name=${card//\//-}
            # A folder, because every user can open and lock one that another user has made.
            # shellcheck disable=SC2174
            mkdir -p -m 755 "/tmp/pygpu-card-$name"
            exec {lock}<"/tmp/pygpu-card-$name"
            if flock --nonblock "$lock"; then
                export CUDA_VISIBLE_DEVICES=$card
                return
            fi
            exec {lock}<&-
        done
        sleep 2
    done
}

# Nextflow's own traps would let a task that is stopped while it waits go on waiting.
nextflow_traps=$(trap -p TERM INT)
trap 'exit 143' TERM INT
claim_card
eval "$nextflow_traps"
