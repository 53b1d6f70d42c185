# shellcheck shell=bash disable=SC2154 # The request sets the variables.
# Prints a letter for each kind of thing that has changed, and a dot to show that it lives. Once it
# has begun it starts no process. It ends when its output can no longer be written.

# Adds the first line of each file to `seen`.
gather() {
    for file; do
        line=; read -r line <"$file"; seen+="$line|"
    done
}

look_at_ports() {
    gather /sys/class/infiniband/*/ports/*/{state,phys_state,rate} /sys/class/infiniband/*/device/net/*/flags
    # An address brings a route with it.
    for file in /proc/net/{route,if_inet6}; do
        line=; read -r -d '' line <"$file"; seen+=$line
    done
}

look_at_counters() {
    for counter in $counters; do gather /sys/class/infiniband/*/ports/*/counters/"$counter"; done
}

# Every process is looked at only if one has started since the last search.
search_for_daemons() {
    read -r _ _ _ _ newest </proc/loadavg
    [[ $newest != "$searched_to" ]] || return
    searched_to=$newest found=()
    for file in /proc/[0-9]*/comm; do
        line=; read -r line <"$file"
        [[ "|$daemons|" != *"|$line|"* ]] || found+=("${file%/comm}")
    done
}

look_at_daemons() {
    for process in "${found[@]}"; do
        state=; read -r _ _ state _ <"$process/stat"
        case $state in '' | Z) ;; T) seen+="$process stopped" ;; *) seen+=$process ;; esac
    done
}

# compare CUE FUNCTION
compare() {
    seen=; $2
    [[ $seen == "${before[$1]-$seen}" ]] || news+=$1
    before[$1]=$seen
}

# follow PATTERN COMMAND...: sends what matches to descriptor 3.
follow() {
    exec 4< <(exec "${@:2}" </dev/null); followers+=($!)
    grep -aoE --line-buffered -e "$1" <&4 >&3 & followers+=($!)
    exec 4<&-
}

follow_the_kernel() {
    if dmesg | grep -q '^\[ *[0-9]*\.[0-9]*\]'; then follow "$kernel_lines" dmesg -w
    elif journalctl -kbq -o cat -n 1 | grep -q .; then follow "$kernel_lines" journalctl -kqf -o cat -n 0
    else return 1
    fi
}

ask_for_root() { [[ $EUID == 0 || -z $may_ask ]] || exit "$needs_root"; }

# Listens to the logs until a beat is over, or the clock is set back. A flood of lines makes one
# letter for each log.
listen() {
    local told='' start=$SECONDS passed
    while passed=$((SECONDS - start)); ((passed >= 0 && passed < beat)); do
        line=; read -r -t $((beat - passed)) line <&3
        [[ -n $line ]] || return
        if [[ $line =~ $manager_lines ]]; then cue=f; else cue=k; fi
        if [[ $told == *$cue* ]]; then [[ $news == *$cue* ]] || news+=$cue
        else printf %s $cue || exit; told+=$cue
        fi
    done
}

main() {
    exec 2>/dev/null 3<> <(:)
    shopt -s nullglob
    declare -A before
    followers=() found=() searched_to='' news=''
    trap 'kill "${followers[@]}"' EXIT
    # hidepid hides the other users' daemons.
    [[ -r /proc/1/comm ]] || ask_for_root
    [[ -z $kernel_lines ]] || follow_the_kernel || ask_for_root
    [[ -z $manager_log ]] || follow "$manager_lines" tail -n 0 -F -- "$manager_log"
    trap '' PIPE
    for ((beats = 0; ; beats++)); do
        if ((beats % (beats_a_look * looks_a_search) == 0)); then search_for_daemons; compare c look_at_counters; fi
        if ((beats % beats_a_look == 0)); then compare p look_at_ports; compare s look_at_daemons; fi
        for follower in "${followers[@]}"; do kill -0 "$follower" || exit 1; done
        printf %s "$news." || exit
        news=; listen
    done
}

main </dev/null
