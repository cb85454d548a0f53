//! The commands that describe the others, to a shell or to `man`.

use std::path::PathBuf;

use clap::Subcommand;
use clap_complete::Shell;

use crate::Error;
use crate::job::Target;

#[derive(Subcommand)]
pub enum Manual {
    /// Print a script that completes planish's commands and options in a shell
    #[command(after_help = "Examples:
  source <(planish completions bash)
  planish completions fish > ~/.config/fish/completions/planish.fish")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },

    /// Write a man page for each command
    #[command(after_help = "Example:
  planish man ~/.local/share/man/man1")]
    Man {
        /// The folder for the pages
        folder: PathBuf,
    },
}

impl Manual {
    pub fn write(self, mut all: clap::Command) -> Result<(), Error> {
        match self {
            Self::Completions { shell } => {
                // The library panics if it cannot write, as to a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut all, "planish", &mut script);
                super::print(&Target::Stdout, &String::from_utf8_lossy(&script))
            }
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(all, &folder))
                .map_err(|source| Error::Write { name: folder.display().to_string(), source }),
        }
    }
}
