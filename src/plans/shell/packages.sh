# shellcheck shell=sh
# Packages and tarballs. $ROOT is empty for a change, and a scratch folder for a preview, which must leave no trace.
# $SITE is empty on a host, and for a bundle, the folder that holds a copy of the host's sources.
DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l NEEDRESTART_SUSPEND=1
export DEBIAN_FRONTEND NEEDRESTART_MODE NEEDRESTART_SUSPEND
# With these apt knows no repository, and keeps its cache of them as it is.
# shellcheck disable=SC2034 # A plan's commands use it.
APT_OFFLINE='-o Dir::Etc::sourcelist=/dev/null -o Dir::Etc::sourceparts=/dev/null -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache='
# A dead repository of the site's stops no transaction that can do without it.
dnf_lenient() {
    # shellcheck disable=SC2046 # A list of options, made of repositories' ids.
    dnf $(sed -n '/^\[sharpdeck-/d; s/^\[\([A-Za-z0-9_.:-]*\)\].*/--setopt=\1.skip_if_unavailable=1/p' "$ROOT"/etc/yum.repos.d/*.repo 2>/dev/null) "$@"
}

fetch() {
    if has curl; then curl -fsSL --connect-timeout 15 -o "$2" -- "$1"
    elif has wget; then wget -q -T 15 -t 1 -O "$2" -- "$1"
    elif [ -x /usr/lib/apt/apt-helper ]; then rm -f "$2"; /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User=root download-file "$1" "$2"
    else echo "neither curl nor wget is installed" >&2; return 1; fi
}
expect_sum() { [ "$(sum "$1")" = "$2" ] || { echo "SHA-256 mismatch: ${1##*/} has $(sum "$1"), not $2"; return 1; }; }
download() { fetch "$1" "$D/$2" || { echo "Failed to fetch $1"; return 1; }; expect_sum "$D/$2" "$3"; }
# An upload is copied out of the login user's reach before it is checked.
receive() {
  sent=/var/tmp/sharpdeck-${D##*/}
  cp -- "$sent/$1" "$D/$1" && rm -f -- "$sent/$1" || return
  rmdir "$sent" 2>/dev/null
  expect_sum "$D/$1" "$2"
}

# key_from FINGERPRINT URL...: leaves in $D/key the first key that can be fetched and, unless FINGERPRINT is -, has it.
key_from() {
    print=$1; shift; rm -f "$D/key"
    for url; do
        fetch "$url" "$D/offered" 2>/dev/null || continue
        [ "$print" = - ] && { mv "$D/offered" "$D/key"; return; }
        has gpg || { echo "no signing key: gpg is needed to check its fingerprint"; return 1; }
        mkdir -p "$D/gpg" && chmod 700 "$D/gpg" && gpg -q --batch --no-autostart --homedir "$D/gpg" --import "$D/offered" 2>/dev/null
        gpg -q --batch --no-autostart --homedir "$D/gpg" --armor --export "$print" >"$D/key" 2>/dev/null
        [ -s "$D/key" ] && return
        rm -f "$D/key"; echo "no signing key at $url has the fingerprint $print" >"$D/refused"
    done
    [ ! -e "$D/refused" ] || { cat "$D/refused"; return 1; }
}
key_given() { echo "$1" | base64 -d >"$D/key"; }

# has_apt_source NAME URL: whether the site has it, in a line that is no comment or a stanza that is enabled.
has_apt_source() {
  for file in "$SITE"/etc/apt/sources.list "$SITE"/etc/apt/sources.list.d/*.list "$SITE"/etc/apt/sources.list.d/*.sources; do
    case $file in
    */"sharpdeck-$1.list") ;;
    *.list) sed 's/#.*//' "$file" | grep -E '^\s*deb\s' ;;
    *) sed '/^#/d' "$file" | awk -v RS= 'tolower($0) !~ /enabled: *(no|false)/' ;;
    esac 2>/dev/null
  done | grep -qF -- "${2%/}"
}
# apt_pin NAME URL: under priority 100 apt installs what it is asked for, and upgrades nothing by itself.
# The pin goes by the repository's own label, as a mirror's host name may serve the distribution too. One without a
# label is pinned by its host, if no other source is there.
apt_pin() {
  [ -e "$ROOT/etc/apt/sources.list.d/sharpdeck-$1.list" ] || return 0
  rm -f "$D/offered"; fetch "$2/InRelease" "$D/offered" 2>/dev/null || fetch "$2/Release" "$D/offered" 2>/dev/null
  pin=$(sed -n 's/^Origin: */o=/p; s/^Label: */l=/p' "$D/offered" 2>/dev/null | paste -sd,)
  server=$(echo "$2" | sed -n 's|^[a-z]*://\([^/@]*@\)\{0,1\}\([^/:]*\).*|\2|p')
    if [ -n "$pin" ]; then pin="release $pin"
    elif ! has_apt_source "$1" "${server:-file:}"; then pin="origin \"$server\""
    else echo "$2 has no Origin or Label, so a pin on it would hold back the other sources of its server"; return 1; fi
  write_file "$ROOT/etc/apt/preferences.d/sharpdeck-$1.pref" 'Package: *' "Pin: $pin" 'Pin-Priority: 50'
}
# apt_source NAME URL [SUITE]: with no key, apt goes by the keys that the host already trusts.
apt_source() {
  ! has_apt_source "$1" "$2" || return 0
    signed=; suite=./
    [ -n "$3" ] && fetch "$2/dists/${3%% *}/Release" "$D/offered" 2>/dev/null && suite=$3
    if [ -s "$D/key" ]; then
        if grep -q 'BEGIN PGP' "$D/key"; then tr -d '\r' <"$D/key" | grep -E '^[A-Za-z0-9+/][A-Za-z0-9+/=]*$' | base64 -d; else cat "$D/key"; fi >"$D/new"
        signed="[signed-by=$ROOT/etc/apt/keyrings/sharpdeck-$1.gpg] "
        commit "$ROOT/etc/apt/keyrings/sharpdeck-$1.gpg" || return
    fi
    rm -f "$D/key"; echo "deb $signed$2 $suite" >"$D/new" && commit "$ROOT/etc/apt/sources.list.d/sharpdeck-$1.list"
}

