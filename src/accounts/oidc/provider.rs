//! The authorization code flow with PKCE, against the provider that the settings name.

use std::error::Error;
use std::io;

use axum::http;
use futures_util::future::BoxFuture;
use openidconnect::core::{
    CoreAuthDisplay, CoreAuthPrompt, CoreAuthenticationFlow, CoreClientAuthMethod,
    CoreErrorResponseType, CoreGenderClaim, CoreJsonWebKey, CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm, CoreProviderMetadata, CoreRevocableToken, CoreRevocationErrorResponse,
    CoreTokenIntrospectionResponse, CoreTokenType,
};
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthType, AuthorizationCode, ClaimsVerificationError,
    ClientId, ClientSecret, CsrfToken, EmptyExtraTokenFields, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IdTokenFields, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope,
    StandardErrorResponse, StandardTokenResponse, SubjectIdentifier, TokenResponse, UserInfoClaims,
};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use url::Url;

use super::SsoError;
use super::claims::{Claims, GOOGLE_ISSUER};
use crate::config::{Config, Oidc};
use crate::protocol::ids::{Digest, now_millis};
use crate::protocol::text::single_line;
use crate::store::{ProviderProfile, RefreshToken};
use crate::token::Vault;
use crate::{fetch, limits};

/// The claims that the standard does not name, among which are the groups.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OtherClaims {
    #[serde(flatten)]
    claims: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

/// The answer of the token endpoint.
pub(super) type Tokens = StandardTokenResponse<
    IdTokenFields<
        OtherClaims,
        EmptyExtraTokenFields,
        CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm,
        CoreJwsSigningAlgorithm,
    >,
    CoreTokenType,
>;

type Client = openidconnect::Client<
    OtherClaims,
    CoreAuthDisplay,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJsonWebKey,
    CoreAuthPrompt,
    StandardErrorResponse<CoreErrorResponseType>,
    Tokens,
    CoreTokenIntrospectionResponse,
    CoreRevocableToken,
    CoreRevocationErrorResponse,
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// The identity provider.
pub struct Provider {
    pub(super) settings: Oidc,
    pub(super) vault: Vault,
    callback: String,
    http: Http,
    /// Its addresses and keys, and when they were read.
    metadata: Mutex<Option<(Instant, CoreProviderMetadata)>>,
}

/// What a browser must bring back from the provider. It is kept in a sealed cookie.
#[derive(Serialize, Deserialize)]
pub struct PendingSignIn {
    state: String,
    nonce: String,
    /// The PKCE verifier.
    verifier: String,
}

impl PendingSignIn {
    /// Returns whether a callback's state is this sign-in's.
    pub fn has_state(&self, state: &str) -> bool {
        // Digests are compared, so that the time taken tells nothing of the state.
        Digest::of(state) == Digest::of(&self.state)
    }
}

impl Provider {
    /// Returns `None` unless the settings name a provider. Nothing is fetched yet, so the server
    /// starts while the provider is down. `http` must not follow redirects.
    pub fn new(config: &Config, vault: Vault, http: reqwest::Client) -> Option<Self> {
        Some(Self {
            settings: config.oidc.clone()?,
            vault,
            callback: format!("{}/api/v1/auth/oidc/callback", config.public_origin()),
            http: Http(http),
            metadata: Mutex::default(),
        })
    }

    /// Returns the provider's page at which a person signs in, and what their browser must keep.
    ///
    /// With `switch_account`, the provider asks who it is even if it remembers someone.
    pub async fn start(&self, switch_account: bool) -> Result<(Url, PendingSignIn), SsoError> {
        let metadata = self.metadata().await?;
        let scopes = self.scopes(&metadata);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();

        let client = self.client(metadata)?;
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let mut request = client
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes)
            .set_pkce_challenge(challenge);

        // Google has `access_type` in place of the scope `offline_access`, and no `prompt=login`.
        let is_google = self.settings.issuer == GOOGLE_ISSUER;
        if is_google {
            request = request.add_extra_param("access_type", "offline");
        }
        if switch_account {
            request = request.add_prompt(if is_google {
                CoreAuthPrompt::SelectAccount
            } else {
                CoreAuthPrompt::Login
            });
        }
        let (url, state, nonce) = request.url();

