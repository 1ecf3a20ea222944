//! The part of `check` about the MCP servers of apps that have no hooks.

use std::path::Path;

use super::Doctor;
use crate::install::servers::{self, APPS, App, Server, State};

impl Doctor<'_> {
    pub(super) fn servers(&mut self) -> anyhow::Result<()> {
        for app in &APPS {
            for file in app.files()? {
                self.servers_in(app, &file)?;
            }
        }
        Ok(())
    }

    fn servers_in(&mut self, app: &App, file: &Path) -> anyhow::Result<()> {
        let title = app.title;
        let listed = match servers::listed_in(file) {
            Ok(listed) => listed,
            Err(cause) => return self.fault(&format!("{title}: {cause:#}"), "Mend the file, and check again."),
        };
        for Server { name, state } in listed {
            let unguarded = format!("{title}: the MCP server {name} is not guarded");
            match state {
                State::Wrapped => self.good(&format!("{title}: the MCP server {name} is behind `looselips mcp`"))?,
                State::Unwrapped => self.note(&unguarded, &format!("Run `looselips init {}`.", app.name))?,
                State::CannotWrap(why) => {
                    let advice = format!("Put `looselips mcp` in front of it by hand, in {}.", file.display());
                    self.note(&format!("{unguarded}: {why}"), &advice)?;
                }
            }
        }
        Ok(())
    }
}
