//! `sharp_hello`: one rail asks `sharp_am` for a job. A pass proves that, and nothing about data.

use serde::{Deserialize, Serialize};

use super::logs::libsharp::Libsharp;
use super::{TRUSTED, capture, number, script};
use crate::assets;
use crate::base::{re, text, worded};
use crate::remote::{Reply, Request};

pub const ID: &str = "sharp_hello";

/// The load, and its two kinds of trial.
pub const HELLO: &str = "hello";
pub const LOW_LATENCY: &str = "low latency";
pub const STREAMING: &str = "streaming";

worded! {
    pub enum TreeType { Llt = "LLT", Sat = "SAT" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    #[serde(rename = "type")]
    pub kind: TreeType,
    pub id: u64,
    pub caps: Option<u64>,
    /// Outstanding operations: the part of the quota that shrinks on a busy fabric.
    pub osts: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub passed: bool,
    /// A signature's cause, or `other`.
    pub cause: Option<String>,
    pub job_id: Option<String>,
    pub trees: Vec<Grant>,
    pub rail_idx: Option<u64>,
    pub mlid: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Test {
    pub rail: String,
    pub streaming: bool,
}

/// Shell text that makes the tools in one SHARP folder usable.
pub fn environment(folder: &str) -> String {
    let folder = text::quote(folder);
    format!(
        "{TRUSTED}export HPCX_SHARP_DIR={folder}; export \
         LD_LIBRARY_PATH=\"$HPCX_SHARP_DIR/lib${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\"; trusted \
         \"$HPCX_SHARP_DIR/lib\"\n"
    )
}

/// What one test's raw output is filed under.
pub fn evidence_name(rail: &str, streaming: bool) -> String {
    format!("{ID} {rail}{}", if streaming { " SAT" } else { "" })
}

pub fn request(folder: &str, test: Test) -> Request {
    let setup = environment(folder);
    let rail = text::quote(&test.rail);
    let sat = u8::from(test.streaming);
    let text = format!(
        "{setup}x=$HPCX_SHARP_DIR/bin/sharp_hello; trusted \"$x\"\nexport \
         SHARP_COLL_ENABLE_SAT={sat}; t 40 \"$x\" -d {rail} -v 3 2>&1"
    );
    script::load(ID, &text).with(test).within(50)
}

fn grant_in(line: &str) -> Option<Grant> {
    Some(Grant {
        kind: capture(re!(r"type:\s*(LLT|SAT)"), line)?.parse().ok()?,
        id: capture(re!(r"treeID:\s*(\w+)"), line).and_then(number)?,
        caps: capture(re!(r"caps:\s*(\w+)"), line).and_then(number),
        osts: capture(re!(r"osts:\s*(\d+)"), line).and_then(number),
    })
}

fn cause_in(text: &str) -> Option<String> {
    let named = Libsharp::read(text).cause();
    let has_failed = || re!(r"ERROR|\[error\]|[Ff]ailed").is_match(text).then_some("other");
    named.or_else(has_failed).map(str::to_owned)
}

impl Hello {
    /// Only `Test Passed.` is a pass: the tool also exits 0 without testing. Many causes share one
    /// exit code.
    pub fn parse(text: &str) -> Self {
        let passed = text.contains("Test Passed.")
            && !re!(r"Test Failed|sharp_coll_init failed|creation failed|error while loading")
                .is_match(text);
        Self {
            passed,
            cause: if passed { None } else { cause_in(text) },
            job_id: capture(re!(r"job \(ID: (\d+)\)"), text).map(str::to_owned),
            trees: text.lines().filter_map(grant_in).collect(),
            rail_idx: capture(re!(r"rail_idx:(\d+)"), text).and_then(number),
            mlid: capture(re!(r"mlid:(\w+)"), text).map(str::to_owned),
        }
    }

    pub fn from_reply(reply: &Reply) -> Result<Self, String> {
        let hello = Self::parse(reply.whole()?);
        if hello.cause.is_some() {
            return Ok(hello);
        }
        match reply.exit() {
            Some(0) if hello.passed => Ok(hello),
            Some(124 | 137) => Err("sharp_hello hangs".into()),
            Some(126) => Err(text::last_line(&reply.stdout)),
            _ => Err("sharp_hello ended without a verdict".into()),
        }
    }

    pub fn can_stream(&self) -> bool {
        self.trees.iter().any(|tree| tree.kind == TreeType::Sat)
    }

    pub fn osts(&self) -> Option<u64> {
        self.trees.iter().find_map(|tree| tree.osts)
    }

    pub fn signature(&self) -> Option<&'static assets::Signature> {
        assets::get().cause("hello", self.cause.as_deref().filter(|cause| *cause != "other")?)
    }

    /// The cause in words.
    pub fn reason(&self) -> &'static str {
        self.signature()
            .map_or("it fails for a reason that is not recognised", |signature| &signature.summary)
    }
}
