# shellcheck shell=sh
# Points apt and dnf at a scratch copy of the host's sources and lists, so that a preview changes nothing.
ROOT=$(mktemp -d) || exit
trap 'rm -rf "$ROOT"' EXIT
trap exit TERM HUP
D=$ROOT/work
chmod 755 "$ROOT"; umask 022
mkdir -p "$D" "$ROOT/etc/apt/sources.list.d" "$ROOT/etc/yum.repos.d" "$ROOT/lists/partial" "$ROOT/cache"
cp -pL /etc/apt/sources.list.d/* "$ROOT/etc/apt/sources.list.d" 2>/dev/null
mkdir "$ROOT/etc/apt/preferences.d"; cp -pL /etc/apt/preferences.d/* "$ROOT/etc/apt/preferences.d" 2>/dev/null
cp -pL /etc/yum.repos.d/* "$ROOT/etc/yum.repos.d" 2>/dev/null
cp -p /var/lib/apt/lists/*_* "$ROOT/lists" 2>/dev/null
# apt reads this file first, so what the host's own settings must not override is set as the last one it reads.
# It may hold a proxy's password.
(umask 077; cat /etc/apt/apt.conf >"$ROOT/last.conf" 2>/dev/null)
cat >>"$ROOT/last.conf" <<END
Dir::Etc::sourceparts "$ROOT/etc/apt/sources.list.d"; Dir::State::lists "$ROOT/lists"; Dir::Cache "$ROOT/cache";
Dir::Etc::preferencesparts "$ROOT/etc/apt/preferences.d";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
echo "Dir::Etc::main \"$ROOT/last.conf\";" >"$ROOT/first.conf"
export APT_CONFIG="$ROOT/first.conf"
dnf_preview() { dnf_lenient --setopt="reposdir=$ROOT/etc/yum.repos.d" --setopt="cachedir=$ROOT/cache" --setopt="logdir=$ROOT/cache" --assumeno "$@"; }

# take_index BASE64: makes a repository without any package of the gzipped index of --from.
take_index() {
    mkdir -p "$D/stock/repodata" && echo "$1" | base64 -d | gzip -d >"$D/stock/Packages" || return
    cp "$D/stock/Packages" "$D/stock/repodata/primary.xml" &&
        printf '<repomd xmlns="http://linux.duke.edu/metadata/repo"><data type="primary"><checksum type="sha256">%s</checksum><location href="repodata/primary.xml"/></data></repomd>\n' \
            "$(sum "$D/stock/Packages")" >"$D/stock/repodata/repomd.xml"
}

# apt_preview ARGUMENT...: apt keeps the old lists of a dead repository, and would only find out when it came to download.
apt_preview() {
    apt-get -s "$@" || return
    sed -n 's|^[WE]: Failed to fetch \([^ ]*\)/\(In\)\{0,1\}Release .*|\1|p' "$D/complaints" 2>/dev/null | sed 's|/dists/.*||; s|/\.$||; s|$|/|' >"$D/dead"
    [ -s "$D/dead" ] || return 0
    ! apt-get -qq --print-uris "$@" | grep -Ff "$D/dead" | sed "s/^'\([^']*\)'.*/E: Failed to fetch \1/" | grep .
}
