//! An HTTP client for code that is not async, whose replies can be read as they come.

use std::io::{self, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response};
use tokio::runtime::Runtime;

use super::upstream::{self, Protocol, Upstream};
use crate::sys::context::Context;

pub struct Client {
    runtime: Arc<Runtime>,
    upstream: Upstream,
    client: upstream::Client<Full<Bytes>>,
}

pub struct Body {
    runtime: Arc<Runtime>,
    incoming: Incoming,
    unread: Bytes,
}

impl Client {
    pub fn new(context: &Context) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let upstream = Upstream::of(context)?;
        Ok(Self { runtime: Arc::new(runtime), client: upstream.client(Protocol::Negotiated), upstream })
    }

    pub fn send(&self, request: Request<Vec<u8>>) -> anyhow::Result<Response<Body>> {
        let mut request = request.map(Full::from);
        self.upstream.sign(&mut request);
        let response = self.runtime.block_on(async { self.client.request(request).await })?;
        Ok(response.map(|incoming| Body { runtime: self.runtime.clone(), incoming, unread: Bytes::new() }))
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let Some(frame) = self.runtime.block_on(self.incoming.frame()) else { return Ok(0) };
            self.unread = frame.map_err(io::Error::other)?.data_ref().cloned().unwrap_or_default();
        }
        let length = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}
