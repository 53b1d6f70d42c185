# shellcheck shell=sh
# Files and services. $D is this change's folder: it holds each file as it was, and the checksum of what replaced it.
PATH=$PATH:/usr/sbin:/sbin:/usr/local/sbin LC_ALL=C
export PATH LC_ALL
has() { command -v "$1" >/dev/null 2>&1; }
sum() { if [ -e "$1" ]; then sha256sum <"$1" | cut -c1-64; else echo absent; fi; }
stale() { echo "$1"; exit 76; }
expect_file() { [ "$(sum "$1")" = "$2" ] || stale "$1 has changed since the plan was made"; }

# backup PATH SUM: on disk before the file changes, so that a power cut cannot take both.
backup() {
  mkdir -p "$D/before${1%/*}" "$D/after${1%/*}" || return
  [ -e "$D/after$1" ] || [ ! -e "$1" ] || { cp -p "$1" "$D/before$1" && sync "$D/before$1" "$D/before${1%/*}"; } || return
  echo "$2" >"$D/after$1" && sync "$D/after$1" "$D/after${1%/*}"
}

# put SOURCE PATH: in one rename, with the mode and owner of what was there.
put() {
    mkdir -p "${2%/*}" && real=$(readlink -f "$2") || return
    if [ -e "$real" ]; then cp -p "$real" "$real.sharpdeck"; else : >"$real.sharpdeck"; fi &&
        cat "$1" >"$real.sharpdeck" && sync "$real.sharpdeck" && mv -f "$real.sharpdeck" "$real" && sync "${real%/*}/" && return
    rm -f "$real.sharpdeck"; return 1
}
commit() { backup "$1" "$(sum "$D/new")" && put "$D/new" "$1" && rm -f "$D/new"; }
# write_file PATH LINE...
write_file() { path=$1; shift; printf '%s\n' "$@" >"$D/new" && commit "$path"; }
delete_file() { [ ! -e "$1" ] || { backup "$1" absent && rm -f "$1"; }; }

