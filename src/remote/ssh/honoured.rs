//! The settings of `ssh_config` under which libssh2 may serve a host. Any other that is not at its
//! default, a future one too, leaves the host to the system `ssh`.

use super::target::Values;

/// Our own code acts on each of these as `ssh` does.
const HONOURED: &str = "host hostname port user addressfamily connecttimeout proxyjump proxycommand \
    controlpath batchmode numberofpasswordprompts preferredauthentications pubkeyauthentication \
    passwordauthentication kbdinteractiveauthentication challengeresponseauthentication \
    gssapiauthentication identityfile certificatefile identitiesonly identityagent \
    pubkeyacceptedalgorithms pubkeyacceptedkeytypes requiredrsasize rsaminsize ciphers macs \
    kexalgorithms hostkeyalgorithms hostkeyalias stricthostkeychecking userknownhostsfile \
    globalknownhostsfile hashknownhosts";

/// These decide neither who is reached nor whether. They are about forwarding, terminals, comfort,
/// or certificates and GSSAPI, which go to the system `ssh` anyway.
const BESIDE_THE_POINT: &str = "tag sendenv loglevel logverbose syslogfacility compression \
    controlmaster controlpersist serveraliveinterval serveralivecountmax tcpkeepalive \
    connectionattempts ipqos rekeylimit forwardagent forwardx11 forwardx11trusted forwardx11timeout \
    xauthlocation localforward remoteforward dynamicforward gatewayports exitonforwardfailure \
    clearallforwardings requesttty remotecommand escapechar enableescapecommandline localcommand \
    permitlocalcommand visualhostkey fingerprinthash updatehostkeys addkeystoagent \
    obscurekeystroketiming warnweakcrypto ignoreunknown canonicalizehostname canonicaldomains \
    canonicalizefallbacklocal canonicalizemaxdots canonicalizepermittedcnames casignaturealgorithms \
    hostbasedacceptedalgorithms hostbasedkeytypes gssapidelegatecredentials gssapikexalgorithms";

/// How `ssh` makes `%C` differs between its versions.
fn has_hashed_name(values: &Values, key: &str) -> bool {
    ["identityfile", "certificatefile"].contains(&key)
        && values[key].iter().any(|path| path.contains("%C"))
}

/// The first, in the order of the alphabet.
pub fn unhonoured(values: &Values, defaults: &Values) -> Option<String> {
    let is_listed =
        |key: &str| HONOURED.split(' ').chain(BESIDE_THE_POINT.split(' ')).any(|each| each == key);
    let changed = values.keys().filter(|key| values.get(*key) != defaults.get(*key));
    changed.filter(|key| !is_listed(key) || has_hashed_name(values, key)).min().cloned()
}
