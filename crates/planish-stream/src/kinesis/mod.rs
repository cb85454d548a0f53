//! Kinesis, on the AWS SDK.

mod aggregate;
mod lineage;
mod position;
mod shard;
mod source;

use std::fmt;
use std::time::Duration;

use aws_config::Region;
use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_kinesis::Client;
use planish_io::Error;
use planish_io::store::{aws_config, block_on};
use planish_io::stream::{Connection, Reading, Stream};

use crate::DataStream;

impl DataStream {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let is_legal = |own: char| own.is_ascii_alphanumeric() || "._-".contains(own);
        match (1..=128).contains(&self.name.len()) && self.name.chars().all(is_legal) {
            true => Ok(()),
            false => Err(Error::usage(
                "expected kinesis://STREAM, whose name has only letters, digits, `.`, `_` and `-`",
            )),
        }
    }

    fn client(&self) -> Client {
        let (usual, endpoint) = (aws_config(), self.endpoint.as_deref());
        // Reading tries again by itself, and must see that it is throttled.
        let mut config = aws_sdk_kinesis::config::Builder::from(usual)
            .retry_config(RetryConfig::disabled())
            .timeout_config(
                TimeoutConfig::builder().operation_timeout(Duration::from_secs(30)).build(),
            );
        let host = endpoint.map(|endpoint| endpoint.rsplit("://").next().unwrap_or(endpoint));
        let region = host.and_then(|host| host.strip_prefix("kinesis.")?.split_once(".amazonaws."));
        let region =
            region.map(|(region, _)| Region::new(region.to_owned())).or(usual.region().cloned());
        let region = region.unwrap_or(Region::from_static("us-east-1"));
        if let Some(endpoint) = endpoint {
            let scheme = if endpoint.contains("://") { "" } else { "https://" };
            config = config.endpoint_url(format!("{scheme}{endpoint}"));
        }
        if let Some((role, external_id)) = &self.role {
            let provider =
                AssumeRoleProvider::builder(role).configure(usual).region(region.clone());
            let provider =
                external_id.iter().fold(provider, |provider, id| provider.external_id(id));
            config =
                config.credentials_provider(block_on(provider.session_name("planish").build()));
        }
        Client::from_conf(config.region(region).build())
    }

    fn error(&self, cause: impl ToString) -> Error {
        Error::Read { name: self.to_string(), source: std::io::Error::other(cause.to_string()) }
    }
}

impl fmt::Display for DataStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kinesis://{}", self.name)
    }
}

impl Stream for DataStream {
    fn service(&self) -> &'static str {
        "kinesis"
    }

    fn connect(&self, reading: &Reading) -> Result<Box<dyn Connection>, Error> {
        Ok(Box::new(source::Source::new(self.client(), self.clone(), reading.clone())))
    }
}

/// The time now, in milliseconds.
fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}
