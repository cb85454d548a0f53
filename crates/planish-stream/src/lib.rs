//! Kafka, Kinesis and Delta Lake for planish.
