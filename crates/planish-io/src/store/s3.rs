//! A client for one bucket, set up as AWS's own tools would be.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_types::service_config::ServiceConfigKey;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::client::SpawnedReqwestConnector;
use object_store::{BackoffConfig, ClientConfigKey, CredentialProvider, RetryConfig};
use tokio::sync::Mutex;

use super::failure::{FIRST_PAUSE, LONGEST_PAUSE, patience};
use super::{aws_config, runtime};

/// Credentials are renewed this long before they expire, so that a retried request can use them.
const MARGIN: Duration = Duration::from_secs(300);

pub(super) fn connect(bucket: &str) -> object_store::Result<AmazonS3> {
    let retry = RetryConfig {
        backoff: BackoffConfig { init_backoff: FIRST_PAUSE, max_backoff: LONGEST_PAUSE, base: 3. },
        max_retries: usize::MAX,
        retry_timeout: patience(),
    };
    // The environment may also ask for encryption, a proxy, or unsigned requests.
    let mut builder = AmazonS3Builder::from_env()
        .with_bucket_name(bucket)
        .with_credentials(Arc::new(Chain::default()))
        .with_http_connector(SpawnedReqwestConnector::new(runtime().handle().clone()))
        .with_retry(retry)
        // The usual 30 s is too short for the parts of an upload that share a slow line.
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "2m");
    if let Some(region) = aws_config().region() {
        builder = builder.with_region(plain("region", region.as_ref())?);
    }
    if let Some(endpoint) = endpoint() {
        let address = url::Url::parse(&endpoint).ok().filter(|url| url.has_host());
        // The library would panic on it.
        let address =
            address.ok_or_else(|| failed("the endpoint is no http:// or https:// URL"))?;
        builder = builder
            .with_allow_http(address.scheme() == "http")
            .with_config(AmazonS3ConfigKey::S3Endpoint, address);
    }
    builder.build()
}

/// S3's own endpoint, or else that of all services.
fn endpoint() -> Option<String> {
    let key = ServiceConfigKey::builder().service_id("S3");
    let key = key.env("AWS_ENDPOINT_URL").profile("endpoint_url").build().ok()?;
    aws_config().service_config()?.load_config(key)
}

/// A setting that was pasted with its line's end would make the library panic.
fn plain(what: &str, setting: &str) -> object_store::Result<String> {
    match setting.contains(char::is_control) {
        true => {
            Err(failed(format!("the AWS {what} holds a line's end or another control character")))
        }
        false => Ok(setting.to_owned()),
    }
}

fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> object_store::Error {
    object_store::Error::Generic { store: "S3", source: cause.into() }
}

/// The credentials of [`aws_config`], kept until they are about to expire.
#[derive(Debug, Default)]
struct Chain(Mutex<Option<Credentials>>);

#[async_trait::async_trait]
impl CredentialProvider for Chain {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut kept = self.0.lock().await;
        let is_fresh =
            |kept: &Credentials| kept.expiry().is_none_or(|end| SystemTime::now() + MARGIN < end);
        let credentials = match kept.take().filter(is_fresh) {
            Some(fresh) => kept.insert(fresh),
            None => kept.insert(load().await?),
        };
        Ok(Arc::new(AwsCredential {
            key_id: plain("access key", credentials.access_key_id())?,
            secret_key: plain("secret key", credentials.secret_access_key())?,
            token: credentials
                .session_token()
                .map(|token| plain("session token", token))
                .transpose()?,
        }))
    }
}

async fn load() -> object_store::Result<Credentials> {
    let none = || {
        failed("no AWS credentials were found; for a public bucket, set AWS_SKIP_SIGNATURE=true")
    };
    let provider = aws_config().credentials_provider().ok_or_else(none)?;
    provider.provide_credentials().await.map_err(|error| match error {
        CredentialsError::CredentialsNotLoaded(_) => none(),
        error => failed(error),
    })
}
