//! The headers in which Streamable HTTP repeats parts of a message, since protocol 2026-07-28. Over stdio a host sends
//! none, so they are made here.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub const VERSION: &str = "mcp-protocol-version";

/// The version that a message names for itself. Older ones agree on theirs in `initialize`.
pub fn own_version(message: &Value) -> Option<&str> {
    message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
}

/// `schema` is that of the input of the tool that is called, if one is.
pub fn of_message(message: &Value, schema: &Value) -> Vec<(String, String)> {
    let (Some(method), params) = (message["method"].as_str(), &message["params"]) else { return Vec::new() };
    let mut headers = vec![("mcp-method".to_string(), encoded(method))];
    let name = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    headers.extend(name.map(|name| ("mcp-name".into(), encoded(name))));
    add_parameters(schema, &params["arguments"], &mut headers);
    headers
}

fn add_parameters(schema: &Value, arguments: &Value, headers: &mut Vec<(String, String)>) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let text = match &arguments[key] {
            Value::String(text) => text.clone(),
            value @ (Value::Number(_) | Value::Bool(_)) => value.to_string(),
            value => {
                add_parameters(property, value, headers);
                continue;
            }
        };
        headers.extend(property["x-mcp-header"].as_str().map(|name| (format!("mcp-param-{name}"), encoded(&text))));
    }
}

fn encoded(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && text == text.trim();
    let looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
    if is_plain && !looks_encoded { text.into() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_marked_arguments_become_headers_and_what_a_header_cannot_hold_is_encoded() {
        let schema = json!({ "properties": { "a": {}, "b": { "properties": { "c": { "x-mcp-header": "C" } } } } });
        let params = json!({ "name": "post", "arguments": { "a": 1, "b": { "c": "é" } } });
        let headers = of_message(&json!({ "method": "tools/call", "params": params }), &schema);
        let lines: Vec<_> = headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        assert_eq!(lines, ["mcp-method: tools/call", "mcp-name: post", "mcp-param-C: =?base64?w6k=?="]);
    }
}
