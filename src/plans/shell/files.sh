# shellcheck shell=sh
# Files and services. $D is this change's folder: it holds each file as it was, and the checksums of what replaced it.
PATH=$PATH:/usr/sbin:/sbin:/usr/local/sbin LC_ALL=C
export PATH LC_ALL
has() { command -v "$1" >/dev/null 2>&1; }
sum() { if [ -e "$1" ]; then sha256sum <"$1" | cut -c1-64; else echo absent; fi; }
stale() { echo "$1"; exit 76; }
expect_file() { [ "$(sum "$1")" = "$2" ] || stale "$1 has changed since the plan was made"; }

# mark NAME: an empty file needs no room, so it can be made on a full disk.
mark() { true >"$D/$1" && sync "$D/$1" "$D"; }
# begin OPERATION STEP
begin() { echo "$2" >"$D/step.new" && sync "$D/step.new" && mv "$D/step.new" "$D/step" && mark "began-$1"; }
# had_begun OPERATION: of the change in $UNDONE. Release 0.1 made no marks.
had_begun() { [ -e "$UNDONE/began-$1" ] || [ ! -e "$UNDONE/began-0" ]; }

# tidy: removes the half-written files and the uploads of the changes that died.
tidy() {
  for old in "${D%/*}"/*; do
    if [ "$old" = "$D" ] || [ -s "$old/exit" ] || [ -e "$old/tidied" ]; then continue; fi
    [ ! -d "$old/after" ] || find "$old/after" -type f | while read -r path; do rm -f "$(readlink -f "${path#"$old/after"}").sharpdeck"; done
    rm -rf "/var/tmp/sharpdeck-${old##*/}" "$old"/*.deb "$old"/*.rpm "$old"/*.tbz "$old"/*.tar* "$old"/*.tgz /usr/sbin/policy-rc.d.sharpdeck
    true >"$old/tidied"
  done
}

# prune: of the folders that no undo can need, only the newest stay. The list tells a repeated undo that they were spent.
SPENT_KEPT=50
prune() {
  for old in "${D%/*}"/*; do [ "$old" = "$D" ] || ! is_spent "$old" || echo "${old##*/}"; done | head -n -$SPENT_KEPT |
    while read -r name; do echo "$name" >>"${D%/*}/../pruned" && sync "${D%/*}/../pruned" && rm -rf "${D%/*}/${name:?}"; done
}

# backup PATH SUM: on disk before the file changes, so that a power cut cannot take both.
backup() {
  mkdir -p "$D/before${1%/*}" "$D/after${1%/*}" || return
  [ -e "$D/after$1" ] || [ ! -e "$1" ] || { cp -p "$1" "$D/before$1" && sync "$D/before$1" "$D/before${1%/*}"; } || return
  # A file may be written twice, and a cut may leave either version.
  echo "$2" >>"$D/after$1" && sync "$D/after$1" "$D/after${1%/*}"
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
    [ ! -e "$old/after$2" ] || grep -qx "$(sum "$2")" "$old/after$2" || [ "$(sum "$2")" = "$(sum "$old/before$2")" ] ||
        stale "$2 has changed since, and is left alone"
}
# is_spent FOLDER: an undo of that change would have nothing to do. One that failed put its own files back, unless its status is
# 78; one that died left no status. Whatever those two did still stands, and so does whatever is marked lasting.
is_spent() {
  [ -d "$1" ] && [ ! -e "$1/undone" ] || return 0
  [ ! -e "$1/lasting" ] && [ -s "$1/exit" ] && read -r ended <"$1/exit" && [ "$ended" != 0 ] && [ "$ended" != 78 ]
}
expect_standing() { ! is_spent "$1" || exit 77; }
expect_change() { [ -d "${D%/*}/$1" ] || grep -qsxF "$1" "${D%/*}/../pruned" || stale "the host's folder of that change, with its backups, is gone"; }
restore() {
    old=${D%/*}/$1
    if [ ! -e "$old/after$2" ] || [ "$(sum "$2")" = "$(sum "$old/before$2")" ]; then :; elif [ -e "$old/before$2" ]; then put "$old/before$2" "$2"; else rm -f "$2"; fi
}

# It leaves its temporary file when it fails.
ldconfig() { command ldconfig || { rm -f /etc/ld.so.cache~; return 1; }; }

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
  ! eval "$1" >/dev/null 2>&1 || return 0
  mark "began-$(rule_id "$1")" && shift && "$@"
}
close_port() { if had_begun "$(rule_id "$1")"; then shift; "$@"; fi; }
# On a full disk ufw cuts its own files of rules short, and exits 0.
ufw_safely() {
  mkdir -p "$D/ufw" && cp /etc/ufw/user*.rules "$D/ufw" && sync "$D"/ufw/* && ufw "$@" || return
  for rules in "$D"/ufw/*; do
    ! grep -q ^COMMIT "$rules" || grep -q ^COMMIT "/etc/ufw/${rules##*/}" || { cp "$rules" /etc/ufw; echo "ufw could not write its rules"; return 1; }
  done
}
rule_id() { echo "rule-$(echo "$1" | cksum | cut -d' ' -f1)"; }

# register_am PROGRAM FLAG: the vendor's script writes or removes the service's files.
UNITS='/etc/init.d/sharp_am /etc/systemd/system/sharp_am.service'
register_am() {
  [ "$2" = -s ] || [ -e "${UNITS% *}" ] || [ -e "${UNITS#* }" ] || [ -z "$UNDONE" ] || return 0
  "$1" "$2" -d sharp_am || return
  for unit in $UNITS; do
    if [ -f "$unit" ] && [ ! -s "$unit" ]; then
      echo "$unit was left empty"; "$1" -r -d sharp_am; return 1
    fi
  done
  for unit in $UNITS; do [ ! -f "$unit" ] || sha256sum "$unit"; done >"$D/units"
}
expect_units_kept() {
  [ ! -s "$UNDONE/units" ] || ! sha256sum -c "$UNDONE/units" 2>/dev/null | grep ': FAILED$' ||
    stale "the site has edited sharp_am's service since, so it is left alone"
}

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

# lift_memlock UNIT: jobs that the daemon starts from now on inherit the new limit. The old one is kept for an undo.
lift_memlock() {
  pid=$(systemctl show --value -p MainPID "$1") || return
  [ "$pid" -gt 0 ] || { echo "$1 is not running"; return 1; }
  awk -v pid="$pid" '/^Max locked memory/ { print pid, $4 ":" $5 }' "/proc/$pid/limits" >"$D/memlock" && sync "$D/memlock" &&
    prlimit --pid "$pid" --memlock=unlimited
}
# lower_memlock UNIT: a daemon that has been restarted since keeps its limit until its next start.
lower_memlock() {
  [ -s "$UNDONE/memlock" ] && read -r pid limits <"$UNDONE/memlock" || return 0
  [ "$(systemctl show --value -p MainPID "$1")" != "$pid" ] || prlimit --pid "$pid" --memlock="$limits"
}

# await_reboot FILE: the note holds the boot id, and so counts until that changes.
await_reboot() { mkdir -p "${1%/*}" && cat /proc/sys/kernel/random/boot_id >"$1"; }
# The job must have time to say that it has ended.
reboot_soon() {
    [ -d /run/systemd/system ] || { echo 'systemd does not run here, so there is no orderly reboot to ask for'; return 1; }
    systemd-run --quiet --on-active=4 --timer-property=AccuracySec=1 systemctl reboot
}
