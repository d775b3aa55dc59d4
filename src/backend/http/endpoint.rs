//! Where requests go, and the checks that keep a token from going anywhere else.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::{Host, Position, Url};

use super::Request;
use crate::backend::{Error, Result, blocking};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// For one request, with all of its retries.
    pub deadline: Duration,
    /// Lets a token travel unencrypted to another machine.
    pub allow_http: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { deadline: Duration::from_secs(30), allow_http: false }
    }
}

/// A secret, and the header that carries it. It cannot be printed.
#[derive(Clone)]
pub struct Token {
    header: &'static str,
    scheme: &'static str,
    secret: String,
}

impl Token {
    pub fn bearer(secret: &str) -> Self {
        Self { scheme: "Bearer ", ..Self::in_header("authorization", secret) }
    }

    /// `header` is in lower case.
    pub fn in_header(header: &'static str, secret: &str) -> Self {
        Self { header, scheme: "", secret: secret.trim().into() }
    }

    fn headers(&self) -> Option<HeaderMap> {
        let mut value = HeaderValue::from_str(&format!("{}{}", self.scheme, self.secret)).ok()?;
        value.set_sensitive(true);
        let sound = !self.secret.is_empty() && self.secret.bytes().all(|byte| byte.is_ascii_graphic());
        sound.then(|| HeaderMap::from_iter([(HeaderName::from_static(self.header), value)]))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Token(…)")
    }
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    base: Url,
    token: Token,
    headers: HeaderMap,
    deadline: Duration,
}

impl Endpoint {
    pub fn new(url: &str, token: Token, options: Options) -> Result<Self> {
        let base = parse(url)?;
        if base.scheme() == "http" && !is_loopback(&base) && !options.allow_http {
            let message = format!(
                "plain HTTP would show the token to the network on its way to {}; use https, or pass --allow-http",
                base.host_str().unwrap_or_default()
            );
            return Err(Error::refused("insecure_url", message));
        }
        let headers = token.headers().ok_or_else(|| {
            Error::refused(
                "bad_token",
                "the token is empty, or has spaces or other stray characters; copy it again",
            )
        })?;
        Ok(Self { base, token, headers, deadline: options.deadline })
    }

    /// One spelling for each address. It holds no secret, so the journal and messages can have it.
    pub fn normalize(url: &str) -> Result<String> {
        Ok(spell(&parse(url)?))
    }

    /// As [`Self::normalize`] spells it.
    pub fn url(&self) -> String {
        spell(&self.base)
    }

    /// With the port, if the address has one.
    pub fn host(&self) -> &str {
        &self.base[Position::BeforeHost..Position::AfterPort]
    }

    pub fn deadline(&self) -> Duration {
        self.deadline
    }

    pub(super) fn url_of(&self, request: &Request) -> Result<Url> {
        // A URL drops these or climbs by them, so the request would reach something else.
        let unfit =
            |name: &&String| matches!(name.as_str(), "" | "." | "..") || name.contains(char::is_control);
        if let Some(name) = request.path.iter().find(unfit) {
            return Err(Error::refused(
                "invalid_request",
                format!("{name:?} is not a valid name; choose another"),
            ));
        }
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(&request.path);
        }
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        Ok(url)
    }

    /// A server may quote the token that it rejects.
    pub(super) fn without_token(&self, text: &[u8]) -> Vec<u8> {
        /// Anything shorter is no secret, and would match ordinary words.
        const SHORTEST_SECRET: usize = 8;
        if self.token.secret.len() < SHORTEST_SECRET {
            return text.into();
        }
        text.replace(&self.token.secret, "[token]")
    }

    /// Off the async threads, since loading the system's certificates reads many files.
    pub(super) async fn client(self: Arc<Self>) -> Result<reqwest::Client> {
        blocking(move || {
            install_tls_provider();
            let mut builder = reqwest::Client::builder()
                .user_agent(concat!("tiebreak/", env!("CARGO_PKG_VERSION")))
                .default_headers(self.headers.clone())
                .connect_timeout(CONNECT_TIMEOUT)
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never());
            if self.base.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
            if is_loopback(&self.base) {
                builder = builder.no_proxy();
            }
            builder.build().map_err(|error| {
                let cause = super::attempt::root_cause(&error);
                Error::refused(
                    "tls",
                    format!("cannot set up TLS: {cause}; install CA certificates, or set SSL_CERT_FILE"),
                )
            })
        })
        .await
    }
}

/// reqwest panics without one.
pub fn install_tls_provider() {
    // Fails only if a provider is installed already, which serves as well.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is the provider that sqlx links"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// No message repeats the address, which may hold a password.
fn parse(url: &str) -> Result<Url> {
    let bad = |cause: &str| Error::refused("bad_url", format!("the server's address {cause}"));
    let url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| bad("is not an http or https URL; write it like http://127.0.0.1:7420"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(bad("holds a user or a password; remove that, and pass the token in the environment"));
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err(bad("has a query or a fragment; remove it"));
    }
    Ok(url)
}

fn spell(url: &Url) -> String {
    url.as_str().trim_end_matches('/').into()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
