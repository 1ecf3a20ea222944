//! A WebSocket (RFC 6455). Each message that goes out is held until its last fragment, and then sent as it came.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::ensure;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

use super::forward::verdict;
use super::payload::next_piece;
use super::{Judge, Refusal};
use crate::model::destination::Destination;
use crate::read::http::{Holder, Outgoing};

const IS_LAST: u8 = 0x80;
/// Set by an extension, such as compression. None has been agreed on.
const RESERVED: u8 = 0x70;
const IS_CONTROL: u8 = 0x08;
const IS_MASKED: u8 = 0x80;
const CLOSE: u8 = 0x08;
const POLICY_VIOLATION: u16 = 1008;
/// What a close frame has room for.
const LONGEST_REASON: usize = 123;

pub async fn relay(client: OnUpgrade, server: OnUpgrade, judge: Arc<dyn Judge>, to: Destination) -> anyhow::Result<()> {
    let (from_client, to_client) = tokio::io::split(TokioIo::new(client.await?));
    let (from_server, mut to_server) = tokio::io::split(TokioIo::new(server.await?));
    let (mut from_client, to_client) = (BufReader::new(from_client), Arc::new(Mutex::new(to_client)));
    let inward = tokio::spawn(pass_frames(BufReader::new(from_server), to_client.clone()));
    let Some(refusal) = judge_messages(&mut from_client, &mut to_server, &judge, &to).await? else {
        to_server.shutdown().await?;
        return inward.await?;
    };
    let mut to_client = to_client.lock().await;
    inward.abort();
    to_client.write_all(&close_frame(&refusal)).await?;
    to_client.shutdown().await?;
    drop(to_server);
    // Closing with bytes unread would reset the connection, and the client might never see the reason.
    tokio::io::copy(&mut from_client, &mut tokio::io::sink()).await?;
    Ok(())
}

/// Goes on until the client has no more to say, or is refused.
async fn judge_messages(
    client: &mut (impl AsyncBufRead + Unpin),
    server: &mut (impl AsyncWrite + Unpin),
    judge: &Arc<dyn Judge>,
    to: &Destination,
) -> anyhow::Result<Option<Refusal>> {
    let mut unfinished = Message::default();
    while let Some(frame) = Frame::read(client).await? {
        ensure!(frame.head[0] & RESERVED == 0, "a frame uses an extension");
        // A ping may come between the fragments of a message.
        let is_control = frame.head[0] & IS_CONTROL != 0;
        let mut message = if is_control { Message::default() } else { std::mem::take(&mut unfinished) };
        message.add(&frame, client).await?;
        if !is_control && frame.head[0] & IS_LAST == 0 {
            unfinished = message;
            continue;
        }
        let body = message.content.into_body();
        let outgoing =
            Outgoing::Message { label: "a WebSocket message", to: to.clone(), encoding: String::new(), body };
        if let Err(refusal) = verdict(judge, outgoing).await? {
            return Ok(Some(refusal));
        }
        let (frames, mut offset) = (message.frames.into_body(), 0);
        while let Some(piece) = next_piece(&frames, &mut offset)? {
            server.write_all(&piece).await?;
        }
        server.flush().await?;
    }
    Ok(None)
}

/// Frame by frame, so that one of ours can go between two.
async fn pass_frames(
    mut server: impl AsyncBufRead + Unpin,
    client: Arc<Mutex<impl AsyncWrite + Unpin>>,
) -> anyhow::Result<()> {
    while let Some(frame) = Frame::read(&mut server).await? {
        let mut whole = AsyncReadExt::chain(&frame.head[..], (&mut server).take(frame.length));
        tokio::io::copy(&mut whole, &mut *client.lock().await).await?;
    }
    Ok(client.lock().await.shutdown().await?)
}

#[derive(Default)]
struct Message {
    /// As they came.
    frames: Holder,
    content: Holder,
}

impl Message {
    async fn add(&mut self, frame: &Frame, client: &mut (impl AsyncBufRead + Unpin)) -> anyhow::Result<()> {
        self.frames.write_all(&frame.head)?;
        let (mut payload, mut mask) = (client.take(frame.length), frame.mask.iter().cycle());
        while payload.limit() > 0 {
            let masked = payload.fill_buf().await?;
            ensure!(!masked.is_empty(), "a frame breaks off");
            let plain: Vec<u8> = masked.iter().zip(&mut mask).map(|(byte, mask)| byte ^ mask).collect();
            self.frames.write_all(masked)?;
            self.content.write_all(&plain)?;
            payload.consume(plain.len());
        }
        Ok(())
    }
}

/// A frame up to its payload.
struct Frame {
    head: Vec<u8>,
    length: u64,
    mask: [u8; 4],
}

impl Frame {
    async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Self>> {
        if stream.fill_buf().await?.is_empty() {
            return Ok(None);
        }
        let mut head = vec![stream.read_u8().await?, stream.read_u8().await?];
        let length = match head[1] & !IS_MASKED {
            126 => {
                let length = stream.read_u16().await?;
                head.extend(length.to_be_bytes());
                length.into()
            }
            127 => {
                let length = stream.read_u64().await?;
                head.extend(length.to_be_bytes());
                length
            }
            short => short.into(),
        };
        let mut mask = [0; 4];
        if head[1] & IS_MASKED != 0 {
            stream.read_exact(&mut mask).await?;
            head.extend(mask);
        }
        Ok(Some(Self { head, length, mask }))
    }
}

fn close_frame(Refusal(text): &Refusal) -> Vec<u8> {
    let headline = text.lines().next().unwrap_or_default();
    let reason = &headline[..headline.floor_char_boundary(LONGEST_REASON)];
    [&[IS_LAST | CLOSE, reason.len() as u8 + 2], &POLICY_VIOLATION.to_be_bytes(), reason.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_reason_is_cut_between_letters_to_fit_a_control_frame() {
        let frame = close_frame(&Refusal("é".repeat(100)));
        assert_eq!((frame[1], frame.len()), (124, 126));
        assert_eq!(str::from_utf8(&frame[4..]).unwrap(), "é".repeat(61));
    }
}
