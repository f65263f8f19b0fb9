//! A file's content and mode, apart from where it lives.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::path::TreePath;
use super::text::{self, Text, TextRule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Enough to tell a file from its other versions.
    pub fn short(&self) -> String {
        blake3::Hash::from(self.0).to_hex()[..16].to_owned()
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    Regular,
    Executable,
    /// A symbolic link; the content is its target.
    Link,
}

impl Mode {
    pub fn git_octal(self) -> &'static str {
        match self {
            Self::Regular => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
        }
    }

    pub fn from_git_octal(octal: &[u8]) -> Option<Self> {
        Self::from_git(u32::from_str_radix(str::from_utf8(octal.trim_ascii()).ok()?, 8).ok()?)
    }

    pub fn from_git(bits: u32) -> Option<Self> {
        match bits & 0o170_000 {
            0o120_000 => Some(Self::Link),
            0o100_000 if bits & 0o100 != 0 => Some(Self::Executable),
            0o100_000 => Some(Self::Regular),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Content {
    Bytes(Arc<Vec<u8>>),
    /// A large binary file. The core only compares its digest; the edge streams it from `source`.
    Streamed {
        source: PathBuf,
        digest: Digest,
    },
}

impl Content {
    pub fn digest(&self) -> Digest {
        match self {
            Self::Bytes(bytes) => Digest::of(bytes),
            Self::Streamed { digest, .. } => *digest,
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Streamed { .. } => None,
        }
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        match (self.bytes(), other.bytes()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.digest() == other.digest(),
        }
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(Arc::new(bytes))
    }
}

/// All that tells one version of a file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub mode: Mode,
    pub digest: Digest,
}

/// Files by their paths in the tree.
pub type FileMap = BTreeMap<TreePath, File>;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub mode: Mode,
    pub content: Content,
}

impl File {
    pub fn regular(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            mode: Mode::Regular,
            content: bytes.into().into(),
        }
    }

    pub fn identity(&self) -> Identity {
        Identity {
            mode: self.mode,
            digest: self.content.digest(),
        }
    }

    /// `None` for a binary file or a link.
    pub fn text(&self, rule: TextRule) -> Option<Text> {
        if self.mode == Mode::Link {
            return None;
        }
        Text::decode(self.content.bytes()?, rule)
    }

    /// Its text for a reader that trims each line, which for most files takes no decoding. Empty unless it is text.
    pub fn text_with_any_line_ends(&self, rule: TextRule) -> Cow<'_, [u8]> {
        match self.content.bytes() {
            Some(bytes)
                if rule == TextRule::Auto && !text::has_utf16_bom(bytes) && self.is_text() =>
            {
                text::trim_boms(bytes).0.into()
            }
            _ => self.text(rule).unwrap_or_default().body.into(),
        }
    }

    pub fn is_text(&self) -> bool {
        self.mode != Mode::Link && self.content.bytes().is_some_and(text::is_text)
    }

    /// Neither text nor a link.
    pub fn is_binary(&self) -> bool {
        self.mode != Mode::Link && !self.is_text()
    }

    /// Whether the two differ at most in BOM, encoding and line ends.
    pub fn reads_like(&self, other: &Self, rule: TextRule) -> bool {
        let have_one_body = || {
            self.text(rule)
                .zip(other.text(rule))
                .is_some_and(|(ours, theirs)| ours.body == theirs.body)
        };
        let quick_answer = || {
            let (ours, theirs) = self.content.bytes().zip(other.content.bytes())?;
            (self.is_text() && other.is_text() && rule != TextRule::Exact)
                .then(|| text::read_alike(ours, theirs))?
        };
        self.mode == other.mode
            && (self.content == other.content || quick_answer().unwrap_or_else(have_one_body))
    }
}
