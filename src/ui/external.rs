//! Hands text to the user's own editor.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use bytes::Bytes;

use crate::backend::Observer;
use crate::model::FilePath;

pub struct Edited {
    /// What the file held afterwards, even if the editor failed.
    pub text: Bytes,
    pub failure: Option<String>,
}

fn editor() -> OsString {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_else(|| "vi".into())
}

/// As in git, the setting is shell text and the file is an argument to it.
pub fn editor_command(file: &Path) -> Command {
    let mut script = editor();
    script.push(" \"$@\"");
    let mut command = Command::new("sh");
    command.arg("-c").arg(script).arg("sh").arg(file);
    command
}

/// Blocks until the editor ends. The copy has the name of `path`, so the editor knows its language.
pub fn edit(path: &FilePath, text: &Bytes, observer: &Observer) -> Edited {
    let attempt = || -> io::Result<Edited> {
        let dir = tempfile::Builder::new().prefix("tiebreak-").tempdir()?;
        let name = Path::new(OsStr::from_bytes(path.as_bytes())).file_name();
        let file = dir.path().join(name.unwrap_or("text".as_ref()));
        std::fs::write(&file, text)?;

        let loan = observer.borrow_terminal();
        let status =
            editor_command(&file).stdout(std::fs::File::options().write(true).open("/dev/tty")?).status()?;
        drop(loan);
        let failure = (!status.success()).then(|| status.to_string());
        Ok(Edited { text: std::fs::read(&file)?.into(), failure })
    };
    let edited =
        attempt().unwrap_or_else(|error| Edited { text: text.clone(), failure: Some(error.to_string()) });
    Edited {
        failure: edited.failure.map(|cause| format!("{} failed ({cause})", editor().display())),
        ..edited
    }
}
