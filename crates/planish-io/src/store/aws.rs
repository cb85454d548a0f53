//! The settings that all AWS clients share.

use std::sync::LazyLock;

use aws_config::{BehaviorVersion, SdkConfig};

use super::block_on;

/// Credentials, region and endpoint, from where AWS's own tools take them: the environment,
/// profiles, single sign-on and roles.
pub fn aws_config() -> &'static SdkConfig {
    static CONFIG: LazyLock<SdkConfig> =
        LazyLock::new(|| block_on(aws_config::load_defaults(BehaviorVersion::latest())));
    &CONFIG
}
