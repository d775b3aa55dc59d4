//! An HTTP proxy on loopback that records requests, and loses, delays or answers them on command.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use crate::support::{Sandbox, TIEBREAK};

/// A request, and where it was going.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub upstream: SocketAddr,
}

/// The bytes that the client gets before the connection closes.
pub struct Reply(pub Vec<u8>);

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// Delivers it, now or at any later time, and returns the server's answer.
    pub fn forward(&self) -> Reply {
        self.try_forward().unwrap()
    }

    pub fn try_forward(&self) -> std::io::Result<Reply> {
        let Self { method, target, body, .. } = self;
        let passed = self.headers.iter().filter(|(name, _)| name != "content-length" && name != "connection");
        let headers: String = passed.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len();
        let text = format!(
            "{method} {target} HTTP/1.1\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
        );
        let mut stream = TcpStream::connect(self.upstream)?;
        stream.write_all(text.as_bytes())?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        Ok(Reply(answer))
    }

    fn read(stream: &TcpStream, upstream: SocketAddr) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = head.next()?;
        let mut words = first.split(' ').map(String::from);
        let headers = head
            .filter_map(|line| {
                line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()))
            })
            .collect();
        let mut request =
            Self { method: words.next()?, target: words.next()?, headers, body: String::new(), upstream };
        let mut body = vec![0; request.header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        request.body = String::from_utf8(body).unwrap();
        Some(request)
    }
}

impl Reply {
    pub fn hang_up() -> Self {
        Self(Vec::new())
    }

    pub fn new(status: u16, headers: &[(&str, &str)], body: &str) -> Self {
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len();
        Self(
            format!(
                "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
            )
            .into(),
        )
    }

    pub fn status(status: u16) -> Self {
        Self::new(status, &[], "")
    }

    /// An outage that outlasts any deadline, so the client gives up without waiting.
    pub fn outage() -> Self {
        Self::new(503, &[("retry-after", "86400")], "")
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into()
    }
}

type Once = Box<dyn FnOnce(&Request) -> Reply + Send>;
type Always = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

struct State {
    address: SocketAddr,
    upstream: SocketAddr,
    is_write: fn(&Request) -> bool,
    seen: Vec<Request>,
    on_writes: VecDeque<Once>,
    otherwise: Always,
}

/// It passes everything on until it is told otherwise. Clones control the same proxy.
#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    /// Every request but a GET counts as a write.
    pub fn start(upstream: SocketAddr) -> Self {
        Self::with_writes(upstream, |request| request.method != "GET")
    }

    pub fn with_writes(upstream: SocketAddr, is_write: fn(&Request) -> bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let otherwise = Arc::new(Request::forward);
        let state = Arc::new(Mutex::new(State {
            address,
            upstream,
            is_write,
            seen: Vec::new(),
            on_writes: VecDeque::new(),
            otherwise,
        }));
        let shared = Arc::downgrade(&state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(state) = shared.upgrade() else { return };
                thread::spawn(move || serve(stream, &state));
            }
        });
        Self { url: format!("http://{address}"), state }
    }

    /// Handles the next write that no earlier call has claimed.
    pub fn on_write(&self, handle: impl FnOnce(&Request) -> Reply + Send + 'static) {
        self.state.lock().unwrap().on_writes.push_back(Box::new(handle));
    }

    /// Handles every other request.
    pub fn otherwise(&self, handle: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.state.lock().unwrap().otherwise = Arc::new(handle);
    }

    /// The next write applies, and its answer is lost.
    pub fn lose_answer(&self) {
        self.on_write(|request| {
            request.forward();
            Reply::hang_up()
        });
    }

    /// Forgets every fault and every request, and passes all on to `upstream`.
    pub fn reset(&self, upstream: SocketAddr) {
        let mut state = self.state.lock().unwrap();
        (state.upstream, state.otherwise) = (upstream, Arc::new(Request::forward));
        state.on_writes.clear();
        state.seen.clear();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().seen.clone()
    }

    pub fn writes(&self) -> Vec<Request> {
        let is_write = self.state.lock().unwrap().is_write;
        self.requests().into_iter().filter(is_write).collect()
    }

    /// Runs `tiebreak`, and kills it while it waits for the answer to its write. The write is
    /// returned, and has not reached the server.
    pub fn kill_at_write(&self, sandbox: &Sandbox, args: &[&str]) -> Request {
        let ((arrived, arrival), (killed, kill)) = (mpsc::channel(), mpsc::channel::<()>());
        self.on_write(move |request| {
            arrived.send(request.clone()).unwrap();
            let _ = kill.recv();
            Reply::hang_up()
        });
        let mut client = sandbox
            .command(TIEBREAK, args)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let request = loop {
            match arrival.recv_timeout(std::time::Duration::from_millis(100)) {
                Ok(request) => break request,
                Err(_) => assert_eq!(client.try_wait().unwrap(), None, "{args:?} ended without a write"),
            }
        };
        client.kill().unwrap();
        client.wait().unwrap();
        drop(killed);
        request
    }
}

impl Drop for State {
    /// Wakes the listener, which then finds the state gone and frees its port.
    fn drop(&mut self) {
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) {
    let upstream = state.lock().unwrap().upstream;
    let Some(request) = Request::read(&stream, upstream) else { return };
    let (once, otherwise) = {
        let mut state = state.lock().unwrap();
        state.seen.push(request.clone());
        let once = if (state.is_write)(&request) { state.on_writes.pop_front() } else { None };
        (once, state.otherwise.clone())
    };
    let Reply(bytes) = once.map_or_else(|| otherwise(&request), |handle| handle(&request));
    // The client may be dead.
    let _ = stream.write_all(&bytes);
}
