//! Examines what an image's build added: each file of each layer, its settings and its history.

use std::io::{self, BufRead, BufReader, Read};

use bstr::ByteSlice;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::archive::{Blob, Manifest};
use super::history::{self, Origin, Step};
use super::own_keys::OwnKeys;
use crate::model::finding::{Finding, Kind, Place};
use crate::read::{Examiner, Known};
use crate::scan::packing::{self, Packing};

/// Folders that hold other people's packages, wherever they are.
const PACKAGE_FOLDERS: [&str; 6] =
    ["/node_modules/", "/site-packages/", "/dist-packages/", "/gems/", "/pkg/mod/", "/.cargo/registry/"];
/// Where systems and languages install themselves, and keep what they download.
const SYSTEM_FOLDERS: &str = "/bin/ /sbin/ /lib/ /lib64/ /usr/bin/ /usr/sbin/ /usr/lib/ /usr/lib64/ /usr/libexec/ \
    /usr/include/ /usr/share/ /usr/local/lib/ /usr/local/include/ /usr/local/share/ /usr/local/go/ /usr/local/cargo/ \
    /usr/local/rustup/ /opt/java/ /opt/conda/ /var/cache/ /var/lib/apt/ /var/lib/dpkg/ /var/lib/rpm/ /root/.cache/ \
    /root/.npm/ /root/.m2/repository/ /etc/ssl/certs/ /etc/ssl/private/ssl-cert-snakeoil.key";

pub struct Image {
    pub name: String,
    /// Its settings and the commands of its steps, each with a label.
    pub texts: Vec<(String, String)>,
    layers: Vec<Layer>,
    own_keys: OwnKeys,
}

struct Layer {
    place: Place,
    origin: Origin,
    /// Whether its files were put there by name, and not by a package manager.
    is_copied: bool,
    blob: Blob,
}

impl Image {
    pub(super) fn of(name: &str, manifest: Manifest, own_keys: OwnKeys) -> anyhow::Result<Self> {
        let mut steps = Option::<Vec<Step>>::deserialize(&manifest.config["history"])?.unwrap_or_default();
        // A history that does not fit the layers says nothing of them, and they all count as the build's own.
        let fits = steps.iter().filter(|step| !step.empty_layer).count() == manifest.layers.len();
        if !fits {
            steps.iter_mut().for_each(|step| step.empty_layer = true);
            steps.extend(manifest.layers.iter().map(|_| Step::default()));
        }
        let origins = if fits { history::origins(&steps, name) } else { vec![Origin::Own; steps.len()] };

        let (mut texts, mut layers, mut inherited) = (Vec::new(), Vec::new(), Vec::new());
        let mut blobs = manifest.layers.into_iter();
        for (index, (step, origin)) in steps.iter().zip(origins).enumerate() {
            let label = format!("{name}, step {} ({})", index + 1, step.summary()).replace(" ()", "");
            if origin == Origin::Base {
                inherited.push(&*step.created_by);
            } else {
                texts.push((label.clone(), [&*step.created_by, &step.comment, &step.author].join("\n").trim().into()));
            }
            if !step.empty_layer
                && let Some(blob) = blobs.next()
                && origin != Origin::Base
            {
                // An image that begins with `ADD` unpacks a whole system with it.
                let is_system = index == 0 && step.instruction() == "ADD";
                let is_copied = step.copies_files() && !is_system;
                layers.push(Layer { place: Place::named(label), origin, is_copied, blob });
            }
        }
        texts.push((format!("{name}, its settings"), settings(&manifest.config, &inherited)));
        Ok(Self { name: name.into(), texts, layers, own_keys })
    }

    pub fn examine(&self, examiner: &Examiner) -> Vec<Finding> {
        let examine = |layer: &Layer| {
            let mut findings = Vec::new();
            if let Err(error) = layer.examine(examiner, &self.own_keys, &mut findings) {
                findings.push(Finding::gap(layer.place.clone(), error));
            }
            findings
        };
        self.layers.par_iter().flat_map_iter(examine).collect()
    }
}

