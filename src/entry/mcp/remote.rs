//! Carries messages that have been judged to a server over Streamable HTTP, or over the older HTTP with SSE, and hands
//! what comes back to the host.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use hyper::StatusCode;
use serde_json::{Value, json};

use super::events::{self, Resumption};
use super::link::{Link, Reply, body_of, endpoint, is_stream};
use super::{INTERNAL_ERROR, error, messages_in, results, to_host};
use crate::entry::hook;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

const RECONNECT_DELAY: Duration = Duration::from_secs(1);
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub struct Remote {
    link: Link,
    context: Context,
    /// Held while a session that has expired is replaced, so that it is replaced once.
    renewal: Mutex<()>,
}

impl Remote {
    pub fn new(url: &str, own_headers: Vec<(String, String)>, context: Context) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { link: Link::new(url, own_headers, &context)?, context, renewal: Mutex::default() }))
    }

    pub fn end_session(&self) {
        self.link.end_session();
    }

    /// A request gets a thread, since the server may ask the host something before it answers. That thread is returned
    /// if the answer is sure to end. All else is sent in turn.
    pub fn send(self: &Arc<Self>, line: &[u8]) -> Option<JoinHandle<()>> {
        let batch = hook::parse(line).ok_because("only an empty line comes this far unparsed")?;
        if batch["method"] == "initialize" || awaited_ids(&batch).is_empty() {
            self.deliver(line, &batch);
            return None;
        }
        let is_endless = batch["method"] == "subscriptions/listen";
        let (remote, line) = (self.clone(), line.to_vec());
        let thread = std::thread::spawn(move || remote.deliver(&line, &batch));
        if is_endless { None } else { Some(thread) }
    }

    /// Each request that the server does not answer gets an error, so that the host does not wait for ever.
    fn deliver(self: &Arc<Self>, line: &[u8], batch: &Value) {
        let mut awaited = awaited_ids(batch);
        let Err(cause) = self.exchange(line, batch, &mut awaited) else { return };
        let reason = format!("looselips: {}: {cause:#}", self.link.url.host().unwrap_or_default());
        let reason = results::without_credentials(&reason, &self.context);
        crate::report::say(&format!("{reason}\n"));
        for id in awaited {
            super::send(format!("{}\n", error(&id, INTERNAL_ERROR, &reason)).as_bytes())
                .ignore_because("the host has gone");
        }
    }

    fn exchange(self: &Arc<Self>, line: &[u8], batch: &Value, awaited: &mut Vec<Value>) -> anyhow::Result<()> {
        let is_opening = batch["method"] == "initialize";
        if is_opening {
            self.link.begin_session(line);
        }
        let used_session = self.link.session().id.clone();
        let mut reply = self.link.post(line, batch)?;
        if reply.status() == StatusCode::NOT_FOUND && used_session.is_some() {
            self.renew(used_session)?;
            reply = self.link.post(line, batch)?;
        }
        if is_opening && matches!(reply.status().as_u16(), 400 | 404 | 405) && self.open_older_transport()? {
            reply = self.link.post(line, batch)?;
        }
        if !reply.status().is_success() {
            return self.hand_on_failure(reply, awaited);
        }
        // The older transport answers on its one stream.
        if self.link.session().endpoint.is_some() {
            return Ok(());
        }
        if batch["method"] == "notifications/initialized" {
            self.listen_beside();
        }
        if awaited.is_empty() {
            return Ok(());
        }
        self.hand_on_answers(reply, awaited)
    }

    fn hand_on_answers(&self, mut reply: Reply, awaited: &mut Vec<Value>) -> anyhow::Result<()> {
        if !is_stream(&reply) {
            self.hand_on(&body_of(reply)?, awaited)?;
            ensure!(awaited.is_empty(), "the server's reply holds no answer");
            return Ok(());
        }
        let mut resumption = Resumption::default();
        while !awaited.is_empty() {
            match events::next(reply.body_mut(), &mut resumption) {
                Ok(Some(event)) if event.name.is_empty() => self.hand_on(&event.data, awaited)?,
                Ok(Some(_other)) => {}
                _ if resumption.last_id.is_some() => {
                    std::thread::sleep(resumption.delay.unwrap_or(RECONNECT_DELAY));
                    reply = self.link.open_stream(&resumption)?.context("the server did not resume its answer")?;
                }
                Ok(None) => bail!("the server ended its reply without an answer"),
                Err(cause) => return Err(cause).context("the server's reply broke off"),
            }
        }
        Ok(())
    }

    /// A server's own error says more than its status, as when it names the versions that it speaks.
    fn hand_on_failure(&self, reply: Reply, awaited: &mut Vec<Value>) -> anyhow::Result<()> {
        let status = reply.status();
        ensure!(
            status != StatusCode::UNAUTHORIZED,
            "the server wants a sign-in (401). looselips does no OAuth: give it a token with --header-from, or put \
             `looselips mcp --` before a stdio bridge that does, such as mcp-remote"
        );
        ensure!(
            !status.is_redirection(),
            "the server redirects ({status}); give --url the address that it has moved to"
        );
        let body = hook::parse(&body_of(reply)?).ok_because("the status is then all that there is").unwrap_or_default();
        ensure!(body["error"]["code"].is_number() && !awaited.is_empty(), "the server answered {status}");
        for id in awaited.clone() {
            self.hand_on(
                json!({ "jsonrpc": "2.0", "id": id, "error": body["error"] }).to_string().as_bytes(),
                awaited,
            )?;
        }
        Ok(())
    }

    fn hand_on(&self, text: &[u8], awaited: &mut Vec<Value>) -> anyhow::Result<()> {
        let batch = hook::parse(text).context("the server's reply is not JSON")?;
        for answer in messages_in(&batch).iter().filter(|message| message.get("method").is_none()) {
            awaited.retain(|id| *id != answer["id"]);
            self.link.learn_from(&answer["result"]);
        }
        let one_line = text.trim_ascii().iter().map(|byte| if b"\r\n".contains(byte) { b' ' } else { *byte });
        Ok(to_host(&one_line.chain([b'\n']).collect::<Vec<u8>>(), &self.context)?)
    }

    /// Starts a session in place of one that the server has forgotten. A host on stdio knows nothing of sessions.
    fn renew(self: &Arc<Self>, expired: Option<String>) -> anyhow::Result<()> {
        let _only_one = self.renewal.lock().unwrap_or_else(PoisonError::into_inner);
        if self.link.session().id != expired {
            return Ok(());
        }
        let opening = self.link.session().opening.clone();
        let mut reply = self.link.post(&opening, &hook::parse(&opening)?)?;
        ensure!(reply.status().is_success(), "the session has expired, and a new one got {}", reply.status());
        if is_stream(&reply) {
            events::next(reply.body_mut(), &mut Resumption::default())?;
        }
        let reply = self.link.post(INITIALIZED.as_bytes(), &Value::Null)?;
        ensure!(reply.status().is_success(), "the session has expired, and a new one got {}", reply.status());
        self.listen_beside();
        Ok(())
    }

    /// For what the server says unasked, until it offers no stream for that or the session is replaced.
    fn listen_beside(self: &Arc<Self>) {
        let (remote, session) = (self.clone(), self.link.session().id.clone());
        let listen = move || -> anyhow::Result<()> {
            let mut resumption = Resumption::default();
            while remote.link.session().id == session
                && let Some(reply) = remote.link.open_stream(&resumption)?
            {
                remote.hand_on_all(reply, &mut resumption).ignore_because("the stream is opened again");
                std::thread::sleep(resumption.delay.unwrap_or(RECONNECT_DELAY));
            }
            Ok(())
        };
        std::thread::spawn(move || listen().ignore_because("the next request says what is wrong with the server"));
    }

    fn hand_on_all(&self, mut reply: Reply, resumption: &mut Resumption) -> anyhow::Result<()> {
        while let Some(event) = events::next(reply.body_mut(), resumption)? {
            if event.name.is_empty() {
                self.hand_on(&event.data, &mut Vec::new())?;
            }
        }
        Ok(())
    }

    /// Returns whether the server is of the older kind, whose one stream begins by saying where messages go.
    fn open_older_transport(self: &Arc<Self>) -> anyhow::Result<bool> {
        let mut resumption = Resumption::default();
        let Some(mut reply) = self.link.open_stream(&resumption)? else { return Ok(false) };
        let first = events::next(reply.body_mut(), &mut resumption)?;
        let Some(event) = first.filter(|event| event.name == "endpoint") else { return Ok(false) };
        self.link.session().endpoint = Some(endpoint(&self.link.url, &String::from_utf8_lossy(&event.data))?);
        let remote = self.clone();
        std::thread::spawn(move || {
            // The session ends with its stream. A host learns that from a stdio server by its exit.
            let cause = remote.hand_on_all(reply, &mut resumption).err().map(|cause| format!(": {cause:#}"));
            crate::report::complain(&format!("the server has ended the session{}", cause.unwrap_or_default()));
            crate::sys::os::die_by(libc::SIGTERM);
        });
        Ok(true)
    }
}

/// The ids of the requests among the host's messages.
fn awaited_ids(batch: &Value) -> Vec<Value> {
    let requests = messages_in(batch).iter().filter(|message| message.get("method").is_some());
    requests.filter_map(|request| request.get("id").cloned()).collect()
}
