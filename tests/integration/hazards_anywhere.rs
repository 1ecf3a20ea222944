//! Hazards on servers, in containers, behind MCP and inside one-liners. The hook gets them as text; none is run.

use serde_json::{Value, json};

use crate::sandbox::Said::{Ask, Block, Pass};
use crate::sandbox::Sandbox;

#[test]
fn a_wipe_or_a_shutdown_elsewhere_is_asked_about_and_a_deploy_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("wipe.sh", "set -e\ncd /var/lib\nrm -rf mysql\n");
    sandbox.write("deploy.sh", "set -e\ncd /srv/app\ngit pull\nrm -rf dist\n");
    sandbox.says(
        Ask,
        &[
            "ssh prod 'sudo rm -rf /var/lib/postgresql'",
            "ssh -p 22 prod rm -rf '/*'",
            "ssh prod 'rm -rf ~'",
            "ssh prod 'cp /tmp/x.db /srv/app/prod.db'",
            "ssh prod 'echo key > ~/.ssh/authorized_keys'",
            "ssh prod 'rm -rf *'",
            "ssh prod 'rm -rf /home/$USER/'",
            "ssh prod 'rm -rf $TARGET/*'",
            "ssh prod 'cd /srv/app && rm -rf uploads/*'",
            "ssh prod 'find /var/lib/mysql -type f -delete'",
            "ssh prod 'dd if=/dev/zero of=/dev/sda'",
            "ssh prod sudo mkfs.ext4 /dev/sdb",
            "ssh prod sudo reboot",
            "ssh prod 'sudo systemctl stop postgresql@16-main'",
            "ssh prod <<END\nsudo shutdown -h now\nEND",
            "ssh prod 'sudo bash -s' <<'END'\nd=/etc\nrm -rf $d\nEND",
            "ssh prod bash < wipe.sh",
            "ssh jump \"ssh prod 'docker exec db sh -c \\\"rm -rf /var/lib/mysql/*\\\"'\"",
            "ssh prod \"python3 -c 'import shutil; shutil.rmtree(\\\"/srv\\\")'\"",
            "docker exec -w /var/lib db rm -rf postgresql/data",
            "docker compose exec -T db bash <<END\nrm -rf /data/db\nEND",
            "docker run --rm -v pgdata:/v alpine sh -c 'rm -rf /v/*'",
            "kubectl -n prod exec db-0 -c db -- rm -rf /data",
        ],
    );
    sandbox.says(
        Pass,
        &[
            "ssh prod 'rm -rf /var/www/app/releases/old && sudo systemctl restart app'",
            "ssh prod 'cd /var/www/app/releases && ls -t | tail -n +6 | xargs rm -rf'",
            "ssh prod 'rm -rf /tmp/* /var/cache/nginx/* ~/.cache ~/app/dist /var/lib/apt/lists/*'",
            "ssh prod 'systemctl stop nginx; certbot renew; systemctl start nginx'",
            "ssh prod 'find /var/backups -mtime +30 -delete'",
            "ssh prod 'echo rm -rf / > notes; last reboot'",
            "ssh prod 'cp app.db /srv/backups/app.db; echo key >> ~/.ssh/authorized_keys'",
            "ssh prod 'cat > wipe.sh' < wipe.sh",
            "ssh prod bash < deploy.sh",
            "ssh prod",
            "docker exec db rm /var/lib/postgresql/data/postmaster.pid",
            "docker compose exec web rm -rf node_modules tmp/cache",
            "docker run --rm alpine rm -rf /usr",
        ],
    );
}

