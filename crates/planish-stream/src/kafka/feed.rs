//! librdkafka's queue of fetched messages, through its C interface.
//!
//! The `rdkafka` crate's own `poll` will not do: it leaves the topic out of a partition's errors and
//! of its end, it needs a consumer group, and it takes a lock and an allocation for each message
//! where this takes one lock for all that have come.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::time::Duration;

use rdkafka::bindings as c;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode;

use super::client::Context;

/// The partitions that one consumer is fetching.
pub(super) struct Feed<'a> {
    consumer: &'a BaseConsumer<Context>,
    queue: *mut c::rd_kafka_queue_t,
    /// A handle on the topic of each partition that has been started, and the partition's number.
    started: Vec<(*mut c::rd_kafka_topic_t, i32)>,
}

/// Tells a partition from the others of a [`Feed`].
pub(super) type Handle = (usize, i32);

/// A message, the end of a partition, or an error.
pub(super) struct Fetched<'a>(&'a c::rd_kafka_message_t);

impl<'a> Feed<'a> {
    pub fn new(consumer: &'a BaseConsumer<Context>) -> Self {
        // SAFETY: the client outlives the feed, whose `drop` destroys the queue.
        let queue = unsafe { c::rd_kafka_queue_new(consumer.client().native_ptr()) };
        Self { consumer, queue, started: Vec::new() }
    }

    /// Fetches a partition from `offset` on, whether or not it has been started.
    pub fn start(
        &mut self,
        topic: &str,
        number: i32,
        offset: i64,
    ) -> Result<Handle, RDKafkaErrorCode> {
        let name = CString::new(topic).map_err(|_| RDKafkaErrorCode::InvalidArgument)?;
        let client = self.consumer.client().native_ptr();
        // SAFETY: the name is a C string, and the handle is destroyed once, by `stop` or here.
        unsafe {
            let topic = c::rd_kafka_topic_new(client, name.as_ptr(), ptr::null_mut());
            if topic.is_null() {
                return Err(c::rd_kafka_last_error().into());
            }
            self.stop((topic as usize, number));
            if c::rd_kafka_consume_start_queue(topic, number, offset, self.queue) != 0 {
                let error = c::rd_kafka_last_error();
                c::rd_kafka_topic_destroy(topic);
                return Err(error.into());
            }
            self.started.push((topic, number));
            Ok((topic as usize, number))
        }
    }

    /// Messages of the partition that have been fetched already are dropped.
    pub fn stop(&mut self, handle: Handle) {
        for (topic, number) in self.started.extract_if(.., |own| (own.0 as usize, own.1) == handle)
        {
            // SAFETY: `start` made the handle and started the partition, and it is forgotten here.
            unsafe {
                c::rd_kafka_consume_stop(topic, number);
                c::rd_kafka_topic_destroy(topic);
            }
        }
    }

    /// The end of a partition, as of its last fetch.
    pub fn known_end(&self, topic: &str, number: i32) -> Option<i64> {
        let (name, mut low, mut high) = (CString::new(topic).ok()?, -1, -1);
        let client = self.consumer.client().native_ptr();
        // SAFETY: the pointers are to live locals, and the call only reads the client's cache.
        unsafe {
            c::rd_kafka_get_watermark_offsets(client, name.as_ptr(), number, &mut low, &mut high)
        };
        (high >= 0).then_some(high)
    }

    /// Waits at most `patience` for something to come, and hands all that has to `take`.
    pub fn drain<F: FnMut(Fetched)>(&mut self, patience: Duration, mut take: F) {
        unsafe extern "C" fn call<F: FnMut(Fetched)>(
            message: *mut c::rd_kafka_message_t,
            take: *mut c_void,
        ) {
            // SAFETY: `take` is the closure below, which nothing else borrows, and librdkafka keeps
            // the message until this returns.
            unsafe { (*take.cast::<F>())(Fetched(&*message)) }
        }
        let (millis, take) = (patience.as_millis() as i32, (&raw mut take).cast());
        // SAFETY: the queue is live, and the callback is called only during this call, on this thread.
        unsafe { c::rd_kafka_consume_callback_queue(self.queue, millis, Some(call::<F>), take) };
    }
}

impl Drop for Feed<'_> {
    fn drop(&mut self) {
        while let Some(&(topic, number)) = self.started.last() {
            self.stop((topic as usize, number));
        }
        // SAFETY: `new` made the queue, and no partition feeds it any more.
        unsafe { c::rd_kafka_queue_destroy(self.queue) }
    }
}

/// # Safety
/// Unless it is null, `start` must point to `length` bytes that live for `'a`.
unsafe fn bytes<'a>(start: *const c_void, length: usize) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length) })
}

impl<'a> Fetched<'a> {
    pub fn handle(&self) -> Handle {
        (self.0.rkt as usize, self.0.partition)
    }

    /// Of a message, its own; at the end of a partition, that of the next message to come.
    pub fn offset(&self) -> i64 {
        self.0.offset
    }

    pub fn error(&self) -> Option<RDKafkaErrorCode> {
        (self.0.err != c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR)
            .then(|| self.0.err.into())
    }

    /// `None` for a tombstone. Of an error, its text.
    pub fn value(&self) -> Option<&'a [u8]> {
        // SAFETY: the payload lives as long as its message.
        unsafe { bytes(self.0.payload, self.0.len) }
    }

    pub fn key(&self) -> Option<&'a [u8]> {
        // SAFETY: so does the key.
        unsafe { bytes(self.0.key, self.0.key_len) }
    }

    pub fn time(&self) -> Option<i64> {
        // SAFETY: the message is live, and the kind of time may be left unasked.
        Some(unsafe { c::rd_kafka_message_timestamp(self.0, ptr::null_mut()) })
            .filter(|&time| time != -1)
    }

    pub fn for_each_header(&self, mut visit: impl FnMut(&[u8], Option<&[u8]>)) {
        use c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR as FOUND;
        let (mut all, mut name, mut value, mut length) =
            (ptr::null_mut(), ptr::null(), ptr::null(), 0);
        // SAFETY: the headers belong to the message, and a name is a C string. Each pointer is read
        // only after the call that sets it has succeeded.
        unsafe {
            if c::rd_kafka_message_headers(self.0, &mut all) != FOUND {
                return;
            }
            for index in 0.. {
                if c::rd_kafka_header_get_all(all, index, &mut name, &mut value, &mut length)
                    != FOUND
                {
                    return;
                }
                visit(CStr::from_ptr(name).to_bytes(), bytes(value, length));
            }
        }
    }
}
