# shellcheck shell=sh
# Points this machine's apt and dnf at a copy of a host's ground in $ROOT, as a system of $ARCH, $DEBIAN_ARCH and $RELEASE.
# Downloads go to $OUT. This machine's own proxies and passwords apply.
# shellcheck disable=SC2034 # packages.sh reads it.
SITE=$ROOT D=$ROOT/work
has "$TOOL" || { echo "@@ answer"; echo "gathering for this system needs $TOOL on this machine"; exit 1; }
mkdir -p "$D" "$ROOT"/etc/apt/sources.list.d "$ROOT"/etc/apt/preferences.d "$ROOT"/etc/apt/trusted.gpg.d "$ROOT/etc/yum.repos.d" "$ROOT/etc/dnf/vars" \
    "$ROOT/lists/partial" "$ROOT/cache/archives/partial" "$OUT/$SIGNATURES"
touch "$ROOT/status"
(umask 077; cat /etc/apt/apt.conf >"$ROOT/last.conf" 2>/dev/null)
cat >>"$ROOT/last.conf" <<END
Dir::Etc { sourcelist "$ROOT/etc/apt/sources.list"; sourceparts "$ROOT/etc/apt/sources.list.d"; trusted "$ROOT/etc/apt/trusted.gpg";
  trustedparts "$ROOT/etc/apt/trusted.gpg.d"; preferences "$ROOT/etc/apt/preferences"; preferencesparts "$ROOT/etc/apt/preferences.d"; };
Dir::State { status "$ROOT/status"; lists "$ROOT/lists"; extended_states "$ROOT/extended"; }; Dir::Cache "$ROOT/cache";
#clear APT::Architectures;
APT::Architecture "$DEBIAN_ARCH"; APT::Architectures { "$DEBIAN_ARCH"; }; APT::Sandbox::User "$(id -un)"; Debug::NoLocking "true";
Acquire::Languages "none"; Acquire::GzipIndexes "true";
#clear APT::Default-Release;
#clear APT::Install-Recommends;
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
echo 'APT::Install-Recommends "true";' >>"$ROOT/last.conf"
echo "Dir::Etc::main \"$ROOT/last.conf\";" >"$ROOT/first.conf"
export APT_CONFIG="$ROOT/first.conf"

apt_preview() { apt-get -s "$@"; }
# apt has checked each against its repository's signed index, which is kept beside them.
apt_gather() {
    (cd "$OUT" && apt-get -qq download "$@") || return
    find "$ROOT/lists" "$ROOT/etc/apt" "$ROOT/usr" -type f \( -name '*Release*' -o -name '*_Packages*' -o -name '*.gpg' -o -name '*.asc' \) \
        -exec cp -f {} "$OUT/$SIGNATURES" \; 2>/dev/null
    true
}

dnf_preview() {
    dnf_lenient --installroot "$ROOT" --releasever "$RELEASE" --forcearch "$ARCH" --setopt="reposdir=$ROOT/etc/yum.repos.d" \
        --setopt="varsdir=$ROOT/etc/dnf/vars" --setopt="module_platform_id=platform:el$RELEASE" --setopt=excludepkgs= --disableplugin versionlock -y "$@"
}
# dnf does not know here what the host has, so it takes all that the packages depend on.
dnf_gather() {
    dnf_preview download --resolve --alldeps --archlist "$ARCH,noarch" --destdir "$OUT" "$@" && check_rpms
}
# Each is signed by a key that some repository names, unless its own repository is not checked at all.
check_rpms() {
    # shellcheck disable=SC2013 # An address is one word.
    for url in $(grep -hE '^(gpgkey *=|[[:space:]])' "$ROOT"/etc/yum.repos.d/*.repo | grep -oE '(https?|file)://[^ ,]+' |
        sed "s/[$]releasever/$RELEASE/g; s/[$]basearch/$ARCH/g" | sort -u); do
        key=$OUT/$SIGNATURES/${url##*/}
        case $url in file://*) cp -f "${url#file://}" "$key" ;; *) fetch "$url" "$key" ;; esac 2>/dev/null && rpmkeys --dbpath "$ROOT/keys" --import "$key" 2>/dev/null
    done
    awk -F'[][]' '/^\[/ { id = $2 } /^gpgcheck *= *(0|[Ff]alse|no)/ { print id }' "$ROOT"/etc/yum.repos.d/*.repo | while read -r id; do
        dnf_preview -q --repo "$id" repoquery --qf '%{name}-%{version}-%{release}.%{arch}.rpm\n' 2>/dev/null
    done >"$D/unchecked"
    for file in "$OUT"/*.rpm; do
        grep -qxF "${file##*/}" "$D/unchecked" "$OUT/../checked" 2>/dev/null || rpmkeys --dbpath "$ROOT/keys" --checksig "$file" | grep -q 'signatures OK$' ||
            { echo "GPG check FAILED for ${file##*/}"; return 1; }
        echo "${file##*/}" >>"$OUT/../checked"
    done
}