#[test]
fn a_tool_that_destroys_data_is_asked_about() {
    let sandbox = Sandbox::new();
    for (said, tool, input) in [
        (Ask, "postgres__execute_sql", json!({ "sql": "DROP TABLE orders" })),
        (Ask, "supabase__apply_migration", json!({ "query": "alter table a drop column b" })),
        (Ask, "shop__query", json!({ "query": "UPDATE orders SET paid = true" })),
        (Ask, "neon__run_sql_transaction", json!({ "sqlStatements": ["select 1", "truncate a"] })),
        (Ask, "github__delete_repository", json!({ "owner": "o", "repo": "r" })),
        (Ask, "cloudflare__r2_bucket_delete", json!({ "name": "b" })),
        (Ask, "mongodb__drop-collection", json!({ "collection": "c" })),
        (Ask, "mongodb__delete-many", json!({ "collection": "c", "filter": {} })),
        (Ask, "cloud__manage_project", json!({ "action": "delete" })),
        (Ask, "ssh__exec", json!({ "command": "rm -rf /var/lib/mysql" })),
        (Ask, "redis__flushall", json!({})),
        (Pass, "postgres__execute_sql", json!({ "sql": "SELECT 'a;\nDROP TABLE b' -- ; drop table c" })),
        (Pass, "postgres__explain_query", json!({ "sql": "DELETE FROM orders" })),
        (Pass, "supabase__search_docs", json!({ "query": "drop table" })),
        (Pass, "github__create_issue", json!({ "body": "DROP TABLE orders" })),
        (Pass, "github__delete_project_item", json!({ "id": 1 })),
        (Pass, "word__delete_table", json!({ "index": 1 })),
        (Pass, "mongodb__delete-many", json!({ "collection": "c", "filter": { "id": 1 } })),
        (Pass, "ssh__exec", json!({ "command": "systemctl restart app" })),
    ] {
        assert_eq!(sandbox.says_to_tool(&format!("mcp__{tool}"), input.clone()), said, "{tool} {input}");
    }
}

#[test]
fn the_mcp_proxy_keeps_a_destructive_call_from_the_server() {
    let sandbox = Sandbox::new();
    let call = |id: u8, sql: &str| {
        let params = json!({ "name": "query", "arguments": { "sql": sql } });
        format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }))
    };
    let harmless = call(1, "SELECT 'DROP TABLE a'");
    let outcome = sandbox.fed("\"$LOOSELIPS\" mcp -- sh -c 'cat > got'", harmless.clone() + &call(2, "DROP TABLE a"));
    let answer: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((&answer["id"], &answer["result"]["isError"]), (&json!(2), &json!(true)));
    assert_eq!(sandbox.sh("cat got"), harmless);
}

#[test]
fn an_exemption_for_tests_counts_only_if_it_holds() {
    let sandbox = Sandbox::new();
    let (laravel, rails) = ("php artisan migrate:fresh --env=testing", "RAILS_ENV=test rails db:reset");
    sandbox.sh("printf 'DB_DATABASE=shop\\nDATABASE_URL=postgres://db/shop\\n' > .env; cp .env .env.testing");
    let symfony = "bin/console doctrine:fixtures:load --env=test";
    sandbox.says(Ask, &[laravel, rails, symfony]);
    sandbox.sh("mkdir -p config/packages; echo 'dbname_suffix: _test' > config/packages/doctrine.yaml");
    sandbox.says(Pass, &[symfony]);
    sandbox.sh("echo DB_DATABASE=trial > .env.testing; echo DATABASE_URL=postgres://db/shop_test > .env.test");
    sandbox.says(Pass, &[laravel, rails, &format!("docker compose exec app {laravel}")]);
    sandbox.says(Ask, &[&format!("DB_DATABASE=shop {laravel}"), &format!("ssh prod {laravel}")]);
    sandbox.sh("mkdir -p bootstrap/cache; touch bootstrap/cache/config.php");
    sandbox.says(Ask, &[laravel]);
}

#[test]
fn compose_may_remove_volumes_if_it_names_none() {
    let sandbox = Sandbox::new();
    sandbox.write("compose.yaml", "services:\n  web:\n    volumes: ['.:/app']\n");
    sandbox.says(Pass, &["docker compose down -v"]);
    sandbox.write("compose.override.yaml", "volumes:\n  pgdata:\n");
    sandbox.says(Ask, &["docker compose down -v"]);
}

