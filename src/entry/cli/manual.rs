//! The manual page: clap's own, with every subcommand's options on the one page.

use std::io::{self, Write};

use clap_mangen::Man;

pub fn write(mut cli: clap::Command, out: &mut dyn Write) -> io::Result<()> {
    cli.build();
    let page = Man::new(cli.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    for command in cli.get_subcommands().filter(|command| command.get_name() != "help" && !command.is_hide_set()) {
        let (section, mut text) = (Man::new(command.clone()), Vec::new());
        section.render_synopsis_section(&mut text)?;
        section.render_description_section(&mut text)?;
        section.render_options_section(&mut text)?;
        let text = String::from_utf8_lossy(&text)
            .replace(".SH SYNOPSIS", &format!(".SH \"looselips {}\"", command.get_name()));
        out.write_all(text.replace(".SH DESCRIPTION", ".PP").replace(".SH OPTIONS\n", "").as_bytes())?;
    }
    page.render_extra_section(out)
}
