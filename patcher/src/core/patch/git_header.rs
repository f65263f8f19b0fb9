//! The lines that git writes between `diff --git` and a file's hunks.

/// Each holds the rest of its line, as it is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeaderLine<'a> {
    NewFile(&'a [u8]),
    DeletedFile(&'a [u8]),
    OldMode(&'a [u8]),
    NewMode(&'a [u8]),
    RenameFrom(&'a [u8]),
    CopyFrom(&'a [u8]),
    /// The new name of a rename or a copy.
    To(&'a [u8]),
    /// The ids of the two contents, and perhaps a mode.
    Index(&'a [u8]),
    Similarity,
}

impl<'a> HeaderLine<'a> {
    /// `line` is without its end. `None` for any other line, which ends the header.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let after = |key: &str| line.strip_prefix(key.as_bytes());
        (after("new file mode ").map(Self::NewFile))
            .or(after("deleted file mode ").map(Self::DeletedFile))
            .or(after("old mode ").map(Self::OldMode))
            .or(after("new mode ").map(Self::NewMode))
            .or(after("rename from ").map(Self::RenameFrom))
            .or(after("copy from ").map(Self::CopyFrom))
            .or(after("rename to ").or(after("copy to ")).map(Self::To))
            .or(after("index ").map(Self::Index))
            .or(after("similarity index ")
                .or(after("dissimilarity index "))
                .map(|_| Self::Similarity))
    }

    pub fn is_of_a_submodule(self) -> bool {
        matches!(
            self,
            Self::NewFile(b"160000") | Self::DeletedFile(b"160000")
        ) || matches!(self, Self::Index(rest) if rest.ends_with(b" 160000"))
    }
}
