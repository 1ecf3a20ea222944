//! Carries messages that have been judged to a server over Streamable HTTP, or over the older HTTP with SSE, and hands
//! what comes back to the host. It follows no redirect, so nothing goes to another host than the one that was judged.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use hyper::{Method, Request, Response, StatusCode, Uri};
use serde_json::{Value, json};

use super::events::{self, Resumption};
use super::{INTERNAL_ERROR, error, headers, messages_in, results, to_host};
use crate::entry::hook;
use crate::proxy::blocking::Client;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

const SESSION: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const RECONNECT_DELAY: Duration = Duration::from_secs(1);
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

type Reply = Response<Box<dyn BufRead + Send>>;

pub struct Remote {
    client: Client,
    url: Uri,
    own_headers: Vec<(String, String)>,
    context: Context,
    session: Mutex<Session>,
    /// Held while a session that has expired is replaced, so that it is replaced once.
    renewal: Mutex<()>,
}

#[derive(Default)]
struct Session {
    id: Option<String>,
    version: Option<String>,
    /// The host's `initialize`, with which another session can be started.
    opening: Vec<u8>,
    /// Where a server of the older kind takes messages.
    endpoint: Option<Uri>,
    /// The schemas of the tools' inputs, by their names.
    schemas: BTreeMap<String, Value>,
}

impl Remote {
    pub fn new(url: &str, own_headers: Vec<(String, String)>, context: Context) -> anyhow::Result<Arc<Self>> {
        let url: Uri = url.parse().context("--url is not a URL")?;
        ensure!(matches!(url.scheme_str(), Some("http" | "https")), "--url must begin with https:// or http://");
        let (session, renewal) = Default::default();
        Ok(Arc::new(Self { client: Client::new(&context)?, url, own_headers, context, session, renewal }))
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

    pub fn end_session(&self) {
        if self.session().id.is_some() {
            self.request(Method::DELETE, Vec::new(), b"").ignore_because("the server lets the session expire");
        }
    }

    /// Each request that the server does not answer gets an error, so that the host does not wait for ever.
    fn deliver(self: &Arc<Self>, line: &[u8], batch: &Value) {
        let mut awaited = awaited_ids(batch);
        let Err(cause) = self.exchange(line, batch, &mut awaited) else { return };
        let reason = format!("looselips: {}: {cause:#}", self.url.host().unwrap_or_default());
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
            *self.session() = Session { opening: line.into(), ..Session::default() };
        }
        let used_session = self.session().id.clone();
        let mut reply = self.post(line, batch)?;
        if reply.status() == StatusCode::NOT_FOUND && used_session.is_some() {
            self.renew(used_session)?;
            reply = self.post(line, batch)?;
        }
        if is_opening && matches!(reply.status().as_u16(), 400 | 404 | 405) && self.open_older_transport()? {
            reply = self.post(line, batch)?;
        }
        if !reply.status().is_success() {
            return self.hand_on_failure(reply, awaited);
        }
        // The older transport answers on its one stream.
        if self.session().endpoint.is_some() {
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
                    reply = self.open_stream(&resumption)?.context("the server did not resume its answer")?;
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
            self.learn_from(&answer["result"]);
        }
        let one_line = text.trim_ascii().iter().map(|byte| if b"\r\n".contains(byte) { b' ' } else { *byte });
        Ok(to_host(&one_line.chain([b'\n']).collect::<Vec<u8>>(), &self.context)?)
    }

    fn learn_from(&self, result: &Value) {
        let mut session = self.session();
        if let Some(version) = result["protocolVersion"].as_str() {
            session.version = Some(version.into());
        }
        for tool in result["tools"].as_array().into_iter().flatten() {
            session.schemas.insert(tool["name"].as_str().unwrap_or_default().into(), tool["inputSchema"].clone());
        }
    }

    /// Starts a session in place of one that the server has forgotten. A host on stdio knows nothing of sessions.
    fn renew(self: &Arc<Self>, expired: Option<String>) -> anyhow::Result<()> {
        let _only_one = self.renewal.lock().unwrap_or_else(PoisonError::into_inner);
        if self.session().id != expired {
            return Ok(());
        }
        let opening = self.session().opening.clone();
        let mut reply = self.post(&opening, &hook::parse(&opening)?)?;
        ensure!(reply.status().is_success(), "the session has expired, and a new one got {}", reply.status());
        if is_stream(&reply) {
            events::next(reply.body_mut(), &mut Resumption::default())?;
        }
        let reply = self.post(INITIALIZED.as_bytes(), &Value::Null)?;
        ensure!(reply.status().is_success(), "the session has expired, and a new one got {}", reply.status());
        self.listen_beside();
        Ok(())
    }

