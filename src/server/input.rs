//! What the service accepts as a name, a message and a configuration.

use bytes::Bytes;

use super::error::{Error, Result, ensure};
use crate::merge::check_config;
use crate::model::is_hidden;
use crate::wire::{Config, MAX_CONFIG_BYTES, MAX_MESSAGE_BYTES, MAX_NAME_BYTES, code};

/// A name must survive as one word of a command line and one segment of a URL.
pub fn name(what: &str, name: &str) -> Result<()> {
    let fault = if name.is_empty() || name.len() > MAX_NAME_BYTES {
        format!("be 1 to {MAX_NAME_BYTES} bytes long")
    } else if name.contains(|character: char| character.is_whitespace() || is_hidden(character)) {
        "hold no white space or control character".into()
    } else if name.starts_with('-') {
        "not start with a dash".into()
    } else if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
        "have no part between slashes that is empty, . or ..".into()
    } else {
        return Ok(());
    };
    Err(Error::invalid(format_args!("the name of {what} must {fault}; choose another")))
}

/// Free text. Text that is blank counts as absent.
pub fn text(what: &str, text: Option<String>) -> Result<Option<String>> {
    let length = text.as_ref().map_or(0, String::len);
    ensure!(
        length <= MAX_MESSAGE_BYTES,
        code::TOO_LARGE,
        "the {what} is over {MAX_MESSAGE_BYTES} bytes; shorten it"
    );
    Ok(text.filter(|text| !text.trim().is_empty()))
}

pub async fn config(bytes: Bytes) -> Result<Config> {
    ensure!(
        bytes.len() <= MAX_CONFIG_BYTES,
        code::TOO_LARGE,
        "the configuration is {} bytes, and the limit is {MAX_CONFIG_BYTES}",
        bytes.len()
    );
    super::compute(move || {
        check_config(&bytes)?;
        let json = bytes.trim_prefix("\u{feff}".as_bytes());
        serde_json::from_slice(json).map_err(|error| {
            Error::new(code::INVALID_CONFIG, format_args!("the configuration is refused: {error}"))
        })
    })
    .await
}
