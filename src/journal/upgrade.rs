//! Format 1 as format 2. Nothing else knows of format 1, and nothing is judged again.

use serde_json::{Value, json};

fn each<'a>(event: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> {
    event.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Adds the fields that an object lacks.
fn complete(object: &mut Value, defaults: Value) {
    let (Some(fields), Value::Object(defaults)) = (object.as_object_mut(), defaults) else {
        return;
    };
    for (key, value) in defaults {
        fields.entry(key).or_insert(value);
    }
}

pub fn upgrade(mut event: Value) -> Value {
    match event["type"].as_str().unwrap_or_default() {
        "findings" => {
            complete(&mut event, json!({ "culprits": [] }));
            for finding in each(&mut event, "changed") {
                complete(finding, json!({ "code": "", "suspect": "itself" }));
            }
        }
        "fabric" => {
            for subnet in each(&mut event, "subnets") {
                complete(subnet, json!({ "duty": "collectives" }));
            }
        }
        "trial" => complete(&mut event["trial"], json!({ "load": "bench" })),
        "bench_started" => {
            return json!({ "type": "load_started", "load": "bench", "hosts": event["hosts"] });
        }
        // It marked the start of another `sharp_hello`.
        "stale" if event["with_trials"] == false => {
            return json!({ "type": "load_started", "load": "hello", "hosts": event["hosts"] });
        }
        "hello" => {
            let kind = if event["streaming"] == true { "streaming" } else { "low latency" };
            let result = &event["result"];
            let trial = json!({ "load": "hello", "kind": kind, "hosts": event["host"], "rail": event["rail"], "gpus": 0, "hello": result["Ok"], "gap": result["Err"] });
            return json!({ "type": "trial", "trial": trial });
        }
        _ => {}
    }
    event
}
