//! The real publishers, against registries on loopback.

mod cargo;
mod node;
mod python;
mod ruby;

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command, Stdio};

use looselips::sys::errors::Harmless;

use crate::sandbox::{Outcome, Sandbox};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools");
const CERTIFICATES: &str = r#"cd "$ROOT"; : > uploads; : > proxied
new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $1.key -out $1.pem -subj /CN=$1 "${@:2}"; }
new ca -addext keyUsage=keyCertSign
new server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,DNS:registry.example"#;

/// A sandbox with the publishers' shims, and `registry.py` at `$PLAIN`, at `$SECURE` and behind `$PROXY`.
struct Publishing {
    sandbox: Sandbox,
    servers: Vec<Child>,
}

impl Publishing {
    fn new() -> Self {
        Self::with_first_on_path(&format!("{TOOLS}/node_modules/.bin"))
    }

    fn with_first_on_path(folders: &str) -> Self {
        let mut sandbox = Sandbox::new();
        let cargo = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
        let path = format!("{folders}:{TOOLS}/bin:{cargo}:{}", sandbox.env["PATH"]);
        sandbox.env.insert("PATH".into(), path);
        sandbox.sh(&format!("\"$LOOSELIPS\" install\n{CERTIFICATES}"));

        let mut python = Command::new("python3");
        python.args(["-c", include_str!("registry.py")]).current_dir(&sandbox.root);
        let mut server = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let ports = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let ports: Vec<&str> = ports.split(' ').collect();
        let proxy = format!("http://me:pw@127.0.0.1:{}", ports[2]);
        let env = [
            ("PLAIN", format!("127.0.0.1:{}", ports[0])),
            ("SECURE", format!("localhost:{}", ports[1])),
            // Whatever host a tool is after, it gets no further than our registry.
            ("https_proxy", proxy.clone()),
            ("no_proxy", "127.0.0.1,localhost".into()),
            ("PROXY", proxy),
            ("npm_config_update_notifier", "false".into()),
            ("YARN_ENABLE_TELEMETRY", "0".into()),
            ("DO_NOT_TRACK", "1".into()),
            ("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring".into()),
        ];
        sandbox.env.extend(env.map(|(name, value)| (name.into(), value)));
        Self { sandbox, servers: vec![server] }
    }

    /// Starts a real registry, to listen on `$PORT`.
    fn serve(&mut self, script: &str) {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        self.env.insert("PORT".into(), address.port().to_string());
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).env_clear().envs(&self.env).current_dir(&self.root);
        self.servers.push(shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        while TcpStream::connect(address).ok_because("it has yet to start").is_none() {
            assert_eq!(self.servers.last_mut().unwrap().try_wait().unwrap(), None, "{script}");
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }

    fn uploads(&self) -> Vec<String> {
        self.sh(r#"cat "$ROOT/uploads""#).lines().map(String::from).collect()
    }

    /// The script must be refused once, with each of `words` in the message and nothing uploaded.
    #[track_caller]
    fn refuses(&self, script: &str, words: &[&str]) {
        let before = self.uploads();
        let Outcome { status, stdout, stderr } = self.guarded(script);
        assert!(status == 126, "not refused ({status}): {script}\n{stdout}{stderr}");
        assert_eq!(stderr.matches("looselips: refused").count(), 1, "{script}\n{stderr}");
        assert!(words.iter().all(|word| stderr.contains(word)), "{words:?} are not all in: {stderr}");
        assert!(!stderr.contains(&self.env["GHP"]), "the refusal repeats the credential: {stderr}");
        assert_eq!(self.uploads(), before, "{script}");
    }

    #[track_caller]
    fn publishes(&self, script: &str) {
        let before = self.uploads().len();
        self.passes(script);
        assert!(self.uploads().len() > before, "nothing arrived: {script}");
    }
}

impl Deref for Publishing {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl DerefMut for Publishing {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}

impl Drop for Publishing {
    fn drop(&mut self) {
        for server in &mut self.servers {
            server.kill().and_then(|()| server.wait()).ignore_because("it has ended by itself");
        }
    }
}

#[test]
fn check_has_each_publisher_refuse_a_token_without_starting_it() {
    let names = ["npm", "npx", "pnpm", "yarn", "bun", "cargo", "poetry", "twine", "uv", "uvx", "gem"];
    let mut sandbox = Sandbox::new();
    sandbox.env.insert("PATH".into(), format!("{}/tools:{}", sandbox.env["ROOT"], sandbox.env["PATH"]));
    sandbox.sh(&format!(
        r#"mkdir "$ROOT/tools"; cd "$ROOT/tools"
        for name in {}; do printf '#!/bin/sh\ntouch "$ROOT/started"\n' > $name; chmod +x $name; done; "$LOOSELIPS" install"#,
        names.join(" ")
    ));
    let said = sandbox.guarded("looselips check").stdout;
    for name in names {
        assert!(said.contains(&format!(" {name} refused a made-up token")), "{name}: {said}");
    }
    sandbox.sh(r#"test ! -e "$ROOT/started""#);
}

#[test]
fn the_same_call_in_a_folder_below_gets_the_same_tool() {
    let sandbox = Sandbox::new();
    sandbox.sh(r#"mkdir -p "$ROOT/mine" a/a/a/a/a/a/a/a/a/a/a/a/a/a
        printf '#!/bin/sh\necho mine; if [ -d a ]; then cd a; npm run build; fi\n' > "$ROOT/mine/npm"; chmod +x "$ROOT/mine/npm""#);
    let said = sandbox.passes(r#"PATH=~/.looselips/bin:$ROOT/mine:$PATH; npm run build"#);
    assert_eq!(said, "mine\n".repeat(15));
}
