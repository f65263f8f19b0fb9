//! What settings and saved state are made of.

/// One setting, or one entry of a mod's saved state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `true` or `false`.
    Flag(bool),
    /// Whole numbers are exact up to 2⁵³.
    Number(f64),
    /// Any text.
    Text(String),
}

/// A type that a [`Value`] can hold: `bool`, `i32`, `f64` or `String`.
pub trait Setting: Into<Value> + Clone {
    /// What the operator is told to write.
    #[doc(hidden)]
    const KIND: &'static str;

    /// `None` if `value` is of another kind.
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! setting {
    ($type:ty, $variant:ident, $kind:literal, $convert:expr) => {
        impl From<$type> for Value {
            fn from(inner: $type) -> Self {
                Self::$variant(inner.into())
            }
        }

        impl Setting for $type {
            const KIND: &'static str = $kind;

            fn from_value(value: &Value) -> Option<Self> {
                match value {
                    Value::$variant(inner) => ($convert)(inner),
                    _ => None,
                }
            }
        }
    };
}

setting!(bool, Flag, "true or false", |flag: &bool| Some(*flag));
setting!(f64, Number, "a number", |number: &f64| Some(*number));
setting!(String, Text, "a text in quotes", |text: &String| Some(
    text.clone()
));
setting!(i32, Number, "a whole number", |&number: &f64| {
    (f64::from(number as i32) == number).then_some(number as i32)
});
