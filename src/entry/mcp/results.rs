//! Keeps credentials out of what the MCP proxy hands to the host. What cannot be redacted is withheld.

use serde_json::Value;

use super::{INTERNAL_ERROR, error};
use crate::config::Config;
use crate::entry::{hook, inbound};
use crate::scan::redact::Redactor;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

/// A result with one of these is for the model: from a tool, a resource or a prompt, or from a task that ran one.
const FOR_THE_MODEL: [&str; 6] = ["content", "contents", "structuredContent", "messages", "result", "error"];

/// What the host gets in place of a line from the server, if it is not to get the line itself.
pub fn redacted(line: &[u8], context: &Context) -> Option<String> {
    let Some(mut batch) = hook::parse(line).ok_because("it is then redacted as text") else {
        let text = String::from_utf8_lossy(line);
        return match with_redactor(context, |redactor| redactor.text(&text)) {
            Ok(changed) => changed,
            Err(cause) => {
                crate::report::say(&withheld(&cause, context));
                Some(String::new())
            }
        };
    };
    let messages = match &mut batch {
        Value::Array(messages) => &mut messages[..],
        message => std::slice::from_mut(message),
    };
    let mut is_changed = false;
    for message in messages {
        let parts = parts_for_the_model(message);
        if parts.is_empty() {
            continue;
        }
        match with_redactor(context, |redactor| parts.into_iter().for_each(|part| redactor.value(part))) {
            Ok(changed) => is_changed |= changed.is_some(),
            Err(cause) => {
                withhold(message, &withheld(&cause, context));
                is_changed = true;
            }
        }
    }
    is_changed.then(|| format!("{batch}\n"))
}

/// For our own words, which may quote a call or a broken config. This does not depend on redaction being on.
pub fn without_credentials(text: &str, context: &Context) -> String {
    let redact = |config: Option<&Config>| inbound::with_redactor(config, context, |redactor| redactor.text(text));
    let with_config = Config::load(context).and_then(|config| redact(Some(&config)));
    let redacted = with_config
        .ok_because("the text is about that very error, and the built-in rules still apply")
        .or_else(|| redact(None).ok_because("the text is then left out"));
    redacted.map_or("looselips: refused; `looselips check` says why.".into(), |(text, _)| text)
}

/// What `work` gives, if redaction is on and it replaced anything.
fn with_redactor<T>(context: &Context, work: impl FnOnce(&mut Redactor) -> T) -> anyhow::Result<Option<T>> {
    let config = Config::load(context)?;
    if !config.redacts() {
        return Ok(None);
    }
    let (done, count) = inbound::with_redactor(Some(&config), context, work)?;
    Ok((count > 0).then_some(done))
}

fn parts_for_the_model(message: &mut Value) -> Vec<&mut Value> {
    let is_sampling = message["method"] == "sampling/createMessage";
    let mut parts = Vec::new();
    for (key, value) in message.as_object_mut().into_iter().flatten() {
        match &**key {
            "error" => parts.push(value),
            "params" if is_sampling => parts.push(value),
            "result" => parts.extend(parts_of_result(value)),
            _ => {}
        }
    }
    parts
}

fn parts_of_result(result: &mut Value) -> Vec<&mut Value> {
    let is_for_model = FOR_THE_MODEL.iter().any(|key| result.get(key).is_some());
    let mut parts = Vec::new();
    for (key, value) in result.as_object_mut().into_iter().flatten() {
        match &**key {
            // The server must get this back as it is, however much it looks like a token.
            "requestState" => {}
            "inputRequests" => {
                let requests = value.as_object_mut().into_iter().flat_map(|requests| requests.values_mut());
                parts.extend(requests.flat_map(parts_for_the_model));
            }
            _ if is_for_model => parts.push(value),
            _ => {}
        }
    }
    parts
}

fn withheld(cause: &anyhow::Error, context: &Context) -> String {
    without_credentials(
        &format!("looselips: withheld what the server said, since it cannot be redacted: {cause:#}\n"),
        context,
    )
}

/// A request stays a request, without its parameters, so that the host answers the server with an error.
fn withhold(message: &mut Value, reason: &str) {
    if message.get("method").is_some() {
        crate::report::say(reason);
        message["params"] = serde_json::json!({});
    } else {
        *message = error(&message["id"], INTERNAL_ERROR, reason);
    }
}
