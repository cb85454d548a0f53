//! Definitions set up Kafka's Java client, and planish has librdkafka.

use planish_io::Error;
use planish_io::stream::Settings;

/// Settings of Java's client that planish decides itself, or that change no row.
const IGNORED: [&str; 15] = [
    "auto.offset.reset",
    "client.dns.lookup",
    "default.api.timeout.ms",
    "enable.auto.commit",
    "enable.idempotence",
    "exclude.internal.topics",
    "fetch.max.wait.ms",
    "key.deserializer",
    "max.poll.records",
    "metric.reporters",
    "partition.assignment.strategy",
    "receive.buffer.bytes",
    "send.buffer.bytes",
    "ssl.enabled.protocols",
    "value.deserializer",
];

/// The settings in the text of a properties file, for either client.
pub fn from_properties(text: &str) -> Result<Settings, Error> {
    let joined = text.replace("\r\n", "\n").replace("\\\n", "");
    let lines = joined
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
    let setting = |line: &str| {
        line.split_once(['=', ':'])
            .map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned()))
    };
    let settings: Option<Vec<_>> = lines.map(setting).collect();
    from_java(
        settings.ok_or_else(|| Error::usage("each line of --kafka-config must be KEY=VALUE"))?,
    )
}

/// The settings of Java's client, as librdkafka names them.
pub fn from_java(
    properties: impl IntoIterator<Item = (String, String)>,
) -> Result<Settings, Error> {
    let java = Settings(properties.into_iter().collect());
    let is_pem = |store: &str| {
        java.get(&format!("ssl.{store}.type")).is_some_and(|kind| kind.eq_ignore_ascii_case("PEM"))
    };
    let mut settings = Vec::new();
    let mut set = |key: &str, value: &str| settings.push((key.to_owned(), value.to_owned()));
    for (key, value) in &java.0 {
        let is_jks = || value.to_ascii_lowercase().ends_with(".jks");
        match &**key {
            "bootstrap.servers" | "ssl.protocol" | "ssl.truststore.password" => {}
            "ssl.truststore.type" | "ssl.keystore.type" | "request.timeout.ms" => {}
            key if IGNORED.contains(&key) => {}
            "sasl.jaas.config" => {
                for name in ["username", "password"] {
                    let option = jaas_option(value, name).ok_or_else(|| {
                        Error::usage(
                            "only a sasl.jaas.config with a username and a password is supported",
                        )
                    })?;
                    set(&format!("sasl.{name}"), &option);
                }
            }
            "ssl.endpoint.identification.algorithm" if value.is_empty() => set(key, "none"),
            "ssl.truststore.certificates" => set("ssl.ca.pem", value),
            "ssl.keystore.certificate.chain" => set("ssl.certificate.pem", value),
            "ssl.keystore.key" => set("ssl.key.pem", value),
            "ssl.truststore.location" if is_pem("truststore") => set("ssl.ca.location", value),
            "ssl.keystore.location" if is_pem("keystore") => {
                set("ssl.certificate.location", value);
                set("ssl.key.location", value);
            }
            "ssl.truststore.location" | "ssl.keystore.location"
                if key.contains("trust") || is_jks() =>
            {
                return Err(Error::usage(format!(
                    "{key} is a Java key store, which cannot be read; export it as PEM, and set its type to PEM"
                )));
            }
            key => set(key, value),
        }
    }
    Ok(Settings(settings))
}

/// The value of `name="…"` in a login module's line.
fn jaas_option(line: &str, name: &str) -> Option<String> {
    let option = r#"([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s;]+))"#;
    let options = fancy_regex::Regex::new(option).ok()?;
    let found = options.captures_iter(line).flatten().find(|parts| &parts[1] == name)?;
    let mut spelt = (2..5).find_map(|group| found.get(group))?.as_str().chars();
    let unescaped =
        || spelt.next().and_then(|own| if own == '\\' { spelt.next() } else { Some(own) });
    Some(std::iter::from_fn(unescaped).collect())
}