/// The variables, less those that a step of the base set, and the rest of the config.
fn settings(config: &Value, inherited: &[&str]) -> String {
    let mut lines = Vec::new();
    for (key, value) in config.as_object().into_iter().flatten() {
        let mut value = value.clone();
        if let Some(variables) = value.as_object_mut().and_then(|settings| settings.remove("Env")) {
            let variables = variables.as_array().into_iter().flatten().filter_map(Value::as_str);
            let is_inherited = |variable: &str| inherited.iter().any(|step| step.contains(variable));
            lines.extend(variables.filter(|variable| !is_inherited(variable)).map(String::from));
        }
        if key != "history" && key != "rootfs" {
            lines.push(format!("{value:#}"));
        }
    }
    lines.join("\n")
}

impl Layer {
    fn examine(&self, examiner: &Examiner, own_keys: &OwnKeys, findings: &mut Vec<Finding>) -> io::Result<()> {
        // Packages come with test keys, sample data, broken archives and lists of their authors.
        let is_spared = |finding: &Finding| {
            let is_private = is_users_own(finding) || own_keys.include(finding, examiner);
            !is_private || (examiner.is_allowlisted)(finding)
        };
        let for_packages = Examiner { is_allowlisted: &is_spared, ..*examiner };
        let mut content = BufReader::with_capacity(1 << 16, self.decompressed()?);
        if content.fill_buf()?.starts_with(b"{\"") {
            // An attestation, such as the list of the image's packages.
            findings.extend(for_packages.examine(&self.place, &mut content, &Known::default()));
            return Ok(());
        }
        let mut names = Vec::new();
        for entry in tar::Archive::new(content).entries()? {
            let mut entry = entry?;
            let path =
                format!("/{}", entry.path_bytes().to_str_lossy().trim_start_matches("./").trim_start_matches('/'));
            let is_installed = self.is_installed(&path);
            if self.origin == Origin::LikelyBase && (is_installed || path.starts_with("/usr/local/bin/")) {
                continue;
            }
            names.extend([path.as_bytes(), b" ", &entry.link_name_bytes().unwrap_or_default(), b"\n;\n"].concat());
            if entry.size() > 0 {
                let examiner = if is_installed { &for_packages } else { examiner };
                findings.extend(examiner.examine(&self.place.member(&path), &mut entry, &Known::default()));
            }
        }
        findings.extend(examiner.examine_text(&self.place.member("its file names"), &mut &names[..]));
        Ok(())
    }

    fn is_installed(&self, path: &str) -> bool {
        if PACKAGE_FOLDERS.iter().any(|folder| path.contains(folder)) {
            return true;
        }

        let is_placed_by_user = self.is_copied && self.origin == Origin::Own;
        !is_placed_by_user
            && !path.starts_with("/usr/share/nginx/")
            && SYSTEM_FOLDERS.split_whitespace().any(|folder| path.starts_with(folder))
    }

    fn decompressed(&self) -> io::Result<Box<dyn Read>> {
        let mut blob = BufReader::with_capacity(1 << 16, self.blob.clone());
        Ok(match packing::of(blob.fill_buf()?) {
            Some(Packing::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(blob)),
            Some(Packing::Zstd) => Box::new(ZstdFrames { blob, frame: ruzstd::decoding::FrameDecoder::new() }),
            _ => Box::new(blob),
        })
    }
}

/// What is private even in a package: the user's terms and known values, and a service's token.
fn is_users_own(finding: &Finding) -> bool {
    match finding.kind {
        Kind::Term | Kind::Pattern => true,
        Kind::Credential => finding.variable.is_some() || finding.issuer.is_some(),
        _ => false,
    }
}

/// Reads zstd frames that follow each other as one stream.
struct ZstdFrames {
    blob: BufReader<Blob>,
    frame: ruzstd::decoding::FrameDecoder,
}

impl Read for ZstdFrames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                let one_block = ruzstd::decoding::BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.blob, one_block).map_err(io::Error::other)?;
            } else if self.blob.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.frame.reset(&mut self.blob).map_err(io::Error::other)?;
            }
        }
        self.frame.read(buffer)
    }
}
