//! Web search, through the SearXNG or Tavily that the operator set.

use serde::Deserialize;
use serde_json::json;

use crate::config::{Search, SearchProvider};
use crate::limits;
use crate::protocol::text::{root_cause, single_line};

const TAVILY_URL: &str = "https://api.tavily.com";

/// Both providers answer in this form.
#[derive(Deserialize)]
struct SearchResponse {
    results: Vec<SearchResult>,
}

#[derive(Deserialize)]
struct SearchResult {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

/// Searches the web. Returns the best results as text, or the reason for a failure. `http` must not
/// follow redirects, which could carry the key along.
pub async fn search(
    http: &reqwest::Client,
    settings: &Search,
    query: &str,
    idempotency_key: &str,
) -> Result<String, String> {
    let base = settings.url.as_ref().map_or(TAVILY_URL, |url| url.as_str());
    let base = base.trim_end_matches('/').trim_end_matches("/search");
    let url = format!("{base}/search");

    let mut request = match settings.provider {
        SearchProvider::Searxng => http.get(url).query(&[("q", query), ("format", "json")]),
        SearchProvider::Tavily => http
            .post(url)
            .json(&json!({"query": query, "max_results": limits::WEB_RESULTS})),
    };

    if let Some(variable) = &settings.api_key_env {
        let key = std::env::var(variable).map_err(|_| {
            format!("its key should be in {variable}, which the server does not have")
        })?;
        request = request.bearer_auth(key.trim());
    }

    let cause = |error: reqwest::Error| root_cause(&error.without_url());
    let response = request
        .header("idempotency-key", idempotency_key)
        .timeout(limits::FETCH_TIMEOUT)
        .send()
        .await
        .map_err(cause)?;
    match (response.status().as_u16(), settings.provider) {
        (200, _) => {}
        (403, SearchProvider::Searxng) => {
            return Err("SearXNG answered HTTP 403. Add `json` to its `search.formats`".into());
        }
        (status, _) => return Err(format!("the provider answered HTTP {status}")),
    }

    let body = super::read_body(response, limits::FETCH_BYTES)
        .await
        .map_err(cause)?
        .unwrap_or_default();
    let SearchResponse { results } = serde_json::from_slice(&body)
        .map_err(|_| "the provider's answer holds no list of results")?;
    if results.is_empty() {
        return Ok("Nothing was found.".to_owned());
    }

    let best: Vec<_> = results
        .into_iter()
        .take(limits::WEB_RESULTS)
        .map(describe)
        .collect();
    Ok(best.join("\n\n"))
}

/// Returns a result's title, address and excerpt, each on a line of its own.
fn describe(result: SearchResult) -> String {
    let line = |text: Option<String>, max| single_line(&text.unwrap_or_default(), max);
    [
        line(result.title, 200),
        line(result.url, 500),
        line(result.content, 600),
    ]
    .join("\n")
}
