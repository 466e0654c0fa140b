//! Policies in files, through serde.

use super::builder::field_named;
use super::value::Policy;
use retry_rules::{Field, UNLIMITED};
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;

/// Writes every option, so that a saved policy keeps its meaning if a default changes. A `factor` of 2
/// is left out, so that older releases can still read the file.
impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let settings = &self.0;
        let is_written =
            |&&field: &&Field| field != Field::Factor || !settings.has_default_factor();
        let fields = Field::ALL.iter().filter(is_written);
        let mut map = serializer.serialize_map(Some(fields.clone().count()))?;
        for &field in fields {
            let name = field.name();
            match field {
                Field::Max if settings.max != UNLIMITED => map.serialize_entry(name, &settings.max),
                Field::Factor => map.serialize_entry(name, &settings.factor),
                Field::TimeoutGrowth => map.serialize_entry(name, &settings.timeout_growth),
                Field::Statuses => map.serialize_entry(name, &settings.statuses.list()),
                _ => map.serialize_entry(name, &settings.show(field)),
            }?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Options)
    }
}

struct Options;

impl<'de> Visitor<'de> for Options {
    type Value = Policy;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of retry options, such as `max` and `timeout`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Policy, A::Error> {
        let mut builder = Policy::builder();
        let mut seen = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            let field = field_named(&name).map_err(A::Error::custom)?;
            if seen.contains(&field) {
                return Err(A::Error::custom(format!(
                    "`{}` is given twice; keep one",
                    field.name()
                )));
            }
            seen.push(field);
            if let Some(text) = map.next_value_seed(Value(field))? {
                builder = builder.with(field, text);
            }
        }
        builder.build().map_err(A::Error::custom)
    }
}

/// Reads one option's value as text, or as `None` where it is left at its default.
#[derive(Clone, Copy)]
struct Value(Field);

impl<'de> DeserializeSeed<'de> for Value {
    type Value = Option<String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Value {
    type Value = Option<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a value for `{}`, such as {}", self.0.name(), self.0.example())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(text.to_owned()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Some(number.to_string()))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Some(number.to_string()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Some(number.to_string()))
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        if matches!(self.0, Field::Deadline | Field::Jitter) {
            let name = self.0.name();
            return Err(E::custom(format!(
                "`{name}` is empty, which could mean off or the default; write \"none\", or leave it out"
            )));
        }
        Ok(None)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        if self.0 != Field::Statuses {
            return Err(A::Error::invalid_type(serde::de::Unexpected::Seq, &self));
        }
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(self)? {
            list.push(item.unwrap_or_else(|| "null".to_owned()));
        }
        Ok(Some(format!("[{}]", list.join(","))))
    }
}
