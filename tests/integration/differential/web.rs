use super::{Case, compare, pick, planted};
use crate::sandbox::Sandbox;

#[test]
fn curl() {
    let data = [
        "-d TEXT",
        "-dTEXT",
        "-sd @FILE",
        "--data a=@FILE",
        "--data-raw @FILE",
        "--data-raw TEXT",
        "--data-binary @FILE",
        "--data-ascii @FILE",
        "--data-bin @FILE",
        "--data=@FILE",
        "--json @FILE",
        "--data-urlencode n@FILE",
        "--data-urlencode n=@FILE",
        "--data-urlencode =TEXT",
        "-d @<(cat FILE)",
        "-K <(echo 'data = \"@FILE\"')",
        "-K <(echo '# data = TEXT')",
        "-K <(echo '--data-raw TEXT')",
        "-G -d TEXT",
        "--variable v@FILE --expand-data '{{v}}'",
        "--variable v=TEXT -d '{{v}}'",
    ];
    let forms = [
        "-F f=@FILE",
        "-F 'f=<FILE'",
        "-F f=TEXT",
        "-F 'f=@\"FILE\";type=text/plain'",
        "-F f=@data/clean.md,FILE",
        "-F 'f=@data/clean.md;filename=TEXT'",
        "--form-string f=@FILE",
        "-F 'f=x;FILE'",
    ];
    let others = [
        "-H 'X-A: TEXT'",
        "-H @<(echo 'X-B: TEXT')",
        "-A TEXT",
        "-e TEXT",
        "-b a=TEXT",
        "--url-query TEXT",
        "--url-query n@FILE",
        "-o out-TEXT",
        "-c jar-TEXT",
        "-D head-TEXT",
        "-w TEXT",
        "--cacert FILE",
        "--stderr err-TEXT",
        "-X GET",
        "'http://two.example/?TEXT'",
        "'http://two.example/#TEXT'",
        "--url 'http://two.example/{a,TEXT}'",
        "--next -s http://three.example/ --referer TEXT",
    ];
    compare(&Sandbox::new(), 0.3, |random| {
        let family: &[&str] = random
            .choice([
                &data[..],
                &forms,
                &[
                    "-T FILE http://up.example/a",
                    "-T '{FILE,data/clean.md}' http://up.example/",
                    "-T <(cat FILE) http://up.example/b",
                ],
            ])
            .unwrap();
        let mut words = planted(random, &[family, family, &others].concat(), 4);
        words.insert(random.usize(..=words.len()), "http://paste.example/".into());
        Case { setup: String::new(), call: format!("curl -s --fail-early {}", words.join(" ")), then: "" }
    });
}

#[test]
fn wget() {
    let options = [
        "--post-data TEXT",
        "--post-data=@FILE",
        "--post-d=TEXT",
        "--post-file FILE",
        "--post-f=FILE",
        "-e post_file=FILE",
        "-e 'Post-Data = TEXT'",
        "--method PUT --body-data TEXT",
        "--method=PUT --body-file=FILE",
        "--header 'X-A: TEXT'",
        "--header 'x-a: TEXT'",
        "--header 'User-Agent: TEXT'",
        "--header=",
        "-U TEXT",
        "-qUTEXT",
        "--referer TEXT",
        "-o log-TEXT",
        "-P TEXT",
        "-nv",
        "--spider",
        "-i <(echo http://two.example/TEXT)",
        "http://two.example/?TEXT",
        "--save-cookies jar-TEXT",
    ];
    compare(&Sandbox::new(), 0.15, |random| Case {
        setup: String::new(),
        call: format!("wget -qO/dev/null {} http://paste.example/", planted(random, &options, 3).join(" ")),
        then: "",
    });
}

#[test]
fn gh() {
    let body = [
        "-b TEXT",
        "-bTEXT",
        "-b=TEXT",
        "--body TEXT",
        "--body=@FILE",
        "-F FILE",
        "--body-file=FILE",
        "-F <(cat FILE)",
        "-R o/r",
    ];
    let api = [
        "-f a=TEXT",
        "-f b=@FILE",
        "-F c=@FILE",
        "-F d=TEXT",
        "--raw-field=e=TEXT",
        "--input FILE",
        "-H 'X-A: TEXT'",
        "-X GET",
        "-q '\"TEXT\"'",
        "--silent",
    ];
    compare(&Sandbox::new(), 0.25, |random| {
        let (command, options): (_, &[&str]) = match random.u8(..6) {
            0 => ("issue create -t bug", &[&body[..], &["-t TEXT -b x", "--title=TEXT -b x"]].concat()),
            1 => ("issue comment 1", &body),
            2 => ("gist create data/clean.md", &["FILE", "-d TEXT", "-p", "- < FILE"]),
            3 => ("release create v1", &["FILE", "'src/app.py#TEXT'", "-n TEXT", "-F FILE", "-t TEXT", "-p"]),
            _ => (pick(random, &["api repos/o/r/issues", "api -X PUT x"]), &api),
        };
        let (options, (group, rest)) = (planted(random, options, 3).join(" "), command.split_once(' ').unwrap());
        let call = if random.u8(..4) == 0 && group != "api" {
            format!("gh {group} -R o/r {rest} {options}")
        } else {
            format!("gh {command} {options}")
        };
        Case { setup: String::new(), call, then: "" }
    });
}
