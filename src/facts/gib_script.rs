//! The variables that gIB's `set_nccl_env.sh` sets. The script is read, never run.

use super::script::probe;
use super::sections::Sections;
use crate::base::re;
use crate::base::text::quote;
use crate::remote::Request;

#[derive(Debug, Default, PartialEq)]
pub struct Exports {
    /// Those that it always sets, to the same value.
    pub fixed: Vec<(String, String)>,
    /// The names of those that it works out when it runs.
    pub computed: Vec<String>,
}

pub fn request(gib_folder: &str) -> Request {
    let script = quote(&format!("{gib_folder}/scripts/set_nccl_env.sh"));
    probe("gib.script", &format!("echo '@@ script'; must cat {script}; echo; echo '@@ end'"))
}

pub fn parse(output: &str) -> Result<Exports, String> {
    let script = Sections::complete(output)?.section("script").unwrap_or_default();
    let mut exports = Exports::default();
    for line in re!(r"(?m)^(.*?)\bexport (\w+)=(.*)").captures_iter(script) {
        let (before, name) = (&line[1], line[2].to_owned());
        let words =
            shlex::split(&line[3]).filter(|_| before.is_empty() && !line[3].contains(['$', '`']));
        match words.as_deref() {
            _ if before.contains('#') => {}
            Some([value]) => exports.fixed.push((name, value.clone())),
            _ if exports.computed.contains(&name) => {}
            _ => exports.computed.push(name),
        }
    }
    Ok(exports)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_always_the_same_is_fixed() {
        let script = "@@ script\nexport A=\"x y\" # why\n# export B=1\nif true; then\n  export C=1\nfi\n\
                      export D=$HOME/d\n@@ end\n";
        let exports = parse(script).unwrap();
        assert_eq!(exports.fixed, [("A".into(), "x y".into())]);
        assert_eq!(exports.computed, ["C", "D"]);
    }
}
