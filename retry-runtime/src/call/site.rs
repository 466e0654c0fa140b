//! What a call knows from its attribute.

use crate::policy::Settings;
use crate::{Breaker, Budget, Policy};
use std::sync::OnceLock;

/// The constant options of one function, and its own budget. Each function has one as a static.
pub struct Site {
    given_name: &'static str,
    name: OnceLock<String>,
    pub(super) settings: Settings,
    pub(super) is_keyed: bool,
    pub(super) has_budget: bool,
    pub(super) budget: Budget,
}

/// The options that are evaluated for each call.
pub struct Overrides<'a> {
    pub policy: Option<&'a Policy>,
    pub budget: Option<&'a Budget>,
    pub breaker: Option<&'a Breaker>,
}

impl Site {
    #[must_use]
    pub const fn new(
        name: &'static str,
        settings: Settings,
        is_keyed: bool,
        has_budget: bool,
    ) -> Self {
        Self {
            given_name: name,
            name: OnceLock::new(),
            settings,
            is_keyed,
            has_budget,
            budget: Budget::new(),
        }
    }

    /// Names the function after the type of its body, which unlike a macro knows the `impl`.
    #[inline]
    pub(super) fn name_after(&self, body_type: &'static str) {
        self.name.get_or_init(|| match self.given_name {
            "" => function_path(body_type),
            given => given.to_owned(),
        });
    }

    #[inline]
    pub(super) fn name(&self) -> &str {
        self.name.get().map_or(self.given_name, String::as_str)
    }
}

/// Turns `app::Api<T>::user<u8>::{{closure}}` into `app::Api::user`.
fn function_path(body_type: &str) -> String {
    let mut path = String::new();
    let mut depth = 0_u32;
    let plain = body_type.replace("::{{closure}}", "").replace("->", "");
    for character in plain.chars() {
        match character {
            '<' if depth > 0
                || path.ends_with(|last: char| last.is_alphanumeric() || last == '_') =>
            {
                depth += 1;
            }
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => path.push(character),
            _ => {}
        }
    }
    path
}