        let pending = PendingSignIn {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
        };
        Ok((url, pending))
    }

    /// Exchanges the callback's code for what the provider says of the person.
    pub async fn finish(
        &self,
        code: String,
        pending: &PendingSignIn,
    ) -> Result<ProviderProfile, SsoError> {
        let client = self.client(self.metadata().await?)?;
        let request = client
            .exchange_code(AuthorizationCode::new(code))
            .map_err(failed)?
            .set_pkce_verifier(PkceCodeVerifier::new(pending.verifier.clone()));
        let tokens = request
            .request_async(&self.http)
            .await
            .map_err(token_error)?;

        let Some((subject, claims)) = self.verify(&tokens, Some(&pending.nonce)).await? else {
            return Err(SsoError::Failed("the provider gave no ID token".to_owned()));
        };
        self.profile(&tokens, subject, claims).await
    }

    /// Exchanges a refresh token for new tokens. It may not work a second time.
    pub(super) async fn renew(&self, refresh_token: &SecretString) -> Result<Tokens, SsoError> {
        let client = self.client(self.metadata().await?)?;
        let token = openidconnect::RefreshToken::new(refresh_token.expose_secret().to_owned());

        let request = client.exchange_refresh_token(&token).map_err(failed)?;
        request.request_async(&self.http).await.map_err(token_error)
    }

    /// Returns what renewed tokens say of the person whose subject this is.
    pub(super) async fn renewed_profile(
        &self,
        tokens: &Tokens,
        subject: &str,
    ) -> Result<ProviderProfile, SsoError> {
        // A refresh need not bring an ID token, and the userinfo endpoint then has all the claims.
        let claims = match self.verify(tokens, None).await? {
            Some((other, _)) if other != subject => return Err(SsoError::Revoked),
            Some((_, claims)) => claims,
            None => Claims::default(),
        };
        self.profile(tokens, subject.to_owned(), claims).await
    }

    /// Seals the refresh token among `tokens`, if there is one.
    pub(super) fn seal_refresh_token(&self, tokens: &Tokens, subject: &str) -> Option<String> {
        let binding = RefreshToken::binding(&self.settings.issuer, subject);
        Some(self.vault.seal(tokens.refresh_token()?.secret(), &binding))
    }

    /// Verifies the ID token, if there is one, and returns its subject and its claims.
    async fn verify(
        &self,
        tokens: &Tokens,
        nonce: Option<&str>,
    ) -> Result<Option<(String, Claims)>, SsoError> {
        let Some(id_token) = tokens.id_token() else {
            return Ok(None);
        };
        let check_nonce = |given: Option<&Nonce>| match nonce {
            Some(expected) if given.map(|given| given.secret().as_str()) != Some(expected) => {
                Err("it is not this sign-in's".to_owned())
            }
            _ => Ok(()),
        };

        let client = self.client(self.metadata().await?)?;
        let mut verified = id_token.claims(&client.id_token_verifier(), check_nonce);

        // The provider may have changed its keys since they were read.
        if let Err(ClaimsVerificationError::SignatureVerification(_)) = verified {
            let client = self.client(self.discover().await?)?;
            verified = id_token.claims(&client.id_token_verifier(), check_nonce);
        }

        let verified = verified.map_err(failed)?;
        let mut claims = Claims::default();
        claims.add(json!(verified));
        Ok(Some((verified.subject().to_string(), claims)))
    }

    /// Completes the claims from the userinfo endpoint if need be, and judges them.
    async fn profile(
        &self,
        tokens: &Tokens,
        subject: String,
        mut claims: Claims,
    ) -> Result<ProviderProfile, SsoError> {
        let settings = &self.settings;
        let client = self.client(self.metadata().await?)?;
        let expected = Some(SubjectIdentifier::new(subject.clone()));

        if !claims.are_complete(settings)
            && let Ok(request) = client.user_info(tokens.access_token().clone(), expected)
        {
            let info: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request_async(&self.http).await.map_err(failed)?;
            claims.add(json!(info));
        }

        let email = claims.address(settings)?;
        if claims.has_too_many_groups(settings) {
            tracing::warn!(
                %email,
                "the identity provider left out this member's groups, because there are too many; \
                 have it send only those that are assigned to this application"
            );
        }

        let groups = claims.groups(settings);
        let admin_group = settings.admin_group.as_deref();
        Ok(ProviderProfile {
            issuer: settings.issuer.clone(),
            email,
            name: claims.name(),
            is_admin: groups
                .iter()
                .any(|group| Some(group.as_str()) == admin_group),
            groups,
            sealed_refresh_token: self.seal_refresh_token(tokens, &subject),
            refresh_at: now_millis() + i64::from(settings.refresh_seconds) * 1000,
            subject,
        })
    }

    /// Returns the scopes to ask for beside `openid`. Some providers refuse one that they do not
    /// know, so those for groups and for a refresh token are asked for only where they are offered.
    fn scopes(&self, metadata: &CoreProviderMetadata) -> Vec<Scope> {
        if let Some(chosen) = &self.settings.scopes {
            let chosen = chosen.iter().filter(|name| *name != "openid");
            return chosen.cloned().map(Scope::new).collect();
        }

        let mut scopes = vec![Scope::new("email".into()), Scope::new("profile".into())];
        for offered in metadata.scopes_supported().into_iter().flatten() {
            if [self.settings.groups_claim.as_str(), "offline_access"].contains(&offered.as_str()) {
                scopes.push(offered.clone());
            }
        }
        scopes
    }

    fn client(&self, metadata: CoreProviderMetadata) -> Result<Client, SsoError> {
        // The header is the standard's default, and what providers register a client with.
        let methods = metadata.token_endpoint_auth_methods_supported();
        let offers = |method| methods.is_some_and(|methods| methods.contains(&method));
        let auth_type = if offers(CoreClientAuthMethod::ClientSecretPost)
            && !offers(CoreClientAuthMethod::ClientSecretBasic)
        {
            AuthType::RequestBody
        } else {
            AuthType::BasicAuth
        };

        let id = ClientId::new(self.settings.client_id.clone());
        let secret = self.settings.client_secret.as_ref();
        let secret = secret.map(|secret| ClientSecret::new(secret.expose_secret().to_owned()));
        let callback = RedirectUrl::new(self.callback.clone()).map_err(failed)?;

        Ok(Client::from_provider_metadata(metadata, id, secret)
            .set_auth_type(auth_type)
            .set_redirect_uri(callback))
    }

    async fn metadata(&self) -> Result<CoreProviderMetadata, SsoError> {
        let cached = self.metadata.lock().clone();
        match cached {
            Some((read_at, metadata)) if read_at.elapsed() < limits::PROVIDER_METADATA_TTL => {
                Ok(metadata)
            }
            _ => self.discover().await,
        }
    }

    /// Reads the provider's addresses and keys.
    async fn discover(&self) -> Result<CoreProviderMetadata, SsoError> {
        let issuer = IssuerUrl::new(self.settings.issuer.clone()).map_err(failed)?;
        let metadata = CoreProviderMetadata::discover_async(issuer, &self.http)
            .await
            .map_err(failed)?;

        *self.metadata.lock() = Some((Instant::now(), metadata.clone()));
        Ok(metadata)
    }
}

