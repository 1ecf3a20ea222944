//! The container images that a call would push, and how to get at them.

use std::ffi::OsString;

use crate::model::destination::Destination;

#[derive(Clone, Debug)]
pub struct ImagePush {
    pub engine: Engine,
    /// The options that choose the daemon or the store.
    pub globals: Vec<OsString>,
    pub images: Images,
    /// Whether a build's context or definition comes from standard input.
    pub reads_stdin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Docker,
    Podman,
}

#[derive(Clone, Debug)]
pub enum Images {
    /// An image in the store, or for podman also a manifest list. `pushed_as` is its name in the registry, if known.
    Stored {
        name: String,
        pushed_as: Option<String>,
    },
    /// Every tag of this repository.
    AllTags(String),
    /// `args` build the same image, and name no output.
    Build {
        builder: Vec<OsString>,
        args: Vec<OsString>,
        names: Vec<String>,
    },
    /// `args` are the call's own. `kept` are those of them that its printed definition does not hold.
    Bake {
        builder: Vec<OsString>,
        args: Vec<OsString>,
        kept: Vec<OsString>,
        asks_to_push: bool,
    },
    Compose(Compose),
}

#[derive(Clone, Debug)]
pub struct Compose {
    /// The options that choose the project.
    pub project: Vec<OsString>,
    /// Empty for all of them.
    pub services: Vec<String>,
    pub with_dependencies: bool,
    /// The arguments of the `compose build` that makes the images, if they are not there yet.
    pub build: Option<Vec<OsString>>,
}

impl Engine {
    pub fn program(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

/// Whether the name of an image begins with its registry, by the rule that Docker and podman share.
pub fn names_registry(image: &str) -> bool {
    image.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost")
}

/// The registry and the repository of an image. A short name is on Docker Hub.
pub fn repository_of(image: &str) -> Destination {
    let (registry, path) = match image.split_once('/') {
        Some(parts) if names_registry(image) => parts,
        _ => ("docker.io", image),
    };
    let path = path.split([':', '@']).next().unwrap_or(path);
    if !["docker.io", "index.docker.io", "registry-1.docker.io"].contains(&registry) {
        return Destination::of_url(registry).with_path(path);
    }
    let namespace = if path.contains('/') { "" } else { "library/" };
    Destination::host("docker.io").with_path(&format!("{namespace}{path}"))
}

/// A value of buildx's `--output` or `--cache-to`, as its keys and values.
pub struct Exporter(pub Vec<(String, String)>);

impl Exporter {
    /// `text` is one line of CSV, such as `type=image,"name=a,b",push=true`.
    pub fn parse(text: &str) -> Self {
        let mut is_quoted = false;
        let fields = text.split(|letter| {
            is_quoted ^= letter == '"';
            letter == ',' && !is_quoted
        });
        let pair = |field: &str| {
            let field = field.trim_matches('"');
            let (key, value) = field.split_once('=').unwrap_or(("", field));
            (key.trim().to_lowercase(), value.to_string())
        };
        Self(fields.map(pair).collect())
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(listed, _)| listed == key).map(|(_, value)| value.as_str())
    }

    /// To BuildKit, a key with no value is true.
    pub fn pushes(&self) -> bool {
        match self.get("push") {
            Some(value) => !["false", "f", "0"].contains(&&*value.to_lowercase()),
            None => self.get("type") == Some("registry"),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.get("name").into_iter().flat_map(|names| names.split(',')).map(String::from)
    }

    /// The image in a registry that this cache is written to. A bare name is one.
    pub fn cache_image(&self) -> Option<String> {
        let name = if self.get("type") == Some("registry") { self.get("ref") } else { self.get("") };
        name.filter(|name| !name.is_empty()).map(String::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::destination::Reach;

    #[test]
    fn a_short_name_is_on_docker_hub_and_a_port_is_no_tag() {
        let named = |image| repository_of(image).to_string();
        assert_eq!(named("app:1"), "docker.io/library/app");
        assert_eq!(named("index.docker.io/acme/app@sha256:0"), "docker.io/acme/app");
        assert_eq!(named("registry.example:5000/acme/app:1"), "registry.example/acme/app");
        assert_eq!(repository_of("localhost:5000/app").reach, Reach::Local);
        assert_eq!(repository_of("localhost:5000").reach, Reach::Remote);
    }

    #[test]
    fn an_output_may_quote_a_list_of_names() {
        let output = Exporter::parse(r#"type=image,"name=a/b,c/d",push=true"#);
        assert!(output.pushes() && output.names().eq(["a/b", "c/d"]));
        assert!(Exporter::parse("type=registry").pushes());
        assert!(!Exporter::parse("type=image,push=false").pushes() && !Exporter::parse("registry").pushes());
    }
}
