//! The HTTP policy, against a proxy that answers as each test tells it to.

use std::collections::HashSet;
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use tiebreak::backend::http::{Endpoint, Http, Method, Options, Request, Token};
use tiebreak::backend::{Error, Observe, Observer, Result, unobserved};

use super::proxy::{Proxy, Reply};

const SECRET: &str = "secret-for-this-test";

fn client(url: &str, deadline: Duration) -> Http {
    let endpoint =
        Endpoint::new(url, Token::bearer(SECRET), Options { deadline, ..Options::default() }).unwrap();
    Http::new(endpoint, |response| Error::refused("explained", String::from_utf8_lossy(&response.body)))
}

/// A server that gives its nth request, counted from 0, the reply `script(n)`.
fn scripted(script: impl Fn(usize) -> Reply + Send + Sync + 'static) -> (Proxy, Http) {
    let proxy = Proxy::start(([127, 0, 0, 1], 0).into());
    let count = AtomicUsize::new(0);
    proxy.otherwise(move |_| script(count.fetch_add(1, Ordering::SeqCst)));
    let http = client(&proxy.url, Duration::from_secs(600));
    (proxy, http)
}

fn failing_once(fault: impl Fn() -> Reply + Send + Sync + 'static) -> (Proxy, Http) {
    scripted(move |index| if index == 0 { fault() } else { Reply::new(200, &[], "{}") })
}

async fn call(http: &Http, request: Request) -> Result<Value> {
    http.json(&request, &unobserved()).await
}

fn request(method: Method) -> Request {
    Request::new(method, &["thing"])
}

