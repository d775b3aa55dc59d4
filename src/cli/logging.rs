//! Where spans and events go: a file, standard error, or an OTLP collector.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing_subscriber::filter::{FilterExt, filter_fn};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, Layer, Registry};

use super::answer::Failure;
use super::profile::variable;

type Boxed = Box<dyn Layer<Registry> + Send + Sync>;

/// Dropping it sends the spans that are still waiting to be exported.
pub type Flush = Box<dyn Send>;

static HAS_SCREEN: AtomicBool = AtomicBool::new(false);

/// Call it before a screen's work starts, which is before the screen is drawn.
pub fn keep_off_the_terminal() {
    HAS_SCREEN.store(true, Ordering::Relaxed);
}

/// Sets up nothing unless the environment asks for it, or this is the server, which logs its writes.
pub fn start(is_server: bool) -> Result<Option<Flush>, Failure> {
    let file = variable("TIEBREAK_LOG_FILE");
    let default = if is_server { Some("tiebreak::server=info") } else { file.as_ref().map(|_| "info") };
    let filter = variable("TIEBREAK_LOG").or(default.map(String::from));
    let text = filter.map(|filter| text_layer(&filter, file.as_deref())).transpose()?;
    let (export, flush) = otlp::layer()?.unzip();
    let layers: Vec<_> = text.into_iter().chain(export).collect();
    if !layers.is_empty() {
        // Fails only if the program that embeds this one has its own.
        let _ = tracing_subscriber::registry().with(layers).try_init();
    }
    Ok(flush)
}

/// The libraries underneath would log queries, headers and statements.
fn is_ours(metadata: &tracing::Metadata) -> bool {
    metadata.target().starts_with("tiebreak")
}

fn text_layer(filter: &str, file: Option<&str>) -> Result<Boxed, Failure> {
    let filter = EnvFilter::try_new(filter).map_err(|error| {
        Failure::refused("log", format!("TIEBREAK_LOG: {error}; set it to a level such as info"))
    })?;
    let writer = match file {
        Some(path) => {
            let opened = File::options().create(true).append(true).mode(0o600).open(path);
            let cannot = |error| {
                Failure::refused("log", format!("cannot open {path}: {error}; check TIEBREAK_LOG_FILE"))
            };
            BoxMakeWriter::new(Arc::new(opened.map_err(cannot)?))
        }
        None => BoxMakeWriter::new(stderr_unless_screen),
    };
    let layer =
        tracing_subscriber::fmt::layer().with_target(false).with_ansi(false).with_span_events(FmtSpan::CLOSE);
    Ok(layer.with_writer(writer).with_filter(filter.and(filter_fn(is_ours))).boxed())
}

fn stderr_unless_screen() -> Box<dyn Write> {
    if HAS_SCREEN.load(Ordering::Relaxed) && io::stderr().is_terminal() {
        Box::new(io::sink())
    } else {
        Box::new(io::stderr())
    }
}

#[cfg(feature = "otlp")]
mod otlp {
    use opentelemetry::trace::TracerProvider;
    use opentelemetry_sdk::Resource;
    use opentelemetry_sdk::trace::SdkTracerProvider;
    use tracing_subscriber::Layer;
    use tracing_subscriber::filter::filter_fn;

    use super::{Boxed, Failure, Flush, is_ours, variable};

    struct Shutdown(SdkTracerProvider);

    impl Drop for Shutdown {
        fn drop(&mut self) {
            // A collector that is down is no reason to fail a command.
            let _ = self.0.shutdown();
        }
    }

    pub fn layer() -> Result<Option<(Boxed, Flush)>, Failure> {
        if variable("OTEL_EXPORTER_OTLP_ENDPOINT")
            .or_else(|| variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
            .is_none()
        {
            return Ok(None);
        }
        crate::backend::http::install_tls_provider();
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build().map_err(|_| {
            Failure::refused("log", "cannot set up the OTLP export; check the OTEL_EXPORTER_OTLP variables")
        })?;
        let resource = Resource::builder().with_service_name("tiebreak").build();
        let provider =
            SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build();
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("tiebreak"));
        Ok(Some((layer.with_filter(filter_fn(is_ours)).boxed(), Box::new(Shutdown(provider)))))
    }
}

#[cfg(not(feature = "otlp"))]
mod otlp {
    use super::{Boxed, Failure, Flush};

    pub fn layer() -> Result<Option<(Boxed, Flush)>, Failure> {
        Ok(None)
    }
}