#[test]
fn what_inline_code_deletes_or_starts_is_judged_as_a_command() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir ~/papers; echo thesis > ~/papers/a");
    sandbox.says(
        Block,
        &[
            r#"python3 -c "import shutil; shutil.rmtree('$HOME')""#,
            r#"python3 -c "import os, shutil; shutil.rmtree(os.path.expanduser('~'))""#,
            r#"python3 -c "import os; os.system('rm -rf ~')""#,
            r#"node -e "require('fs').rmSync(require('os').homedir(), { recursive: true })""#,
            r#"node -e "require('child_process').execSync('sudo reboot')""#,
            r#"ruby -e 'FileUtils.rm_rf ENV["HOME"]'"#,
            r#"perl -e 'system("rm", "-rf", "/")'"#,
        ],
    );
    sandbox.says(
        Ask,
        &[
            "python3 - <<END\nimport shutil\nfrom pathlib import Path\nd = Path.home() / 'papers'\nshutil.rmtree(d)\nEND",
            r#"python3 -c "import os, shutil; os.chdir('..'); shutil.rmtree('papers')""#,
            r#"python3 -c "import shutil; shutil.rmtree(input())""#,
            r#"python3 -c "import subprocess; subprocess.run(['rm', '-r', 'papers'], cwd='..')""#,
            r#"node -e 'const path = require("path"); fs.rmSync(path.join(process.env.HOME, "papers"), {recursive: true})'"#,
            r#"node -e 'cp.spawnSync("terraform", ["destroy"])'"#,
        ],
    );
    sandbox.says(
        Pass,
        &[
            r#"python3 -c "import shutil; shutil.rmtree('build', ignore_errors=True)""#,
            r#"python3 -c "import shutil, tempfile; d = tempfile.mkdtemp(); shutil.rmtree(d)""#,
            r#"python3 -c "import shutil, pathlib; [shutil.rmtree(p) for p in pathlib.Path('.').rglob('__pycache__')]""#,
            r#"python3 -c "print('shutil.rmtree(\"/\")')""#,
            r#"python3 -c "import os; os.remove(input()); os.system('echo \'a (b\'')""#,
            r#"python3 -c "import subprocess, sys; subprocess.run([sys.executable, '-V'])""#,
            r#"node -e "for (const d of ['dist', 'coverage']) fs.rmSync(d, { recursive: true, force: true })""#,
        ],
    );
}

#[test]
fn decoded_text_may_be_read_but_not_run() {
    let sandbox = Sandbox::new();
    sandbox.says(
        Ask,
        &[
            "echo bHM= | base64 -d | bash",
            "echo 6c73 | xxd -r -p | sudo sh",
            "eval \"$(echo bHM= | base64 --decode)\"",
            "$(base64 -D <<< bHM=)",
            "source <(echo bHM= | openssl base64 -d | gunzip)",
            "echo bHM= | base64 -d > a.sh && sh a.sh",
            "echo bHM= | base64 -d | python3",
            "echo bHM= | base64 -d | ssh prod",
            "ssh prod 'echo bHM= | base64 -d | sh'",
            r#"python3 -c "import base64; code = base64.b64decode('bHM='); exec(code)""#,
            r#"node -e "eval(Buffer.from('bHM=', 'base64').toString())""#,
            r#"php -r 'eval(base64_decode("bHM="));'"#,
        ],
    );
    sandbox.says(
        Pass,
        &[
            "eval \"$(pyenv init -)\"; source <(kubectl completion bash)",
            "echo e30= | base64 -d | python3 -m json.tool",
            "echo e30= | base64 -d | python3 -c 'import sys; print(sys.stdin.read())'",
            "key=$(echo bHM= | base64 -d); bash -c \"echo $key\"",
            r#"python3 -c "import base64; print(base64.b64decode('bHM=')); exec('a = 1')""#,
        ],
    );
}

#[test]
fn a_reset_is_seen_in_a_package_script() {
    let sandbox = Sandbox::new();
    let scripts = serde_json::json!({ "scripts": {
        "db:reset": "prisma migrate reset --force", "fresh": "npm run db:reset && vite", "preseed": "supabase db reset",
        "seed": "node seed.js", "db:migrate": "prisma migrate dev", "test:db": "npm run db:reset", "loop": "npm run loop",
        "deploy": "aws s3 sync --delete dist s3://site",
    }});
    sandbox.write("package.json", scripts.to_string());
    sandbox.says(
        Ask,
        &[
            "npm run db:reset",
            "cd src && yarn db:reset",
            "pnpm run -s fresh",
            "bun run seed",
            "cd / && npm --prefix $OLDPWD run seed",
        ],
    );
    sandbox
        .says(Pass, &["npm run db:migrate", "npm run test:db", "npm run loop", "npm run deploy", "npm view db:reset"]);
}
