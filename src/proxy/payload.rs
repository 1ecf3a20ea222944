//! Bodies: held whole for the verdict, and on their way out.

use std::io::{self, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::HeaderMap;
use hyper::body::{Frame, Incoming, SizeHint};
use tokio::sync::mpsc;

use crate::read::Body;
use crate::read::http::Holder;

const PIECE_SIZE: u64 = 256 << 10;

pub type Piece = io::Result<Frame<Bytes>>;

pub enum Payload {
    Whole(Full<Bytes>),
    Flowing(Incoming),
    /// An error among them breaks the request off, so that the server cannot take it for complete.
    Pieces(mpsc::Receiver<Piece>),
}

/// All of a request's body.
pub struct Held {
    pub body: Body,
    pub trailers: Option<HeaderMap>,
}

impl Held {
    pub async fn receive(mut incoming: Incoming) -> anyhow::Result<Self> {
        let (mut holder, mut trailers) = (Holder::default(), None);
        while let Some(frame) = incoming.frame().await {
            let frame = frame?;
            match frame.data_ref() {
                Some(data) => holder.write_all(data)?,
                None => trailers = frame.trailers_ref().cloned(),
            }
        }
        Ok(Self { body: holder.into_body(), trailers })
    }

    /// Most clients read no answer until they have sent everything.
    pub async fn discard(mut incoming: Incoming) -> anyhow::Result<()> {
        while incoming.frame().await.transpose()?.is_some() {}
        Ok(())
    }

    pub fn into_payload(self) -> Payload {
        if let Self { body: Body::Bytes(bytes), trailers: None } = self {
            return Payload::whole(bytes.into());
        }
        Payload::fed_by(async move |pieces| {
            send_pieces(&self.body, &pieces).await?;
            if let Some(trailers) = self.trailers {
                pieces.send(Ok(Frame::trailers(trailers))).await?;
            }
            Ok(())
        })
    }
}

pub async fn send_pieces(body: &Body, pieces: &mpsc::Sender<Piece>) -> anyhow::Result<()> {
    let mut offset = 0;
    while let Some(piece) = next_piece(body, &mut offset)? {
        pieces.send(Ok(Frame::data(piece))).await?;
    }
    Ok(())
}

pub fn next_piece(body: &Body, offset: &mut u64) -> io::Result<Option<Bytes>> {
    let mut piece = Vec::with_capacity(PIECE_SIZE as usize);
    crate::read::http::slice(body, *offset..*offset + PIECE_SIZE)?.read_to_end(&mut piece)?;
    *offset += piece.len() as u64;
    Ok(if piece.is_empty() { None } else { Some(piece.into()) })
}

impl Payload {
    pub fn empty() -> Self {
        Self::whole(Bytes::new())
    }

    pub fn whole(bytes: Bytes) -> Self {
        Self::Whole(Full::new(bytes))
    }

    pub fn fed_by<F>(feed: impl FnOnce(mpsc::Sender<Piece>) -> F) -> Self
    where
        F: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        let (sender, receiver) = mpsc::channel(2);
        let feeding = feed(sender.clone());
        tokio::spawn(async move {
            match feeding.await {
                Ok(()) => Ok(()),
                Err(error) => sender.send(Err(io::Error::other(error))).await,
            }
        });
        Self::Pieces(receiver)
    }
}

impl hyper::body::Body for Payload {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, task: &mut Context) -> Poll<Option<Piece>> {
        match self.get_mut() {
            Self::Whole(whole) => Pin::new(whole).poll_frame(task).map_err(io::Error::other),
            Self::Flowing(incoming) => Pin::new(incoming).poll_frame(task).map_err(io::Error::other),
            Self::Pieces(pieces) => pieces.poll_recv(task),
        }
    }

    fn is_end_stream(&self) -> bool {
        match self {
            Self::Whole(whole) => whole.is_end_stream(),
            Self::Flowing(incoming) => incoming.is_end_stream(),
            Self::Pieces(_) => false,
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(whole) => whole.size_hint(),
            Self::Flowing(incoming) => incoming.size_hint(),
            Self::Pieces(_) => SizeHint::default(),
        }
    }
}
