//! The isolation checks that every new sandbox must pass, whichever engine started it.

use super::messages::Greeting;

/// Checks that the supervisor has no privileges and no network. The error says what is wrong.
pub fn verify(greeting: &Greeting) -> Result<(), String> {
    let capabilities = status_field(&greeting.status, "CapPrm");
    if capabilities.is_none_or(|mask| mask.contains(|digit| digit != '0')) {
        return Err("it has capabilities".into());
    }

    if status_field(&greeting.status, "NoNewPrivs") != Some("1") {
        return Err("it can gain privileges".into());
    }

    if let Some(name) = greeting.interfaces.iter().find(|name| *name != "lo") {
        return Err(format!("it has the network interface {name}"));
    }

    Ok(())
}

/// Returns the value of one field in the text of a `/proc/<pid>/status` file.
pub fn status_field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| {
        let value = line.strip_prefix(name)?.strip_prefix(':')?;
        Some(value.trim())
    })
}
