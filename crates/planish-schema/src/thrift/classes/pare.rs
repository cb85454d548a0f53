//! Cuts a class file down to the attributes that are read. Others nest without limit, as annotations
//! do, and `cafebabe` follows them by recursion. The layout is that of chapter 4 of the JVM's
//! specification.

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A number of `size` bytes.
    fn number(&mut self, size: usize) -> Option<usize> {
        Some(self.take(size)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Passes a count of `size` bytes, and so many items that each take `width`.
    fn list(&mut self, size: usize, width: usize) -> Option<&'a [u8]> {
        let count = self.number(size)?;
        self.take(count.checked_mul(width)?)
    }

    /// The bytes that `read` passes.
    fn passing<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<&'a [u8]> {
        let before = self.0;
        read(self).map(|_| &before[..before.len() - self.0.len()])
    }

    /// The text of each constant by its number, and none for those of other kinds.
    fn constants(&mut self) -> Option<Vec<&'a [u8]>> {
        let (count, mut texts) = (self.number(2)?, vec![&[][..]]);
        while texts.len() < count {
            let (size, numbers) = match self.number(1)? {
                1 => {
                    texts.push(self.list(2, 1)?);
                    continue;
                }
                7 | 8 | 16 | 19 | 20 => (2, 1),
                15 => (3, 1),
                3 | 4 | 9..=12 | 17 | 18 => (4, 1),
                5 | 6 => (8, 2),
                _ => return None,
            };
            self.take(size)?;
            texts.resize(texts.len() + numbers, &[]);
        }
        Some(texts)
    }

    /// Copies those of some attributes that are kept.
    fn attributes(&mut self, texts: &[&[u8]], out: &mut Vec<u8>) -> Option<()> {
        let mut kept = Vec::new();
        for _ in 0..self.number(2)? {
            let (name, body) = (self.take(2)?, self.list(4, 1)?);
            let body = match *texts.get(Reader(name).number(2)?)? {
                // `cafebabe` checks the constants against the second.
                b"Signature" | b"BootstrapMethods" => body.to_vec(),
                b"Code" => {
                    // Its sizes, instructions and handlers, and then no attributes.
                    let own =
                        |code: &mut Self| code.take(4).and(code.list(4, 1)).and(code.list(2, 8));
                    [Reader(body).passing(own)?, &[0, 0]].concat()
                }
                _ => continue,
            };
            kept.push([name, &(body.len() as u32).to_be_bytes(), &body].concat());
        }
        out.extend((kept.len() as u16).to_be_bytes());
        out.extend(kept.concat());
        Some(())
    }
}

/// The class in `bytes` without the attributes that are not read, unless it is damaged.
pub(super) fn pared(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut class = Reader(bytes);
    let texts = class.take(8).and_then(|_| class.constants())?;
    // Its flags, its name and its parent's, and its interfaces.
    class.take(6).and(class.list(2, 2))?;
    let mut out = bytes[..bytes.len() - class.0.len()].to_vec();
    for _ in ["fields", "methods"] {
        let count = class.take(2)?;
        out.extend(count);
        for _ in 0..Reader(count).number(2)? {
            // Its flags, name and type.
            out.extend(class.take(6)?);
            class.attributes(&texts, &mut out)?;
        }
    }
    class.attributes(&texts, &mut out).map(|()| out)
}
