//! What a failed request means, and how long an outage is waited for.

use std::error::Error;
use std::io;
use std::time::Duration;

pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(100);
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// How long a request is tried again.
pub(super) fn patience() -> Duration {
    let seconds = std::env::var("PLANISH_RETRY_SECONDS").ok().and_then(|text| text.parse().ok());
    Duration::from_secs(seconds.unwrap_or(30))
}

/// The cause of `error` in a few words. The library's own message holds the request's address and
/// the server's whole reply, which may quote credentials.
pub fn cause(error: object_store::Error) -> io::Error {
    use io::ErrorKind::*;
    use object_store::Error as Store;
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let deepest = chain.last().map(ToString::to_string).unwrap_or_default();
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
        _ => (Other, deepest.lines().next().unwrap_or_default().to_owned()),
    };
    io::Error::new(kind, words)
}
