//! Where each partition is read from. Nothing here talks to a broker.

use std::collections::BTreeMap;
use std::ops::Range;

use planish_io::stream::{Positions, Reading, Start};

/// A topic, and the number of a partition.
pub(super) type Id = (String, i32);

/// The offsets that each partition holds now.
pub(super) type Held = BTreeMap<Id, Range<i64>>;

/// The name of a partition's position, which is the offset of the next message to read.
pub(super) fn key((topic, number): &Id) -> String {
    format!("kafka/{topic}/{number}")
}

pub(super) fn id_of(key: &str) -> Option<Id> {
    let (topic, number) = key.strip_prefix("kafka/")?.rsplit_once('/')?;
    Some((topic.to_owned(), number.parse().ok()?))
}

/// Topics start at different numbers, so that many with one partition each are divided too.
pub(super) fn is_ours((topic, number): &Id, has_one_topic: bool, reading: &Reading) -> bool {
    let first = if has_one_topic { 0 } else { crc32fast::hash(topic.as_bytes()) };
    reading.share.has(u64::from(first) + *number as u64)
}

/// The positions to commit before anything is read. At a first start from the latest, those are
/// the ends of all partitions, other shares' too: after that, a partition with no position is new,
/// and is read from its beginning.
pub(super) fn pinned(held: &Held, stored: &Positions, reading: &Reading) -> Positions {
    let is_first = !held.keys().any(|id| stored.contains_key(&key(id)));
    let pins = held.iter().filter(|_| is_first && reading.from == Some(Start::Latest));
    pins.map(|(id, offsets)| (key(id), offsets.end)).collect()
}

/// Where to go on from `next`, with a notice if that is elsewhere; or why the job must stop.
pub(super) fn resume(
    (topic, number): &Id,
    next: i64,
    held: &Range<i64>,
    reading: &Reading,
) -> Result<(i64, Option<String>), String> {
    let Range { start, end } = *held;
    let place = format!("partition {number} of `{topic}`");
    let loss = match next {
        _ if next < start => {
            format!(
                "offsets {next} to {} of {place} were deleted by retention before they were read",
                start - 1
            )
        }
        _ if next > end => format!(
            "{place} was read up to offset {next}, but now ends at {end}, so it has been truncated or made anew"
        ),
        _ => return Ok((next, None)),
    };
    let after = match reading.after_loss {
        Some(Start::Earliest) => start,
        Some(Start::Latest) => end,
        None => return Err(format!("{loss}; --skip-lost goes on from offset {start}")),
    };
    Ok((after, Some(format!("{loss}; going on from offset {after}"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: i32) -> Id {
        ("t".to_owned(), number)
    }

    #[test]
    fn latest_is_pinned_once_and_a_partition_added_later_is_not() {
        let reading = Reading { from: Some(Start::Latest), ..Reading::default() };
        let mut held = Held::from([(id(0), 0..7), (id(1), 3..3)]);
        let stored = pinned(&held, &Positions::new(), &reading);
        assert_eq!(stored, [("kafka/t/0".to_owned(), 7), ("kafka/t/1".to_owned(), 3)].into());
        held.insert(id(2), 0..5);
        assert_eq!(pinned(&held, &stored, &reading), Positions::new());
    }

    #[test]
    fn a_position_at_either_end_is_no_loss() {
        let resumed = |next| resume(&id(0), next, &(5..9), &Reading::default());
        assert_eq!([resumed(5), resumed(9)], [Ok((5, None)), Ok((9, None))]);
        assert!(resumed(4).unwrap_err().contains("offsets 4 to 4 "));
        assert!(resumed(10).unwrap_err().contains("now ends at 9"));
    }

    #[test]
    fn each_partition_is_in_one_share_counted_from_zero_or_one() {
        for (shares, has_one_topic) in
            [(["0/3", "1/3", "2/3"], true), (["1/3", "2/3", "3/3"], false)]
        {
            let reading =
                |share: &str| Reading { share: share.parse().unwrap(), ..Reading::default() };
            for number in 0..10 {
                let owners =
                    shares.iter().filter(|own| is_ours(&id(number), has_one_topic, &reading(own)));
                assert_eq!(owners.count(), 1);
            }
        }
    }
}
