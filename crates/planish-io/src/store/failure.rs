//! What a failed request means, and how long an outage is waited for.

use std::error::Error;
use std::io;
use std::time::{Duration, Instant};

use super::Location;

pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(100);
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// How long a request is tried again.
pub(super) fn patience() -> Duration {
    let seconds = std::env::var("PLANISH_RETRY_SECONDS").ok().and_then(|text| text.parse().ok());
    Duration::from_secs(seconds.unwrap_or(30))
}

/// Makes `request` until it is answered or [`patience`] ends. S3's client does that itself.
pub(super) async fn retrying<T, Reply: Future<Output = object_store::Result<T>>>(
    location: &Location,
    request: impl Fn() -> Reply,
) -> object_store::Result<T> {
    let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        match request().await {
            Err(error)
                if location.is_hdfs() && is_outage(&error) && start.elapsed() < patience() => {}
            outcome => return outcome,
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}

/// Whether a node could not be reached, as against having refused.
fn is_outage(error: &object_store::Error) -> bool {
    chain(error).any(|error| {
        error.is::<io::Error>() || error.to_string().starts_with("data transfer error")
    })
}

fn chain(error: &object_store::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |&error| error.source())
}

/// The cause of `error` in a few words. The library's own message holds the request's address and
/// the server's whole reply, which may quote credentials.
pub fn cause(error: object_store::Error) -> io::Error {
    use io::ErrorKind::*;
    use object_store::Error as Store;
    let deepest = chain(&error).last().map(ToString::to_string).unwrap_or_default();
    let element = |name: &str| {
        Some(deepest.split_once(&format!("<{name}>"))?.1.split_once('<')?.0.to_owned())
    };
    let (kind, words) = match (&error, element("Code").as_deref()) {
        (_, Some("NoSuchBucket")) => (Other, "there is no such bucket".to_owned()),
        (Store::NotFound { .. }, _) => (NotFound, "there is no such file".to_owned()),
        (Store::Precondition { .. }, _) => (Other, "it changed while it was read".to_owned()),
        (_, Some(code)) => (Other, format!("{code}: {}", element("Message").unwrap_or_default())),
        (Store::PermissionDenied { .. } | Store::Unauthenticated { .. }, _) => {
            (PermissionDenied, "access is denied".to_owned())
        }
        // Hadoop sends a stack trace.
        _ => (
            Other,
            deepest.lines().next().unwrap_or_default().trim_end_matches([':', ' ']).to_owned(),
        ),
    };
    io::Error::new(kind, words)
}
