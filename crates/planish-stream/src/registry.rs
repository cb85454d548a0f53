//! Confluent's schema registry, asked once for each schema.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use planish_io::Error;
use planish_io::store::block_on;
use planish_io::stream::{Monitor, Registry};
use reqwest::{Client, StatusCode};
use serde_json::Value;
use url::Url;

use crate::patience;

/// The registry's own code for an id that no schema has. Until it has given a schema, any other 404
/// means a wrong address.
const SCHEMA_NOT_FOUND: u64 = 40403;

/// A registry of Avro schemas.
pub struct SchemaRegistry {
    /// It may hold a user name and a password, which the client sends as basic authentication.
    url: Url,
    user: Option<String>,
    client: Client,
    has_end: bool,
    known: Mutex<HashMap<u32, String>>,
}

impl SchemaRegistry {
    /// `has_end` says that the job has one, and so does not wait for the registry for ever.
    pub fn new(url: &str, user: Option<&str>, has_end: bool) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::usage("expected the schema registry as an http:// or https:// URL")
        })?;
        let client =
            Client::builder().timeout(Duration::from_secs(10)).build().map_err(Error::usage)?;
        Ok(Self { url, user: user.map(str::to_owned), client, has_end, known: Mutex::default() })
    }

    fn get(&self, id: u32) -> Result<(StatusCode, Value), String> {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/schemas/ids/{id}", self.url.path().trim_end_matches('/')));
        let user = self.user.as_ref().and_then(|user| user.split_once(':'));
        let request = user.into_iter().fold(self.client.get(url), |request, (name, password)| {
            request.basic_auth(name, Some(password))
        });
        let reply = block_on(async {
            let reply = request.send().await?;
            Ok((reply.status(), reply.bytes().await?))
        });
        let (status, body) =
            reply.map_err(|error: reqwest::Error| crate::root_cause(&error.without_url()))?;
        match status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            true => Err(format!("it answers {status}")),
            false => Ok((status, serde_json::from_slice(&body).unwrap_or_default())),
        }
    }

    fn error(&self, cause: String) -> Error {
        Error::Read { name: format!("{self:?}"), source: std::io::Error::other(cause) }
    }
}

impl fmt::Debug for SchemaRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the schema registry at {}", self.url.origin().ascii_serialization())
    }
}

impl Registry for SchemaRegistry {
    fn schema(&self, id: u32, monitor: &Monitor) -> Result<Option<String>, Error> {
        let mut known = self.known.lock();
        if let Some(schema) = known.get(&id) {
            return Ok(Some(schema.clone()));
        }
        let (started, most, mut failures) =
            (Instant::now(), patience(self.has_end, !known.is_empty()), 0);
        let (status, body) = loop {
            match self.get(id) {
                Ok(reply) => break reply,
                Err(cause)
                    if monitor.is_stopping()
                        || most.is_some_and(|most| started.elapsed() > most) =>
                {
                    return Err(self.error(cause));
                }
                Err(cause) => monitor.set_outage(&format_args!("{self:?}"), Some(cause)),
            }
            monitor.back_off(failures);
            failures += 1;
        };
        monitor.set_outage(&format_args!("{self:?}"), None);
        let has_references = body["references"].as_array().is_some_and(|all| !all.is_empty());
        Err(self.error(match (body["schema"].as_str(), body["schemaType"].as_str()) {
            _ if status == StatusCode::NOT_FOUND
                && (body["error_code"] == SCHEMA_NOT_FOUND || !known.is_empty()) =>
            {
                return Ok(None);
            }
            (Some(_), _) if has_references => {
                format!("schema {id} refers to others, which is not supported")
            }
            (Some(schema), None | Some("AVRO")) => {
                return Ok(Some(known.entry(id).or_insert(schema.to_owned()).clone()));
            }
            (Some(_), Some(other)) => format!("schema {id} is {other}, and only Avro is supported"),
            (None, _) => format!("it answers {status}, with no schema, for the id {id}"),
        }))
    }
}
