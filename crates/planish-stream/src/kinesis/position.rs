//! How far a shard has been read, and that as the 64-bit numbers which a table can store.

use planish_io::stream::Positions;

/// How many of a sequence number's digits one stored number holds.
const PIECE: usize = 18;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub place: Place,
    /// All that arrived before this time, in milliseconds, has been read. Sequence numbers have
    /// gaps, so only this can tell that retention may have taken unread records.
    pub time: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Oldest,
    /// At the first record from the position's time on.
    AtTime,
    /// After this sequence number.
    After(String),
    /// The shard is closed, and all of it has been read.
    Finished,
}

impl Position {
    /// `prefix` names the shard.
    pub fn load(prefix: &str, stored: &Positions) -> Option<Self> {
        let number = |name: &str| stored.get(&format!("{prefix}/{name}")).copied();
        let place = match number("state")? {
            0 => Place::Oldest,
            1 => Place::AtTime,
            2 => Place::Finished,
            state => {
                let piece = |at| Some(format!("{:0PIECE$}", number(&format!("sequence{at}"))?));
                let digits: String = (0..state - 2).rev().map(piece).collect::<Option<_>>()?;
                let zeros = digits.len() - digits.trim_start_matches('0').len().max(1);
                Place::After(digits[zeros..].to_owned())
            }
        };
        Some(Self { place, time: number("time")? })
    }

    pub fn store(&self, prefix: &str, out: &mut Positions) {
        let mut set = |name: &str, number| _ = out.insert(format!("{prefix}/{name}"), number);
        let state = match &self.place {
            Place::Oldest => 0,
            Place::AtTime => 1,
            Place::Finished => 2,
            Place::After(digits) => {
                let pieces = digits.as_bytes().rchunks(PIECE);
                for (at, piece) in pieces.clone().enumerate() {
                    let number =
                        piece.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
                    set(&format!("sequence{at}"), number);
                }
                2 + pieces.len() as i64
            }
        };
        set("state", state);
        set("time", self.time);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_reads_back_over_any_older_one() {
        let sequences =
            ["0", "7", "1000000000000000000", &"9".repeat(129), &format!("4{}", "0".repeat(55))];
        let after = sequences.map(|digits| Place::After(digits.to_owned()));
        let mut stored = Positions::new();
        assert_eq!(Position::load("s", &stored), None);
        for (time, place) in
            (0..).zip(after.into_iter().chain([Place::Oldest, Place::AtTime, Place::Finished]))
        {
            let position = Position { place, time };
            position.store("s", &mut stored);
            assert_eq!(Position::load("s", &stored), Some(position));
        }
    }
}
