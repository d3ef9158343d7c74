//! The addresses of the product and of its apps, as they follow from the settings.

use std::net::SocketAddr;

use url::{Host, Url};

use super::Config;

impl Config {
    /// Returns whether people reach the product over https.
    pub fn is_https(&self) -> bool {
        self.public_url
            .as_ref()
            .is_some_and(|url| url.scheme() == "https")
    }

    /// Returns whether all apps share one origin, each under a path of its own.
    pub fn is_path_mode(&self) -> bool {
        self.preview.origin.is_some()
    }

    /// Returns the product's origin, without a trailing slash.
    pub fn public_origin(&self) -> String {
        match &self.public_url {
            Some(url) => url.origin().ascii_serialization(),
            None => format!("http://localhost:{}", self.listen.port()),
        }
    }

    /// Returns the product's host name.
    pub fn public_host(&self) -> &str {
        self.public_url
            .as_ref()
            .and_then(Url::host_str)
            .unwrap_or("localhost")
    }

    /// Returns every origin at which the web app may be open.
    pub fn editor_origins(&self) -> Vec<String> {
        if self.public_url.is_some() {
            return vec![self.public_origin()];
        }

        let mut hosts = vec!["localhost", "127.0.0.1", "[::1]"];
        if let Some(apps) = &self.preview.origin
            && !is_local(apps)
            && let Some(host) = apps.host_str()
        {
            hosts.push(host);
        }

        hosts
            .into_iter()
            .map(|host| format!("http://{host}:{}", self.listen.port()))
            .collect()
    }

    /// Returns the origin of `host`, with the product's scheme and port.
    pub fn origin_of(&self, host: &str) -> String {
        let (scheme, port) = match &self.public_url {
            Some(url) => (url.scheme(), url.port()),
            None => ("http", Some(self.listen.port())),
        };
        match port {
            Some(port) => format!("{scheme}://{host}:{port}"),
            None => format!("{scheme}://{host}"),
        }
    }

    /// Returns the origin of the app called `name`.
    pub fn app_origin(&self, name: &str) -> String {
        match &self.preview.origin {
            Some(shared) => shared.origin().ascii_serialization(),
            None => self.origin_of(&format!("{name}.{}", self.preview.domain)),
        }
    }

    /// Returns the path that an app lives under, without a trailing slash. It is empty except in
    /// path mode.
    pub fn app_base(&self, name: &str) -> String {
        if self.is_path_mode() {
            format!("/{name}")
        } else {
            String::new()
        }
    }

    /// Returns the address of an app's front page.
    pub fn app_url(&self, name: &str) -> String {
        let origin = self.app_origin(name);
        if self.is_path_mode() {
            format!("{origin}/{name}/")
        } else {
            origin
        }
    }

    /// Returns the name of the app at `host`, which must be in lower case. The product's own host
    /// is never an app.
    pub fn app_name<'a>(&self, host: &'a str) -> Option<&'a str> {
        if self.public_host() == host {
            return None;
        }
        host.strip_suffix(self.preview.domain.as_str())?
            .strip_suffix('.')
    }

    /// Returns the origins of all apps, as one source in a content security policy.
    pub fn apps_source(&self) -> String {
        let origin = self.app_origin("*");
        wildcard_for_ipv6(&origin).unwrap_or(origin)
    }

    /// Returns the web app's origins, as sources in a content security policy.
    ///
    /// An IPv6 address can only be given as "any host", and that is done only if apps are at one
    /// too. That means path mode, where apps have no sign-in or data that a stranger's frame could
    /// use.
    pub fn editor_sources(&self) -> Vec<String> {
        let apps_are_at_ipv6 = wildcard_for_ipv6(&self.app_origin("*")).is_some();

        let mut sources = Vec::new();
        for origin in self.editor_origins() {
            match wildcard_for_ipv6(&origin) {
                None => sources.push(origin),
                Some(wildcard) if apps_are_at_ipv6 => sources.push(wildcard),
                Some(_) => {}
            }
        }
        sources
    }

    /// Returns whether `url` points to one of this server's apps.
    pub fn is_app_url(&self, url: &Url) -> bool {
        if let Some(shared) = &self.preview.origin
            && shared.origin() == url.origin()
        {
            return true;
        }
        url.host_str()
            .is_some_and(|host| self.app_name(host).is_some())
    }

    /// Returns the second address to listen on, if apps have a port of their own.
    pub fn apps_listen(&self) -> Option<SocketAddr> {
        let origin = self.preview.origin.as_ref()?;
        if self.preview.listen.is_some() {
            return self.preview.listen;
        }

        // The port of an https origin belongs to a proxy.
        let port = origin.port()?;
        let public_port = self.public_url.as_ref().and_then(Url::port);
        if origin.scheme() != "http" || port == self.listen.port() || public_port == Some(port) {
            return None;
        }

        Some(SocketAddr::new(self.listen.ip(), port))
    }

    /// Returns advice on what to set, if people on other machines would get app addresses that lead
    /// nowhere.
    pub fn address_advice(&self) -> Option<String> {
        let local_domain =
            self.preview.domain == "localhost" || self.preview.domain.ends_with(".localhost");
        if self.preview.origin.is_some() || !local_domain {
            return None;
        }

        let host = match &self.public_url {
            Some(url) if !is_local(url) => self.public_host(),
            None if !self.listen.ip().is_loopback() => "ADDRESS",
            _ => return None,
        };

        let public_url_advice = if self.public_url.is_none() {
            "Set `public_url` to the address that people use. "
        } else {
            ""
        };

        let scheme = if self.is_https() { "https" } else { "http" };
        Some(format!(
            "apps are at *.localhost, which only this machine can open. \
             {public_url_advice}With a wildcard DNS record, set `preview.domain`. \
             Without one, set `preview.origin` to another host or a second port, \
             such as \"{scheme}://{host}:{}\"",
            self.listen.port().saturating_add(1)
        ))
    }
}

/// If `origin` is at an IPv6 address, which a content security policy cannot name, returns it with
/// `*` for its host.
fn wildcard_for_ipv6(origin: &str) -> Option<String> {
    let (before, _) = origin.split_once('[')?;
    let (_, after) = origin.split_once(']')?;
    Some(format!("{before}*{after}"))
}

/// Returns whether `url` is an http or https origin, with no credentials, path or query.
pub fn is_origin(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.as_str() == url.origin().ascii_serialization() + "/"
}

/// Returns whether `url` names this machine.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_host_may_frame_only_apps_at_an_ipv6_address() {
        let mut config = Config {
            public_url: "http://[2001:db8::1]:7070".parse().ok(),
            ..Config::default()
        };
        assert_eq!(
            (config.editor_sources().join(" "), config.apps_source()),
            (String::new(), "http://*.localhost:7070".into())
        );

        config.preview.origin = "http://[2001:db8::1]:7071".parse().ok();
        assert_eq!(
            (config.editor_sources().join(" "), config.apps_source()),
            ("http://*:7070".into(), "http://*:7071".into())
        );
    }
}