# dnf_source NAME URL GPGCHECK PACKAGES: with no PACKAGES, all are taken from it; with *, those of its modules too.
dnf_source() {
    key=
    if [ -s "$D/key" ]; then
        if grep -q 'BEGIN PGP' "$D/key"; then cat "$D/key"; else gpg -q --batch --no-autostart --homedir "$D" --enarmor <"$D/key" | sed 's/ARMORED FILE/PUBLIC KEY BLOCK/'; fi >"$D/new"
        key=file://$ROOT/etc/pki/rpm-gpg/sharpdeck-$1; commit "${key#file://}" || return
    fi
    rm -f "$D/key"
    printf '[sharpdeck-%s]\nname=%s\nbaseurl=%s\nenabled=1\nskip_if_unavailable=0\ngpgcheck=%s\ngpgkey=%s\n' "$1" "$1" "$2" "$3" "$key" >"$D/new" &&
    case $4 in '') ;; '*') echo module_hotfixes=1 ;; *) echo "includepkgs=$4" ;; esac >>"$D/new" &&
        commit "$ROOT/etc/yum.repos.d/sharpdeck-$1.repo"
}

# apt_update MARK: apt exits 0 on a dead repository, so its words are read. Only the one whose address has MARK matters.
apt_update() {
    n=0
    while said=$(apt-get update -q 2>&1); echo "$said" | grep -q 'Could not get lock' && [ $((n += 1)) -le "$LOCK_SECONDS" ]; do sleep 1; done
    echo "$said" | grep -E '^(W|E): ' | grep -vE 'legacy trusted.gpg|unsandboxed|weak' >"$D/complaints"
    ! grep -F -e "${1:-Could not get lock}" -e 'Could not get lock' -e 'No space left' "$D/complaints"
}

