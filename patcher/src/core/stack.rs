//! The layers of a fork, and which lie below which.

use serde::{Deserialize, Serialize};

use super::diagnostic::{Result, USAGE};

/// A layer's place in the stack. A layer comes after everything in its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LayerId(u16);

pub const MAX_LAYERS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LayerSet([u64; MAX_LAYERS.div_ceil(64)]);

impl LayerSet {
    pub fn contains(&self, layer: LayerId) -> bool {
        self.0[usize::from(layer.0 / 64)] & 1 << (layer.0 % 64) != 0
    }

    pub fn insert(&mut self, layer: LayerId) {
        self.0[usize::from(layer.0 / 64)] |= 1 << (layer.0 % 64);
    }

    /// In stack order.
    pub fn iter(&self) -> impl Iterator<Item = LayerId> {
        self.0
            .iter()
            .zip((0..).step_by(64))
            .flat_map(|(&word, first)| {
                let words =
                    std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
                words
                    .take_while(|&rest| rest != 0)
                    .map(move |rest| LayerId(first + rest.trailing_zeros() as u16))
            })
    }

    pub fn with(&self, layer: LayerId) -> Self {
        let mut set = self.clone();
        set.insert(layer);
        set
    }
}

impl FromIterator<LayerId> for LayerSet {
    fn from_iter<I: IntoIterator<Item = LayerId>>(layers: I) -> Self {
        let mut set = Self::default();
        layers.into_iter().for_each(|layer| set.insert(layer));
        set
    }
}

/// Which layers and mods a bootstrap was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub upto: Option<String>,
    pub with: Vec<String>,
    pub without: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub name: String,
    /// Relative to the fork's folder, with forward slashes.
    pub folder: String,
    /// What its patches are written against: all below it, or for a mod the fork and its dependencies.
    pub base: LayerSet,
    pub is_mod: bool,
    pub frozen: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stack {
    layers: Vec<Layer>,
}

impl Stack {
    /// Callers keep to [`MAX_LAYERS`].
    pub fn push(&mut self, layer: Layer) -> LayerId {
        assert!(self.layers.len() < MAX_LAYERS);
        self.layers.push(layer);
        LayerId(self.layers.len() as u16 - 1)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LayerId> + use<> {
        (0..self.layers.len() as u16).map(LayerId)
    }

    pub fn all(&self) -> LayerSet {
        self.ids().collect()
    }

    pub fn find(&self, name: &str) -> Option<LayerId> {
        self.ids().find(|&layer| self[layer].name == name)
    }

    /// [`Stack::find`], for a name that the user gave.
    pub fn named(&self, name: &str) -> Result<LayerId> {
        self.find(name).ok_or_else(|| {
            USAGE
                .error(format!("there is no layer `{name}`"))
                .help(format!(
                    "use one of the existing layers: {}",
                    self.names(&self.all())
                ))
                .into()
        })
    }

    /// The fork's own layers, without mods.
    pub fn own_layers(&self) -> LayerSet {
        self.ids().filter(|&layer| !self[layer].is_mod).collect()
    }

    /// `layers` without `unfit` and all that is written against it.
    pub fn without(&self, layers: &LayerSet, unfit: LayerId) -> LayerSet {
        self.ids()
            .filter(|&other| layers.contains(other) && !self.sees(other, unfit))
            .collect()
    }

    /// `layers` and all that they are written against.
    pub fn with_bases(&self, layers: &LayerSet) -> LayerSet {
        let mut all = layers.clone();
        for layer in self.ids().rev().filter(|&layer| layers.contains(layer)) {
            all.0
                .iter_mut()
                .zip(self[layer].base.0)
                .for_each(|(word, base)| *word |= base);
            // One of the fork's own has all the rest in its base.
            if !self[layer].is_mod {
                break;
            }
        }
        all
    }

    /// The layer with its base.
    pub fn through(&self, layer: LayerId) -> LayerSet {
        self[layer].base.with(layer)
    }

    /// Whether `layer` can change lines that `other` wrote.
    pub fn sees(&self, layer: LayerId, other: LayerId) -> bool {
        layer == other || self[layer].base.contains(other)
    }

    /// The names of the layers in `set`, for a message.
    pub fn names(&self, set: &LayerSet) -> String {
        crate::core::diagnostic::list_some(
            self.ids()
                .filter(|&id| set.contains(id))
                .map(|id| &self[id].name),
        )
    }
}

impl std::ops::Index<LayerId> for Stack {
    type Output = Layer;

    fn index(&self, layer: LayerId) -> &Layer {
        &self.layers[usize::from(layer.0)]
    }
}
