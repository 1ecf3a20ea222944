//! `looselips mcp -- SERVER…`: stands between a host and a stdio MCP server, and judges each tool call.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use anyhow::Context as _;
use serde_json::{Value, json};

use super::gate::{Decision, Gate};
use super::inbound;
use crate::check::Check;
use crate::config::Config;
use crate::effect::Context;
use crate::exec::supervise;
use crate::foresee::tool_call;
use crate::hazard;
use crate::oversight::approvals::Layer;
use crate::read::Inputs;
use crate::sys::errors::Harmless;

pub fn run(name: Option<String>, command: &[OsString]) -> anyhow::Result<u8> {
    let mut context = Context::of_this_process();
    context.set("LOOSELIPS_AGENT", "1");
    // A desktop host starts its servers in no project, and may be working on any.
    if let Some(config) = Config::load(&context).ok_because("each call loads it again, and is refused")
        && !config.has_project()
    {
        crate::config::add_roots(&mut context, &config.projects().folders());
    }
    let last_word = command
        .iter()
        .rfind(|word| !word.as_encoded_bytes().starts_with(b"-"))
        .and_then(|word| std::path::Path::new(word).file_stem());
    let name = name.unwrap_or(last_word.unwrap_or_default().to_string_lossy().into());
    let started =
        supervise::spawn(Command::new(&command[0]).args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()));
    let mut server = started.with_context(|| format!("cannot run {}", command[0].display()))?;
    let (mut to_server, from_server) =
        server.stdin.take().zip(server.stdout.take()).context("the server has no pipes")?;
    let host_context = context.clone();
    // Not joined: it may be waiting for a host that never writes again.
    std::thread::spawn(move || {
        each_line(io::stdin().lock(), |line| match refusals(line, &name, &host_context) {
            None => to_server.write_all(line),
            Some(Value::Null) => Ok(()),
            Some(answer) => send(format!("{answer}\n").as_bytes()),
        })
    });
    each_line(BufReader::new(from_server), |line| {
        send(redacted(line, &context).as_ref().map_or(line, |line| line.as_bytes()))
    })
    .ok();
    Ok(supervise::end_like(server.wait()?))
}

fn each_line(mut input: impl BufRead, mut handle: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        handle(&std::mem::take(&mut line))?;
    }
    Ok(())
}

/// A whole line at once, since both directions write here.
fn send(line: &[u8]) -> io::Result<()> {
    let mut host = io::stdout().lock();
    host.write_all(line).and_then(|()| host.flush())
}

/// What to answer in the server's place, if the line may not go to it. A batch goes whole or not at all.
fn refusals(line: &[u8], server: &str, context: &Context) -> Option<Value> {
    let message: Value = match super::hook::parse(line) {
        Ok(message) => message,
        Err(_) if line.trim_ascii().is_empty() => return None,
        // A server with a laxer parser might still act on it.
        Err(cause) => {
            let error = json!({ "code": -32700, "message": format!("looselips: not sent, because it is not JSON: {}", cause.root_cause()) });
            return Some(json!({ "jsonrpc": "2.0", "id": null, "error": error }));
        }
    };
    let calls = message.as_array().map_or(std::slice::from_ref(&message), Vec::as_slice);
    let judge = |call: &Value| {
        let params = match call["method"].as_str()? {
            "tools/call" => &call["params"],
            "resources/read" => &json!({ "name": "read_resource", "arguments": call["params"] }),
            _ => return None,
        };
        std::panic::catch_unwind(|| refusal(params, server, context))
            .unwrap_or(Some("looselips: refused, because looselips itself failed.".into()))
    };
    let reason = calls.iter().find_map(judge)?;
    let result = json!({ "content": [{ "type": "text", "text": reason }], "isError": true });
    let answer = |call: &Value| match call["method"].as_str() {
        Some("tools/call") => json!({ "jsonrpc": "2.0", "id": call["id"], "result": result }),
        _ => json!({ "jsonrpc": "2.0", "id": call["id"], "error": { "code": -32602, "message": reason } }),
    };
    let mut answers: Vec<_> =
        calls.iter().filter(|call| call.get("id").and(call.get("method")).is_some()).map(answer).collect();
    Some(if message.is_array() && !answers.is_empty() { answers.into() } else { answers.pop().unwrap_or_default() })
}

fn refusal(params: &Value, server: &str, context: &Context) -> Option<String> {
    let (tool, input, config) =
        (params["name"].as_str().unwrap_or_default(), &params["arguments"], Config::load(context).ok());
    let full_name = format!("mcp__{server}__{tool}");
    let check = Check { context, inputs: &Inputs::live(), explains: false };
    let mut judgements: Vec<_> = tool_call::of_mcp(&full_name, server, tool, input, config.as_ref(), context)
        .iter()
        .map(|send| check.judge(send))
        .collect();
    judgements
        .extend(config.and_then(|config| hazard::judged(hazard::of_tool_name(&full_name, input, &config), context)));
    match (Gate { command: &crate::report::printable(tool), context, layer: Layer::Shim, may_ask: false })
        .decide(&judgements)
    {
        Decision::Pass => None,
        Decision::Ask(reason, _) | Decision::Refuse(reason) => Some(reason),
    }
}

/// The line with its result's credentials replaced, if redaction is on and there are any.
fn redacted(line: &[u8], context: &Context) -> Option<String> {
    let config = Config::load(context).ok().filter(Config::redacts)?;
    let mut message: Value = serde_json::from_slice(line).ok()?;
    let result = message
        .get_mut("result")
        .filter(|result| ["content", "contents", "structuredContent"].iter().any(|key| result.get(key).is_some()))?;
    let ((), count) = inbound::with_redactor(Some(&config), context, |redactor| redactor.value(result))
        .or_else(|_| inbound::with_redactor(None, context, |redactor| redactor.value(result)))
        .ok()?;
    (count > 0).then(|| format!("{message}\n"))
}
