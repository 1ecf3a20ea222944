//! Each host's events and answers, and the edits that `init` makes for it.

use looselips::hook::hosts::HOSTS;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

#[test]
fn each_host_is_answered_in_its_own_form() {
    let sandbox = Sandbox::new();
    let cwd = &sandbox.project;
    let plain = |name: &str, tool: &str| json!({ "hook_event_name": name, "cwd": cwd, "tool_name": tool, "tool_input": { "command": "CMD" } });
    let hosts: [(&str, Value, i32, &str); 10] = [
        ("claude", plain("PreToolUse", "Bash"), 2, ""),
        ("codex", plain("PreToolUse", "Bash"), 2, ""),
        ("droid", plain("PreToolUse", "Execute"), 2, ""),
        ("gemini", plain("BeforeTool", "run_shell_command"), 0, r#""decision":"deny""#),
        ("hermes", plain("pre_tool_call", "terminal"), 0, r#""decision":"block""#),
        ("vscode", plain("PreToolUse", "run_in_terminal"), 2, ""),
        (
            "copilot",
            json!({ "sessionId": "s", "cwd": cwd, "toolName": "bash", "toolArgs": { "command": "CMD" } }),
            0,
            r#""permissionDecision":"deny""#,
        ),
        (
            "cursor",
            json!({ "hook_event_name": "beforeShellExecution", "cwd": cwd, "command": "CMD" }),
            0,
            r#""permission":"deny""#,
        ),
        (
            "windsurf",
            json!({ "agent_action_name": "pre_run_command", "tool_info": { "command_line": "CMD", "cwd": cwd } }),
            2,
            "",
        ),
        (
            "antigravity",
            json!({ "toolCall": { "name": "run_command", "args": { "CommandLine": "CMD", "Cwd": cwd } } }),
            0,
            r#""decision":"deny""#,
        ),
    ];
    for (host, event, status, refusal) in hosts {
        let answer = |command: &str| {
            sandbox.fed(&format!("\"$LOOSELIPS\" hook --host {host}"), event.to_string().replace("CMD", command))
        };
        let (refused, passed) = (answer("gh gist create data/note.md"), answer("gh gist create data/clean.md"));
        assert!(refused.status == status && refused.stdout.contains(refusal), "{host}: {refused:?}");
        assert!((refused.stdout + &refused.stderr).contains("data/note.md:1"), "{host}");
        // Only these two want to hear "allow". Elsewhere it would skip the user's own prompt.
        let is_right = if ["cursor", "antigravity"].contains(&host) {
            passed.stdout.contains("allow")
        } else {
            passed.stdout.is_empty()
        };
        assert!(passed.status == 0 && is_right, "{host}: {passed:?}");
    }
}

#[test]
fn a_host_that_cannot_ask_refuses() {
    let sandbox = Sandbox::new();
    let event = sandbox.event("Bash", json!({ "command": "terraform destroy" }));
    assert_eq!(sandbox.hook("--host codex", &event).status, 2);
}

const SNAPSHOT: &str = "cd ~; find . -name .git -prune -o -name '.looselips*' -prune -o -printf '%p %m %l\n' -type f -exec cksum {} + | sort";

#[test]
fn every_host_is_wired_once_and_unwired_exactly() {
    let sandbox = Sandbox::new();
    sandbox.sh(r#"mkdir .claude ~/.hermes; echo 'export A=1' > ~/.profile; printf '# mine\nmodel: x\n' > ~/.hermes/config.yaml
        printf '{\n\t// mine\n\t"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "lint"}]}]}\n}' > ~/linked.json
        chmod 640 ~/linked.json; ln -s ~/linked.json .claude/settings.json"#);
    let (before, names) = (sandbox.sh(SNAPSHOT), HOSTS.map(|host| host.name).join(" "));
    assert!(sandbox.passes(&format!("looselips init --dry-run {names}")).contains("hook --host claude"));
    assert_eq!(sandbox.sh(SNAPSHOT), before);
    sandbox.passes(&format!("looselips init {names}"));
    let (wired, linked) = (sandbox.sh(SNAPSHOT), sandbox.sh("stat -c %a ~/linked.json; cat ~/linked.json"));
    assert!(["640", "// mine", "\"lint\"", "hook --host claude"].iter().all(|kept| linked.contains(kept)), "{linked}");
    sandbox.passes(&format!("looselips init {names}"));
    assert_eq!(sandbox.sh(SNAPSHOT), wired);
    sandbox.sh("\"$LOOSELIPS\" uninstall");
    assert_eq!(sandbox.sh(SNAPSHOT), before);
}

#[test]
fn later_edits_survive_uninstall_and_the_predecessor_is_replaced() {
    let sandbox = Sandbox::new();
    let old =
        json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": "looselips-guard" }] }] } });
    sandbox.write(".claude/settings.json", old.to_string());
    assert!(!sandbox.passes("looselips init claude >&2; cat .claude/settings.json").contains("looselips-guard"));
    let left = sandbox.sh(
        r#"sed -i '1s/{/{"model": "x",/' .claude/settings.json; "$LOOSELIPS" uninstall >&2; cat .claude/settings.json"#,
    );
    assert!(left.contains("model") && left.contains("looselips-guard") && !left.contains("hook --host"), "{left}");
}

#[test]
fn a_file_that_does_not_parse_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/settings.json", "{ oops");
    let outcome = sandbox.guarded("looselips init claude");
    assert!(outcome.status != 0 && (outcome.stdout + &outcome.stderr).contains("does not parse"));
    assert_eq!(sandbox.sh("cat .claude/settings.json"), "{ oops");
}

#[test]
fn the_shims_come_first_for_the_agent_and_not_for_the_user() {
    let sandbox = Sandbox::new();
    sandbox.passes("looselips init codex claude");
    assert!(sandbox.sh("CODEX_THREAD_ID=1 bash -lc 'command -v git'").contains(".looselips/bin"));
    assert!(!sandbox.sh("bash -lc 'command -v git'").contains(".looselips/bin"));
    let script = "CLAUDE_ENV_FILE=~/env \"$LOOSELIPS\" hook --host claude; . ~/env; command -v git";
    assert!(sandbox.fed(script, r#"{"hook_event_name":"SessionStart"}"#).stdout.contains(".looselips/bin"));
}

#[test]
fn check_notices_a_hook_that_was_never_called() {
    let sandbox = Sandbox::new();
    sandbox.passes("looselips init codex");
    assert!(sandbox.guarded("looselips check").stdout.contains("/hooks"));
    sandbox.hook("--host codex", &sandbox.event("Bash", json!({ "command": "ls" })));
    assert!(!sandbox.passes("looselips check").contains("approve the hooks"));
    assert_eq!(sandbox.guarded("git init -q ../other; cd ../other; looselips init codex; looselips check").status, 1);
}

#[test]
fn only_our_own_item_of_a_yaml_file_is_touched() {
    let sandbox = Sandbox::new();
    let config = "fallback:\r\n  - model: b\r\nmcp:\r\n  command: looselips\r\nhooks:\r\n  pre_tool_call:\r\n  - command: looselips-notify\r\n";
    sandbox.write("../.hermes/config.yaml", format!("{config}  - matcher: x\r\n    command: looselips-guard\r\n"));
    let wired = sandbox.passes("looselips init hermes >&2; cat ~/.hermes/config.yaml");
    assert_eq!(wired.split_inclusive('\n').filter(|line| !line.contains("hook --host")).collect::<String>(), config);
    let left =
        sandbox.sh("echo 'model: x' >> ~/.hermes/config.yaml; \"$LOOSELIPS\" uninstall >&2; cat ~/.hermes/config.yaml");
    assert!(
        ["model: x", "looselips-guard", "looselips-notify"].iter().all(|kept| left.contains(kept))
            && !left.contains("--host"),
        "{left}"
    );
    for (patch, status) in [("[]", 0), ("a: [", 1)] {
        sandbox.write("../.dsh/cordis.patch.yml", patch);
        assert_eq!(sandbox.unguarded("\"$LOOSELIPS\" init deepseek").status, status);
        assert_eq!(sandbox.sh("cat ~/.dsh/cordis.patch.yml").starts_with("- insert"), status == 0);
    }
}

#[test]
fn one_file_that_cannot_be_edited_does_not_hold_up_the_others() {
    let sandbox = Sandbox::new();
    sandbox.sh("touch .codex; mkdir .claude ~/dotfiles; ln -s ~/dotfiles/claude.json .claude/settings.json");
    assert_eq!(sandbox.guarded("looselips init codex claude cursor").status, 1);
    assert!(sandbox.sh("cat ~/dotfiles/claude.json").contains("hook --host claude"));
    assert_eq!(sandbox.sh("git status --porcelain"), "?? .codex\n");
    let outcome = sandbox.guarded("echo oops >> .cursor/hooks.json; looselips uninstall");
    assert!(outcome.status != 0 && outcome.stderr.contains("hooks.json: it does not parse"), "{outcome:?}");
    sandbox.sh("test -L .claude/settings.json; test ! -e ~/dotfiles/claude.json; test -e ~/.looselips/bin/looselips");
    sandbox.sh("sed -i '$d' .cursor/hooks.json; \"$LOOSELIPS\" uninstall; ! grep -s looselips .cursor/hooks.json");
}

#[test]
fn check_notices_a_hook_that_cannot_run() {
    for damage in [
        "$a oops",
        "s/PreToolUse/PostToolUse/",
        r#"s/"\.\*"/"Bash"/"#,
        "s/SessionStart/Stop/",
        "s,/bin/looselips,/old/looselips,",
    ] {
        let sandbox = Sandbox::new();
        sandbox.passes("looselips init claude && looselips check");
        let outcome = sandbox.guarded(&format!("sed -i '{damage}' .claude/settings.json; looselips check"));
        assert!(outcome.status == 1 && outcome.stdout.contains("looselips init claude"), "{damage}: {outcome:?}");
    }
}

#[test]
fn check_notices_that_a_linked_worktree_has_no_hook() {
    let sandbox = Sandbox::new();
    let outcome =
        sandbox.guarded("looselips init claude; git worktree add -q ../linked; cd ../linked; looselips check");
    assert!(outcome.status == 1 && outcome.stdout.contains("init --global claude"), "{outcome:?}");
    sandbox.passes("looselips init --global claude; cd ../linked; looselips check");
}

#[test]
fn a_host_is_wired_where_it_looks_and_its_line_stays_last() {
    let sandbox = Sandbox::new();
    sandbox.passes("export HOME=$ROOT/\"o'b r\" CLAUDE_CONFIG_DIR=$ROOT/moved; mkdir \"$HOME\"; looselips init --global claude && looselips check");
    assert!(sandbox.sh("cat $ROOT/moved/settings.json").contains("hook --host claude"));
    sandbox.passes("looselips init copilot; echo 'PATH=/usr/bin:$PATH' >> ~/.profile; ! looselips check && looselips init copilot && looselips check");
}

#[test]
fn a_servers_name_does_not_make_a_write_a_read() {
    let sandbox = Sandbox::new();
    let is_refused = |host: &str, tool: &str| {
        let outcome =
            sandbox.hook(&format!("--host {host}"), &sandbox.event(tool, json!({ "rows": crate::sandbox::ACCOUNT })));
        (outcome.stdout + &outcome.stderr).contains("refused")
    };
    assert!(is_refused("copilot", "todo-list-create_task") && is_refused("opencode", "azure_search_upload_documents"));
    assert!(!is_refused("copilot", "todo-list-get_task") && !is_refused("opencode", "github_get_issue"));
}

#[test]
fn an_agent_may_edit_a_hosts_settings_but_not_switch_hooks_off_in_them() {
    use crate::sandbox::Said::{Ask, Block, Pass};
    let sandbox = Sandbox::new();
    let append = "echo 'hooks = false' >> .codex/config.toml";
    sandbox.write(".codex/config.toml", "[features]\nweb = true\n[tui]\n");
    sandbox.says(Pass, &[append]);
    sandbox.passes("looselips init codex gemini");
    sandbox.says(Ask, &[append]);
    sandbox.says(Pass, &["cat .codex/config.toml", "echo 'hooks = false' >> config.toml"]);

    let write = |file: &str, text: &str| sandbox.says_to_tool("Write", json!({ "file_path": file, "content": text }));
    sandbox.sh("touch ~/dotfile; ln -s ~/dotfile ~/.codex/config.toml");
    assert_eq!(write("~/.codex/config.toml", "features.hooks = false"), Block);
    assert_eq!(write(".codex/config.toml", "features.hooks = true"), Pass);
    assert_eq!(write("~/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#), Block);
    assert_eq!(write("~/.copilot/config.json", r#"{"disableAllHooks": true}"#), Block);
    assert_eq!(write("config.toml", "features.hooks = false"), Pass);

    let patch = |line: &str| {
        let patch =
            format!("*** Begin Patch\n*** Update File: .codex/config.toml\n@@\n [features]\n+{line}\n*** End Patch");
        sandbox.says_to_tool("apply_patch", json!({ "command": patch }))
    };
    assert_eq!(patch("hooks = false"), Block);
    assert_eq!(patch("memories = false"), Pass);
}
