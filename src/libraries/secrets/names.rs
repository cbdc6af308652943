//! Decides from the words of a name whether its value is a secret.
//!
//! The settings model hides such values, and `scanner` masks them in source excerpts.

use crate::source::is_identifier_character;

/// Words that always denote a secret, also as the suffix of a compound such as `appsecret`.
const SECRET_WORDS: [&str; 9] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "credential",
    "apikey",
    "accesskey",
    "requirepass",
    "masterauth",
];
/// Words that denote a secret unless the name is in a group of key names, as `redis.key.token` is.
const AMBIGUOUS_WORDS: [&str; 5] = ["token", "pwd", "pass", "auth", "authorization"];
/// Words that make a following `key` a cryptographic key.
const KEY_MODIFIERS: [&str; 9] =
    ["api", "secret", "private", "access", "sign", "signing", "encrypt", "encryption", "master"];
const KEY_GROUP_WORDS: [&str; 4] = ["key", "prefix", "prefixe", "namespace"];
/// Trailing words that do not change what a name denotes.
const QUALIFIERS: [&str; 9] =
    ["value", "base", "hex", "hash", "plain", "default", "prod", "dev", "str"];

/// Whether the name of a setting or a variable marks its value as a secret. The last noun decides:
/// `chat.app-secret` and `JWT_SECRET_KEY` do, `PASSWORD_RESET_KEY` and `token.prefix` do not.
pub fn is_secret_name(name: &str) -> bool {
    let mut words = split_words(name);
    while words.pop_if(|word| QUALIFIERS.contains(&word.as_str())).is_some() {}
    let Some((head, modifiers)) = words.split_last() else { return false };
    if head == "key" {
        return modifiers.last().is_some_and(|word| KEY_MODIFIERS.contains(&word.as_str()));
    }
    if AMBIGUOUS_WORDS.contains(&head.as_str()) {
        return !modifiers.iter().any(|word| KEY_GROUP_WORDS.contains(&word.as_str()));
    }
    is_secret_word(head)
}

/// A superset of [`is_secret_name`] for masking, which also has `DB_PASSWORD_REPLICA`.
pub fn may_name_secret(name: &str) -> bool {
    if !name.chars().all(|character| is_identifier_character(character) || ".-".contains(character))
    {
        return false;
    }
    let words = split_words(name);
    let names_key = words.last().is_some_and(|word| KEY_GROUP_WORDS.contains(&word.as_str()));
    is_secret_name(name) || (!names_key && words.iter().any(|word| is_secret_word(word)))
}

/// Splits at punctuation, digits and camel-case boundaries. Words are lower case, with no plural `s`.
fn split_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let characters: Vec<char> = name.chars().collect();
    for (index, &character) in characters.iter().enumerate() {
        let follows_lower_case = index > 0 && characters[index - 1].is_lowercase();
        let precedes_lower_case = characters.get(index + 1).is_some_and(|next| next.is_lowercase());
        if character.is_uppercase() && (follows_lower_case || precedes_lower_case) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphabetic() { character.to_ascii_lowercase() } else { ' ' });
    }
    let remove_plural = |word: &str| match word.strip_suffix('s') {
        Some(stem) if !stem.ends_with('s') => stem.to_owned(),
        _ => word.to_owned(),
    };
    spaced.split_whitespace().map(remove_plural).collect()
}

fn is_secret_word(word: &str) -> bool {
    SECRET_WORDS.iter().any(|secret_word| word.ends_with(secret_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_noun_marks_a_name_as_secret() {
        for name in [
            "chat.app-secret",
            "REDIS_PASSWORD",
            "JWT_SECRET_KEY",
            "stripeAPIKey",
            "wx.appsecret",
            "github.token",
            "password2",
            "jwt.secret.base64",
            "aws.credentials",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [
            "PASSWORD_RESET_KEY",
            "token.prefix",
            "redis.key.token",
            "TOKEN_TTL",
            "cache.key",
            "bypass",
            "",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