# No package may start or restart a service: that is a plan of its own. The policy binds only our own dpkg, so one that
# a power cut leaves behind does no harm. The site's waits as .site, which nothing overwrites.
POLICY=/usr/sbin/policy-rc.d
hold_services() {
  release_services; written=
  # shellcheck disable=SC2016 # These are the policy's own variables.
  printf '%s\n' '#!/bin/sh' '# sharpdeck' '[ -z "$SHARPDECK_CHANGE" ] || exit 101' '[ ! -x "$0.site" ] || exec "$0.site" "$@"' >$POLICY.sharpdeck &&
    chmod 755 $POLICY.sharpdeck && sync $POLICY.sharpdeck && written=1
  [ -n "$written" ] || { rm -f $POLICY.sharpdeck; return 1; }
  [ ! -e $POLICY.site ] || { rm -f $POLICY.sharpdeck; echo "$POLICY.site is in the way: keep it or $POLICY, and remove the other"; return 1; }
  [ ! -e $POLICY ] || mv $POLICY $POLICY.site || return
  mv $POLICY.sharpdeck $POLICY && sync ${POLICY%/*}/ && export SHARPDECK_CHANGE=1
}
release_services() {
  if grep -qsx '# sharpdeck' $POLICY || { [ -e $POLICY.site ] && [ ! -s $POLICY ]; }; then
    rm -f $POLICY; [ ! -e $POLICY.site ] || mv $POLICY.site $POLICY
  fi
}
finish_dpkg() {
  hold_services || return
  dpkg --force-confold --configure -a; status=$?
  release_services
  # A package that was cut while it was being unpacked must be unpacked again.
  torn=$(dpkg-query -W -f '${db:Status-Abbrev} ${Package}=${Version}\n' | awk '/^(.H|..R)/ { sub(/=$/, "", $NF); print $NF }')
  [ -n "$torn" ] || return $status
  # shellcheck disable=SC2086 # A list of packages.
  apt_get install --reinstall --no-remove $torn
}
package_states() {
  if [ "$1" = apt-get ]; then dpkg-query -W -f '${db:Status-Abbrev}${Package}${Version}\n'; else rpm -qa | grep -v '^gpg-pubkey-'; fi | cksum
}
package_names() {
  if [ "$1" = apt-get ]; then dpkg-query -W -f '${db:Status-Abbrev}${Package}\n' | sed -n 's/^.[^nc].//p'; else rpm -qa --qf '%{NAME}\n'; fi
}
# lasting COMMAND...: what it does to packages is not put back if the change fails, so an undo must know of it.
lasting() {
  before=; [ -e "$D/lasting" ] || before=$(package_states "$1")
  [ -e "$D/had" ] || { package_names "$1" >"$D/had.new" && sync "$D/had.new" && mv "$D/had.new" "$D/had"; } || return
  mark lasting || return
  "$@" && return
  set -- $? "$1"; [ "$before" != "$(package_states "$2")" ] || rm -f "$D/lasting"; return "$1"
}
apt_get() {
  hold_services || return
  held=$(apt-mark showhold)
    lasting apt-get -y -q -o "DPkg::Lock::Timeout=$LOCK_SECONDS" -o Dpkg::Options::=--force-confold -o Dpkg::Use-Pty=0 -o APT::Status-Fd=3 "$@" 3>&1
    status=$?
    release_services
    for name in $held; do
        [ "$(installed "$name")" = none ] || apt-mark showhold | grep -qxF "$name" || apt-mark hold "$name" || status=1
    done
    return $status
}

dnf_do() {
    n=0
    while (export SYSTEMD_OFFLINE=1; lasting dnf_lenient -y --setopt=exit_on_lock=1 "$@"); status=$?; [ $status = 200 ] && [ $((n += 1)) -le "$LOCK_SECONDS" ]; do sleep 1; done
    [ $status != 200 ] || echo "Failed to obtain the transaction lock"
    return $status
}



# remove_unneeded NAME...: not one that the host had before the change in $UNDONE, nor one that the site has asked for since.
remove_unneeded() {
    [ -e "$UNDONE/had" ] || return 0
    if [ "$MANAGER" = dnf ]; then dnf -q --disablerepo='*' repoquery --unneeded --qf '%{name}\n'; else apt-get -s autoremove; fi >"$D/unneeded" || return
    # shellcheck disable=SC2046 # A list of packages.
    set -- $(for name; do grep -qxF "$name" "$UNDONE/had" || ! sed 's/^Remv \([^ :]*\).*/\1/' "$D/unneeded" | grep -qxF "$name" || echo "$name"; done)
    [ $# -gt 0 ] || return 0
    (expect_unneeded "$@") || return 0
    if [ "$MANAGER" = dnf ]; then dnf_do --disablerepo='*' remove --noautoremove "$@"; else apt_get remove "$@"; fi
}

installed() {
    if [ "$MANAGER" = dnf ]; then version=$(rpm -q --qf '%{VERSION}-%{RELEASE}' -- "$1") || version=
    else version=$(dpkg-query -W -f '${db:Status-Abbrev}${Version}' -- "$1" 2>/dev/null | sed -n 's/^.[^nc].//p'); fi
    echo "${version:-none}"
}
# expect_package NAME OLD NEW
expect_package() {
    case $(installed "$1") in "$2" | "$3") ;; *) stale "$1 has changed since the plan was made" ;; esac
    expect_unedited "$1"
}
# An undo would delete or replace the package's files. Both package managers save its marked config files themselves.
expect_unedited() {
    [ -s "$UNDONE/exit" ] || return 0
    edited=$(if [ "$MANAGER" = dnf ]; then rpm -V --nodeps --noscripts "$1"; else dpkg --verify "$1"; fi 2>/dev/null |
        sed -n 's|^..5[^ ]*  *\(/.*\)|\1|p' | while read -r path; do find "$path" -cnewer "$UNDONE/exit"; done | head -n 1)
    [ -z "$edited" ] || stale "the site has edited $edited since, so $1 is left alone"
}

