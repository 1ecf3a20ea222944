//! gRPC, whose request may stay open while answers come. So each of its messages is held and judged by itself.

use std::io::Write;
use std::sync::{Arc, OnceLock};

use anyhow::{bail, ensure};
use bytes::{Buf, Bytes};
use http_body_util::BodyExt;
use hyper::body::{Frame, Incoming};
use hyper::http::request::Parts;
use hyper::{Request, Response};

use super::Refusal;
use super::connection::Connection;
use super::forward::{send, verdict};
use super::payload::{Payload, send_pieces};
use crate::model::destination::Destination;
use crate::read::Body;
use crate::read::http::{Holder, Outgoing};
use crate::tools::http::Head;

/// A flag for compression, and the message's length.
const PREFIX_LENGTH: usize = 5;

pub fn is_call(head: &Head) -> bool {
    let kind = head.media_type();
    kind == "application/grpc" || kind.starts_with("application/grpc+")
}

pub async fn call(
    connection: &Connection,
    head: Head,
    parts: Parts,
    body: Incoming,
) -> anyhow::Result<Response<Payload>> {
    let destination = Destination::of_url(&head.url);
    let encoding = head.text("grpc-encoding");
    if let Err(refusal) = connection.judge.verdict(&Outgoing::Request { head, body: Body::Bytes(Vec::new()) }) {
        return Ok(refusal.into());
    }
    let refused = Arc::new(OnceLock::new());
    let (judge, note) = (connection.judge.clone(), refused.clone());
    let payload = Payload::fed_by(async move |pieces| {
        let mut messages = Messages { body, unread: Bytes::new() };
        while let Some((prefix, body)) = messages.next().await? {
            let encoding = if prefix[0] == 0 { String::new() } else { encoding.clone() };
            let message =
                Outgoing::Message { label: "a gRPC message", to: destination.clone(), encoding, body: body.clone() };
            if let Err(Refusal(text)) = verdict(&judge, message).await? {
                note.get_or_init(|| text);
                bail!("a message was refused");
            }
            pieces.send(Ok(Frame::data(prefix.into()))).await?;
            send_pieces(&body, &pieces).await?;
        }
        Ok(())
    });
    let response = send(connection, Request::from_parts(parts, payload)).await;
    match refused.get() {
        Some(text) => Ok(Refusal(text.clone()).into()),
        None => response,
    }
}

struct Messages {
    body: Incoming,
    unread: Bytes,
}

impl Messages {
    /// A message's prefix and content.
    async fn next(&mut self) -> anyhow::Result<Option<(Vec<u8>, Body)>> {
        let mut prefix = Vec::new();
        let is_whole = self.take(PREFIX_LENGTH, &mut prefix).await?;
        if prefix.is_empty() {
            return Ok(None);
        }
        let mut content = Holder::default();
        let is_whole = is_whole && self.take((&prefix[1..]).get_u32() as usize, &mut content).await?;
        ensure!(is_whole, "a gRPC message breaks off");
        Ok(Some((prefix, content.into_body())))
    }

    /// Says whether there were that many bytes.
    async fn take(&mut self, mut wanted: usize, into: &mut impl Write) -> anyhow::Result<bool> {
        while wanted > 0 {
            if self.unread.is_empty() {
                let Some(frame) = self.body.frame().await else { return Ok(false) };
                // A gRPC request has no trailers.
                self.unread = frame?.data_ref().cloned().unwrap_or_default();
            }
            let piece = self.unread.split_to(wanted.min(self.unread.len()));
            into.write_all(&piece)?;
            wanted -= piece.len();
        }
        Ok(true)
    }
}
