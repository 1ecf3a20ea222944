//! Finds the images in an archive: an OCI layout, or the older format of `docker save`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::sys::files::normalized;

/// More than any manifest or config.
const LARGEST_JSON: u64 = 64 << 20;
/// An index may list other indexes.
const DEEPEST_INDEX: usize = 8;

#[derive(Default)]
pub struct Contents {
    pub manifests: Vec<Manifest>,
    /// Those of every index and manifest, a line each.
    pub annotations: String,
}

pub struct Manifest {
    pub config: Value,
    pub layers: Vec<Blob>,
}

/// A part of the archive. It is also its own reader.
#[derive(Clone)]
pub struct Blob {
    file: Arc<File>,
    offset: u64,
    size: u64,
}

/// An index, a manifest, or a reference to one.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Node {
    digest: String,
    manifests: Vec<Node>,
    config: Option<Box<Node>>,
    layers: Option<Vec<Node>>,
    annotations: BTreeMap<String, String>,
}

struct Members(BTreeMap<PathBuf, Blob>);

pub fn read(file: File) -> anyhow::Result<Contents> {
    let members = Members::of(file)?;
    let mut contents = Contents::default();
    if members.find("index.json").is_some() {
        members.add_node(&members.json("index.json")?, 0, &mut contents)?;
    } else {
        members.add_saved(&mut contents)?;
    }
    anyhow::ensure!(!contents.manifests.is_empty(), "it holds no image");
    Ok(contents)
}

impl Members {
    fn of(mut file: File) -> anyhow::Result<Self> {
        file.rewind()?;
        let file = Arc::new(file);
        let (mut members, mut links) = (BTreeMap::new(), Vec::new());
        for entry in tar::Archive::new(&*file).entries_with_seek()? {
            let entry = entry?;
            let path = Path::new("/").join(entry.path()?);
            if let Some(target) = entry.link_name()? {
                links.push((normalized(&path), normalized(&path.with_file_name(&*target))));
            } else {
                let blob = Blob { file: file.clone(), offset: entry.raw_file_position(), size: entry.size() };
                members.insert(normalized(&path), blob);
            }
        }
        // A layer that occurs twice is saved as a link.
        for (link, target) in links {
            if let Some(blob) = members.get(&target).cloned() {
                members.insert(link, blob);
            }
        }
        Ok(Self(members))
    }

    fn add_node(&self, node: &Node, depth: usize, into: &mut Contents) -> anyhow::Result<()> {
        anyhow::ensure!(depth < DEEPEST_INDEX, "its indexes lead in a circle");
        for annotated in [node].into_iter().chain(&node.manifests) {
            // The outermost index is the archive's own, and names the image as the store does.
            if depth > 0 {
                into.annotations.extend(annotated.annotations.iter().map(|(key, value)| format!("{key}={value}\n")));
            }
        }
        // Docker lists the platforms that it has not pulled too, and cannot push those.
        for listed in node.manifests.iter().filter(|listed| self.find(&listed.path()).is_some()) {
            self.add_node(&self.json(&listed.path())?, depth + 1, into)?;
        }
        if let Some(config) = &node.config {
            self.add_manifest(&config.path(), node.layers.iter().flatten().map(Node::path), into)?;
        }
        Ok(())
    }

    fn add_saved(&self, into: &mut Contents) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Saved {
            config: String,
            layers: Option<Vec<String>>,
        }
        for saved in self.json::<Vec<Saved>>("manifest.json")? {
            self.add_manifest(&saved.config, saved.layers.into_iter().flatten(), into)?;
        }
        Ok(())
    }

    fn add_manifest(
        &self,
        config: &str,
        layers: impl Iterator<Item = String>,
        into: &mut Contents,
    ) -> anyhow::Result<()> {
        let layers = layers.map(|path| self.get(&path)).collect::<anyhow::Result<_>>()?;
        into.manifests.push(Manifest { config: self.json(config)?, layers });
        Ok(())
    }

    fn find(&self, path: &str) -> Option<&Blob> {
        self.0.get(&normalized(&Path::new("/").join(path)))
    }

    fn get(&self, path: &str) -> anyhow::Result<Blob> {
        self.find(path).cloned().with_context(|| format!("it lacks {path}"))
    }

    fn json<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        Ok(serde_json::from_reader(io::BufReader::new(self.get(path)?.take(LARGEST_JSON)))?)
    }
}

impl Node {
    fn path(&self) -> String {
        format!("blobs/{}", self.digest.replace(':', "/"))
    }
}

impl Read for Blob {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.size.min(buffer.len() as u64) as usize;
        let read = self.file.read_at(&mut buffer[..wanted], self.offset)?;
        if read == 0 && wanted > 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.offset += read as u64;
        self.size -= read as u64;
        Ok(read)
    }
}
