//! Serves a stand-in on loopback, records what it is asked, and lets a test step in.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use bytes::Bytes;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::support::{Run, Sandbox, take_all};

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub bytes: Bytes,
    /// Null if there is none, or if it is not JSON.
    pub body: Value,
}

#[derive(Clone, Debug)]
pub struct Reply(pub u16, pub String);

impl Reply {
    pub fn json(status: u16, body: &Value) -> Self {
        Self(status, body.to_string())
    }

    /// What a proxy says when it has lost the answer.
    pub fn gateway_timeout() -> Self {
        Self(504, "<html>upstream timed out</html>".into())
    }
}

pub trait StandIn: Sized + Send + 'static {
    /// Where the client finds its credential, and what that is.
    const CREDENTIAL: (&str, &str);
    /// The flag that chooses the backend, with its value.
    const FLAG: [&str; 2];

    fn answer(&mut self, call: &Call) -> Reply;

    /// Whether the call asks for a change.
    fn is_write(call: &Call) -> bool;
}

type Wanted = Box<dyn Fn(&Call) -> bool + Send>;
type Answer<S> = Box<dyn FnOnce(&mut S, &Call) -> Reply + Send>;

struct Shared<S> {
    service: S,
    calls: Vec<Call>,
    interceptions: Vec<(Wanted, Answer<S>)>,
    delay: Duration,
    waiting: usize,
    most_waiting: usize,
}

/// Stops when it is dropped.
pub struct Host<S> {
    pub url: String,
    shared: Arc<Mutex<Shared<S>>>,
    _stop: oneshot::Sender<()>,
}

impl<S: StandIn> Host<S> {
    pub fn start(service: S) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Shared {
            service,
            calls: Vec::new(),
            interceptions: Vec::new(),
            delay: Duration::ZERO,
            waiting: 0,
            most_waiting: 0,
        };
        let shared = Arc::new(Mutex::new(shared));
        let app = axum::Router::new().fallback(serve::<S>).with_state(shared.clone());
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                tokio::spawn(
                    axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).into_future(),
                );
                let _ = stopped.await;
            });
        });
        Self { url, shared, _stop: stop }
    }

    /// Looks at the service's state, or changes it as another user would.
    pub fn with<T>(&self, act: impl FnOnce(&mut S) -> T) -> T {
        act(&mut self.shared.lock().unwrap().service)
    }

    /// Each request waits this long, as it would for a distant service.
    pub fn set_delay(&self, delay: Duration) {
        self.shared.lock().unwrap().delay = delay;
    }

    /// How many requests have sat out the delay side by side.
    pub fn most_at_once(&self) -> usize {
        self.shared.lock().unwrap().most_waiting
    }

    pub fn calls(&self) -> Vec<Call> {
        self.shared.lock().unwrap().calls.clone()
    }

    pub fn writes(&self) -> Vec<Call> {
        self.calls().into_iter().filter(S::is_write).collect()
    }

    /// Answers the next such call in the service's place.
    pub fn intercept(
        &self,
        wanted: impl Fn(&Call) -> bool + Send + 'static,
        answer: impl FnOnce(&mut S, &Call) -> Reply + Send + 'static,
    ) {
        self.shared.lock().unwrap().interceptions.push((Box::new(wanted), Box::new(answer)));
    }

    pub fn on_write(&self, answer: impl FnOnce(&mut S, &Call) -> Reply + Send + 'static) {
        self.intercept(S::is_write, answer);
    }

    /// The next write applies, and the client gets `reply` in place of its answer.
    pub fn lose_answer(&self, reply: Reply) {
        self.on_write(|service, call| {
            assert_eq!(service.answer(call).0, 200);
            reply
        });
    }

    pub fn lose_request(&self) {
        self.on_write(|_, _| Reply::gateway_timeout());
    }

    /// Lets `change` at the JSON of the next answer to a path that ends so.
    pub fn alter(&self, ending: &'static str, change: impl FnOnce(&mut Value) + Send + 'static) {
        self.intercept(
            move |call| call.path.ends_with(ending),
            |service, call| {
                let Reply(status, body) = service.answer(call);
                let mut body = serde_json::from_str(&body).unwrap();
                change(&mut body);
                Reply::json(status, &body)
            },
        );
    }
}

async fn serve<S: StandIn>(
    State(shared): State<Arc<Mutex<Shared<S>>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> (StatusCode, [(&'static str, &'static str); 1], String) {
    let call = Call {
        method: method.to_string(),
        path: uri.path().into(),
        query: url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
        headers: headers
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()))
            .collect(),
        body: serde_json::from_slice(&bytes).unwrap_or_default(),
        bytes,
    };
    let delay = {
        let shared = &mut *shared.lock().unwrap();
        shared.waiting += 1;
        shared.most_waiting = shared.most_waiting.max(shared.waiting);
        shared.delay
    };
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    let shared = &mut *shared.lock().unwrap();
    shared.waiting -= 1;
    shared.calls.push(call.clone());
    let is_typed =
        call.bytes.is_empty() || call.headers.get("content-type").is_some_and(|it| it == "application/json");
    let Reply(status, body) = match shared.interceptions.iter().position(|(wanted, _)| wanted(&call)) {
        Some(index) => shared.interceptions.remove(index).1(&mut shared.service, &call),
        None if is_typed => shared.service.answer(&call),
        None => Reply(415, String::new()),
    };
    (StatusCode::from_u16(status).unwrap(), [("content-type", "application/json")], body)
}

/// A user of the real binary, whose every command goes to the stand-in.
pub struct User<S> {
    pub host: Host<S>,
    pub sandbox: Sandbox,
}

impl<S: StandIn> User<S> {
    pub fn of(service: S) -> Self {
        let mut sandbox = Sandbox::empty();
        sandbox.set_env(S::CREDENTIAL.0, S::CREDENTIAL.1);
        Self { host: Host::start(service), sandbox }
    }

    pub fn args<'a>(&'a self, args: &[&'a str]) -> Vec<&'a str> {
        [args, &S::FLAG, &["--server", &self.host.url]].concat()
    }

    /// With `--json`.
    pub fn run(&self, args: &[&str]) -> Run {
        self.sandbox.tiebreak(&self.args(&[args, &["--json"]].concat()))
    }

    #[track_caller]
    pub fn preview(&self, args: &[&str]) -> Value {
        self.sandbox.preview(&self.args(args))
    }

    pub fn submit(&self, args: &[&str], decisions: &Value) -> Run {
        self.sandbox.submit(&self.args(args), decisions)
    }

    #[track_caller]
    pub fn take(&self, args: &[&str], take: &str) -> Run {
        self.submit(args, &take_all(&self.preview(args), take))
    }

    /// Answers every conflict with this text.
    #[track_caller]
    pub fn type_in(&self, args: &[&str], text: &str) -> Run {
        let mut decisions = take_all(&self.preview(args), "text");
        decisions["decisions"].as_array_mut().unwrap().iter_mut().for_each(|it| it["text"] = text.into());
        self.submit(args, &decisions)
    }

    /// Everything that the program has stored.
    pub fn journal(&self) -> String {
        fn read(path: &Path) -> String {
            match std::fs::read_dir(path) {
                Ok(entries) => entries.map(|entry| read(&entry.unwrap().path())).collect(),
                Err(_) => std::fs::read_to_string(path).unwrap(),
            }
        }
        read(&self.sandbox.root().join("home/.local"))
    }
}

/// One member of each object in a list.
pub fn column(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// The members of two objects.
pub fn joined(mut object: Value, mut more: Value) -> Value {
    object.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    object
}
