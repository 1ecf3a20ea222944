//! gem.

use serde_json::json;

use super::Publishing;

#[test]
fn gem_is_trusted_for_the_server_that_the_gem_itself_names() {
    let mut world = Publishing::new();
    world.env.insert("GEM_HOST_API_KEY".into(), "sesame".into());
    world.sh(r#"printf '\n# %s\n' "$ACCT" > demo.rb
        echo "Gem::Specification.new('demo', '1') { |s| s.summary = 'a'; s.authors = ['Dev']; s.files = ['demo.rb']
            s.metadata['allowed_push_host'] = 'http://$PLAIN' }" > demo.gemspec; gem build demo.gemspec"#);
    world.config(json!({ "trusted": ["rubygems.org"] }));
    world.refuses("gem pus demo-1.gem", &["`gem push`", "to 127.0.0.1.", "demo.rb:2"]);
    world.config(json!({ "trusted": ["127.0.0.1"] }));
    world.publishes("gem push demo-1.gem --otp 123456");
    world.sh(r#"echo "push: --host https://$SECURE" > ~/.gemrc"#);
    world.refuses("gem push demo-1.gem", &["to its registry."]);
}