    /// For what the server says unasked, until it offers no stream for that or the session is replaced.
    fn listen_beside(self: &Arc<Self>) {
        let (remote, session) = (self.clone(), self.session().id.clone());
        let listen = move || -> anyhow::Result<()> {
            let mut resumption = Resumption::default();
            while remote.session().id == session
                && let Some(reply) = remote.open_stream(&resumption)?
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
        let Some(mut reply) = self.open_stream(&resumption)? else { return Ok(false) };
        let first = events::next(reply.body_mut(), &mut resumption)?;
        let Some(event) = first.filter(|event| event.name == "endpoint") else { return Ok(false) };
        self.session().endpoint = Some(endpoint(&self.url, &String::from_utf8_lossy(&event.data))?);
        let remote = self.clone();
        std::thread::spawn(move || {
            // The session ends with its stream. A host learns that from a stdio server by its exit.
            let cause = remote.hand_on_all(reply, &mut resumption).err().map(|cause| format!(": {cause:#}"));
            crate::report::complain(&format!("the server has ended the session{}", cause.unwrap_or_default()));
            crate::sys::os::die_by(libc::SIGTERM);
        });
        Ok(true)
    }

    fn open_stream(&self, resumption: &Resumption) -> anyhow::Result<Option<Reply>> {
        let mut more = vec![("accept".into(), EVENT_STREAM.into())];
        more.extend(resumption.last_id.clone().map(|id| ("last-event-id".into(), id)));
        let reply = self.request(Method::GET, more, b"")?;
        Ok((reply.status().is_success() && is_stream(&reply)).then_some(reply))
    }

    fn post(&self, line: &[u8], message: &Value) -> anyhow::Result<Reply> {
        let mut more = vec![
            ("content-type".into(), "application/json".into()),
            ("accept".into(), format!("application/json, {EVENT_STREAM}")),
        ];
        if let Some(version) = headers::own_version(message) {
            let mut session = self.session();
            session.version = Some(version.into());
            let schema = message["params"]["name"].as_str().and_then(|tool| session.schemas.get(tool));
            more.extend(headers::of_message(message, schema.unwrap_or(&Value::Null)));
        } else if self.session().opening.is_empty() {
            more.extend(headers::of_message(message, &Value::Null));
        }
        if message["method"] != "initialize" {
            return self.request(Method::POST, more, line);
        }
        let reply = self.request_outside_session(Method::POST, more, line)?;
        if reply.status().is_success()
            && let Some(id) = reply.headers().get(SESSION)
        {
            self.session().id = Some(id.to_str().context("the session's id is not text")?.into());
        }
        Ok(reply)
    }

    fn request(&self, method: Method, mut more: Vec<(String, String)>, body: &[u8]) -> anyhow::Result<Reply> {
        more.extend(self.session().id.clone().map(|id| (SESSION.into(), id)));
        more.extend(self.session().version.clone().map(|version| (headers::VERSION.into(), version)));
        self.request_outside_session(method, more, body)
    }

    fn request_outside_session(
        &self,
        method: Method,
        more: Vec<(String, String)>,
        body: &[u8],
    ) -> anyhow::Result<Reply> {
        let url = self.session().endpoint.clone().unwrap_or(self.url.clone());
        let mut request = Request::builder().method(method).uri(url);
        for (name, value) in self.own_headers.iter().chain(&more) {
            request = request.header(name, value);
        }
        // Firewalls in front of servers often turn away a request that has none.
        if !self.own_headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("user-agent")) {
            request = request.header("user-agent", concat!("looselips/", env!("CARGO_PKG_VERSION")));
        }
        let reply = self.client.send(request.body(body.trim_ascii().to_vec())?)?;
        Ok(reply.map(|body| Box::new(BufReader::new(body)) as Box<dyn BufRead + Send>))
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The ids of the requests among the host's messages.
fn awaited_ids(batch: &Value) -> Vec<Value> {
    let requests = messages_in(batch).iter().filter(|message| message.get("method").is_some());
    requests.filter_map(|request| request.get("id").cloned()).collect()
}

fn is_stream(reply: &Reply) -> bool {
    reply.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(EVENT_STREAM.as_bytes()))
}

fn body_of(reply: Reply) -> anyhow::Result<Vec<u8>> {
    let mut body = Vec::new();
    reply.into_body().read_to_end(&mut body).context("the server's reply broke off")?;
    Ok(body)
}

/// Where `named` leads from `url`, which must be the same server.
fn endpoint(url: &Uri, named: &str) -> anyhow::Result<Uri> {
    let origin = format!("{}://{}", url.scheme_str().unwrap_or_default(), url.authority().context("no host")?);
    let whole = if named.split('?').next().is_some_and(|path| path.contains("://")) {
        named.to_string()
    } else if named.starts_with('/') {
        format!("{origin}{named}")
    } else if named.starts_with('?') {
        format!("{origin}{}{named}", url.path())
    } else {
        format!("{origin}{}/{named}", url.path().rsplit_once('/').unwrap_or_default().0)
    };
    let endpoint: Uri = whole.parse().context("the server's address for messages is not a URL")?;
    let is_same = endpoint.scheme() == url.scheme() && endpoint.authority() == url.authority();
    ensure!(is_same, "the server wants its messages at another host");
    Ok(endpoint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_server_may_name_an_endpoint_only_on_its_own_host() {
        let from_stream = |named| endpoint(&Uri::from_static("https://a.example/v1/sse"), named);
        for named in ["/v1/post?s=1", "post?s=1", "https://a.example/v1/post?s=1"] {
            assert_eq!(from_stream(named).unwrap(), "https://a.example/v1/post?s=1");
        }
        assert!(from_stream("https://b.example/post").unwrap_err().to_string().contains("another host"));
    }
}