# set_key PATH SECTION KEY VALUE: replaces every setting of the key, or adds one. SECTION is empty in a `key value` file.
set_key() {
    from=$1; [ -e "$from" ] || from=/dev/null
    (umask 077; section=$2 key=$3 value=$4 awk '
        BEGIN { s = tolower(ENVIRON["section"]); k = tolower(ENVIRON["key"]); inside = s == ""
                new = ENVIRON["key"] (s == "" ? " " : " = ") ENVIRON["value"] }
        { line[NR] = $0; t = tolower($0); if (sub(/\r$/, "", t)) cr = "\r"; gsub(/^[ \t]+|[ \t]+$/, "", t)
          if (s != "" && t ~ /^\[/) { inside = !head && t == "[" s "]"; if (inside) head = NR }
          else if (inside && t ~ "^" k "([ \t]*=|[ \t]|$)") { line[NR] = new cr; found = 1 } }
        END { for (i = 1; i <= NR; i++) { print line[i]; if (i == head && !found) print new cr }
              if (!found && !head) { if (s != "") print "[" ENVIRON["section"] "]" cr; print new cr } }
    ' "$from" >"$D/new") && commit "$1"
}

# expect_kept CHANGE PATH: the file is as that change left it.
expect_kept() {
    old=${D%/*}/$1
    [ ! -e "$old/after$2" ] || [ "$(sum "$2")" = "$(cat "$old/after$2")" ] || [ "$(sum "$2")" = "$(sum "$old/before$2")" ] ||
        stale "$2 has changed since, and is left alone"
}
# expect_standing FOLDER: that change has not been undone. One that failed put its own files back, unless its status is
# 78; one that died left no status. Whatever those two did still stands, and so do packages and unpacked folders.
expect_standing() {
  [ -d "$1" ] && [ ! -e "$1/undone" ] || exit 77
  [ -e "$1/lasting" ] || [ ! -s "$1/exit" ] || grep -qxE '0|78' "$1/exit" || exit 77
}
expect_change() { [ -d "${D%/*}/$1" ] || stale "the host's folder of that change, with its backups, is gone"; }
restore() {
    old=${D%/*}/$1
    if [ ! -e "$old/after$2" ]; then :; elif [ -e "$old/before$2" ]; then put "$old/before$2" "$2"; else rm -f "$2"; fi
}

service() { if [ -d /run/systemd/system ]; then systemctl "$2" "$1"; else "/etc/init.d/$1" "$2"; fi; }
cannot_restart() { echo "nothing was stopped: $1"; exit 79; }
expect_able() { "$@" >/dev/null 2>&1 || cannot_restart "it could not be started again, as this fails: $*"; }
expect_startable() {
  [ -d /run/systemd/system ] || { expect_able test -x "/etc/init.d/$1"; return; }
  state=$(systemctl show -p LoadState,UnitFileState "$1.service" | paste -sd' ')
  case $state in *=masked*) ;; *LoadState=loaded*) return ;; esac
  cannot_restart "$1 could not be started again ($state)"
}
# outside_login COMMAND...: the daemons that it starts get a unit and limits of their own, not the operator's.
outside_login() {
  [ -d /run/systemd/system ] || { "$@"; return; }
  systemd-run --quiet --collect --service-type=oneshot -p KillMode=process -p LimitMEMLOCK=infinity "$@"
}
running() { grep -lsx "$1" /proc/[0-9]*/comm | sed 's/comm$/stat/' | xargs grep -hs . /dev/null | grep -qv ') Z '; }
expect_stopped() { ! running "$1" || stale "$1 has been started since the plan was made"; }
# A unit can look started with its daemon dead, so the process is what is waited for.
await_stopped() {
    n=0; while running "$1"; do [ $((n += 1)) -le $(($2 * 5)) ] || { echo "$1 is still running"; return 1; }; sleep 0.2; done
}
await_running() {
    n=0; until running "$1"; do [ $((n += 1)) -le $(($2 * 5)) ] || break; sleep 0.2; done
    sleep 1; running "$1" || { echo "$1 did not come up"; return 1; }
}

# open_port TEST COMMAND...: a rule that TEST finds is the site's own, and close_port leaves it. $UNDONE is the folder of
# the change that is being undone.
open_port() {
  mark=had-$(echo "$1" | cksum | cut -d' ' -f1)
  if eval "$1" >/dev/null 2>&1; then : >"$D/$mark"; sync "$D/$mark"; else shift; "$@"; fi
}
close_port() { [ -e "$UNDONE/had-$(echo "$1" | cksum | cut -d' ' -f1)" ] || { shift; "$@"; }; }

# nft_close FAMILY TABLE CHAIN: deletes the rules that were added under our comment.
nft_close() {
    for handle in $(nft -a list chain "$@" | sed -n 's/.*comment "sharpdeck".*handle //p'); do nft delete rule "$@" handle "$handle" || return; done
}

# drain NODES REASON: a node that is already out of service keeps its own reason, and an undo leaves it out.
drain() {
  states=$(sinfo -ahN -n "$1" -o '%N %T') || return
  echo "$states" | awk '$2 !~ /^(down|drain|fail|inval|future)/ { print $1 }' | sort -u | paste -sd, >"$D/drained"
  printf %s "$2" >"$D/reason"; sync "$D/drained" "$D/reason"
  ! grep -q . "$D/drained" || scontrol update "nodename=$(cat "$D/drained")" state=drain "reason=$2"
}
# undo_drain CHANGE: UNDRAIN leaves a node that has since gone down, down. It fails on one that is no longer drained.
# A node that has been drained since, for another reason, is someone else's.
undo_drain() {
  grep -qs . "${D%/*}/$1/drained" || return 0
  states=$(sinfo -ahN -n "$(cat "${D%/*}/$1/drained")" -o '%N %T %E') || return
  nodes=$(echo "$states" | ours=$(cat "${D%/*}/$1/reason" 2>/dev/null) awk '
    { reason = $0; sub(/^[^ ]* [^ ]* /, "", reason) }
    $2 ~ /^drain/ && (ENVIRON["ours"] == "" || reason == ENVIRON["ours"]) { print $1 }' | sort -u | paste -sd,)
  [ -z "$nodes" ] || scontrol update "nodename=$nodes" state=undrain
}