/// The server's HTTP client, as the `openidconnect` crate calls it.
struct Http(reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = io::Error;
    type Future = BoxFuture<'c, io::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request).map_err(io::Error::other)?;
            *request.timeout_mut() = Some(limits::PROVIDER_TIMEOUT);
            let received = self.0.execute(request).await.map_err(io::Error::other)?;

            let mut response = http::Response::new(Vec::new());
            *response.status_mut() = received.status();
            *response.headers_mut() = received.headers().clone();

            let body = fetch::read_body(received, limits::PROVIDER_RESPONSE_BYTES).await;
            let body = body.map_err(io::Error::other)?;
            *response.body_mut() = body.ok_or(io::ErrorKind::FileTooLarge)?.into();
            Ok(response)
        })
    }
}

fn token_error(
    error: RequestTokenError<io::Error, StandardErrorResponse<CoreErrorResponseType>>,
) -> SsoError {
    match &error {
        RequestTokenError::ServerResponse(response)
            if *response.error() == CoreErrorResponseType::InvalidGrant =>
        {
            SsoError::Revoked
        }
        _ => failed(error),
    }
}

/// Describes an error with all its causes, for the log.
fn failed(error: impl Error) -> SsoError {
    let mut message = error.to_string();
    let mut cause = error.source();
    while let Some(inner) = cause {
        message += &format!(": {inner}");
        cause = inner.source();
    }
    SsoError::Failed(single_line(&message, limits::REASON_CHARS))
}
