//! Turns a request to add a model into its settings, with its provider's address and defaults.

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::ModelError;
use crate::llm::{PROVIDERS, Place, Provider, ServiceAccount};
use crate::protocol::models::{Api, Location, ModelSettings, NewModel, ProviderId};
use crate::protocol::text::{single_line, wire_name};

/// The longest part of a host's name.
const MAX_LABEL_CHARS: usize = 63;

/// Fills in what a new model leaves out. Its name stays empty if its provider has no default.
pub fn settings_of(
    new: &NewModel,
    key: Option<&SecretString>,
) -> Result<ModelSettings, ModelError> {
    let mut settings = match Provider::find(new.provider.trim()) {
        Some(provider) => at_provider(provider, new.base_url.as_deref(), new, key)?,
        None => at_address(new, key)?,
    };

    settings.own_keys = new.own_keys;
    settings.edits = new.edits.unwrap_or_default();
    settings.context_tokens = new.context_tokens;
    settings.output_tokens = new.output_tokens;
    settings.vision = new.vision;
    settings.price = new.price;
    settings.pattern = new.pattern.clone();
    settings.headers = new.headers.clone();
    settings.effort = new.effort;
    Ok(settings)
}

/// Describes a model of a well-known provider, at its own address or at `other_address`.
fn at_provider(
    provider: &Provider,
    other_address: Option<&str>,
    new: &NewModel,
    key: Option<&SecretString>,
) -> Result<ModelSettings, ModelError> {
    if key.is_none() && provider.needs_key() {
        return Err(invalid(format!("{} needs an API key", provider.name())));
    }

    let name = new.name.as_deref().or(provider.default_model);
    let name = name.unwrap_or_default().trim();
    let api = new.api.unwrap_or(provider.api_for(name));
    let other_url = other_address.map(parse_base_url).transpose()?;

    // Only on Vertex AI is the location a part of the path, too.
    let is_vertex = provider.id == ProviderId::Vertex;
    let location = match &other_url {
        Some(url) if !is_vertex || url.path() != "/" => "unused".to_owned(),
        _ => location_of(provider, new)?,
    };
    let project = if is_vertex {
        project_of(key)?
    } else {
        String::new()
    };
    let place = Place {
        location: &location,
        project: &project,
    };
    let own_url = parse_base_url(&provider.address(api, &place))?;

    let url = match other_url {
        Some(mut url) if url.path() == "/" => {
            url.set_path(own_url.path());
            url
        }
        Some(url) => url,
        None => own_url,
    };
    Ok(ModelSettings {
        provider: (ProviderId::at(&url) != Some(provider.id)).then_some(provider.id),
        ..ModelSettings::new(api, Some(url), name.to_owned())
    })
}

/// Describes a model at a base URL, which may be a well-known provider's.
fn at_address(new: &NewModel, key: Option<&SecretString>) -> Result<ModelSettings, ModelError> {
    let url = parse_base_url(&new.provider)?;
    if new.base_url.is_some() || new.region.is_some() || new.resource.is_some() {
        return Err(invalid(
            "a region, a resource or a second base URL goes only with a provider's name",
        ));
    }

    let provider = Provider::at(&url);
    if let Some(provider) = provider
        && url.path() == "/"
    {
        return at_provider(provider, Some(url.as_str()), new, key);
    }

    let name = new.name.as_deref().unwrap_or_default().trim();
    let api = new.api.unwrap_or(api_at(&url, provider, name));

    // A gateway that speaks Anthropic's API has Anthropic's models.
    let anthropic = Provider::find("anthropic").and_then(|provider| provider.default_model);
    let name = match anthropic {
        Some(default) if name.is_empty() && api == Api::Anthropic && provider.is_none() => default,
        _ => name,
    };
    Ok(ModelSettings::new(api, Some(url), name.to_owned()))
}

/// Returns the API that is most likely served at a URL with a path.
fn api_at(url: &Url, provider: Option<&Provider>, name: &str) -> Api {
    let Some(provider) = provider else {
        return Api::OpenaiChat;
    };
    let path = url.path().trim_end_matches('/');

    match provider.id {
        _ if path.ends_with("/anthropic") => Api::Anthropic,
        ProviderId::Gemini | ProviderId::Vertex
            if path.ends_with("/openai") || path.ends_with("/openapi") =>
        {
            Api::OpenaiChat
        }
        // Azure's older addresses, one for each deployment, have only chat completions.
        ProviderId::Azure if !path.ends_with("/openai/v1") => Api::OpenaiChat,
        _ => provider.api_for(name),
    }
}

/// Returns the region or the resource of a cloud's model. It becomes a part of a host's name, so it
/// must be able to lead to no other host.
fn location_of(provider: &Provider, new: &NewModel) -> Result<String, ModelError> {
    let (kind, given, example) = match provider.location {
        None if new.region.is_some() || new.resource.is_some() => {
            return Err(invalid(format!(
                "{} has no region or resource",
                provider.name()
            )));
        }
        None => return Ok(String::new()),
        Some(kind @ Location::Resource) => (kind, &new.resource, "its name or its endpoint"),
        Some(kind) if provider.id == ProviderId::Vertex => {
            (kind, &new.region, "such as global or europe-west1")
        }
        Some(kind) => (kind, &new.region, "such as us-east-1"),
    };

    let mut location = given.as_deref().unwrap_or_default().trim().to_lowercase();
    if let Ok(endpoint) = Url::parse(&location)
        && ProviderId::at(&endpoint) == Some(ProviderId::Azure)
        && let Some((resource, _)) = endpoint.host_str().and_then(|host| host.split_once('.'))
    {
        location = resource.to_owned();
    }

    if !is_label(&location) {
        let kind = wire_name(kind);
        return Err(invalid(format!(
            "{} needs a {kind} (--{kind}), {example}",
            provider.name()
        )));
    }
    Ok(location)
}

