//! The export of spans, to a stand-in for a collector.

use std::sync::mpsc;

use bstr::ByteSlice;
use bytes::Bytes;

use super::team::{AUTHOR, Team, ok};

#[tokio::test(flavor = "multi_thread")]
async fn a_collector_gets_the_span_that_the_server_was_told_of() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, (export, exports)) = (listener.local_addr().unwrap(), mpsc::channel());
    let collect = axum::routing::post(move |body: Bytes| async move { export.send(body).unwrap() });
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/v1/traces", collect)).into_future());
    let team = Team::new();
    let proxy = team.proxy();
    let mut user = team.user_behind(AUTHOR, &proxy);
    user.set_env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}"));

    ok(&user, "log -n 737");

    // Protocol buffers hold ids and strings as they are.
    let exported = Vec::from_iter(exports.try_iter()).concat();
    let requests = proxy.requests();
    for id in requests[0].header("traceparent").unwrap().split('-').skip(1).take(2) {
        assert!(exported.contains_str(hex::decode(id).unwrap()), "no {id} in {:?}", exported.as_bstr());
    }
    assert!(exported.contains_str("/v1/agents/support/branches/main/versions"));
    assert!(!exported.contains_str("limit=737") && !exported.contains_str(team.server.token(AUTHOR)));
}