# expect_unneeded NAME...: removing these takes nothing else along.
expect_unneeded() {
    if [ "$MANAGER" = dnf ]; then ! rpm -e --test -- "$@" 2>&1 | grep 'is needed by'
    else [ "$(apt-get -s remove -- "$@" | grep -c ^Remv)" -le $# ]; fi || stale "another package now needs $*"
}

# unpack TARBALL FOLDER: the folder appears whole or not at all.
unpack() {
    [ ! -e "$2/.sharpdeck" ] || return 0
    [ ! -e "$2" ] || { echo "$2 is in the way, and was not unpacked by sharpdeck: move it aside"; return 1; }
    mark lasting || return
    rm -rf "$2.part"; mkdir -p "$2.part" || return
    tar -xf "$D/$1" -C "$2.part" --strip-components=1 --no-same-owner --no-same-permissions || { rm -rf "$2.part"; return 1; }
    true >"$2.part/.sharpdeck" && sync -f "$2.part" && mv "$2.part" "$2" && sync "${2%/*}/"
}
expect_folder() { [ -d "$1" ] || { echo "$1 is not visible here: is the folder shared?"; return 1; }; }
# expect_untouched FOLDER: nothing has been added to it or edited since it was unpacked.
expect_untouched() {
  [ -e "$1/.sharpdeck" ] || return 0
  own=$(find "$1" ! -type d ! -name .sharpdeck -cnewer "$1/.sharpdeck") || stale "$1 could not be searched for the site's own files"
  [ -z "$own" ] || stale "the site has added or edited $(echo "$own" | head -n 1), so $1 is left alone"
}
remove_unpacked() {
  rm -rf -- "$1.part"; [ -e "$1" ] || return 0
  [ -e "$1/.sharpdeck" ] || { echo "$1 was not unpacked by sharpdeck, and is left alone"; return 1; }
  mv -- "$1" "$1.part" && rm -rf -- "$1.part"
}

# build_tests SOURCES VERSION ARCHIVE: builds nccl-tests, and packs all_reduce_perf for `unpack`.
build_tests() {
    cuda=${CUDA_HOME:-/usr/local/cuda}; [ -x "$cuda/bin/nvcc" ] || { echo "$cuda/bin/nvcc is not there: install the recipe cuda"; return 1; }
    for mpi in /opt/hpcx*/ompi /usr/mpi/gcc/openmpi* /usr/lib/*/openmpi /usr/lib64/openmpi ''; do [ ! -e "$mpi/include/mpi.h" ] || break; done
    [ -n "$mpi" ] || { echo 'no MPI has its headers here: install the recipe hpcx'; return 1; }
    tree=$D/building; rm -rf "$tree"; mkdir -p "$tree/sources" "$tree/nccl-tests" &&
        tar -xf "$D/$1" -C "$tree/sources" --strip-components=1 --no-same-owner &&
        LD_RUN_PATH=$mpi/lib:$cuda/lib64 make -C "$tree/sources" -j "$(nproc)" MPI=1 MPI_HOME="$mpi" CUDA_HOME="$cuda" &&
        cp "$tree/sources/build/all_reduce_perf" "$tree/nccl-tests" && echo "$2" >"$tree/nccl-tests/VERSION" &&
        tar -C "$tree" -czf "$D/$3" nccl-tests
    set -- $?; rm -rf "$tree"; return "$1"
}
# In a rollout an upload stands in its place.
copy_unpacked() { echo "a script cannot copy $2 from $1: plan this host alone"; return 1; }
