//! Where the product and its apps are, as follows from the settings.

use std::net::SocketAddr;

use url::{Host, Url};

use super::Config;

impl Config {
    pub fn is_https(&self) -> bool {
        self.public_url
            .as_ref()
            .is_some_and(|url| url.scheme() == "https")
    }

    /// Whether all apps share one origin, each under a path of its own.
    pub fn is_path_mode(&self) -> bool {
        self.preview.origin.is_some()
    }

    /// Without a trailing slash.
    pub fn public_origin(&self) -> String {
        match &self.public_url {
            Some(url) => url.origin().ascii_serialization(),
            None => format!("http://localhost:{}", self.listen.port()),
        }
    }

    pub fn public_host(&self) -> &str {
        self.public_url
            .as_ref()
            .and_then(Url::host_str)
            .unwrap_or("localhost")
    }

    /// Every origin at which the web app may be open.
    pub fn editor_origins(&self) -> Vec<String> {
        if self.public_url.is_some() {
            return vec![self.public_origin()];
        }

        let beside_apps = self
            .preview
            .origin
            .as_ref()
            .filter(|url| !is_local(url))
            .and_then(Url::host_str);

        let hosts = ["localhost", "127.0.0.1", "[::1]"]
            .into_iter()
            .chain(beside_apps);
        hosts
            .map(|host| format!("http://{host}:{}", self.listen.port()))
            .collect()
    }

    /// A host's origin, with the product's scheme and port.
    pub fn origin_of(&self, host: &str) -> String {
        let (scheme, port) = match &self.public_url {
            Some(url) => (url.scheme(), url.port()),
            None => ("http", Some(self.listen.port())),
        };
        format!(
            "{scheme}://{host}{}",
            port.map(|port| format!(":{port}")).unwrap_or_default()
        )
    }

    pub fn app_origin(&self, name: &str) -> String {
        match &self.preview.origin {
            Some(shared) => shared.origin().ascii_serialization(),
            None => self.origin_of(&format!("{name}.{}", self.preview.domain)),
        }
    }

    /// The path that an app lives under, with no slash at its end. It is empty but in path mode.
    pub fn app_base(&self, name: &str) -> String {
        self.preview
            .origin
            .as_ref()
            .map(|_| format!("/{name}"))
            .unwrap_or_default()
    }

    pub fn app_url(&self, name: &str) -> String {
        self.app_origin(name)
            + &self
                .preview
                .origin
                .as_ref()
                .map(|_| format!("/{name}/"))
                .unwrap_or_default()
    }

    /// The name of the app that a lower-case host stands for. The product's own host is matched first.
    pub fn app_name<'a>(&self, host: &'a str) -> Option<&'a str> {
        if self.public_host() == host {
            return None;
        }
        host.strip_suffix(self.preview.domain.as_str())?
            .strip_suffix('.')
    }

    /// The origins of all apps, as a source in a content security policy.
    pub fn apps_source(&self) -> String {
        let origin = self.app_origin("*");
        any_host(&origin).unwrap_or(origin)
    }

    /// The same for the web app. Any host stands for an IPv6 address only if apps are at one too:
    /// that is path mode, where they have no sign-in or data that a stranger's frame could use.
    pub fn editor_sources(&self) -> Vec<String> {
        let is_bare = any_host(&self.app_origin("*")).is_some();
        let source =
            |origin: String| any_host(&origin).map_or(Some(origin), |wide| is_bare.then_some(wide));
        self.editor_origins()
            .into_iter()
            .filter_map(source)
            .collect()
    }

    pub fn is_app_url(&self, url: &Url) -> bool {
        self.preview
            .origin
            .as_ref()
            .is_some_and(|shared| shared.origin() == url.origin())
            || url
                .host_str()
                .is_some_and(|host| self.app_name(host).is_some())
    }

    /// The second port, where apps have one. An https origin has a proxy on its port, so we do not take that.
    pub fn apps_listen(&self) -> Option<SocketAddr> {
        let origin = self.preview.origin.as_ref()?;
        let own = |port: &u16| {
            origin.scheme() == "http"
                && *port != self.listen.port()
                && self
                    .public_url
                    .as_ref()
                    .is_none_or(|public| public.port() != Some(*port))
        };

        self.preview.listen.or(origin
            .port()
            .filter(own)
            .map(|port| SocketAddr::new(self.listen.ip(), port)))
    }

    /// What to set, if people on other machines would get app addresses that lead nowhere.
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

        let first = if self.public_url.is_none() {
            "Set `public_url` to the address that people use. "
        } else {
            ""
        };

        let scheme = if self.is_https() { "https" } else { "http" };
        Some(format!(
            "apps are at *.localhost, which only this machine can open. {first}With a wildcard DNS record, set `preview.domain`. \
             Without one, set `preview.origin` to another host or a second port, such as \"{scheme}://{host}:{}\"",
            self.listen.port().saturating_add(1)
        ))
    }
}

/// An origin at an IPv6 address, which a policy cannot name, with `*` for its host.
fn any_host(origin: &str) -> Option<String> {
    Some(format!(
        "{}*{}",
        origin.split_once('[')?.0,
        origin.split_once(']')?.1
    ))
}

/// Whether it names this machine.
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
