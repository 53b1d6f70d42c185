# shellcheck shell=sh disable=SC2154,SC2086 # The caller sets seconds, slack, addresses and unconnected; options are words.
# Runs ib_write_bw on rails, each named as mlx5_0:1. The nth rail of both ends meets on the nth TCP port.
first_port=18515

# The GPU that shares the longest PCIe path with an adapter. One behind another root would halve the rate.
gpu_beside() {
    above=$(readlink -f "/sys/class/infiniband/$1/device") || return
    while above=${above%/*}; [ "${above#/sys/devices/pci*/}" != "$above" ]; do
        for gpu in /sys/bus/pci/drivers/nvidia/*:*; do
            case $(readlink -f "$gpu") in "$above"/*) echo "${gpu##*/}"; return ;; esac
        done
    done
    false
}

# RoCE needs the index of a version 2 GID, of an IPv4 address if there is one.
gid_index() {
    chosen=
    for gid in "$1"/gids/*; do
        get "$1/gid_attrs/types/${gid##*/}"; [ "$x" = 'RoCE v2' ] || continue
        get "$gid"
        case $x in 0000:0000:0000:0000:0000:ffff:*) echo "${gid##*/}"; return ;; fe80:*) ;; *) chosen=${gid##*/} ;; esac
    done
    echo "${chosen:-0}"
}

# write RAIL NUMBER MOST_SECONDS [ADDRESS]: on the adapter's own processors, from GPU memory where that can be done.
# -u 18 waits a second for an answer, as NCCL does; with the default, congestion alone can break a transfer.
write() {
    device=${1%:*} folder=/sys/class/infiniband/${1%:*}/ports/${1#*:} pin=
    options="-d $device -i ${1#*:} -p $((first_port + $2)) -D $seconds -q 2 -u 18 -F --report_gbits"
    get "$folder/link_layer"; [ "$x" != Ethernet ] || options="$options -x $(gid_index "$folder")"
    get "/sys/class/infiniband/$device/device/local_cpulist"
    ! { [ -n "$x" ] && has taskset && taskset -c "$x" true 2>/dev/null; } || pin="taskset -c $x"
    help=$(ib_write_bw --help 2>&1)
    if case $help in *use_cuda_bus_id*) gpu=$(gpu_beside "$device") ;; *) false ;; esac; then
        if [ -e /sys/module/nvidia_peermem ]; then
            options="$options --use_cuda_bus_id=$gpu"; echo memory=gpu
        elif grep -qs 'Open Kernel' /proc/driver/nvidia/version && [ "${help#*use_cuda_dmabuf}" != "$help" ]; then
            options="$options --use_cuda_bus_id=$gpu --use_cuda_dmabuf"; echo memory=gpu
        fi
    fi
    t "$3" $pin ib_write_bw $options $4 2>&1 </dev/null
    printf '\nstatus=%s\n' $?
}

# send RAIL NUMBER: a client tries only once, so it is repeated until the server listens. After that has failed once, the
# partner is not waited for again.
patience=10
send() {
    echo "@@ $1"; last=$(($(date +%s) + patience))
    while :; do
        for address in $addresses; do
            said=$(write "$1" "$2" $((seconds + slack)) "$address")
            case $said in *"$unconnected"*) ;; *) echo "$said"; addresses="$address $addresses"; return ;; esac
        done
        [ "$(date +%s)" -lt $last ] || break
        sleep 1
    done
    echo "$said"; patience=0
}

# Each server waits for the runs before its own.
serve_all() { number=0; for rail; do write "$rail" $number $(((number + 2) * (seconds + slack))) >/dev/null & number=$((number + 1)); done; }
send_each() { number=0; for rail; do send "$rail" $number; number=$((number + 1)); done; }
loop_each() {
    number=0
    for rail; do write "$rail" $number $((seconds + slack)) >/dev/null & send "$rail" $number; wait; number=$((number + 1)); done
}
