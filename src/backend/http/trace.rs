//! The span of one attempt, and the `traceparent` header that names it.

use tracing::Span;
use tracing::field::Empty;
use url::Url;

/// The span has the path, but neither the query nor any header or body.
pub fn start(trace_id: u128, method: &reqwest::Method, url: &Url, retries: usize) -> (Span, String) {
    let span = tracing::info_span!(
        "attempt",
        otel.kind = "client",
        http.request.method = %method,
        server.address = url.host_str(),
        url.path = url.path(),
        http.request.resend_count = retries,
        http.response.status_code = Empty,
        error = Empty,
        traceparent = Empty,
    );
    let traceparent =
        exported(&span).unwrap_or_else(|| format!("00-{trace_id:032x}-{:016x}-00", fastrand::u64(1..)));
    span.record("traceparent", &traceparent);
    (span, traceparent)
}

/// The ids under which the exporter knows the span, if one is running.
#[cfg(feature = "otlp")]
fn exported(span: &Span) -> Option<String> {
    use opentelemetry::trace::TraceContextExt;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    let ids = span.context().span().span_context().clone();
    ids.is_valid().then(|| format!("00-{}-{}-{:02x}", ids.trace_id(), ids.span_id(), ids.trace_flags()))
}

#[cfg(not(feature = "otlp"))]
fn exported(_span: &Span) -> Option<String> {
    None
}
