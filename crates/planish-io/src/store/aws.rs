//! The settings that all AWS clients share.

use aws_config::{BehaviorVersion, SdkConfig};

use super::{PerProcess, block_on};

/// Credentials, region and endpoint, from where AWS's own tools take them: the environment,
/// profiles, single sign-on and roles.
pub fn aws_config() -> &'static SdkConfig {
    static CONFIG: PerProcess<SdkConfig> = PerProcess::new();
    CONFIG.get(|| block_on(aws_config::load_defaults(BehaviorVersion::latest())))
}