/// Returns the project that a service account belongs to.
fn project_of(key: Option<&SecretString>) -> Result<String, ModelError> {
    let account = key.and_then(|key| ServiceAccount::parse(key.expose_secret()));

    // The id of an old project may start with a domain and a colon.
    match account {
        Some(account) if account.project_id.split(['.', ':']).all(is_label) => {
            Ok(account.project_id)
        }
        _ => Err(invalid(
            "vertex needs a service account's JSON key file as its key, as in \
             `appkiln model add vertex --region global < key.json`",
        )),
    }
}

fn is_label(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    (1..=MAX_LABEL_CHARS).contains(&text.len()) && text.bytes().all(is_allowed)
}

fn parse_base_url(address: &str) -> Result<Url, ModelError> {
    if let Ok(url) = Url::parse(address.trim())
        && matches!(url.scheme(), "http" | "https")
    {
        return Ok(url);
    }

    let providers: Vec<_> = PROVIDERS.iter().map(Provider::name).collect();
    Err(invalid(format!(
        "`{}` is neither an http(s) URL nor one of: {}",
        single_line(address, 200),
        providers.join(", ")
    )))
}

fn invalid(message: impl Into<String>) -> ModelError {
    ModelError::Invalid(message.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn resolve(new: Value) -> Result<String, String> {
        let key = r#"{"type": "service_account", "project_id": "shop"}"#.into();
        let new = serde_json::from_value(new).unwrap();

        match settings_of(&new, Some(&key)) {
            Ok(model) => Ok(format!(
                "{} {}",
                wire_name(model.api),
                model.base_url.unwrap()
            )),
            Err(error) => Err(error.to_string()),
        }
    }

    #[test]
    fn each_clouds_models_get_its_address_and_their_makers_api() {
        for (provider, field, location, name, expected) in [
            (
                "azure",
                "resource",
                "Acme",
                "prod",
                "openai-responses https://acme.openai.azure.com/openai/v1",
            ),
            (
                "azure",
                "resource",
                "https://acme.cognitiveservices.azure.com/openai/responses?api-version=1",
                "claude-sonnet-5-6",
                "anthropic https://acme.services.ai.azure.com/anthropic",
            ),
            (
                "bedrock",
                "region",
                "eu-west-1",
                "eu.anthropic.claude-sonnet-5-5",
                "anthropic https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic",
            ),
            (
                "bedrock",
                "region",
                "us-east-1",
                "us.openai.gpt-6.2-sol",
                "openai-responses https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1",
            ),
            (
                "bedrock",
                "region",
                "us-east-1",
                "qwen.qwen3-coder",
                "openai-chat https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1",
            ),
            (
                "vertex",
                "region",
                "global",
                "gemini-3.8-flash",
                "gemini https://aiplatform.googleapis.com/v1/projects/shop/locations/global",
            ),
            (
                "vertex",
                "region",
                "eu",
                "claude-sonnet-5-6",
                "anthropic https://aiplatform.eu.rep.googleapis.com/v1/projects/shop/locations/eu",
            ),
            (
                "vertex",
                "region",
                "us-east5",
                "gemini-3.8-flash",
                "gemini https://us-east5-aiplatform.googleapis.com/v1/projects/shop/locations/us-east5",
            ),
            (
                "ollama",
                "baseUrl",
                "http://gpu.internal:9000",
                "m",
                "openai-chat http://gpu.internal:9000/v1",
            ),
        ] {
            let new = json!({"provider": provider, field: location, "name": name});
            assert_eq!(resolve(new).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn a_well_known_address_gets_the_api_that_takes_tools_with_reasoning() {
        for (url, api) in [
            ("https://api.openai.com/v1", "openai-responses"),
            (
                "https://acme.openai.azure.com/openai/v1/",
                "openai-responses",
            ),
            ("https://acme.openai.azure.com", "openai-responses"),
            (
                "https://acme.openai.azure.com/openai/deployments/a?api-version=1",
                "openai-chat",
            ),
            ("https://acme.services.ai.azure.com/anthropic/", "anthropic"),
            (
                "https://generativelanguage.googleapis.com/v1beta/openai/",
                "openai-chat",
            ),
            ("https://gateway.internal/v1", "openai-chat"),
        ] {
            let resolved = resolve(json!({"provider": url, "name": "m"})).unwrap();
            assert!(resolved.starts_with(&format!("{api} ")), "{resolved}");
        }
    }

    #[test]
    fn a_location_cannot_lead_to_another_host() {
        for location in ["", "a.example/", "a@b", "a#", "a:1", "https://a.example"] {
            for (provider, field) in [
                ("azure", "resource"),
                ("bedrock", "region"),
                ("vertex", "region"),
            ] {
                let error = resolve(json!({"provider": provider, field: location})).unwrap_err();
                assert!(error.contains(&format!("--{field}")), "{error}");
            }
        }
    }
}