const TRANSIENT: [fn() -> Reply; 8] = [
    Reply::hang_up,
    || Reply(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{".into()),
    || Reply::status(408),
    || Reply::status(429),
    || Reply::status(500),
    || Reply::status(502),
    || Reply::status(503),
    || Reply::status(504),
];

#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl Observe for Notes {
    fn note(&self, text: String) {
        self.0.lock().unwrap().push(text);
    }
}

#[tokio::test]
async fn reads_and_deduplicated_puts_retry_on_each_transient_failure() {
    let requests =
        [request(Method::Get), request(Method::Post).reading(), request(Method::Put).deduplicated()];
    let cases = TRANSIENT.into_iter().flat_map(|fault| requests.clone().map(|request| (fault, request)));
    futures_util::future::join_all(cases.map(|(fault, request)| async move {
        let (proxy, http) = failing_once(fault);
        call(&http, request).await.unwrap();
        assert_eq!(proxy.requests().len(), 2);
    }))
    .await;
}

#[tokio::test]
async fn other_writes_are_sent_once() {
    for fault in TRANSIENT {
        let writes = [Method::Post, Method::Put, Method::Patch, Method::Delete].map(request);
        for write in writes.into_iter().chain([request(Method::Post).deduplicated()]) {
            let (proxy, http) = failing_once(fault);
            let expected = if fault().text().contains(" 429 ") { "rate_limited" } else { "outcome_unknown" };
            assert_eq!(call(&http, write).await.unwrap_err().code(), expected);
            assert_eq!(proxy.requests().len(), 1);
        }
    }
}

#[tokio::test]
async fn other_failures_are_not_retried() {
    for (status, code) in [(400, "explained"), (401, "explained"), (409, "explained"), (501, "unavailable")] {
        let (proxy, http) = failing_once(move || Reply::status(status));
        assert_eq!(call(&http, request(Method::Get)).await.unwrap_err().code(), code);
        assert_eq!(proxy.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_read_is_retried_ten_times_at_most_and_each_attempt_is_traced() {
    let (proxy, http) = scripted(|_| Reply::status(503));
    let notes = Arc::new(Notes::default());
    let error = http.send(&request(Method::Get), &(notes.clone() as Observer)).await.unwrap_err();
    assert_eq!((error.code(), proxy.requests().len()), ("unavailable", 11));
    assert!(
        notes
            .0
            .lock()
            .unwrap()
            .iter()
            .any(|note| note.contains("retry 10 of 10") && note.contains("deadline"))
    );
    let parents: HashSet<_> =
        proxy.requests().iter().map(|seen| seen.header("traceparent").unwrap().to_string()).collect();
    assert_eq!(parents.len(), 11);
    assert!(parents.iter().all(|parent| parent.split('-').map(str::len).eq([2, 32, 16, 2])));
}

#[tokio::test]
async fn retry_after_is_obeyed_within_the_deadline() {
    let (_proxy, http) = failing_once(|| Reply::new(429, &[("retry-after", "1")], ""));
    let start = Instant::now();
    call(&http, request(Method::Get)).await.unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));

    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    for wait in [tomorrow, u64::MAX.to_string()] {
        let (proxy, http) = failing_once(move || Reply::new(429, &[("retry-after", &wait)], ""));
        assert_eq!(call(&http, request(Method::Get)).await.unwrap_err().code(), "rate_limited");
        assert_eq!(proxy.requests().len(), 1);
    }
}

#[tokio::test]
async fn silence_ends_at_the_deadline() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let http = client(&format!("http://{}", silent.local_addr().unwrap()), Duration::from_millis(200));
    assert_eq!(call(&http, request(Method::Get)).await.unwrap_err().code(), "unavailable");
    assert_eq!(call(&http, request(Method::Post)).await.unwrap_err().code(), "outcome_unknown");
}

#[tokio::test]
async fn cancelling_stops_the_wait() {
    let (proxy, http) = failing_once(|| Reply::new(503, &[("retry-after", "500")], ""));
    let notes = Arc::new(Notes::default());
    let observer: Observer = notes.clone();
    let task = tokio::spawn(async move { http.send(&request(Method::Get), &observer).await });
    while !notes.0.lock().unwrap().iter().any(|note| note.contains("retry 1")) {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    task.abort();
    assert!(task.await.unwrap_err().is_cancelled());
    assert_eq!((proxy.requests().len(), Arc::strong_count(&notes)), (1, 1));
}

#[tokio::test]
async fn a_write_that_never_connected_is_certainly_not_sent() {
    // Bound and not listening, so the port stays ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let http = client(&format!("http://{}", socket.local_addr().unwrap()), Duration::from_secs(600));
    let error =
        call(&http, request(Method::Post).query(&serde_json::json!({"key": "private"}))).await.unwrap_err();
    assert_eq!(error.code(), "unreachable");
    assert!(!error.to_string().contains("private"), "{error}");
}

#[tokio::test]
async fn a_refusal_after_a_lost_attempt_proves_nothing() {
    let (_proxy, http) = scripted(|index| if index == 0 { Reply::hang_up() } else { Reply::status(401) });
    assert_eq!(call(&http, request(Method::Put).deduplicated()).await.unwrap_err().code(), "outcome_unknown");
}

#[tokio::test]
async fn an_unreadable_or_huge_success_is_an_unknown_outcome_for_a_write_only() {
    let huge = || Reply(b"HTTP/1.1 200 OK\r\ncontent-length: 99999999999\r\n\r\n".into());
    for reply in [|| Reply::new(200, &[], "private words"), huge] {
        let (_proxy, http) = scripted(move |_| reply());
        assert_eq!(call(&http, request(Method::Post)).await.unwrap_err().code(), "outcome_unknown");
        let error = call(&http, request(Method::Get)).await.unwrap_err();
        assert!(matches!(&error, Error::Refused { message, .. } if !message.contains("private")), "{error}");
    }
}

#[tokio::test]
async fn the_token_follows_no_redirect_and_is_cut_from_errors() {
    let (elsewhere, _) = scripted(|_| Reply::new(200, &[], "{}"));
    for status in [301, 302, 303, 307, 308] {
        let target = format!("{}/thing?session=private", elsewhere.url);
        let (_proxy, http) = scripted(move |_| Reply::new(status, &[("location", &target)], ""));
        let message = call(&http, request(Method::Get)).await.unwrap_err().to_string();
        assert!(message.contains(&elsewhere.url) && !message.contains("private"), "{message}");
    }
    assert_eq!(elsewhere.requests(), []);

    let (_proxy, http) = scripted(|_| Reply::new(401, &[], &format!("no such key: {SECRET}")));
    assert_eq!(call(&http, request(Method::Get)).await.unwrap_err().to_string(), "no such key: [token]");
}

#[tokio::test]
async fn a_name_stays_one_segment_of_the_path() {
    let (proxy, _) = scripted(|_| Reply::new(200, &[], "{}"));
    let http = client(&format!("{}/prefix/", proxy.url), Duration::from_secs(600));
    call(&http, Request::get(&["branches", "a/../b?c#d %2e\\é"])).await.unwrap();
    for name in ["", ".", "..", "ma\nin"] {
        assert_eq!(
            call(&http, Request::get(&["branches", name])).await.unwrap_err().code(),
            "invalid_request"
        );
    }
    let targets: Vec<_> = proxy.requests().into_iter().map(|seen| seen.target).collect();
    assert_eq!(targets, ["/prefix/branches/a%2F..%2Fb%3Fc%23d%20%252e%5C%C3%A9"]);
}

/// Making an endpoint connects to nothing.
#[test]
fn plain_http_is_for_loopback_unless_allowed() {
    let code = |url: &str, allow_http| {
        let made = Endpoint::new(url, Token::bearer(SECRET), Options { allow_http, ..Options::default() });
        assert!(!format!("{made:?}").contains(SECRET));
        made.err().map(|error| error.code().to_string())
    };
    for url in ["http://127.0.0.1:1", "http://LOCALHOST", "http://[::1]", "https://service.invalid"] {
        assert_eq!(code(url, false), None, "{url}");
    }
    for url in ["http://service.invalid", "http://localhost.invalid", "http://127.0.0.1.invalid"] {
        assert_eq!((code(url, false).as_deref(), code(url, true)), (Some("insecure_url"), None), "{url}");
    }
    for url in [
        format!("http://me:{SECRET}@127.0.0.1"),
        format!("http://127.0.0.1?token={SECRET}"),
        "localhost:7420".into(),
    ] {
        assert_eq!(code(&url, true).as_deref(), Some("bad_url"));
    }
}
