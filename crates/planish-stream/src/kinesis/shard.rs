//! The requests of Kinesis, and what their failures mean.

use std::time::Duration;

use aws_sdk_kinesis::Client;
use aws_sdk_kinesis::config::http::HttpResponse;
use aws_sdk_kinesis::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_kinesis::operation::get_records::GetRecordsOutput;
use aws_sdk_kinesis::primitives::DateTime;
use aws_sdk_kinesis::types::{Shard, ShardIteratorType};
use tokio::sync::Semaphore;

use super::position::{Place, Position};

pub(super) enum Failure {
    Throttled,
    /// The iterator is over five minutes old.
    Expired,
    /// It may pass.
    Outage(String),
    Refusal(String),
}

impl<E: ProvideErrorMetadata + std::error::Error + 'static> From<SdkError<E, HttpResponse>>
    for Failure
{
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        let is_our_fault =
            error.raw_response().is_some_and(|reply| reply.status().is_client_error());
        match (error.code(), error.message().unwrap_or_default()) {
            (Some("ExpiredIteratorException"), _) => Self::Expired,
            (Some("ProvisionedThroughputExceededException" | "LimitExceededException"), _) => {
                Self::Throttled
            }
            (Some(code), _) if code.contains("Throttling") => Self::Throttled,
            // The message quotes the whole signed request, with its session token.
            (Some(code), _) if code.contains("Signature") => Self::Refusal(code.to_owned()),
            (Some(code), message) if is_our_fault && !code.starts_with("Expired") => {
                Self::Refusal(format!("{code}: {message}"))
            }
            (Some(code), message) => Self::Outage(format!("{code}: {message}")),
            (None, _) => Self::Outage(crate::root_cause(&error)),
        }
    }
}

/// What a stream says of itself.
pub(super) struct Description {
    /// In whole seconds. A stream that is made anew has the same name and shard ids.
    pub created: i64,
    /// In milliseconds.
    pub retention: i64,
    pub shards: Vec<Shard>,
}

pub(super) async fn describe(client: &Client, name: &str) -> Result<Description, Failure> {
    let summary = client.describe_stream_summary().stream_name(name).send().await?;
    let summary = summary.stream_description_summary;
    let summary =
        summary.ok_or_else(|| Failure::Outage("the stream is not described".to_owned()))?;
    let (mut shards, mut request) = (Vec::new(), client.list_shards().stream_name(name));
    loop {
        let page = request.send().await?;
        shards.extend(page.shards.unwrap_or_default());
        // A request for a further page must not name the stream.
        let Some(token) = page.next_token else { break };
        request = client.list_shards().next_token(token);
    }
    Ok(Description {
        created: summary.stream_creation_timestamp.secs(),
        retention: i64::from(summary.retention_period_hours) * 3_600_000,
        shards,
    })
}

/// The next read of one shard.
pub(super) struct Read {
    pub shard: String,
    pub position: Position,
    /// Without one, one is made from the position.
    pub iterator: Option<String>,
    pub pause: Duration,
    /// How many reads in a row have failed.
    pub failures: u32,
}

impl Read {
    /// `slots` bounds how many replies, of up to 10 MiB each, are on their way at once.
    pub async fn run(
        mut self,
        client: &Client,
        stream: &str,
        slots: &Semaphore,
    ) -> (Self, Result<GetRecordsOutput, Failure>) {
        tokio::time::sleep(self.pause).await;
        let _slot = slots.acquire().await;
        let reply = self.records(client, stream).await;
        (self, reply)
    }

    async fn records(
        &mut self,
        client: &Client,
        stream: &str,
    ) -> Result<GetRecordsOutput, Failure> {
        if self.iterator.is_none() {
            let request = client.get_shard_iterator().stream_name(stream).shard_id(&self.shard);
            let request = match &self.position.place {
                Place::After(sequence) => request
                    .shard_iterator_type(ShardIteratorType::AfterSequenceNumber)
                    .starting_sequence_number(sequence),
                Place::AtTime => request
                    .shard_iterator_type(ShardIteratorType::AtTimestamp)
                    .timestamp(DateTime::from_millis(self.position.time)),
                _ => request.shard_iterator_type(ShardIteratorType::TrimHorizon),
            };
            self.iterator = request.send().await?.shard_iterator;
        }
        match &self.iterator {
            Some(iterator) => Ok(client.get_records().shard_iterator(iterator).send().await?),
            // The shard is closed, and has nothing after the position.
            None => Ok(GetRecordsOutput::builder()
                .set_records(Some(Vec::new()))
                .build()
                .expect("it has records")),
        }
    }
}
