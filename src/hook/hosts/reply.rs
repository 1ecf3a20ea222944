//! An answer, in the form that a host honours. No objection is silence wherever the host allows that, because
//! "allow" would skip the user's own permission prompt.

use serde_json::{Value, json};

use super::{Dialect, Host, Stage};

pub enum Answer {
    NoObjection,
    /// Go on with this input instead.
    Rewrite(Value),
    /// With the input to run if the user says yes.
    Ask(String, Option<Value>),
    Refuse(String),
    /// The tool's output in its own shape, and as text for the hosts that take only that.
    Replace {
        output: Value,
        text: String,
    },
    /// Something for the model to know.
    Tell(String),
}

#[derive(Default)]
pub struct Reply {
    pub stdout: Option<Value>,
    pub stderr: String,
    pub status: u8,
}

/// `event` is the host's own name for the event.
pub fn reply(host: &Host, stage: Stage, event: &str, answer: Answer) -> Reply {
    use Answer::{Ask, NoObjection, Refuse, Replace, Rewrite, Tell};
    let event = if event.is_empty() { "PreToolUse" } else { event };
    let specific = |mut fields: Value| {
        fields["hookEventName"] = event.into();
        fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        json!({ "hookSpecificOutput": fields })
    };
    let decision =
        |decision: &str, reason: &str| json!({ "permissionDecision": decision, "permissionDecisionReason": reason });
    let stdout = match (host.dialect, answer) {
        (Dialect::Cursor, Refuse(reason)) if stage == Stage::Prompt => {
            json!({ "continue": false, "user_message": reason })
        }
        (Dialect::Cursor, Refuse(reason)) => {
            json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
        }
        (Dialect::Cursor, Ask(reason, _)) => {
            json!({ "permission": "ask", "user_message": reason, "agent_message": reason })
        }
        (Dialect::Cursor, Rewrite(input)) => json!({ "permission": "allow", "updated_input": input }),
        (Dialect::Cursor, Replace { output, .. }) => json!({ "updated_mcp_tool_output": output }),
        (Dialect::Cursor, Tell(text)) => json!({ "additional_context": text }),
        (Dialect::Cursor, NoObjection) if stage == Stage::BeforeTool => json!({ "permission": "allow" }),
        (Dialect::Cursor, NoObjection) => json!({ "continue": true }),

        (Dialect::Antigravity, Refuse(reason)) => json!({ "decision": "deny", "reason": reason }),
        (Dialect::Antigravity, Ask(reason, input)) => {
            json!({ "decision": "force_ask", "reason": reason, "overwrite": input.unwrap_or(json!({})) })
        }
        (Dialect::Antigravity, Rewrite(input)) => json!({ "decision": "allow", "overwrite": input }),
        (Dialect::Antigravity, _) if stage == Stage::BeforeTool => json!({ "decision": "allow" }),

        (Dialect::Gemini, Refuse(reason) | Replace { text: reason, .. }) => {
            json!({ "decision": "deny", "reason": reason })
        }
        (Dialect::Gemini, Rewrite(input)) => specific(json!({ "tool_input": input })),
        // Codex takes a rewrite only with "allow", and still applies its sandbox, its rules and its prompts.
        (Dialect::Codex, Rewrite(input)) => specific(json!({ "permissionDecision": "allow", "updatedInput": input })),
        (Dialect::Hermes, Refuse(reason)) | (Dialect::Codex, Replace { text: reason, .. }) => {
            json!({ "decision": "block", "reason": reason })
        }

        // VS Code reads the same hook files, and only the nested form.
        (Dialect::Copilot, Refuse(reason)) => merged(decision("deny", &reason), specific(decision("deny", &reason))),
        (Dialect::Copilot, Ask(reason, input)) => merged(
            decision("ask", &reason),
            specific(merged(decision("ask", &reason), json!({ "updatedInput": input }))),
        ),
        (Dialect::Copilot, Replace { text, .. }) => {
            json!({ "modifiedResult": { "resultType": "success", "textResultForLlm": text } })
        }
        (Dialect::Copilot, Tell(text)) => json!({ "additionalContext": text }),

        (_, NoObjection)
        | (Dialect::ExitStatus | Dialect::Hermes | Dialect::Antigravity, Rewrite(_) | Replace { .. } | Tell(_)) => {
            return Reply::default();
        }
        (_, Refuse(reason)) => return Reply { stdout: None, stderr: reason, status: 2 },
        (_, Ask(reason, input)) => specific(merged(decision("ask", &reason), json!({ "updatedInput": input }))),
        (_, Rewrite(input)) => specific(json!({ "updatedInput": input })),
        (_, Replace { output, .. }) => specific(json!({ "updatedToolOutput": output })),
        (_, Tell(text)) => specific(json!({ "additionalContext": text })),
    };
    Reply { stdout: Some(stdout), ..Reply::default() }
}

fn merged(mut first: Value, second: Value) -> Value {
    second.as_object().into_iter().flatten().for_each(|(key, value)| first[key] = value.clone());
    first
}
